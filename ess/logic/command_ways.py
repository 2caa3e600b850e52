"""The ways in which two revisions of a command may answer, tell or write differently in one step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Flag, auto
from functools import cached_property
from itertools import zip_longest
from typing import TypeAlias

from attrs import evolve

from ess.logic.unknowns import sort_of
from ess.logic.ways import (
    CALLERS,
    NOBODY,
    READERS,
    Differ,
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
    one_only,
    unknown,
    unless,
)
from ess.model.commands import Origin, Outcome
from ess.model.refs import Kind, Ref
from ess.model.scopes import fields_scope, is_required, unwrap
from ess.model.system import Model
from ess.model.types import TypeRef
from ess.semantics import CommandRules, Expr, NoAnswer, Rule, senders
from ess.semantics.consequences import Consequence, Emit, Write
from ess.semantics.expressions import (
    ABSENT,
    FALSE,
    LEFT_OPEN,
    TRUE,
    Constant,
    Let,
    Record,
    Some,
    Stored,
    Variable,
    any_of,
    defined,
    first_present,
    members_read,
    negate,
    variables_read,
)
from ess.semantics.predicates import field_of
from ess.semantics.sources import NEW_IDENTITY, ROWS_CHANGED, lookup

Label: TypeAlias = tuple[str, str | None]
"""What a caller sees of an answer: its name and its error."""
_Key: TypeAlias = tuple[Label, str, int]

OLD, NEW = Side.OLD, Side.NEW
_LATE = (ROWS_CHANGED, Origin.ROW, Origin.ELEMENT)


class Reply(Flag):
    ACCEPTED = auto()
    REFUSED = auto()
    SILENT = auto()
    """No outcome answers, and the language says that nothing changes."""
    UNSPECIFIED = auto()


# From what to what an answer can shift, and whom that harms. The most telling come first.
_SHIFTS = (
    (Reply.ACCEPTED, Reply.REFUSED | Reply.SILENT, CALLERS),
    (Reply.ACCEPTED, Reply.ACCEPTED, CALLERS | READERS),
    (Reply.REFUSED | Reply.SILENT, Reply.ACCEPTED, NOBODY),
    (Reply.REFUSED, Reply.REFUSED, READERS),
    (Reply.REFUSED, Reply.SILENT, READERS),
    (Reply.SILENT, Reply.REFUSED, NOBODY),
    (Reply.UNSPECIFIED, Reply.ACCEPTED, NOBODY),
    (Reply.UNSPECIFIED, Reply.REFUSED, NOBODY),
    (Reply.ACCEPTED, Reply.UNSPECIFIED, CALLERS),
    (Reply.REFUSED, Reply.UNSPECIFIED, READERS),
)


def label_of(answer: Outcome | NoAnswer) -> Label:
    return answer.name, answer.error if isinstance(answer, Outcome) else None


def reply_of(answer: Outcome | NoAnswer) -> Reply:
    if isinstance(answer, Outcome):
        return Reply.ACCEPTED if answer.error is None else Reply.REFUSED
    is_silent = answer in (NoAnswer.WRONG_STATE, NoAnswer.UNKNOWN_INSTANCE)
    return Reply.SILENT if is_silent else Reply.UNSPECIFIED


def answers(rules: Sequence[Rule], wanted: Callable[[Rule], bool], *, or_undecided: bool = False) -> Expr:
    """True of the calls that a wanted rule answers. It goes by halves, to stay small for many rules."""
    if len(rules) == 1:
        guard = rules[0].guard
        return _either(guard if wanted(rules[0]) else FALSE, unknown(guard) if or_undecided else FALSE)
    half = len(rules) // 2
    early, late = (answers(each, wanted, or_undecided=or_undecided) for each in (rules[:half], rules[half:]))
    return _either(early, every(_passed(rules[:half]), late))


def replies(rules: CommandRules, reply: Reply) -> Expr:
    return answers(
        rules.rules, lambda rule: reply_of(rule.answer) in reply, or_undecided=Reply.UNSPECIFIED in reply
    )


def gives(rules: CommandRules, label: Label) -> Expr:
    return answers(rules.rules, lambda rule: label_of(rule.answer) == label)


def told_by(model: Model, holder: Ref) -> Mapping[str, TypeRef]:
    """The fields of an event, an error, or a command's response."""
    declared = model.family(holder.kind)[holder.name]
    return fields_scope(declared.response if holder.kind is Kind.COMMAND else declared.fields)


