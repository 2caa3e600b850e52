"""A command, lowered to an ordered list of rules. The first whose guard is true answers.

Precedence, the markers, grants and guards on other rows are all spent here: after this they are guards in
an order. A guard that is unknown, and is reached, leaves the call undecided.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, IntEnum, auto
from functools import cached_property
from itertools import takewhile
from operator import itemgetter
from typing import TypeAlias

from attrs import define, field

from ess.model.commands import (
    DEFAULT,
    Command,
    Marker,
    Origin,
    Outcome,
    RowByIdentity,
)
from ess.model.members import STATE
from ess.model.predicates import ALWAYS, Op, facts_read
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.model.types import Struct
from ess.model.wiring import NETWORK
from ess.semantics.consequences import (
    Consequence,
    addressed,
    can_move,
    consequence,
    replies_to,
)
from ess.semantics.expressions import (
    FALSE,
    TRUE,
    Constant,
    Expr,
    Noting,
    Variable,
    all_of,
    among,
    any_of,
    apply,
    defined,
    negate,
)
from ess.semantics.predicates import field_of
from ess.semantics.sources import ACTOR, FORCED, NOW, Sources, fits, lookup

_ORDERED_STEPS = 27
"""The format from which every related guard has the place that it has today."""
_EARLY_RELATED_REFUSALS = 22

_INPUT = Variable(Origin.INPUT)


class NoAnswer(Enum):
    """Why a call gets none of the declared outcomes."""

    DENIED = "the actor is not granted it"
    REJECTED = "what was sent is not of its type"
    UNDECIDED = "a guard is unknown"
    NO_BRANCH = "no outcome's condition holds"
    WRONG_STATE = "the move cannot start from the subject's state, and no outcome says what then"
    UNKNOWN_INSTANCE = "no row has the identity, and no outcome says what then"
    HELD_IDENTITY = "a row has the identity already, and no outcome says what then"


Answer: TypeAlias = Outcome | NoAnswer


_NOTHING = Consequence()


@define
class Rule:
    guard: Expr
    answer: Answer = field(eq=lambda answer: answer.name)
    branch: Outcome | None = field(default=None, eq=False, repr=False)
    """Whose condition the guard tests. Not the answer where a missing row or a wrong state is in its way."""
    consequence: Consequence = field(default=_NOTHING)


class _Step(IntEnum):
    """The places of the language's precedence, in order."""

    INPUT_ABSENT = auto()
    OLD_EXISTING = auto()
    OLD_MISSING_RELATED = auto()
    INPUT = auto()
    RETRY = auto()
    EXISTING = auto()
    ALWAYS_REFUSES = auto()
    SUBJECT = auto()
    MISSING_RELATED = auto()
    RELATED = auto()
    BRANCH = auto()
    DEFAULT = auto()


def is_closed(model: Model, command: str) -> bool:
    """Whether every caller is refused: actors exist, none holds the command, and a network serves it."""
    return (
        model.format > 1
        and bool(model.actors)
        and command not in model.grantees
        and any(component.reached_by == NETWORK for component in model.acceptors.get(command, ()))
    )


def senders(model: Model, command: str) -> list[str | None]:
    """Who may send it. `None` is a caller with no actor."""
    holders: list[str | None] = [actor.name for actor in model.grantees.get(command, ())]
    return holders or ([] if is_closed(model, command) else [None])


def is_issued(answer: Answer, forced: str | None) -> bool:
    """The system issues a command of its own only where that succeeds, or fails for an outside cause."""
    if not isinstance(answer, Outcome):
        return False
    return (answer.error is None and answer.refuses) or answer.name == forced


