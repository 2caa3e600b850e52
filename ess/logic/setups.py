"""The search for a set-up: calls after which a goal can be met.

It tries only outcomes that write what the goal reads, and follows those that bring it nearer. Inputs stay
variables throughout, so a guard on a stored field can still choose what an earlier call sent.
"""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from attrs import field, frozen

from ess.logic.questions import Possible, Undecided
from ess.logic.rehearsal import Draft, Keys, Rehearsal, keys_in
from ess.logic.search import NoValueError
from ess.logic.symbolic import Symbolic, as_term, holds_terms, is_term
from ess.model.commands import Origin, Outcome
from ess.model.data import Value, is_number
from ess.model.predicates import Op
from ess.model.refs import Kind, Ref
from ess.semantics import CommandRules, Expr, Path, Program, Rule, System, senders
from ess.semantics.evaluation import Names
from ess.semantics.expressions import (
    Apply,
    Choice,
    Let,
    Lookup,
    Noting,
    Operation,
    Some,
    entities_read,
    members_read,
    variables_read,
)
from ess.semantics.step import perform

MAX_CALLS = 250
"""In one set-up."""
MAX_DETOURS = 300
"""Calls tried, in one search, that bring the goal no nearer. A question to the solver counts as several."""
_SOLVER_COST = 8
_DEEPEST_SUBGOAL = 3
_MISSING_ROW = 1000.0
"""More than all that could be wrong with a row, or creating one would look like a step back."""
_UNKNOWN = 3.0


@frozen
class Goal:
    """That `test` is true of some call of a command or view. With no `name`, it reads only the rows."""

    test: Expr
    name: str = ""
    forced: str | None = None
    actor: str | None = None
    """By default, `Rehearsal.actor_for`. Empty text is a caller with no actor."""
    given: Mapping[str, Value] | None = field(factory=dict)
    """The inputs whose values are settled beforehand. `None` is a request with no body."""

    @staticmethod
    def answered_by(rules: CommandRules, rule: Rule) -> Goal:
        return Goal(rules.reaches(rule), rules.command.name, outside_cause(rule))


class Effort:
    """What a search may still try. Several may share one. `doubt` names a bound that was met.

    `idle_rows` of one entity may be created without coming nearer. Each makes every later step dearer.
    """

    def __init__(self, detours: int = MAX_DETOURS, idle_rows: int = 3) -> None:
        self.detours, self.left, self.idle_rows = detours, detours, idle_rows
        self.doubt: str | None = None

    def spend(self, amount: int) -> None:
        self.left -= amount
        if self.left <= 0:
            self.doubt = f"the search for a set-up reached its bound of {self.detours} detours"


def reach(start: Rehearsal, goal: Goal, effort: Effort | None = None) -> Iterator[Draft]:
    """Set-ups, the nearest first, each with the goal's call drafted and the goal assumed and solved."""
    return _Search(start.systems[0].program, goal, effort or Effort(), 0).drafts(start)


@frozen
class _Move:
    rules: CommandRules
    rule: Rule
    keys: Keys


