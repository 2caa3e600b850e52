"""The one rule that decides among a command's outcomes. The grant check, in `access`, comes before it."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, StrEnum
from typing import TypeAlias

from attrs import frozen

from ess.model.calls import Call, Row
from ess.model.commands import DEFAULT, Act, Command, Effect, Marker, Origin, Outcome, Read, RowByIdentity
from ess.model.guards import holds
from ess.model.members import STATE
from ess.model.system import Model

_ORDERED_STEPS = 27
"""The format from which every related guard has the place that it has today."""
_EARLY_RELATED_REFUSALS = 22


class NoAnswer(Enum):
    """Why the specification names no outcome for a call."""

    UNDECIDED = "a guard is unknown"
    NO_BRANCH = "no outcome's condition holds"
    WRONG_STATE = "the move cannot start from the subject's state, and no outcome says what then"
    UNKNOWN_INSTANCE = "no row has the identity, and no outcome says what then"


Answer: TypeAlias = Outcome | NoAnswer


@frozen
class Precedence:
    """A command's outcomes, in the steps in which they are tried.

    An outcome whose condition is not understood is in none of them.
    """

    model: Model
    command: Command
    subject: Effect | None
    """The first effect that addresses a stored row. Guards without one of their own read that row."""
    before_subject: tuple[Outcome, ...]
    """Refusals of the input alone, `before_row` externals, and `existing_instance`."""
    unknown_instance: Outcome | None
    """What answers for a missing subject, declared or by fallback."""
    needs_subject: bool
    """Whether a missing subject is answered at once, rather than only if the branch taken addresses it."""
    late_upsert: bool
    on_subject: tuple[Outcome, ...]
    wrong_state: Outcome | None
    on_related: tuple[Outcome, ...]
    branches: tuple[Outcome, ...]
    """Accepting guards and the other externals, then the default."""

    def decide(self, call: Call) -> Answer:
        answer = self._first(self.before_subject, call)
        missing = self.subject is not None and self.subject_row(None, call) is None
        if answer is None and missing and self.needs_subject and not self.late_upsert:
            return self.unknown_instance or NoAnswer.UNKNOWN_INSTANCE
        answer = answer or self._first(self.on_subject, call) or self._after_subject(call, missing)
        return (isinstance(answer, Outcome) and self._obstacle(answer, call)) or answer

    @property
    def in_order(self) -> tuple[Outcome, ...]:
        """Every outcome that has a condition of its own, or is the default, as they are tried."""
        return (*self.before_subject, *self.on_subject, *self.on_related, *self.branches)

    def rivals(self, outcome: Outcome) -> tuple[Outcome, ...]:
        """Those that answer instead of `outcome` when their condition holds too."""
        tried = self.in_order
        place = next((index for index, each in enumerate(tried) if each is outcome), None)
        if place is None:
            return (*self.before_subject, *(self.on_related if self.late_upsert else ()))
        return tried[:place]

    def subject_row(self, outcome: Outcome | None, call: Call) -> Row | None:
        """The stored row that an outcome reads: its own subject, or else its siblings'."""
        effect = (
            outcome.effect if outcome and outcome.effect and outcome.effect.addresses_row else self.subject
        )
        return call.row(effect.entity, call.input.get(effect.instance)) if effect else None

    def _after_subject(self, call: Call, missing: bool) -> Answer:
        if missing and self.late_upsert:
            return self._first(self.on_related, call) or self.unknown_instance or NoAnswer.UNKNOWN_INSTANCE
        # `wrong_state` and a missing subject outrank the related refusals, so look ahead for them.
        ahead = self._first(self.branches, call) or NoAnswer.NO_BRANCH
        if isinstance(ahead, Outcome) and (obstacle := self._obstacle(ahead, call)):
            return obstacle
        if ahead is NoAnswer.UNDECIDED and any(self._obstacle(branch, call) for branch in self.branches):
            return ahead
        return self._first(self.on_related, call) or ahead

    def _first(self, outcomes: Iterable[Outcome], call: Call) -> Answer | None:
        for outcome in outcomes:
            if outcome.condition is DEFAULT:
                return outcome
            if outcome.condition.marker is Marker.EXISTING_INSTANCE:
                truth: bool | None = self._identity_is_taken(call)
            else:
                truth = holds(self.command, outcome, call, self.subject_row(outcome, call))
            if truth is not False:
                return outcome if truth else NoAnswer.UNDECIDED
        return None

    def _obstacle(self, outcome: Outcome, call: Call) -> Answer | None:
        """What answers instead, when the outcome's row is missing or its move cannot start."""
        effect = outcome.effect
        if effect is None or not effect.addresses_row:
            return None
        row = self.subject_row(outcome, call)
        if row is None:
            return self.unknown_instance or NoAnswer.UNKNOWN_INSTANCE
        move = self.model.entities[effect.entity].transitions.get(effect.transition or "")
        if move is not None and row[STATE] not in move.sources:
            return self.wrong_state or NoAnswer.WRONG_STATE
        return None

    def _identity_is_taken(self, call: Call) -> bool:
        return any(
            call.row(outcome.effect.entity, call.read(source, None)) is not None
            for outcome in self.command.outcomes
            if outcome.effect and (source := supplied_identity(outcome))
        )


