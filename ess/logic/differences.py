"""Every way in which two revisions may differ in one step, and how far each difference can spread.

Both start from empty state. So if no way is open, no sequence of calls tells them apart.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from attrs import evolve, frozen

from ess.logic.command_ways import CommandWays, Reply, gives, label_of, replies, sets_off
from ess.logic.view_ways import ViewWays, shows_a_row
from ess.logic.ways import (
    CALLERS,
    NOBODY,
    READERS,
    Hint,
    Matter,
    Obstacle,
    Party,
    Programs,
    Side,
    Taint,
    Way,
    departures,
    every,
    unless,
)
from ess.model.commands import (
    Command,
    FirstMissing,
    Origin,
    Outcome,
    QueriedField,
    RelatedField,
    RowsEffect,
    sources_in,
)
from ess.model.members import ReferencedField, View
from ess.model.predicates import entities_read as entities_tested
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.model.wiring import Failure, Policy
from ess.semantics import Expr, Program, readers, senders
from ess.semantics.expressions import (
    ABSENT,
    FALSE,
    TRUE,
    Let,
    Record,
    entities_read,
    is_modelled,
    members_read,
    variables_read,
)
from ess.semantics.program import Reaction

OLD, NEW = Side.OLD, Side.NEW
_DROP = Failure(Policy.DROP)


@frozen
class Spread:
    """Where some taints can lead."""

    harms: frozenset[Party]
    sightings: tuple[Way, ...]
    """The ways in which a later read or call may show them. Reads come first."""
    sets_off: bool
    """What the call itself sets off may differ."""


def entities_of(declared: Command | View) -> set[str]:
    """Those whose rows it reads or writes."""
    if isinstance(declared, View):
        tests = [declared.filter, *(each.where for each in declared.aggregates.values())]
        referenced = (each.entity for each in declared.computed.values() if isinstance(each, ReferencedField))
        found = {declared.source, *declared.references.values(), *referenced}
    else:
        tests, found = [], set()
        for outcome in declared.outcomes:
            for rows in (outcome.effect, *outcome.rows_effects, *outcome.condition.related):
                if rows:
                    found.add(rows.entity)
                if isinstance(rows, RowsEffect):
                    tests.append(rows.where)
            for source in sources_in(outcome):
                if isinstance(source, (RelatedField, QueriedField, FirstMissing)):
                    found.add(source.entity)
                if isinstance(source, QueriedField):
                    tests.append(source.where)
            tests += outcome.condition.predicates
    return found | {name for test in tests if test is not None for name in entities_tested(test)}


def _are_unequal(old: Expr | None, new: Expr | None) -> bool:
    return old != new


class Differences:
    """`moved` are the declarations that are not the same in both."""

    def __init__(self, before: Model, after: Model, moved: Collection[Ref]) -> None:
        self.models, self.moved = {OLD: before, NEW: after}, moved
        self.programs: Programs = {OLD: Program(before), NEW: Program(after)}
        self._spreads: dict[tuple[tuple[Taint, ...], bool], Spread] = {}

    def of(self, subject: Ref) -> list[Way]:
        """Of a command, a view, a binding or a component. The types of what is sent are compared apart."""
        if subject.kind is Kind.BINDING:
            found = self._of_binding(subject)
        elif subject.kind is Kind.COMPONENT:
            found = self._of_steps(subject)
        else:
            found = self._of_offer(subject)
        return [way for way in found if way.test is not FALSE]

    def answered(self, subject: Ref, side: Side) -> tuple[Hint, ...]:
        """Calls of a command or view that get a real answer, the most telling first."""
        if subject.kind is Kind.VIEW:
            return Hint(shows_a_row(self.programs[side].view(subject.name), side)), Hint()
        rules = self.programs[side].command(subject.name)
        return tuple(Hint(side.reads(replies(rules, each))) for each in (Reply.ACCEPTED, Reply.REFUSED))

    def _of_offer(self, subject: Ref) -> Iterator[Way]:
        old, new = (subject.name in model.family(subject.kind) for model in self.models.values())
        if old and new:
            yield from self._of_grants(subject)
            compare = CommandWays if subject.kind is Kind.COMMAND else ViewWays
            yield from compare(self.programs, subject.name, _are_unequal).ways()
        else:
            way = Way(subject, Matter.EXISTENCE, frozenset(), TRUE, only=NEW if new else OLD)
            harms = READERS if subject.kind is Kind.VIEW else CALLERS
            yield (
                evolve(way, hints=self.answered(subject, NEW))
                if new
                else evolve(way, harms=harms, obstacle=Obstacle.GONE)
            )

    def _of_grants(self, subject: Ref) -> Iterator[Way]:
        is_view = subject.kind is Kind.VIEW
        allowed = {
            side: (readers if is_view else senders)(model, subject.name)
            for side, model in self.models.items()
        }
        for side in (each for each in Side if not is_view or allowed[each.other] != [None]):
            for actor in (each for each in allowed[side] if each not in allowed[side.other]):
                whom = "every caller" if actor is None else f"`{actor}`"
                yield Way(
                    subject,
                    Matter.GRANT,
                    frozenset({Ref(Kind.GRANT, actor or "", subject.name)}),
                    TRUE,
                    NOBODY if side is NEW else READERS if is_view else CALLERS,
                    gain=f"opens `{subject.name}` to {whom}" if side is NEW else None,
                    obstacle=Obstacle.GONE if actor and actor not in self.models[NEW].actors else None,
                    hints=self.answered(subject, side),
                    actor=actor or "",
                    only=side,
                )

    def _reactions(self, name: str) -> dict[Side, Reaction]:
        stated = {side: model.bindings.get(name) for side, model in self.models.items()}
        return {
            side: self.programs[side].reaction(name) for side, each in stated.items() if each and each.command
        }

    def _of_binding(self, subject: Ref) -> Iterator[Way]:
        """Its tests read the `event`."""
        reactions = self._reactions(subject.name)
        if len({(each.binding.event, each.command) for each in reactions.values()}) > 1 or len(reactions) < 2:
            for side, reaction in reversed(reactions.items()):
                yield self._reacting(subject, side, reaction, side.reads(reaction.guard))
            return
        old, new = reactions[OLD], reactions[NEW]
        for side in Side if old.guard != new.guard else ():
            test = every(reactions[side].guard, unless(reactions[side.other].guard))
            yield self._reacting(subject, side, reactions[side], test)
        both = every(old.guard, new.guard)
        for name in dict.fromkeys(each.name for each in (*new.fields, *old.fields)):
            was, now, sent = _sent(old, name), _sent(new, name), Ref(Kind.INPUT, new.command, name)
            for test, is_broken, obstacle in departures(was, now) if was != now else ():
                taints = (Taint(sent, is_broken),)
                yield Way(
                    subject,
                    Matter.MAPPING,
                    frozenset({sent}),
                    every(both, test),
                    taints=taints,
                    obstacle=obstacle,
                )
        yield from self._of_failures(subject, old, new, both)

    def _reacting(self, subject: Ref, side: Side, reaction: Reaction, test: Expr) -> Way:
        """Only this side sends the command."""
        rules = self.programs[side].command(reaction.command)
        works = Hint(Let(Origin.INPUT, reaction.input, side.reads(replies(rules, Reply.ACCEPTED))))
        return Way(
            subject,
            Matter.REACTION,
            frozenset({Ref(Kind.EVENT, reaction.binding.event or "")}),
            test,
            taints=(Taint(Ref(Kind.COMMAND, reaction.command), side is OLD),),
            gain=sets_off(subject.name) if side is NEW else None,
            hints=(works,),
        )

    def _of_failures(self, subject: Ref, old: Reaction, new: Reaction, both: Expr) -> Iterator[Way]:
        rules = self.programs[NEW].command(new.command)
        named = {
            label_of(each.answer): each.answer for each in rules.rules if isinstance(each.answer, Outcome)
        }
        failures = [(each, gives(rules, label)) for label, each in named.items() if each.error is not None]
        for refusal, test in [*failures, (Outcome(""), replies(rules, Reply.SILENT | Reply.UNSPECIFIED))]:
            (tried, escalated), (tries, escalates) = _after(old, refusal), _after(new, refusal)
            if (tried, escalated) == (tries, escalates):
                continue
            events = ((escalated, True), (escalates, False)) if escalated != escalates else ()
            taints = [Taint(Ref(Kind.EVENT, name), is_lost) for name, is_lost in events if name]
            taints += [Taint(Ref(Kind.COMMAND, new.command), tried > tries)] * (tried != tries)
            yield Way(
                subject,
                Matter.FAILURE,
                frozenset({Ref(Kind.OUTCOME, new.command, refusal.name)}),
                every(both, test if test is FALSE else Let(Origin.INPUT, new.input, NEW.reads(test))),
                READERS if escalated not in (None, escalates) else NOBODY,
                tuple(taints),
            )

    def _of_steps(self, subject: Ref) -> Iterator[Way]:
        stated = {side: model.components.get(subject.name) for side, model in self.models.items()}
        steps = {side: each.steps if each else () for side, each in stated.items()}
        is_reordered = steps[OLD] != steps[NEW] and set(steps[OLD]) == set(steps[NEW])
        for side in (NEW, OLD):
            for step in (each for each in steps[side] if is_reordered or each not in steps[side.other]):
                view = Ref(Kind.VIEW, step.view or "")
                yield Way(
                    subject,
                    Matter.REACTION,
                    frozenset({view}),
                    TRUE,
                    taints=(Taint(Ref(Kind.COMMAND, step.command), side is OLD),),
                    gain=f"runs `{step.command}` by itself" if side is NEW else None,
                    obstacle=None if step.view else Obstacle.UNSEEN,
                    hints=(Hint(shows_a_row(self.programs[side].view(step.view), side.other)),)
                    if step.view
                    else (),
                )

    def spread(self, way: Way, *, to_old_users: bool) -> Spread:
        """`to_old_users` leaves out what only the new revision stores, or has made definite."""
        key = way.taints, to_old_users
        if key not in self._spreads:
            self._spreads[key] = _Spreading(self, to_old_users).of(way.taints)
        return self._spreads[key]

    @cached_property
    def have_inputs_moved(self) -> bool:
        """Whether a call that one revision's types admit may be rejected by the other's."""

        def sent(model: Model, ref: Ref) -> object:
            declared = model.family(ref.kind).get(ref.name)
            return declared and (declared.input if ref.kind is Kind.COMMAND else declared.params)

        offers = (ref for ref in self.moved if ref.kind in (Kind.COMMAND, Kind.VIEW))
        return any(ref.kind is Kind.TYPE for ref in self.moved) or any(
            sent(self.models[OLD], ref) != sent(self.models[NEW], ref) for ref in offers
        )

    @cached_property
    def users(self) -> dict[str, list[Ref]]:
        """By entity: the views, then the commands, of the new revision that read or write its rows."""
        found: dict[str, list[Ref]] = defaultdict(list)
        for kind in (Kind.VIEW, Kind.COMMAND):
            old = self.models[OLD].family(kind)
            for name, declared in self.models[NEW].family(kind).items():
                was = old.get(name, declared)
                for entity in entities_of(declared) | (
                    set() if Ref(kind, name) not in self.moved else entities_of(was)
                ):
                    found[entity].append(Ref(kind, name))
        return found


def _sent(reaction: Reaction, name: str) -> Expr:
    whole = reaction.input
    record = whole.within if isinstance(whole, Let) else whole
    assert isinstance(record, Record)
    value = dict(record.members).get(name, ABSENT)
    is_selected = any(each.name == Origin.SELECTION for each in variables_read(value))
    return evolve(whole, within=value) if isinstance(whole, Let) and is_selected else value


def _after(reaction: Reaction, refusal: Outcome) -> tuple[float, str | None]:
    """How often the binding tries a command that fails so, and the event that it then escalates into."""
    failure = reaction.binding.refusal_policies.get(refusal.name) or reaction.binding.failure or _DROP
    is_final = refusal.name in failure.final or refusal.error in failure.final
    if failure.policy is not Policy.RETRY or is_final:
        return 1, failure.escalation
    is_outside = refusal.condition.external is not None
    return failure.attempts or (float("inf") if is_outside else 1), failure.escalation


class _Spreading:
    def __init__(self, differences: Differences, to_old_users: bool) -> None:
        self.differences, self.programs, self.to_old_users = differences, differences.programs, to_old_users
        self.harms: set[Party] = set()
        self.sightings: list[Way] = []
        self.sets_off = False

    def of(self, taints: Iterable[Taint]) -> Spread:
        pending = list(dict.fromkeys(taints))
        for taint in pending:
            pending += [each for each in dict.fromkeys(self._follow(taint)) if each not in pending]
        reads_first = sorted(self.sightings, key=lambda way: way.subject.kind is not Kind.VIEW)
        return Spread(frozenset(self.harms), tuple(reads_first), self.sets_off)

    def _follow(self, taint: Taint) -> Iterator[Taint]:
        match taint.ref.kind:
            case Kind.EVENT:
                return self._published(taint)
            case Kind.COMMAND:
                return self._run(taint)
            case Kind.INPUT:
                return self._sent(taint)
        return self._stored(taint)

    def _published(self, taint: Taint) -> Iterator[Taint]:
        field = taint.ref.member
        for reaction in (
            each for program in self.programs.values() for each in program.reactions(taint.ref.name)
        ):
            if not field or _reads_event(reaction.guard, field):
                yield Taint(Ref(Kind.COMMAND, reaction.command), taint.may_be_lost)
            for each in reaction.fields if field else ():
                if _reads_event(_sent(reaction, each.name), field):
                    yield Taint(Ref(Kind.INPUT, reaction.command, each.name))

    def _run(self, taint: Taint) -> Iterator[Taint]:
        """The system's own call of a command may be made, or be accepted, in one revision alone."""
        self.sets_off = True
        for side in Side if taint.may_be_lost else (NEW,):
            model, name = self.programs[side].model, taint.ref.name
            if name not in model.commands:
                continue
            doings = [rule.consequence for rule in self.programs[side].command(name).rules]
            senders = [each for each in model.bindings.values() if each.command == name]
            failures = [
                policy for each in senders for policy in (each.failure, *each.refusal_policies.values())
            ]
            events = [emit.event for doing in doings for emit in doing.emits]
            events += [each.escalation for each in failures if each and each.escalation]
            self.harms |= READERS if events and side is OLD else NOBODY
            yield from (Taint(Ref(Kind.EVENT, each), taint.may_be_lost) for each in events)
            for write in (each for doing in doings for each in doing.writes):
                entity = write.entity
                if write.sets is None or write.if_missing is not None or entity.identity.name in write.sets:
                    yield Taint(Ref(Kind.ENTITY, entity.name))
                else:
                    yield from (Taint(Ref(Kind.FIELD, entity.name, each)) for each in write.sets)

    def _sent(self, taint: Taint) -> Iterator[Taint]:
        self.sets_off = True
        name = taint.ref.name
        if (self.to_old_users and not taint.may_be_lost) or not self._is_in_both(Ref(Kind.COMMAND, name)):
            return
        for way in CommandWays(self.programs, name, _Reading(taint.ref), is_called=False).ways():
            self.harms |= way.harms
            yield from way.taints

    def _stored(self, taint: Taint) -> Iterator[Taint]:
        ref, old = taint.ref, self.programs[OLD].model.entities.get(taint.ref.name)
        is_new = "/" not in ref.name and (
            old is None or ref.member not in ("", *(each.name for each in old.readable))
        )
        if self.to_old_users and (is_new or not taint.may_be_lost):
            return
        for user in self._users_of(ref.name):
            if not self._is_in_both(user):
                self.sightings += self.differences.of(user) if user.kind is Kind.VIEW else ()
                continue
            compare = CommandWays if user.kind is Kind.COMMAND else ViewWays
            for way in compare(self.programs, user.name, _Reading(ref)).ways():
                if way.test is not FALSE:
                    self.harms |= way.harms
                    self.sightings.append(way)
                    yield from way.taints

    def _users_of(self, entity: str) -> list[Ref]:
        """The responses that are kept for a replay are rows of `<command>/<outcome>`."""
        command, is_kept, _ = entity.partition("/")
        return [Ref(Kind.COMMAND, command)] if is_kept else self.differences.users.get(entity, [])

    def _is_in_both(self, ref: Ref) -> bool:
        return all(ref.name in each.model.family(ref.kind) for each in self.programs.values())


@frozen
class _Reading:
    """Expressions may come out differently where they read what is tainted."""

    tainted: Ref

    def __call__(self, old: Expr | None, new: Expr | None) -> bool:
        read = [each for each in (old, new) if each is not None]
        if not is_modelled(*read):
            return True
        if self.tainted.kind is Kind.ENTITY:
            fields = (each.name for each in members_read(*read) if each.kind is Kind.FIELD)
            return self.tainted.name in (*entities_read(*read), *fields)
        return self.tainted in members_read(*read)


def _reads_event(expr: Expr, field: str) -> bool:
    return any(each.name == Origin.EVENT and each.path[:1] in ((), (field,)) for each in variables_read(expr))