class CommandRules:
    """An outcome whose condition is only carried has no rule, and then `is_understood` is false."""

    def __init__(self, model: Model, command: Command) -> None:
        self.model, self.command = model, command
        self._outcomes = [each for each in command.outcomes if each.condition.understood]
        self.is_understood = len(self._outcomes) == len(command.outcomes)
        self._marked = {each.condition.marker: each for each in reversed(self._outcomes)}
        self.subject = next((each.effect for each in command.outcomes if addressed(each)), None)
        """The first effect that addresses a stored row. A guard without one of its own reads that row."""
        self.no_input = dict.fromkeys(each.name for each in command.input)
        self._sources = Sources(model, command)
        self._about: dict[tuple[str, str], Sources] = {}
        self._conditions: dict[str, Expr] = {}
        self._reaching: dict[int, Expr] = {}
        self._consequences: dict[str, Consequence] = {}
        self._guards = [guard for each in self._outcomes for guard in each.condition.related]
        self._steps = self._steps_of_outcomes()
        placed = [(self._steps[each.name], each) for each in self._outcomes if each.name in self._steps]
        self._placed = sorted(placed, key=itemgetter(0))

    @cached_property
    def gate(self) -> tuple[Rule, ...]:
        """What is asked of a call from outside, before `rules`. `the actor` is empty text for none."""
        granted = among(Variable(ACTOR), [name or "" for name in senders(self.model, self.command.name)])
        is_valid = fits(self.model, _INPUT, Struct(self.command.input))
        return Rule(negate(granted), NoAnswer.DENIED), Rule(
            all_of([defined(_INPUT), negate(is_valid)]), NoAnswer.REJECTED
        )

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        rules: list[Rule] = []
        for rule in self._in_order():
            rules.append(rule)
            if rule.guard is TRUE:
                break
        return tuple(rules)

    @property
    def reads_clock(self) -> bool:
        """In a guard."""
        tests = [test for each in self._outcomes for test in each.condition.predicates]
        return bool(tests) and any(fact.path == (NOW,) for test in tests for fact in facts_read(test))

    @property
    def takes_absent_input(self) -> bool:
        return Marker.INPUT_ABSENT in self._marked

    @cached_property
    def branches(self) -> tuple[Outcome, ...]:
        """Every outcome that has a condition of its own, or is the default, as they are tried."""
        return tuple(self._between(_Step.INPUT_ABSENT, _Step.DEFAULT))

    @cached_property
    def unknown_instance(self) -> Outcome | None:
        """What answers for a missing subject, declared or by fallback."""
        marked = self._marked
        return marked.get(Marker.UNKNOWN_INSTANCE) or self._not_found() or marked.get(Marker.WRONG_STATE)

    @property
    def wrong_state(self) -> Outcome | None:
        return self._marked.get(Marker.WRONG_STATE)

    def reaches(self, rule: Rule) -> Expr:
        """True of the calls that this rule answers."""
        if id(rule) not in self._reaching:
            earlier = takewhile(lambda each: each is not rule, self.rules)
            self._reaching[id(rule)] = all_of([rule.guard, *(negate(each.guard) for each in earlier)])
        return self._reaching[id(rule)]

    def issuing(self, forced: str | None) -> Expr:
        """True of the calls that the system would make itself."""
        return any_of(self.reaches(rule) for rule in self.rules if is_issued(rule.answer, forced))

    def subject_row(self, outcome: Outcome | None = None) -> Expr | None:
        """The stored row that an outcome reads: its own subject, or else its siblings'."""
        subject = self.sources(outcome).subject
        return subject and subject[1]

    def sources(self, outcome: Outcome | None = None) -> Sources:
        if (effect := (outcome and addressed(outcome)) or self.subject) is None:
            return self._sources
        if (key := (effect.entity, effect.instance)) not in self._about:
            entity = self.model.entities[effect.entity]
            self._about[key] = self._sources.about(
                entity, lookup(entity, self._sources.input(effect.instance))
            )
        return self._about[key]

    def condition(self, outcome: Outcome) -> Expr:
        """Whether the outcome's own condition holds, precedence aside."""
        if outcome.name not in self._conditions:
            test = all_of(self._condition_parts(outcome))
            noted = Noting(Ref(Kind.CONDITION, self.command.name, outcome.name), test)
            self._conditions[outcome.name] = TRUE if test is TRUE else noted
        return self._conditions[outcome.name]

    def _condition_parts(self, outcome: Outcome) -> Iterator[Expr]:
        stated = outcome.condition
        if stated is DEFAULT:
            return
        sources = self.sources(outcome)
        if stated.marker is Marker.INPUT_ABSENT:
            yield negate(defined(_INPUT))
        if stated.marker is Marker.EXISTING_INSTANCE:
            yield any_of(map(self._is_held, self.command.outcomes))
        if stated.external is not None and outcome.replays:
            yield defined(lookup(replies_to(self.command, outcome.replays), _INPUT))
        elif stated.external is not None:
            yield apply(Op.EQ, Variable(FORCED), Constant(outcome.name))
        if stated.when is not None:
            yield sources.on_input(stated.when)
        if stated.reads_subject:
            yield defined(sources.subject[1]) if sources.subject else FALSE
        if stated.subject_states and sources.subject:
            yield among(field_of(*sources.subject, (STATE,)), stated.subject_states)
        if stated.subject is not None and sources.subject:
            yield sources.on_row(stated.subject, *sources.subject)
        yield from map(sources.related, stated.related)

    def _in_order(self) -> Iterator[Rule]:
        yield from self._tried(self._between(_Step.INPUT_ABSENT, _Step.EXISTING))
        related = self._between(_Step.MISSING_RELATED, _Step.RELATED) if self._guards else []
        if (row := self.subject_row()) is not None and self._needs_subject():
            missing, unknown = negate(defined(row)), self.unknown_instance
            is_late_upsert = self._has_query() and unknown is not None and unknown.effect is not None
            for outcome in related if is_late_upsert else ():
                yield from self._rules_of(outcome, all_of([missing, self.condition(outcome)]))
            yield self._rule(missing, unknown or NoAnswer.UNKNOWN_INSTANCE, None)
        yield from self._tried(self._between(_Step.ALWAYS_REFUSES, _Step.SUBJECT))
        branches = self._between(_Step.BRANCH, _Step.DEFAULT)
        # A missing subject and a wrong state outrank the related refusals, so look ahead for them.
        for index, outcome in enumerate(branches if related else ()):
            passed = [negate(self.condition(earlier)) for earlier in branches[:index]]
            yield from self._obstacles(outcome, all_of([*passed, self.condition(outcome)]))
        yield from self._tried(related)
        for outcome in branches:
            yield from self._rules_of(outcome, self.condition(outcome), is_clear=bool(related))
        yield Rule(TRUE, NoAnswer.NO_BRANCH)

    def _tried(self, outcomes: list[Outcome]) -> Iterator[Rule]:
        for outcome in outcomes:
            yield from self._rules_of(outcome, self.condition(outcome))

    def _rules_of(self, outcome: Outcome, guard: Expr, *, is_clear: bool = False) -> Iterator[Rule]:
        if not is_clear:
            yield from self._obstacles(outcome, guard)
        if (is_held := self._is_held(outcome)) is not FALSE and Marker.EXISTING_INSTANCE not in self._marked:
            yield Rule(all_of([guard, is_held]), NoAnswer.HELD_IDENTITY, outcome)
        yield self._rule(guard, outcome, outcome)

    def _obstacles(self, outcome: Outcome, guard: Expr) -> Iterator[Rule]:
        """What answers instead, when the outcome's row is missing or its move cannot start."""
        effect, row = addressed(outcome), self.subject_row(outcome)
        if effect is None or row is None:
            return
        if not (
            self._needs_subject() and row == self.subject_row() and self._steps[outcome.name] > _Step.EXISTING
        ):
            missing = all_of([guard, negate(defined(row))])
            yield self._rule(missing, self.unknown_instance or NoAnswer.UNKNOWN_INSTANCE, outcome)
        if effect.transition:
            stuck = negate(can_move(self.model.entities[effect.entity], effect.transition, row))
            yield self._rule(all_of([guard, stuck]), self.wrong_state or NoAnswer.WRONG_STATE, outcome)

    def _rule(self, guard: Expr, answer: Answer, branch: Outcome | None) -> Rule:
        return Rule(
            guard, answer, branch, self.consequence(answer) if isinstance(answer, Outcome) else _NOTHING
        )

    def _between(self, first: _Step, last: _Step) -> list[Outcome]:
        return [outcome for step, outcome in self._placed if first <= step <= last]

    def _steps_of_outcomes(self) -> dict[str, _Step]:
        is_older = self.model.format < _ORDERED_STEPS and bool(self._guards)
        vias = {each.via for each in self._guards if isinstance(each, RowByIdentity)} if is_older else ()
        refusals_wait = is_older and not (
            self.model.format >= _EARLY_RELATED_REFUSALS
            and (Marker.WRONG_STATE in self._marked or len(vias) > 1 or self._has_stored_via())
        )
        return {
            each.name: step for each in self._outcomes if (step := _step_of(each, is_older, refusals_wait))
        }

    def _needs_subject(self) -> bool:
        """Whether a missing subject is answered at once, and not only if the branch taken addresses it."""
        steps = self._steps.values()
        is_read = bool(self._guards) and (self._has_query() or self._has_stored_via())
        return is_read or _Step.SUBJECT in steps or _Step.ALWAYS_REFUSES in steps

    def _has_query(self) -> bool:
        return any(not isinstance(guard, RowByIdentity) for guard in self._guards)

    def _has_stored_via(self) -> bool:
        return any(
            isinstance(each, RowByIdentity) and each.via.origin is Origin.SUBJECT for each in self._guards
        )

    def _not_found(self) -> Outcome | None:
        """The sole external refusal whose error can name the missing identity."""
        identity = self.subject and self.model.entities[self.subject.entity].identity.type
        found = [
            outcome
            for outcome in self._outcomes
            if outcome.condition.external is not None
            and outcome.error is not None
            and outcome.effect is None
            and any(each.type == identity for each in self.model.errors[outcome.error].fields)
        ]
        return found[0] if len(found) == 1 else None

    def _is_held(self, outcome: Outcome) -> Expr:
        """A row has the identity that the caller gives to the one that the outcome creates."""
        if outcome.effect is None or (supplied := outcome.supplied_identity) is None:
            return FALSE
        return defined(lookup(self.model.entities[outcome.effect.entity], self._sources.read(supplied)))

    def consequence(self, outcome: Outcome) -> Consequence:
        if outcome.name not in self._consequences:
            self._consequences[outcome.name] = consequence(outcome, self.sources(outcome))
        return self._consequences[outcome.name]