def are_disjoint(before: Model, old: TypeRef, after: Model, new: TypeRef) -> bool:
    """Whether no value is of both types, as far as their being text, a number and so on can tell."""
    one, other = unwrap(before, old), unwrap(after, new)
    sorts = {sort_of(each.shape).replace("instant", "text") for each in (one, other)}
    return len(sorts - {"opaque"}) == 2 and not (one.optional and other.optional)


def _passed(rules: Sequence[Rule]) -> Expr:
    return every(*(negate(each.guard) for each in rules))


def _either(*tests: Expr) -> Expr:
    return any_of(tests)


def _keyed(rules: CommandRules) -> dict[_Key, Rule]:
    keyed: dict[_Key, Rule] = {}
    seen: Counter[tuple[Label, str]] = Counter()
    for rule in rules.rules:
        key = label_of(rule.answer), rule.branch.name if rule.branch else ""
        seen[key] += 1
        keyed[*key, seen[key]] = rule
    return keyed


class CommandWays:
    """Without `is_called`, only bindings send the command, so nobody sees its answer."""

    def __init__(self, programs: Programs, name: str, differ: Differ, *, is_called: bool = True) -> None:
        self.programs, self.name, self.differ = programs, name, differ
        self.rules = {side: program.command(name) for side, program in programs.items()}
        self.subject = Ref(Kind.COMMAND, name)
        self.is_called = is_called and bool(senders(programs[OLD].model, name))
        self._replies: dict[tuple[Side, Reply], Expr] = {}

    def ways(self) -> Iterator[Way]:
        yield from self._of_answers()
        old, new = (self._outcomes(side) for side in Side)
        for label in (each for each in new if each in old):
            both = every(*(side.reads(gives(self.rules[side], label)) for side in Side))
            yield from _Consequences(self, old[label], new[label], both).ways()

    def _outcomes(self, side: Side) -> dict[Label, Outcome]:
        given = (rule.answer for rule in self.rules[side].rules)
        return {label_of(each): each for each in given if isinstance(each, Outcome)}

    @cached_property
    def _keys(self) -> dict[Side, dict[_Key, Rule]]:
        return {side: _keyed(rules) for side, rules in self.rules.items()}

    def _of_answers(self) -> Iterator[Way]:
        """Answers part only where a guard's truth does, or where two rules have changed places."""
        old, new = self._keys[OLD], self._keys[NEW]
        yield from self._not_understood()
        for key in {**new, **old}:
            was, now = (each[key].guard if key in each else None for each in (old, new))
            # The last rule comes and goes with the default, whose own way covers it.
            if key[0][0] != NoAnswer.NO_BRANCH.name and self.differ(was, now):
                yield from self._shifts(key, Matter.ANSWER, self._turning(key))
        for key in self._overtaken() if self.differ(None, TRUE) else ():
            lost = every(new[key].guard, unless(self.rules[NEW].reaches(new[key])))
            yield from self._shifts(
                key, Matter.ORDER, every(OLD.reads(self.rules[OLD].reaches(old[key])), NEW.reads(lost))
            )

    def _not_understood(self) -> Iterator[Way]:
        """An outcome whose condition is only carried has no rule, and may read anything."""
        commands = [each.command for each in self.rules.values()]
        unruled = (
            each.name for command in commands for each in command.outcomes if not each.condition.understood
        )
        for name in dict.fromkeys(unruled):
            if commands[0].outcome(name) != commands[1].outcome(name) or not self.differ(None, TRUE):
                yield self._undecidable(frozenset({Ref(Kind.OUTCOME, self.name, name)}))

    def _undecidable(self, members: frozenset[Ref]) -> Way:
        harms, taints = CALLERS | READERS, self._run_taints
        return Way(self.subject, Matter.ANSWER, members, TRUE, harms, taints, _ACCEPTS, Obstacle.NOT_MODELLED)

    def _turning(self, key: _Key) -> Expr:
        """One revision stops at the rule, whose guard comes out otherwise in the other."""
        ways = []
        for side in (each for each in Side if key in self._keys[each]):
            keyed, twin = self._keys[side], self._keys[side.other].get(key)
            guard, other = keyed[key].guard, twin.guard if twin else FALSE
            passed = _passed(list(keyed.values())[: list(keyed).index(key)])
            stops = (
                every(side.reads(guard), side.other.reads(unless(other))),
                every(side.reads(unknown(guard)), side.other.reads(negate(unknown(other)))),
            )
            ways.append(every(side.reads(passed), _either(*stops)))
        return _either(*ways)

    def _overtaken(self) -> Iterator[_Key]:
        places = {key: place for place, key in enumerate(self._keys[NEW])}
        earliest = len(places)
        for key in (each for each in reversed(self._keys[OLD]) if each in places):
            if earliest < places[key]:
                yield key
            earliest = min(earliest, places[key])

    def _shifts(self, key: _Key, matter: Matter, premise: Expr) -> Iterator[Way]:
        label, branch, _ = key
        guards = [each[key].guard for each in self._keys.values() if key in each]
        named = {Ref(Kind.OUTCOME, self.name, each) for each in (label[0], branch)}
        members = frozenset({*members_read(*guards), *named})
        parted = unless(every(*(side.reads(gives(self.rules[side], label)) for side in Side)))
        base = Way(self.subject, matter, members, FALSE, taints=self._run_taints, premise=premise)
        if not all(each.is_understood for each in self.rules.values()):
            yield self._undecidable(members)
            return
        holders = [side for side in Side if key in self._keys[side]]
        for was, now, harms in _SHIFTS:
            # A rule that only one revision has can only part them by stopping that one.
            stopped = was if holders == [OLD] else now if holders == [NEW] else None
            if stopped and not stopped & (reply_of(self._keys[holders[0]][key].answer) | Reply.UNSPECIFIED):
                continue
            test = every(premise, self._reply(OLD, was), self._reply(NEW, now), parted if was & now else TRUE)
            if test is FALSE:
                continue
            # A system may word as it likes a refusal that no outcome declares.
            is_open = now is Reply.UNSPECIFIED or (was, now) == (Reply.REFUSED, Reply.SILENT)
            way = evolve(
                base,
                test=test,
                harms=harms if self.is_called else NOBODY,
                gain=_ACCEPTS if now is Reply.ACCEPTED and was is not now else None,
                obstacle=Obstacle.NEW_IS_OPEN if is_open else None,
            )
            yield way
            if was is Reply.ACCEPTED and self.is_called:
                yield from self._new_powers(way) if now is was else self._new_errors(way, now)

    def _reply(self, side: Side, reply: Reply) -> Expr:
        if (side, reply) not in self._replies:
            self._replies[side, reply] = side.reads(replies(self.rules[side], reply))
        return self._replies[side, reply]

    def _new_errors(self, way: Way, now: Reply) -> Iterator[Way]:
        known = {None, *(error for _, error in self._outcomes(OLD))}
        test = answers(self.rules[NEW].rules, lambda rule: label_of(rule.answer)[1] not in known)
        if test is not FALSE and Reply.REFUSED in now:
            yield evolve(way, test=every(way.test, NEW.reads(test)), harms=READERS)

    def _new_powers(self, way: Way) -> Iterator[Way]:
        """A call that was accepted already may now do what it did not."""
        lacking: dict[str, list[Label]] = {}
        for label, outcome in self._outcomes(NEW).items():
            for power in self._powers(NEW, outcome):
                lacking.setdefault(power, []).append(label)
        for power, labels in lacking.items():
            without = [
                key for key, each in self._outcomes(OLD).items() if power not in self._powers(OLD, each)
            ]
            was, now = (
                side.reads(_either(*(gives(self.rules[side], each) for each in among)))
                for side, among in ((OLD, without), (NEW, labels))
            )
            if (test := every(way.test, was, now)) is not FALSE:
                yield evolve(way, test=test, harms=NOBODY, taints=(), gain=power)

    def _powers(self, side: Side, outcome: Outcome) -> list[str]:
        model = self.programs[side].model
        bindings = (each.name for event in outcome.emits for each in model.reactions.get(event, ()))
        effects = (
            each for each in (outcome.effect, *outcome.rows_effects) if each and each.act != "preserves"
        )
        return [
            *map(sets_off, bindings),
            *(f"{each.act} a `{each.entity}` on calls that did not" for each in effects),
        ]

    @cached_property
    def _run_taints(self) -> tuple[Taint, ...]:
        """The answer to a binding is not seen, but all that follows from it may differ."""
        is_invoked = any(self.name in program.invoked for program in self.programs.values())
        return (Taint(self.subject),) if is_invoked else ()