class _Search:
    def __init__(self, program: Program, goal: Goal, effort: Effort, depth: int) -> None:
        self.program, self.goal, self.effort, self.depth = program, goal, effort, depth
        self.keys = {
            path: entity for path, entity in keys_in([goal.test]).items() if not isinstance(path, Ref)
        }
        self._moves: list[_Move] | None = None

    def drafts(self, start: Rehearsal) -> Iterator[Draft]:
        order, seen = count(), {_outline(start)}
        distance, near = self._nearest(start)
        yield from self._met(near)
        # Each entry goes on with its next successor, so one that is nearer is followed at once.
        frontier = [(distance, 0, next(order), self._successors(start, distance, None), _sizes(start))]
        while frontier and self.effort.left > 0:
            distance, length, _, successors, needed = frontier[0]
            then, move = next(successors, (None, None))
            if then is None:
                heapq.heappop(frontier)
                continue
            if (outline := _outline(then)) in seen or not self._is_possible(then):
                self.effort.spend(1)
                continue
            seen.add(outline)
            left, near = self._nearest(then)
            self.effort.spend(int(left >= distance))
            yield from self._met(near)
            if len(then.calls) >= MAX_CALLS:
                self.effort.doubt = f"a set-up would take more than the bound of {MAX_CALLS} calls"
                return
            needed = _sizes(then) if left < distance else needed
            if max((_sizes(then) - needed).values(), default=0) <= self.effort.idle_rows:
                later = self._successors(then, left, move)
                heapq.heappush(frontier, (left, length + 1, next(order), later, needed))

    def _nearest(self, rehearsal: Rehearsal) -> tuple[float, list[Draft]]:
        """How far the goal is, and the drafts that may meet it as things are."""
        goal = self.goal
        actor = rehearsal.actor_for(goal.name) if goal.actor is None else goal.actor or None
        drafts = list(rehearsal.drafts(goal.name, self.keys, actor, goal.forced))
        drafts = [each.giving(goal.given) for each in drafts] if goal.given != {} else drafts
        distances = [_distance(each.rehearsal.reading, goal.test, True, each.names) for each in drafts]
        return min(distances), [
            each for each, distance in zip(drafts, distances, strict=True) if not distance
        ]

    def _met(self, near: Iterable[Draft]) -> Iterator[Draft]:
        for draft in near:
            reading = draft.rehearsal.reading
            reading.assume(reading.value(self.goal.test, draft.names))
            if self.effort.left > 0 and self._is_possible(draft.rehearsal):
                yield draft

    def _is_possible(self, rehearsal: Rehearsal) -> bool:
        answer = rehearsal.reading.solve()
        if not isinstance(answer, Possible):
            self.effort.spend(_SOLVER_COST)
            self.effort.doubt = answer.why if isinstance(answer, Undecided) else self.effort.doubt
        return isinstance(answer, Possible)

    def _successors(
        self, rehearsal: Rehearsal, distance: float, last: _Move | None
    ) -> Iterator[tuple[Rehearsal, _Move]]:
        if self._moves is None:
            self._moves = _relevant_moves(self.program, self.goal.test)
        blocked: list[tuple[Draft, _Move]] = []
        for move in sorted(self._moves, key=lambda each: each is not last):
            for draft in self._drafted(rehearsal, move):
                if _distance(draft.rehearsal.reading, move.rules.reaches(move.rule), True, draft.names):
                    blocked.append((draft, move))
                elif (then := draft.rehearsal.sent(draft.call, move.rule)).results[-1][0].rule is move.rule:
                    yield then, move
        tried: list[_Move] = []
        for draft, move in blocked if self.depth < _DEEPEST_SUBGOAL else ():
            if not any(move is each for each in tried) and self._would_help(draft, move, distance):
                tried.append(move)
                yield from self._unblocked(rehearsal, move)

    def _drafted(self, rehearsal: Rehearsal, move: _Move) -> list[Draft]:
        name = move.rules.command.name
        try:
            return list(
                rehearsal.drafts(name, move.keys, rehearsal.actor_for(name), outside_cause(move.rule))
            )
        except NoValueError:
            return []

    def _would_help(self, draft: Draft, move: _Move, distance: float) -> bool:
        """Whether the goal would be nearer if nothing stood in the move's way."""
        trial = draft.rehearsal.copy()
        trial.systems[0].rows = perform(move.rules, move.rule, draft.names, trial.reading).rows
        return self._nearest(trial)[0] < distance

    def _unblocked(self, rehearsal: Rehearsal, move: _Move) -> Iterator[tuple[Rehearsal, _Move]]:
        share = Effort(self.effort.left // 3, self.effort.idle_rows)
        search = _Search(self.program, Goal.answered_by(move.rules, move.rule), share, self.depth + 1)
        search.keys = {**move.keys}
        draft = next(search.drafts(rehearsal), None)
        self.effort.spend(share.detours - share.left)
        if draft is not None:
            yield draft.rehearsal.sent(draft.call, move.rule), move


def outside_cause(rule: Rule) -> str | None:
    return rule.branch.name if rule.branch and rule.branch.condition.external is not None else None


def _relevant_moves(program: Program, goal: Expr) -> list[_Move]:
    """The outcomes that write what the goal reads, or what those in turn read, the plainest first."""
    read: list[Expr] = [goal]
    found: dict[tuple[str, int], tuple[CommandRules, Rule]] = {}
    while True:
        members, before = members_read(*read), len(found)
        for entity in entities_read(*read):
            for rules, rule, writer in _writers(program, entity):
                if (rules.command.name, id(rule)) not in found and _bears_on(writer, entity, members):
                    found[rules.command.name, id(rule)] = rules, rule
                    read += [
                        rules.reaches(rule),
                        *rule.consequence.expressions,
                        writer.guard,
                        *writer.consequence.expressions,
                    ]
        if len(found) == before:
            break
    links = keys_in(read)
    moves = [_Move(rules, rule, _keys(rules, rule, links)) for rules, rule in found.values()]

    def awkwardness(move: _Move) -> tuple[bool, bool]:
        sets_off = any(each.event in program.model.reactions for each in move.rule.consequence.emits)
        return outside_cause(move.rule) is not None, sets_off

    return sorted(moves, key=awkwardness)


def _writers(program: Program, entity: str) -> Iterator[tuple[CommandRules, Rule, Rule]]:
    """A rule that can be aimed at, and the one that writes the entity: itself, or one that it sets off."""
    model = program.model
    for command in program.writers.get(entity, ()):
        rules = program.command(command)
        for writer in (each for each in rules.rules if each.consequence.writes):
            if senders(model, command):
                yield rules, writer, writer
            for event in (
                each.event for each in model.bindings.values() if each.command == command and each.event
            ):
                for emitter in map(program.command, program.emitters.get(event, ())):
                    triggers = (
                        each
                        for each in emitter.rules
                        if isinstance(each.answer, Outcome) and event in each.answer.emits
                    )
                    yield from (
                        (emitter, each, writer) for each in triggers if senders(model, emitter.command.name)
                    )


def _bears_on(rule: Rule, entity: str, members: set[Ref]) -> bool:
    return any(
        write.sets is None
        or write.if_missing is not None
        or write.entity.identity.name in write.sets
        or any(Ref(Kind.FIELD, entity, name) in members for name in write.sets)
        for write in rule.consequence.writes
        if write.entity.name == entity
    )


def _keys(rules: CommandRules, rule: Rule, links: dict[Path | Ref, str]) -> Keys:
    """The inputs that its own expressions look rows up by, and those that it stores where others do."""
    own = keys_in([rules.reaches(rule), *rule.consequence.expressions])
    keys = {path: entity for path, entity in own.items() if not isinstance(path, Ref)}
    for write in rule.consequence.writes:
        for name, value in (write.sets or {}).items():
            entity = links.get(Ref(Kind.FIELD, write.entity.name, name))
            inputs = [each.path for each in variables_read(value) if each.name == Origin.INPUT]
            keys |= {inputs[0]: entity} if entity and inputs and inputs[0] not in keys else {}
    return keys


def _sizes(rehearsal: Rehearsal) -> Counter[str]:
    return Counter({entity: len(rows) for entity, rows in rehearsal.systems[0].rows.items()})


def _outline(rehearsal: Rehearsal) -> str:
    """The rows, but for their identities and for which variable a value is. Alike ones can do the same."""

    def of(value: Value) -> object:
        return ("term", len(set(variables_read(as_term(value))))) if holds_terms(value) else repr(value)

    def table(system: System, entity: str) -> list[str]:
        key = system.model.entities[entity].identity.name if entity in system.model.entities else ""
        rows = system.rows[entity].values()
        return sorted(str([of(value) for name, value in sorted(row.items()) if name != key]) for row in rows)

    return str(
        [
            {name: table(each, name) for name in sorted(each.rows) if each.rows[name]}
            for each in rehearsal.systems
        ]
    )


def _distance(reading: Symbolic, test: Expr, wanted: bool, names: Names) -> float:
    """How far a test is from coming out as wanted. It is 0 where that is so, or is for the solver to say."""
    if isinstance(test, Noting | Let):
        if isinstance(test, Noting):
            return _distance(reading, test.of, wanted, names)
        return _distance(reading, test.within, wanted, {**names, test.name: reading.value(test.value, names)})
    if isinstance(test, Apply) and test.operation is Operation.NOT:
        return _distance(reading, test.of[0], not wanted, names)
    if isinstance(test, Apply) and test.operation in (Operation.ALL, Operation.ANY):
        distances = (_distance(reading, each, wanted, names) for each in test.of)
        return sum(distances) if (test.operation is Operation.ALL) is wanted else _least(distances)
    if isinstance(test, Some) and isinstance(items := reading.value(test.over, names), list):
        return _distance_over(reading, test, wanted, names, items)
    truth = reading.value(test, names)
    if truth is wanted:
        return 0
    if isinstance(test, Apply) and test.operation is Operation.HOLDS and (wanted or not is_term(truth)):
        return _distance(reading, test.of[0], wanted, names)
    if isinstance(test, Choice):
        ways = ((True, test.then), (False, test.otherwise))
        return _least(
            _distance(reading, test.test, is_so, names) + _distance(reading, way, wanted, names)
            for is_so, way in ways
        )
    if is_term(truth):
        return 0
    return _miss(reading, test, names) if isinstance(truth, bool) else _UNKNOWN


def _least(distances: Iterable[float]) -> float:
    """As `min`, but none is worked out after a 0."""
    least = math.inf
    for each in distances:
        if not (least := min(least, each)):
            break
    return least


def _distance_over(reading: Symbolic, test: Some, wanted: bool, names: Names, items: list[Value]) -> float:
    distances = sorted(_distance(reading, test.test, wanted, {**names, test.binder: item}) for item in items)
    needed = max(test.at_least if wanted else len(items) - test.at_least + 1, 0)
    # A row that is there counts for more than one that is not, whatever else its test is missing.
    nearest = [_MISSING_ROW * each / (each + _MISSING_ROW) for each in distances[:needed]]
    return sum(nearest) + _MISSING_ROW * max(needed - len(items), 0)


def _miss(reading: Symbolic, test: Expr, names: Names) -> float:
    """Of a single test that comes out the other way."""
    if isinstance(test, Apply) and test.operation is Operation.DEFINED and isinstance(test.of[0], Lookup):
        return _MISSING_ROW
    if isinstance(test, Apply) and isinstance(test.operation, Op):
        left, right = (reading.value(each, names) for each in test.of)
        if is_number(left) and is_number(right):
            gap = float(min(abs(left - right), 10**9))
            return 1 + gap / (gap + 1)
    return 1