def supplied_identity(outcome: Outcome) -> Read | None:
    """The input that gives a new row its identity, when the caller chooses it."""
    if outcome.effect is None or outcome.effect.act is not Act.CREATES:
        return None
    for event in outcome.emits:
        source = outcome.payload.get(event, {}).get(outcome.effect.instance)
        if isinstance(source, Read) and source.origin is Origin.INPUT:
            return source
    return None


class _Step(StrEnum):
    FIRST = "existing_instance and a missing related row, where an older format puts them first"
    INPUT = "refusals of the input alone"
    EXISTING = "existing_instance"
    SUBJECT = "guards on the subject"
    MISSING_RELATED = "a missing related row"
    RELATED = "other related refusals"
    BRANCH = "accepting guards and externals"
    DEFAULT = "the default"


def precedence(model: Model, command: Command) -> Precedence:
    outcomes = [outcome for outcome in command.outcomes if outcome.condition.understood]
    marked = {outcome.condition.marker: outcome for outcome in reversed(outcomes)}
    related = [guard for outcome in outcomes for guard in outcome.condition.related]
    vias = {guard.via for guard in related if isinstance(guard, RowByIdentity)}
    has_query = any(not isinstance(guard, RowByIdentity) for guard in related)
    has_stored_via = any(via.origin is Origin.SUBJECT for via in vias)
    older = model.format < _ORDERED_STEPS and bool(related)
    refusals_wait = older and not (
        model.format >= _EARLY_RELATED_REFUSALS
        and (Marker.WRONG_STATE in marked or len(vias) > 1 or has_stored_via)
    )
    steps: dict[_Step | None, list[Outcome]] = {}
    for outcome in outcomes:
        steps.setdefault(_step_of(outcome, older, refusals_wait), []).append(outcome)
    # `existing_instance` leads its step, wherever it is written.
    steps.get(_Step.FIRST, []).sort(key=lambda outcome: outcome.condition.marker is None)

    def in_steps(*wanted: _Step) -> tuple[Outcome, ...]:
        return tuple([outcome for step in wanted if step in steps for outcome in steps[step]])

    subject = next(
        (each.effect for each in command.outcomes if each.effect and each.effect.addresses_row), None
    )
    unknown = marked.get(Marker.UNKNOWN_INSTANCE)
    return Precedence(
        model,
        command,
        subject,
        before_subject=in_steps(_Step.FIRST, _Step.INPUT, _Step.EXISTING),
        unknown_instance=unknown or _not_found(model, outcomes, subject) or marked.get(Marker.WRONG_STATE),
        needs_subject=has_query or has_stored_via or _Step.SUBJECT in steps,
        late_upsert=has_query and unknown is not None and unknown.effect is not None,
        on_subject=in_steps(_Step.SUBJECT),
        wrong_state=marked.get(Marker.WRONG_STATE),
        on_related=in_steps(_Step.MISSING_RELATED, _Step.RELATED),
        branches=in_steps(_Step.BRANCH, _Step.DEFAULT),
    )


def _step_of(outcome: Outcome, older: bool, refusals_wait: bool) -> _Step | None:
    condition = outcome.condition
    if condition.marker is Marker.EXISTING_INSTANCE:
        return _Step.FIRST if older else _Step.EXISTING
    if condition.marker is not None:
        return None
    if condition.before_row:
        return _Step.INPUT
    if condition.reads_subject:
        return _Step.SUBJECT
    if condition.related:
        return _related_step(outcome, older, refusals_wait)
    if condition == DEFAULT:
        return _Step.DEFAULT
    return _Step.INPUT if outcome.error and condition.external is None else _Step.BRANCH


def _related_step(outcome: Outcome, older: bool, refusals_wait: bool) -> _Step:
    guard = outcome.condition.related[0]
    if isinstance(guard, RowByIdentity) and guard.predicate is None:
        return _Step.FIRST if older and guard.via.origin is Origin.INPUT else _Step.MISSING_RELATED
    if outcome.error is None or (isinstance(guard, RowByIdentity) and refusals_wait):
        return _Step.BRANCH
    return _Step.RELATED


def _not_found(model: Model, outcomes: list[Outcome], subject: Effect | None) -> Outcome | None:
    """The sole external refusal whose error can name the missing identity."""
    if subject is None:
        return None
    identity = model.entities[subject.entity].identity.type
    found = [
        outcome
        for outcome in outcomes
        if outcome.condition.external is not None
        and outcome.error is not None
        and any(field.type == identity for field in model.errors[outcome.error].fields)
    ]
    return found[0] if len(found) == 1 else None