_ACCEPTS = "accepts calls that it did not"


def sets_off(binding: str) -> str:
    return f"sets off the binding `{binding}`"


class _Consequences:
    """Of one outcome that both revisions give. `both` is true of the calls that get it from each."""

    def __init__(self, command: CommandWays, old: Outcome, new: Outcome, both: Expr) -> None:
        self.command, self.both, self.differ, self.error = command, both, command.differ, new.error
        self.outcomes = {OLD: old, NEW: new}
        self.doing = {side: command.rules[side].consequence(each) for side, each in self.outcomes.items()}
        self.models = {side: program.model for side, program in command.programs.items()}
        self.outcome = Ref(Kind.OUTCOME, command.name, new.name)

    def ways(self) -> Iterator[Way]:
        old, new = self.doing[OLD], self.doing[NEW]
        seen = READERS if self.command.is_called else NOBODY
        if self.error is not None:
            yield from self._told(Kind.ERROR, self.error, old.error_fields, new.error_fields, seen)
        yield from self._told(Kind.COMMAND, self.command.name, old.response, new.response, seen)
        yield from self._events(*({each.event: each for each in doing.emits} for doing in (old, new)))
        for was, now in zip_longest(old.writes, new.writes):
            yield from self._writes(was or _idle(now), now or _idle(was))
        if old.creates and new.creates and self.differ(old.creates[1], new.creates[1]):
            taints = (Taint(Ref(Kind.ENTITY, new.creates[0])),)
            yield self._way(Matter.ROWS, TRUE, new.creates[1:], taints=taints)

    def _way(
        self, matter: Matter, test: Expr, read: Sequence[Expr], *about: Ref, taints: tuple[Taint, ...] = ()
    ) -> Way:
        members = frozenset({self.outcome, *about, *members_read(*read)})
        # No input is the identity that the system will choose, whatever that is.
        test = test if test is TRUE else Let(NEW_IDENTITY, Constant(NEW_IDENTITY), test)
        return Way(
            self.command.subject, matter, members, every(self.both, test), taints=taints, premise=self.both
        )

    def _events(self, old: Mapping[str, Emit], new: Mapping[str, Emit]) -> Iterator[Way]:
        is_rewritten = self.differ(None, TRUE)
        for name in {**new, **old}:
            event, was, now = Ref(Kind.EVENT, name), old.get(name), new.get(name)
            if was and now:
                yield from self._told(Kind.EVENT, name, was.payload, now.payload, READERS)
            if (was and now and self.differ(was.each, now.each)) or (is_rewritten and not (was and now)):
                bindings = self.models[NEW].reactions.get(name, ()) if now else ()
                way = self._way(
                    Matter.EVENTS,
                    self._for_other_rows(was, now),
                    (),
                    event,
                    taints=(Taint(event, was is not None),),
                )
                yield evolve(
                    way,
                    harms=READERS if was else NOBODY,
                    gain=next((sets_off(each.name) for each in bindings), None),
                    hints=self._some_rows_change(),
                )
        kept = [name for name in old if name in new]
        if is_rewritten and kept != [name for name in new if name in old]:
            bound = [name for name in kept if name in self.models[NEW].reactions]
            taints = tuple(Taint(Ref(Kind.EVENT, name)) for name in bound if len(bound) > 1)
            yield evolve(self._way(Matter.EVENTS, TRUE, (), taints=taints), obstacle=Obstacle.UNSEEN)

    def _for_other_rows(self, old: Emit | None, new: Emit | None) -> Expr:
        counted = next((each for each in self.doing[NEW].writes if each.is_counted), None)
        if not (counted and old and new and old.each and new.each):
            return TRUE
        return _on_some_row(counted, every(NEW.reads(counted.where), one_only(old.each, new.each)))

    def _some_rows_change(self) -> tuple[Hint, ...]:
        counted = [each for each in self.doing[NEW].writes if each.is_counted]
        return tuple(Hint(_on_some_row(each, NEW.reads(each.where))) for each in counted)

    def _told(
        self,
        kind: Kind,
        holder: str,
        old: Mapping[str, Expr],
        new: Mapping[str, Expr],
        harms: frozenset[Party],
    ) -> Iterator[Way]:
        """A field that is gone, or has another type, is judged as a value, and not here."""
        for name, stated in new.items():
            about, now = Ref(Kind.FIELD, holder, name), self._closed(NEW, stated)
            was = self._closed(OLD, old[name]) if name in old else None
            taints = (Taint(Ref(kind, holder, name)),) if kind is Kind.EVENT else ()
            if was is None:
                yield from self._new_field(kind, about, now) if self.differ(None, TRUE) else ()
            elif not self.differ(was, now):
                if now is LEFT_OPEN and self.differ(None, TRUE) and self._is_retyped(kind, about):
                    yield self._way(Matter.PAYLOAD, TRUE, (), about)
            elif any(each.name in _LATE for each in variables_read(was, now)):
                way = self._way(Matter.PAYLOAD, TRUE, (was, now), about, taints=taints)
                yield evolve(way, harms=harms, hints=self._some_rows_change())
            else:
                for test, is_broken, obstacle in departures(was, now):
                    way = self._way(Matter.PAYLOAD, test, (was, now), about, taints=taints * is_broken)
                    yield evolve(way, harms=harms if is_broken else NOBODY, obstacle=obstacle)

    def _new_field(self, kind: Kind, about: Ref, value: Expr) -> Iterator[Way]:
        is_sure = is_required(
            self.models[NEW], told_by(self.models[NEW], Ref(kind, about.name))[about.member]
        )
        is_late = any(each.name in _LATE for each in variables_read(value))
        test = TRUE if is_sure or is_late or value is LEFT_OPEN else NEW.reads(defined(value))
        way = evolve(self._way(Matter.PAYLOAD, test, (value,), about), hints=self._some_rows_change())
        yield evolve(way, obstacle=Obstacle.NEW_IS_OPEN) if value is LEFT_OPEN and not is_sure else way

    def _is_retyped(self, kind: Kind, about: Ref) -> bool:
        (before, old), (after, new) = (
            (model, told_by(model, Ref(kind, about.name))[about.member]) for model in self.models.values()
        )
        return are_disjoint(before, old, after, new)

    def _closed(self, side: Side, expr: Expr) -> Expr:
        """With what it reads of the outcome's own events and response bound."""
        doing: Consequence = self.doing[side]
        if any(each.name == Origin.PAYLOAD for each in variables_read(expr)):
            events = tuple((each.event, Record(tuple(each.payload.items()))) for each in doing.emits)
            expr = Let(Origin.PAYLOAD, Record(events), expr)
        if any(each.name == Origin.RESPONSE for each in variables_read(expr)):
            expr = Let(Origin.RESPONSE, Record(tuple(doing.response.items())), expr)
        return expr

    def _writes(self, old: Write, new: Write) -> Iterator[Way]:
        rows = tuple(dict.fromkeys(Taint(Ref(Kind.ENTITY, each.entity.name)) for each in (old, new)))
        read = [each for write in (old, new) for each in (write.identity, write.each, write.where) if each]
        # How many rows change may be published, and each may have an event.
        harms = READERS if (old.is_counted or new.is_counted) and self._counts_rows() else NOBODY
        if (
            _form(old) != _form(new)
            or self.differ(old.identity, new.identity)
            or self.differ(old.each, new.each)
        ):
            if _form(old) == _form(new) or self.differ(None, TRUE):
                hints = tuple(
                    Hint(_on_some_row(each, side.reads(each.where)))
                    for side, each in ((NEW, new), (OLD, old))
                )
                yield evolve(self._way(Matter.ROWS, TRUE, read, taints=rows), harms=harms, hints=hints)
            return
        if harms and self.differ(stored := Stored(new.entity.name), stored):
            yield evolve(self._way(Matter.ROWS, TRUE, read), harms=harms)
        if self.differ(old.where, new.where):
            test = _on_some_row(new, one_only(OLD.reads(old.where), NEW.reads(new.where)))
            is_whole = new.sets is None or new.if_missing is not None
            fields = tuple(
                Taint(Ref(Kind.FIELD, new.entity.name, name))
                for name in {**(old.sets or {}), **(new.sets or {})}
            )
            yield evolve(self._way(Matter.ROWS, test, read, taints=rows if is_whole else fields), harms=harms)
        for each in new.entity.readable if new.sets is not None else ():
            yield from self._stored(old, new, each.name)

    def _counts_rows(self) -> bool:
        return any(
            any(emit.each is not None for emit in doing.emits)
            or any(each.name == ROWS_CHANGED for each in variables_read(*doing.expressions))
            for doing in self.doing.values()
        )

    def _stored(self, old: Write, new: Write, name: str) -> Iterator[Way]:
        if all(name not in {**(each.sets or {}), **(each.if_missing or {})} for each in (old, new)):
            return
        was, now = (self._closed(side, _held_after(write, name)) for side, write in ((OLD, old), (NEW, new)))
        if not self.differ(was, now) or (was is ABSENT and now is LEFT_OPEN):
            return
        about = Ref(Kind.FIELD, new.entity.name, name)
        taints = (Taint(Ref(Kind.ENTITY, about.name) if name == new.entity.identity.name else about),)
        if any(each.name == ROWS_CHANGED for each in variables_read(was, now)):
            yield self._way(Matter.ROWS, TRUE, (was, now), about, taints=taints)
            return
        was, now = (_at_its_row(write, each) for write, each in ((old, was), (new, now)))
        for test, is_broken, obstacle in departures(was, now):
            chosen = _on_some_row(new, every(OLD.reads(old.where), NEW.reads(new.where), test))
            way = self._way(Matter.ROWS, chosen, (was, now), about, taints=taints)
            yield evolve(way, obstacle=obstacle, taints=taints if is_broken else (Taint(about, False),))


def _idle(write: Write) -> Write:
    """The same rows, left as they are."""
    return evolve(write, sets={}, if_missing=None)


def _form(write: Write) -> object:
    return (
        write.entity.name,
        write.sets is None,
        write.if_missing is None,
        write.identity is None,
        write.each is None,
    )


def _held_after(write: Write, name: str) -> Expr:
    if name in (write.sets or {}):
        return (write.sets or {})[name]
    if name not in fields_scope(write.entity.readable):
        return ABSENT
    kept = field_of(write.entity, Variable(Origin.ROW), (name,))
    if write.if_missing is None or name not in write.if_missing:
        return kept
    return write.if_missing[name] if write.each is None else first_present(kept, write.if_missing[name])


def _at_its_row(write: Write, value: Expr) -> Expr:
    if write.identity is None or all(each.name != Origin.ROW for each in variables_read(value)):
        return value
    return Let(Origin.ROW, lookup(write.entity, write.identity), value)


def _on_some_row(write: Write, test: Expr) -> Expr:
    if test is FALSE:
        return FALSE
    if write.identity is None:
        return Some(Stored(write.entity.name), Origin.ROW, test)
    return test if write.each is None else Some(write.each, Origin.ELEMENT, _at_its_row(write, test))
