"""The search over two revisions at once: a short sequence of calls after which they are seen to differ.

It reaches a call that takes a way, and then, if the difference is only stored so far, the read or the later
call that shows it. The solver proposes, and `contrast` confirms. Every bound is a count of steps.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice, takewhile

from attrs import evolve, field, frozen

from ess.errors import LimitError
from ess.logic.choices import Choices, DistinctChoices
from ess.logic.command_ways import gives, label_of
from ess.logic.contrast import Discrepancy, contrast
from ess.logic.one_step import OneStep, lacks_a_body, rows_in
from ess.logic.questions import Impossible, Possible, Undecided
from ess.logic.rehearsal import Draft, Rehearsal, on_the_other
from ess.logic.search import NoValueError
from ess.logic.setups import Effort, Goal, outside_cause, reach
from ess.logic.symbolic import Symbolic
from ess.logic.ways import Hint, Matter, Obstacle, Party, Side, Way, every
from ess.model.commands import Origin, Outcome
from ess.model.data import Value
from ess.model.predicates import Op
from ess.model.refs import Kind, Ref
from ess.model.scopes import fields_scope
from ess.model.system import Model
from ess.semantics import Call, Expr, Program, Rows, row_key, senders
from ess.semantics.consequences import Consequence
from ess.semantics.expressions import (
    FALSE,
    LEFT_OPEN,
    ROWS,
    Choice,
    Constant,
    Let,
    Lookup,
    Record,
    Some,
    Stored,
    Variable,
    among,
    any_of,
    apply,
    entities_read,
    holds,
    is_modelled,
    members_read,
    rewritten,
    variables_read,
)
from ess.semantics.sources import FORCED, NEW_IDENTITY, NOW

OLD, NEW = Side.OLD, Side.NEW
MAX_DETOURS = 250
"""In all the searches for one change, for one party or for its witness."""
_DETOURS, _LATER_DETOURS, _LEAST_DETOURS = 100, 30, 8
_LOOKING_AROUND = 50
"""For the reads and calls that could show a stored difference with no further set-up."""
_DRAFTS, _LEAST_ROUTES = 2, 3
_DEEPEST_CHAIN = 3
_MOMENTS = ("2030-01-01T00:00:00Z",)
_NEW_ROW = "the new row"
_BY_NAME = (Matter.PAYLOAD, Matter.COLUMN, Matter.EVENTS)


@frozen
class Example:
    """Calls from empty state, or from the rows `given`, and what is then seen to differ."""

    calls: tuple[Call, ...]
    discrepancy: Discrepancy
    members: frozenset[Ref]
    """What the difference turns on."""
    identities: Mapping[str, Mapping[str, Value]]
    given: Rows = field(factory=dict)
    now: Value = None
    """Where the clock stands, if a call reads it."""


@frozen
class _Route:
    """To a call that takes the way: itself, or through the bindings that it sets off."""

    goal: Goal
    is_direct: bool = True
    forcing: Mapping[str, tuple[str, int]] = field(factory=dict)


class Lockstep:
    """The clock stands at the first of `moments`. A call is preferred that does the same at all of them."""

    def __init__(
        self,
        one_step: OneStep,
        choices: Callable[[Model], Choices] = DistinctChoices,
        moments: Sequence[str] = _MOMENTS,
    ) -> None:
        self.one_step, self.differences, self.moments = one_step, one_step.differences, moments
        self._choices, self._starts = choices, dict[Side, Rehearsal]()

    def start(self, side: Side) -> Rehearsal:
        if side not in self._starts:
            model, programs = self.one_step.typing(side), self.differences.programs
            reading = Symbolic(model, self._choices(model))
            begun = Rehearsal.of([programs[side], programs[side.other]], reading, self.moments[0])
            self._starts[side] = evolve(begun, later=tuple(self.moments[1:]))
        return self._starts[side]


class Search:
    """For examples of a way that harm `party` or, without one, that a scenario could show.

    Once `effort` is spent, it still takes the set-ups that need next to no detour. When they run out,
    `doubt` says why there are no more, as a clause.
    """

    def __init__(self, lockstep: Lockstep, way: Way, effort: Effort, party: Party | None = None) -> None:
        self.lockstep, self.way, self.effort, self.party = lockstep, way, effort, party
        self.one_step, self.differences = lockstep.one_step, lockstep.differences
        self.doubt = "no sequence of calls was found that leads to it"
        self.obstacle: Obstacle | None = None
        self._side, self._is_reached, self._has_looked = OLD, False, False

    def examples(self) -> Iterator[Example]:
        if not is_modelled(self.way.test):
            self.doubt, self.obstacle = "it turns on what is not modelled", Obstacle.NOT_MODELLED
            return
        for side in (OLD,) if self.party else Side:
            self._side, self._has_looked = side, False
            if self.one_step.is_open(self.way, self._side):
                with self._noting_lack_of_values():
                    yield from (each for start in self._starts() for each in self._from(start))
        if self.party and not self._is_reached:
            with self._noting_lack_of_values():
                yield from self._from_stored_rows()

    @contextmanager
    def _noting_lack_of_values(self) -> Iterator[None]:
        try:
            yield
        except (NoValueError, LimitError) as error:
            self.doubt = str(error)

    def _starts(self) -> Iterator[Rehearsal]:
        """An old call that the new types reject would show their change, and hide this one."""
        start, spared = (
            self.lockstep.start(self._side),
            self.way.members if self.way.matter is Matter.INPUT else frozenset(),
        )
        if self._side is NEW or not self.differences.have_inputs_moved:
            yield start
            return
        yield evolve(start, spared=spared)
        if not self._is_reached and (self.party or self.way.matter is Matter.INPUT):
            yield start

    def _from(self, start: Rehearsal, given: Rows | None = None) -> Iterator[Example]:
        for number, route in enumerate(self._routes()):
            if self.effort.left <= 0 and number >= _LEAST_ROUTES:
                return
            with self._noting_lack_of_values():
                for draft in self._drafts(start, route.goal, _DETOURS):
                    self._is_reached = True
                    draft = evolve(draft, call=evolve(draft.call, forcing=route.forcing))
                    yield from (evolve(each, given=given or {}) for each in self._shown(start, draft, route))

    def _from_stored_rows(self) -> Iterator[Example]:
        """No bound on a set-up may hide that a call breaks, so the rows that the proof met stand for one."""
        answer, old = self.one_step.answer(self.way, OLD), self.differences.models[OLD]
        is_on_old_rows = all(name in old.entities for name in entities_read(self.way.test)) and all(
            each.member in fields_scope(old.entities[each.name].readable)
            for each in members_read(self.way.test)
            if each.kind is Kind.FIELD
        )
        if not (isinstance(answer, Possible) and is_on_old_rows):
            return
        rows = {
            name: {row_key(row[old.entities[name].identity.name]): row for row in reversed(listed)}
            for name in entities_read(self.way.test)
            if (listed := rows_in(answer, name))
        }
        start = evolve(self.lockstep.start(OLD).copy(), now=answer.values[NOW])
        for system in start.systems:
            system.rows = {**system.rows, **rows}
        yield from self._from(start, rows) if rows else ()

    def _drafts(self, start: Rehearsal, goal: Goal, detours: int) -> Iterator[Draft]:
        effort, lead = Effort(min(detours, max(self.effort.left, _LEAST_DETOURS)), idle_rows=1), self._side
        sides = Let(
            lead.other.value, on_the_other(Variable(ROWS)), Let(lead.value, Variable(ROWS), goal.test)
        )
        yield from islice(reach(start, evolve(goal, test=sides, given=self._given(goal)), effort), _DRAFTS)
        self.effort.spend(max(effort.detours - effort.left, min(detours, _LEAST_DETOURS)))
        if detours > 1:
            self.doubt = (
                "the search for a set-up reached its bound"
                if effort.left <= 0
                else effort.doubt or self.doubt
            )

    def _given(self, goal: Goal) -> Mapping[str, Value] | None:
        """A read names no page, unless it is about paging."""
        view = self.differences.models[self._side].views.get(goal.name)
        paging = (view.paging.page, view.paging.size) if view and view.paging else ()
        return None if goal.given is None else {**dict.fromkeys(paging), **goal.given}

    def _routes(self) -> Iterator[_Route]:
        way, subject = self.way, self.way.subject
        for hint in (*way.hints, Hint()):
            if (found := self._met(hint)) is None:
                continue
            test, forced = every(way.test, hint.test), found
            given = None if lacks_a_body(self.one_step.answer(way, self._side, hint)) else hint.given
            if subject.kind is Kind.COMPONENT:
                yield _Route(Goal(test), is_direct=False)
            elif subject.kind is Kind.BINDING:
                yield from self._through(subject.name, test, forced, 0)
            elif subject.kind is Kind.VIEW or way.actor is not None or self._is_sent(subject.name):
                yield from (
                    _Route(Goal(each, subject.name, forced or None, way.actor, given))
                    for each in self._timed(test)
                )
            if subject.kind is Kind.VIEW and way.taints and subject.name in self._program.model.views:
                yield from self._creating(subject.name, test)
            if subject.kind is Kind.COMMAND and way.matter not in (
                Matter.GRANT,
                Matter.INPUT,
                Matter.EXISTENCE,
            ):
                yield from self._invoking(subject.name, test, forced, 0)

    def _met(self, hint: Hint) -> str | None:
        """The outside cause under which the way can be taken so, empty for none. `None` if it cannot be."""
        answer = self.one_step.answer(self.way, self._side, hint)
        if isinstance(answer, Possible) and answer.values[FORCED]:
            allowed = self._outside_causes(self.differences.models[NEW]) if not self.party else []
            for causes in ([""], allowed):
                limited = evolve(hint, test=every(hint.test, among(Variable(FORCED), causes)))
                if isinstance(other := self.one_step.answer(self.way, self._side, limited), Possible):
                    return str(other.values[FORCED])
            if not self.party:
                self.obstacle = Obstacle.GONE
                return None
        if isinstance(answer, Undecided):
            self.doubt = answer.why
        return (
            None
            if isinstance(answer, Impossible)
            else answer.values[FORCED]
            if isinstance(answer, Possible)
            else ""
        )

    def _outside_causes(self, model: Model) -> list[str]:
        name = self.way.subject.name
        binding = model.bindings.get(name) if self.way.subject.kind is Kind.BINDING else None
        command = model.commands.get(binding.command or "" if binding else name)
        return [
            each.name for each in (command.outcomes if command else ()) if each.condition.external is not None
        ]

    def _timed(self, test: Expr) -> Iterator[Expr]:
        later = self.lockstep.moments[1:]
        if later and any(each.name == NOW for each in variables_read(test)):
            yield every(test, *(Let(NOW, Constant(each), test) for each in later))
        else:
            yield test

    def _is_sent(self, command: str) -> bool:
        model = self.differences.models[self._side]
        return command in model.commands and bool(senders(model, command))

    def _invoking(self, command: str, test: Expr, forced: str, depth: int) -> Iterator[_Route]:
        program = self._program
        for binding in program.model.bindings.values() if command in program.invoked else ():
            if binding.command == command:
                reaction = program.reaction(binding.name)
                yield from self._through(
                    binding.name,
                    every(reaction.guard, Let(Origin.INPUT, reaction.input, test)),
                    forced,
                    depth,
                )

    def _through(self, name: str, test: Expr, forced: str, depth: int) -> Iterator[_Route]:
        """To a call that sets off the binding, with an event that meets the test where that can be told."""
        models, lead = self.differences.models, self._side
        stated = [each for side in (lead, lead.other) if (each := models[side].bindings.get(name))]
        wanted = [each for each in stated if Ref(Kind.EVENT, each.event or "") in self.way.members] or stated
        binding, inner = wanted[0], Let(FORCED, Constant(forced), test)
        limits = [
            each.attempts or 0
            for one in stated
            for each in (one.failure, *one.refusal_policies.values())
            if each
        ]
        forcings = (
            [
                {binding.command or "": (forced, times)}
                for times in sorted({1, *filter(None, limits)}, reverse=True)
            ]
            if forced
            else [{}]
        )
        emitting = list(self._emitting(binding.event or "", inner))
        if not emitting:
            self.doubt = f"no command emits an event that sets off `{name}`"
        for command, cause, asked in emitting:
            if self._is_sent(command):
                yield from (_Route(Goal(asked, command, cause), False, forcing) for forcing in forcings)
            elif depth < _DEEPEST_CHAIN:
                for route in self._invoking(command, asked, cause or "", depth + 1):
                    yield evolve(route, forcing={**route.forcing, **forcings[0]})

    def _emitting(self, event: str, test: Expr) -> Iterator[tuple[str, str | None, Expr]]:
        """A command, its outside cause, and what to ask of it: first with the test, and then without."""
        plain = []
        for command, cause, doing, answered in self._outcomes(self._program.emitters.get(event, ())):
            for emit in (each for each in doing.emits if each.event == event):
                plain.append((command, cause, answered))
                met = Let(Origin.EVENT, Record(tuple(emit.payload.items())), test)
                yield command, cause, every(answered, _after_creating(doing, met))
        yield from plain

    def _creating(self, view: str, test: Expr) -> Iterator[_Route]:
        """A step acts on a row as soon as it is there, so its values cannot be chosen afterwards."""
        entity = self._program.model.views[view].source
        for command, cause, doing, answered in self._outcomes(self._program.writers.get(entity, ())):
            if doing.creates and self._is_sent(command):
                yield _Route(Goal(every(answered, _after_creating(doing, test)), command, cause), False)

    def _outcomes(self, commands: Iterable[str]) -> Iterator[tuple[str, str | None, Consequence, Expr]]:
        """Each with its command, its outside cause, and what is true of the calls that it answers."""
        for rules in map(self._program.command, commands):
            given = {label_of(rule.answer): rule for rule in rules.rules if isinstance(rule.answer, Outcome)}
            for label, rule in given.items():
                answered = self._side.reads(gives(rules, label))
                yield rules.command.name, outside_cause(rule), rule.consequence, answered

    @property
    def _program(self) -> Program:
        return self.differences.programs[self._side]

    def _shown(self, start: Rehearsal, draft: Draft, route: _Route) -> Iterator[Example]:
        own = [draft.call] if draft.call.name else []
        calls = draft.rehearsal.concrete(*own)
        is_direct = route.is_direct and (self.way.matter is not Matter.ROWS or bool(self.way.harms))
        at_once = list(self._confirmed(start, calls, self.way if is_direct else None))
        yield from at_once
        # After another answer the revisions no longer go in step, so nothing later counts.
        has_parted = route.is_direct and self.way.matter in (Matter.ANSWER, Matter.ORDER)
        if (
            has_parted
            or not self.way.taints
            or (not self.party and (route.forcing or (at_once and is_direct)))
        ):
            return
        self.doubt = "it changes what is stored or set off, and no later call was found that shows it"
        if self._has_looked and self.effort.left <= 0:
            return
        self._has_looked = True
        is_command = draft.call.name in self.differences.models[self._side].commands
        then = draft.rehearsal.sent(draft.call) if is_command else draft.rehearsal
        for sighting, later in self._sightings(then) if then.is_possible() else ():
            yield from self._confirmed(start, later.rehearsal.concrete(later.call), sighting)

    def _sightings(self, then: Rehearsal) -> Iterator[tuple[Way, Draft]]:
        """Those that take no further set-up come first."""
        spread, model = (
            self.differences.spread(self.way, to_old_users=bool(self.party)),
            self.differences.models[self._side],
        )
        useful = [
            way
            for way in spread.sightings
            if (
                self.party in way.harms
                if self.party
                else way.obstacle is None and way.matter is not Matter.ROWS
            )
            and (way.subject.name in model.views or self._is_sent(way.subject.name))
        ]
        useful.sort(key=lambda way: way.obstacle is not None)
        goals = [
            (way, Goal(test, way.subject.name, given=hint.given))
            for way in useful
            for hint in (*way.hints, Hint())
            if (test := every(way.test, hint.test)) is not FALSE
        ]
        floor = self.effort.left - _LOOKING_AROUND
        for way, goal in takewhile(lambda _: self.effort.left > floor, goals):
            yield from ((way, draft) for draft in self._drafts(then, goal, 1))
        for way, goal in takewhile(lambda _: self.effort.left > 0, goals):
            yield from ((way, draft) for draft in self._drafts(then, goal, _LATER_DETOURS))

    def _confirmed(self, start: Rehearsal, calls: Sequence[Call], way: Way | None) -> Iterator[Example]:
        """The last call must show `way` or, without one, set off something else."""
        last = len(calls) - 1
        is_gated = [
            not self.party or (index == last and self.way.matter is Matter.GRANT)
            for index in range(len(calls))
        ]
        sent = [evolve(call, is_trusted=not each) for call, each in zip(calls, is_gated, strict=True)]
        seen = contrast(start, self._side, sent)
        parted = next((each for each in seen.discrepancies if each.is_answer and each.index < last), None)
        if parted is not None:
            # Another change is in the way. If only the new revision has the set-up, they share a witness.
            is_shared = not self.party and self._side is NEW and way is not None and parted.is_telling
            found = [parted] if is_shared else []
        else:
            found = [each for each in seen.discrepancies if each.index == last and self._is_wanted(each, way)]
        is_at_the_gate = self.way.matter in (Matter.GRANT, Matter.INPUT)
        if found and (self.party or seen.undeclared in (None, last if is_at_the_gate else None)):
            members = self.way.members | (way.members if way else frozenset())
            now = start.now if any(self._reads_clock(each.name) for each in calls) else None
            yield Example(seen.calls, found[0], members, seen.identities, now=now)

    def _reads_clock(self, name: str) -> bool:
        return any(
            (name in each.model.commands and each.command(name).reads_clock)
            or (name in each.model.views and each.view(name).reads(NOW))
            for each in self.differences.programs.values()
        )

    def _is_wanted(self, seen: Discrepancy, way: Way | None) -> bool:
        if not (self.party in seen.harms if self.party else seen.is_telling):
            return False
        if way is None or seen.is_set_off:
            return seen.is_set_off and bool(self.way.taints)
        is_its_own = way.matter not in _BY_NAME or seen.about is None or seen.about in way.members
        return is_its_own and (not self.party or self.party in way.harms)


def _after_creating(doing: Consequence, test: Expr) -> Expr:
    """A test of the rows before a call, that also finds the row which the call creates."""
    # No input is the identity that the system will choose, whatever that is.
    chosen = partial(Let, NEW_IDENTITY, Constant(NEW_IDENTITY))
    if doing.creates is None or doing.creates[0] not in entities_read(test):
        return chosen(test)
    (name, stated), write = doing.creates, doing.writes[0]
    key, identity = write.entity.identity.name, Variable(NEW_IDENTITY) if stated is LEFT_OPEN else stated
    row = Record(tuple({key: identity, **(write.if_missing or {}), **(write.sets or {})}.items()))

    def found(expr: Expr) -> Expr:
        if isinstance(expr, Some) and expr.over == Stored(name) and expr.at_least == 1:
            return any_of([expr, Let(expr.binder, Variable(_NEW_ROW), expr.test)])
        if not (isinstance(expr, Lookup) and expr.entity == name):
            return expr
        is_new = holds(apply(Op.EQ, expr.identity, Variable(_NEW_ROW, (key,))))
        return Choice(is_new, Variable(_NEW_ROW), expr)

    return chosen(Let(_NEW_ROW, row, rewritten(test, found)))
