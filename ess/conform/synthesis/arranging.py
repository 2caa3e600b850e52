"""Set-up: the way to each state of an entity, and a history that ends in each outcome.

The plain way comes first: create the rows that a command names, drive its subject along the shortest route,
and steer the values. Only a guard that this leaves unmet starts a search for other calls.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import islice
from typing import Any, TypeVar

from attrs import define, evolve

from ess.conform.suite import Obstacle
from ess.conform.synthesis.history import History, Subject, Untestable
from ess.conform.synthesis.keys import ROW, Keys
from ess.conform.synthesis.outside import check_may_be_chosen
from ess.conform.synthesis.sending import Sendable, Sender
from ess.conform.synthesis.steering import AimedCall, Steering, start_of
from ess.conform.synthesis.values import Style
from ess.errors import LimitError
from ess.logic import Impossible, NoValueError
from ess.logic.setups import MAX_CALLS, MAX_DETOURS, Effort, Goal, reach
from ess.logic.symbolic import Symbolic, any_call
from ess.model.commands import (
    Act,
    EveryRow,
    Marker,
    Outcome,
    RowCount,
)
from ess.model.data import OPEN, Value, with_value
from ess.model.members import STATE, Entity
from ess.model.predicates import Op
from ess.model.refs import Kind, Ref
from ess.semantics import Call, Expr, Rule, value_at
from ess.semantics.consequences import addressed
from ess.semantics.evaluation import Names
from ess.semantics.expressions import (
    LEFT_OPEN,
    TRUE,
    Constant,
    Part,
    Some,
    Stored,
    Variable,
    all_of,
    apply,
)
from ess.semantics.predicates import field_of
from ess.semantics.step import Fields

_DETOURS_BESIDE_A_BYSTANDER = 40
"""A search that fails with a bystander is made again without one, so the first is kept short."""
_PROPOSALS = 3

_Option = TypeVar("_Option")


@define(eq=False)
class Case:
    """One outcome of one command."""

    command: Sendable
    outcome: Outcome

    def __str__(self) -> str:
        return f"{self.command.command.name}/{self.outcome.name}"

    @property
    def rule(self) -> Rule | None:
        """`None` when no call can have it answer."""
        if self.outcome.condition.marker is Marker.UNKNOWN_INSTANCE:
            return next(iter(self.command.rules_for_a_missing_row), None)
        return self.command.rule(self.outcome, self.outcome)


def first(attempt: Callable[[_Option], History | None], options: Iterable[_Option]) -> History | None:
    """The first history that works. If none does, the first obstacle that was met is raised."""
    obstacle = None
    for option in options:
        try:
            if history := attempt(option):
                return history
        except Untestable as untestable:
            obstacle = obstacle or untestable
    if obstacle is not None:
        raise obstacle
    return None


def in_state(entity: Entity, row: Expr, state: str) -> Expr:
    return apply(Op.EQ, field_of(entity, row, (STATE,)), Constant(state))


class _WithOpenFields(Symbolic):
    open_fields: frozenset[Ref] = frozenset()

    def value(self, expr: Expr, names: Names) -> Value:
        is_open = isinstance(expr, Variable | Part) and expr.reads in self.open_fields
        return OPEN if is_open else super().value(expr, names)


class Planner:
    """Each outcome's history, found once."""

    def __init__(self, sender: Sender) -> None:
        self.sender, self.model, self.steering = sender, sender.model, Steering(sender)
        self.keys = Keys(sender)
        self._found: dict[tuple[str, str, bool], History | Untestable] = {}
        self._beginnings: dict[object, tuple[Call, History]] = {}
        self.is_impossible = cache(self._is_impossible)
        self.cases_on = cache(self._cases_on)

    @cached_property
    def _opening(self) -> History | Untestable:
        try:
            return self.sender.opening()
        except Untestable as untestable:
            return untestable

    @cached_property
    def plain(self) -> Routes:
        return Routes(self, _raised(self._opening))

    @cached_property
    def with_bystanders(self) -> Routes:
        return Routes(self, self.plain.opening, self.plain)

    @cached_property
    def _without_preconditions(self) -> Routes:
        return Routes(self, self.sender.nothing)

    def _cases_on(self, entity: str) -> list[Case]:
        """The outcomes that create or address one of its rows, by command name and then as written."""
        commands = map(self.sender.command, self.sender.program.writers.get(entity, ()))
        cases = (Case(command, each) for command in commands for each in command.command.outcomes)
        return [each for each in cases if each.outcome.effect and each.outcome.effect.entity == entity]

    def creations(self, entity: str) -> list[Case]:
        return [each for each in self.cases_on(entity) if not addressed(each.outcome)]

    def history(self, case: Case, *, alone: bool = False) -> History:
        """Unless `alone`, other rows stand by, to show a system that reads or writes the wrong one."""
        key = case.command.command.name, case.outcome.name, alone
        if key not in self._found:
            try:
                case.command.check_can_be_sent()
                if case.command.is_awaited:
                    check_may_be_chosen(case.command.command, case.outcome)
                if not case.outcome.condition.understood:
                    raise Untestable(
                        f"the condition of `{case}` is not modelled",
                        "write it with the keys that `ess` models",
                    )
                found = self.by_some_route(case.command, lambda routes: routes.ending_in(case), alone=alone)
                self._found[key] = found or self.unreached(case.command, case.outcome)
            except Untestable as untestable:
                self._found[key] = untestable
        return _raised(self._found[key])

    def begun(self, opening: History, call: Call, rule: Rule) -> History | None:
        """The routes with and without a bystander mostly begin with the very same call."""
        key = opening, id(rule), id(call.input), id(call.caller)
        if key not in self._beginnings and (history := self.steering.extended(opening, call, rule)):
            self._beginnings[key] = call, history
        return self._beginnings[key][1] if key in self._beginnings else None

    def by_some_route(
        self, command: Sendable, attempt: Callable[[Routes], History | None], *, alone: bool = False
    ) -> History | None:
        ways = [self.plain]
        try:
            found = None if alone else attempt(self.with_bystanders)
            if found and not found.backlog.unsettled:
                return found
        except Untestable:
            pass
        # A command that the preconditions send may not be able to succeed a second time.
        if any(each.command == command.command.name for each in self.model.preconditions):
            ways.append(self._without_preconditions)
        self.steering.doubt = None
        return first(attempt, ways)

    def unreached(self, command: Sendable, outcome: Outcome) -> Untestable:
        name, rules = command.command.name, command.rules.rules
        answering = [command.rules.reaches(each) for each in rules if each.answer is outcome]
        if command.rules.is_understood and all(self.is_impossible(name, each) for each in answering):
            cause = f"no call of `{name}` can be answered `{outcome.name}`, whatever is stored"
            return Untestable(cause, "see what `ess validate` warns of", Obstacle.UNREACHABLE)
        if all(self.is_impossible(name, each, self.never_given) for each in answering):
            cause = f"whether `{name}` answers `{outcome.name}` turns on a value that is left open"
            return Untestable(cause, "fill each stored field that a guard reads with `sets`")
        cause = f"no input and set-up were found for which `{outcome.name}` is surely the answer"
        if self.steering.doubt:
            mend = "simplify its guard, or give the input an `example`"
            return Untestable(f"{cause}: {self.steering.doubt}", mend, Obstacle.NOT_FOUND)
        mend = "fill each stored field that a guard reads with `sets`; a window on `now` cannot be tested"
        return Untestable(cause, mend if command.reads_clock else mend.partition(";")[0], Obstacle.NOT_FOUND)

    @cached_property
    def never_given(self) -> frozenset[Ref]:
        """The stored fields whose values are always left to the implementation."""
        commands = map(self.sender.command, self.model.commands)
        writes = [
            write for each in commands for rule in each.rules.rules for write in rule.consequence.writes
        ]
        given = {
            (each.entity.name, name)
            for each in writes
            for name, value in (each.sets or {}).items()
            if value is not LEFT_OPEN
        }
        fields = (
            (entity.name, each.name) for entity in self.model.entities.values() for each in entity.fields
        )
        return frozenset(Ref(Kind.FIELD, *each) for each in fields if each not in given)

    def _is_impossible(self, name: str, test: Expr, open_fields: frozenset[Ref] = frozenset()) -> bool:
        """Whether it is proved that no call of the command, on any rows, meets the test."""
        reading = _WithOpenFields(self.model, self.sender.stand_ins)
        reading.open_fields = open_fields
        try:
            truth = reading.value(test, any_call(reading, self.sender.command(name).rules))
        except (NoValueError, LimitError):
            return False
        return isinstance(reading.solve([truth]), Impossible)

    def searched(self, history: History, goal: Goal, detours: int, aim: Rule | None = None) -> History | None:
        """With further calls, after which the goal can be met. With an `aim`, the goal's call is sent too."""
        effort, start = Effort(detours), start_of(history)
        for draft in islice(reach(self.steering.rehearsal(history), goal, effort), _PROPOSALS):
            aims = [each[0].rule for each in draft.rehearsal.results]
            concrete = draft.rehearsal.concrete(*[draft.call] * (aim is not None))
            calls = [
                AimedCall(evolve(call, forced=self.sender.call(call.name, None, rule.branch).forced), rule)
                for call, rule in zip(concrete, [*aims, *filter(None, [aim])], strict=True)
            ]
            varied = [
                *calls[: history.length],
                *map(self._varied, calls[history.length :], range(history.length, len(calls))),
            ]
            for each in (varied, calls) if aim else (calls,) if calls else ():
                if found := self.steering.solved(start, each):
                    return found
        self.steering.doubt = effort.doubt or self.steering.doubt
        return None

    def _varied(self, aimed: AimedCall, serial: int) -> AimedCall:
        """The search starts from plain values, which are all alike."""
        call, command = aimed.call, self.sender.command(aimed.call.name)
        given = command.starting(Style(serial))
        for path in command.keys:
            given = with_value(given, path, value_at(call.input, path))
        return evolve(aimed, call=evolve(call, input=given, caller=self.sender.caller(call.actor)))