def _step_of(outcome: Outcome, is_older: bool, refusals_wait: bool) -> _Step | None:
    condition = outcome.condition
    if condition.marker is not None:
        existing = _Step.OLD_EXISTING if is_older else _Step.EXISTING
        return {Marker.EXISTING_INSTANCE: existing, Marker.INPUT_ABSENT: _Step.INPUT_ABSENT}.get(
            condition.marker
        )
    if condition.before_row:
        return _Step.INPUT
    if outcome.replays and condition.external is not None:
        return _Step.RETRY
    if condition.reads_subject:
        return _Step.SUBJECT
    if condition.related:
        return _related_step(outcome, is_older, refusals_wait)
    if condition == DEFAULT:
        return _Step.DEFAULT
    if outcome.error is None or condition.external is not None:
        return _Step.BRANCH
    return _Step.ALWAYS_REFUSES if condition.when == ALWAYS else _Step.INPUT


def _related_step(outcome: Outcome, is_older: bool, refusals_wait: bool) -> _Step:
    guard = outcome.condition.related[0]
    if isinstance(guard, RowByIdentity) and guard.predicate is None:
        is_early = is_older and guard.via.origin is Origin.INPUT
        return _Step.OLD_MISSING_RELATED if is_early else _Step.MISSING_RELATED
    if outcome.error is None or (isinstance(guard, RowByIdentity) and refusals_wait):
        return _Step.BRANCH
    return _Step.RELATED