def _raised(found: History | Untestable) -> History:
    if isinstance(found, Untestable):
        raise Untestable(found.cause, found.mend, found.obstacle)
    return found


def _dead_ends_last(histories: Iterable[History], entity: str) -> Iterator[History]:
    """After one of those, a binding that is still to run keeps any call from touching the entity."""
    dead_ends = []
    for history in histories:
        if entity in history.backlog.contested:
            dead_ends.append(history)
        else:
            yield history
    yield from dead_ends


class Routes:
    """With `plain`, which makes them, each row that a command names has an older one beside it."""

    def __init__(self, planner: Planner, opening: History, plain: Routes | None = None) -> None:
        self.planner, self.sender, self.model, self.opening = planner, planner.sender, planner.model, opening
        self._plain, self._detours = plain, _DETOURS_BESIDE_A_BYSTANDER if plain else MAX_DETOURS
        self.keys = planner.keys
        self._making: list[str] = []
        self._on_the_way: dict[tuple[Subject, int], History] = {}
        """The calls of routes, which are scenarios too."""
        self.states = cache(lambda entity: dict(self.explore(self.start(entity), entity)))
        """A row in each state that one can be driven to, by the shortest route. The nearest come first."""
        self.start = cache(self._start)
        self._made: dict[object, Subject | None] = {}

    def _start(self, entity: str) -> Subject:
        """The bystander has another creator than the subject, where actors have attributes."""
        alone = self.another(self.opening, entity, caller=1) if self._plain and entity else None
        # A deployment may have just one row to provide, so none stands by.
        alone = alone if alone and alone.history.latest else None
        return Subject(alone.history if alone else self.opening)

    def another(
        self, history: History, entity: str, states: Sequence[str] = (), **starting: int
    ) -> Subject | None:
        """One more row of the entity: in the nearest of the `states`, or as it is created."""
        key = history, entity, tuple(states), tuple(starting.items()), tuple(self._making)
        if key not in self._made and entity not in self._making:
            self._making.append(entity)
            try:
                reached = self.explore(Subject(history), entity, **starting)
                self._made[key] = next((row for state, row in reached if not states or state in states), None)
            finally:
                self._making.pop()
        return self._made.get(key)

    def explore(self, start: Subject, name: str, **starting: int) -> Iterator[tuple[str, Subject]]:
        entity, found = self.model.entities[name], set[str]()
        creations, onward = self._ways(entity)
        if entity.provided and not creations:
            yield from self._provided(start.history, entity)
            return
        queue = deque([(start, "", creations)])
        while queue:
            subject, state, ways = queue.popleft()
            open_ways = (case for target, case in ways if target not in found)
            taken = (self._if_possible(subject, case, state, starting) for case in open_ways)
            for history in _dead_ends_last(filter(None, taken), name):
                # A binding may have taken the row further.
                if (there := self._left_by(history, entity)) and there[0] not in found:
                    found.add(there[0])
                    queue.append((there[1], there[0], onward.get(there[0], [])))
                    yield there
            starting = {}
        if found:
            yield from self._moved_in_bulk(start.history, entity, found)

    def _provided(self, history: History, entity: Entity) -> Iterator[tuple[str, Subject]]:
        for state in sorted(self.model.states(entity), key=lambda each: each != entity.initial):
            if found := self.sender.with_provided_row(history, entity, state):
                yield state, Subject(found[0], entity.name, found[1])

    def _ways(self, entity: Entity) -> tuple[list[tuple[str, Case]], dict[str, list[tuple[str, Case]]]]:
        """The creations, and by state the moves, each with the state that it leads to."""
        creations, onward = [], dict[str, list[tuple[str, Case]]]()
        effects = [
            (each.outcome.effect, each) for each in self.planner.cases_on(entity.name) if each.outcome.effect
        ]
        for effect, case in sorted(
            effects, key=lambda pair: (pair[1].command.is_awaited, pair[0].transition or "")
        ):
            if effect.act is Act.CREATES:
                creations.append((effect.into or entity.initial, case))
            elif transition := entity.transitions.get(effect.transition or ""):
                for source in transition.sources:
                    onward.setdefault(source, []).append((transition.target, case))
        return creations, onward

    def _if_possible(
        self, subject: Subject, case: Case, state: str, starting: Mapping[str, Any]
    ) -> History | None:
        if (rule := case.rule) is None:
            return None
        try:
            history = self.attempt(subject, case.command, rule, **starting)
            history = history or self._searched(subject, case.command, rule, state)
        except Untestable:
            return None
        if history and not self._making:
            self._on_the_way[subject, id(rule)] = history
        return history

    def _left_by(self, history: History, entity: Entity) -> tuple[str, Subject] | None:
        subject = Subject(history, entity.name, history.last.result.identity)
        is_known = entity.name not in history.backlog.unsettled
        is_named = subject.identity in history.addressable(entity.name, entity.identity.name)
        return (subject.row[STATE], subject) if is_known and is_named and subject.row else None

    def _moved_in_bulk(
        self, start: History, entity: Entity, found: set[str]
    ) -> Iterator[tuple[str, Subject]]:
        """The states that only an effect on many rows leads to."""
        writers = map(self.model.commands.__getitem__, self.sender.program.writers[entity.name])
        effects = (rows for each in writers for outcome in each.outcomes for rows in outcome.rows_effects)
        targets = {
            entity.transitions[each.transition].target
            for each in effects
            if each.entity == entity.name and each.transition
        }
        for state in sorted(targets - found):
            there = Some(Stored(entity.name), ROW.name, in_state(entity, ROW, state))
            if history := self.planner.searched(start, Goal(there), self._detours):
                identities = history.addressable(entity.name, entity.identity.name)
                subjects = (Subject(history, entity.name, each) for each in identities)
                yield from islice(
                    ((state, each) for each in subjects if each.row and each.row[STATE] == state), 1
                )

    def ending_in(self, case: Case) -> History | None:
        command, outcome, rules = case.command, case.outcome, case.command.rules
        if outcome.condition.marker in (Marker.UNKNOWN_INSTANCE, Marker.WRONG_STATE):
            return first(partial(self.without_a_row, command), command.rules_for_a_missing_row)
        if (rule := case.rule) is None:
            return None
        if outcome.replays and (again := self._repeating(case, rule)):
            return again
        if outcome.condition.marker is Marker.EXISTING_INSTANCE:
            created = next(each.effect for each in command.command.outcomes if each.supplied_identity)
            return self._from(command, rule, self._subjects(created.entity if created else ""))
        effect = addressed(outcome)
        if effect is None and rules.subject and not outcome.effect and outcome.condition.reads_subject:
            effect = rules.subject
        if effect is None:
            return self._without_a_subject(case, rule)
        moved = self.model.entities[effect.entity].transitions.get(effect.transition or "")
        stated = outcome.condition.subject_states
        allowed = moved.sources if moved and effect is outcome.effect else stated
        return self._from(
            command,
            rule,
            self._subjects(effect.entity, [each for each in allowed if each in (stated or allowed)]),
        )

    def _repeating(self, case: Case, rule: Rule) -> History | None:
        original = case.command.command.outcome(case.outcome.replays or "")
        history = self.ending_in(Case(case.command, original)) if original else None
        return history and self.sender.send(history, history.last.call, rule)

    def _without_a_subject(self, case: Case, rule: Rule) -> History | None:
        """A refusal is best sent to a row that it could spoil, and may be outranked by a missing one."""
        command, effect, subject = case.command, case.outcome.effect, case.command.rules.subject
        start = self._before_creating(effect.entity, command, rule) if effect else self.start("")
        if effect or subject is None:
            return self._from(command, rule, [("", start)])
        if self._plain and self.model.format > 1:
            return self._from(command, rule, self._subjects(subject.entity))
        found = self.attempt(start, command, rule)
        return found or self._from(command, rule, self._subjects(subject.entity))

    def _before_creating(self, entity: str, command: Sendable, rule: Rule) -> Subject:
        """The bystander is made by the same outcome, so that two sets of its values are read back."""
        usual = self.start(entity)
        if self._plain is None or (usual.history.latest and usual.history.last.result.rule is rule):
            return usual
        alike = self.attempt(self.start(""), command, rule, caller=1)
        return Subject(alike) if alike else usual

    def without_a_row(self, command: Sendable, rule: Rule) -> History | None:
        subject = command.rules.subject
        start = self.start(subject.entity if subject else "")
        return self.attempt(start, command, rule) or self._searched(start, command, rule, "")

    def on_a_row_in(self, state: str, entity: str, command: Sendable, rule: Rule) -> History | None:
        history = self._from(command, rule, self._subjects(entity, [state]), is_state_fixed=True)
        is_direct = history and history.last.before is self.states(entity)[state].history
        return history if history and (is_direct or self._state_before(history, entity) == state) else None

    def _state_before(self, history: History, entity: str) -> Value:
        last = history.last
        keys = self.sender.command(last.call.name).keys
        named = (
            value_at(last.call.input, path) for path, key in reversed(keys.items()) if key.entity == entity
        )
        return value_at(last.before.row(entity, next(named, None)), (STATE,))

    def _subjects(self, entity: str, states: Sequence[str] = ()) -> list[tuple[str, Subject]]:
        reached = self.states(entity)
        if len(states) == 1 and states[0] in reached:
            return [(states[0], reached[states[0]])]
        if found := [(state, each) for state, each in reached.items() if not states or state in states]:
            return found
        if not (self.planner.creations(entity) or self.model.entities[entity].provided):
            mend = f"give a command an outcome with `creates: {entity}`"
            raise Untestable(f"no outcome creates a `{entity}`", mend, Obstacle.UNREACHABLE)
        where = f"to {' or '.join(f'`{state}`' for state in states)}" if states and reached else "into being"
        cause = f"no sequence of commands was found that surely brings a `{entity}` {where}"
        raise Untestable(cause, "see the refusals of the outcomes on the way there", Obstacle.NOT_FOUND)

    def _from(
        self,
        command: Sendable,
        rule: Rule,
        subjects: list[tuple[str, Subject]],
        *,
        is_state_fixed: bool = False,
    ) -> History | None:
        def directly(subject: Subject) -> History | None:
            return self._on_the_way.get((subject, id(rule))) or self.attempt(subject, command, rule)

        state, nearest = subjects[0]
        found = first(directly, (subject for _, subject in subjects))
        return found or self._searched(nearest, command, rule, state if is_state_fixed else "")

    def _searched(self, subject: Subject, command: Sendable, rule: Rule, state: str) -> History | None:
        if not command.reads_stored_values:
            return None
        if (
            self._plain
            and self.keys.needs(command, rule)
            and (found := self.attempt(subject, command, rule, is_apart=True))
        ):
            return found
        if found := self._among_queried_rows(subject, command, rule):
            return found
        row = command.rules.subject_row(rule.branch)
        there = in_state(self.model.entities[subject.entity], row, state) if state and row else TRUE
        goal = Goal.answered_by(command.rules, rule)
        goal = evolve(goal, test=all_of([there, goal.test]))
        if self.planner.is_impossible(goal.name, goal.test, self.planner.never_given):
            return None
        return self.planner.searched(subject.history, goal, self._detours, rule)

    def _among_queried_rows(self, subject: Subject, command: Sendable, rule: Rule) -> History | None:
        """With as many rows as its guard counts. Most such guards need no more, and a search is slow."""
        history, guards = subject.history, rule.branch.condition.related if rule.branch else ()
        for guard in (each for each in guards if isinstance(each, RowCount | EveryRow)):
            entity = self.model.entities[guard.entity]
            states = self.keys.states_allowing(
                entity, [command.rules.sources().on_row(guard.where, entity, ROW)]
            )
            count = max(guard.count + (guard.op is Op.GT), 1) if isinstance(guard, RowCount) else 1
            for _ in range(count if count <= MAX_CALLS else 0):
                made = (self._plain or self).another(history, entity.name, states)
                history = made.history if made else history
        if history is subject.history:
            return None
        among = evolve(subject, history=history)
        return self.attempt(among, command, rule) or self.attempt(among, command, rule, is_apart=True)

    def attempt(
        self,
        subject: Subject,
        command: Sendable,
        rule: Rule,
        *,
        serial: int | None = None,
        caller: int = 0,
        is_apart: bool = False,
    ) -> History | None:
        """Send the command to the subject, after making the other rows that it names: new ones, if apart."""
        inputs, history = command.command.input, subject.history
        given: Fields | None
        if rule.branch and rule.branch.condition.marker is Marker.INPUT_ABSENT:
            given = None
        elif (
            len(inputs) == 1
            and not command.vias
            and self.keys.subject_path(subject, command, rule) == (inputs[0].name,)
        ):
            given = {inputs[0].name: subject.identity}
        else:
            history = self._with_related_rows(subject, command, rule, is_apart)
            given = command.starting(Style(history.length if serial is None else serial))
            given = self.keys.wired(Subject(history, subject.entity, subject.identity), command, rule, given)
        call = self.sender.call(command.command.name, given, rule.branch)
        if caller:
            call = evolve(call, caller=self.sender.caller(call.actor, caller))
        if history is self.opening:
            return self.planner.begun(history, call, rule)
        return self.planner.steering.extended(history, call, rule)

    def _with_related_rows(self, subject: Subject, command: Sendable, rule: Rule, is_apart: bool) -> History:
        history, maker, needs = subject.history, self._plain or self, self.keys.needs(command, rule).values()
        if not (needs or command.vias):
            return history
        for name in (
            dict.fromkeys([*command.vias.values(), *(each.entity for each in needs)]) if self._plain else ()
        ):
            if not history.rows.get(name) and (bystander := maker.another(history, name)):
                history = bystander.history
        for need in needs:
            is_alone = self._plain is not None and len(history.rows.get(need.entity, ())) < 2
            if is_apart or is_alone or not self.keys.fitting(evolve(subject, history=history), need):
                made = maker.another(history, need.entity, need.states)
                history = made.history if made else history
        # A refusal of the input can do without them.
        is_in_vain = history.backlog.blocks(command.touches) and not (rule.branch and rule.branch.effect)
        return subject.history if is_in_vain else history
