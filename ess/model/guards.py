"""Whether one outcome's condition holds of a call, precedence aside."""

from __future__ import annotations

from collections.abc import Iterator

from ess.model.calls import Call, Row
from ess.model.commands import Command, EveryRow, Outcome, Related, RowByIdentity, RowCount
from ess.model.data import OPEN, is_determined
from ess.model.evaluation import OPERATORS, Truth, conjunction, disjunction, evaluate, negation
from ess.model.members import STATE


def holds(command: Command, outcome: Outcome, call: Call, subject: Row | None) -> Truth:
    return conjunction(_parts(command, outcome, call, subject))


def _parts(command: Command, outcome: Outcome, call: Call, subject: Row | None) -> Iterator[Truth]:
    condition = outcome.condition
    if condition.external is not None:
        yield call.forced == outcome.name
    if condition.when is not None:
        yield evaluate(condition.when, call.input_facts(command))
    if condition.reads_subject and subject is None:
        yield False
    elif subject is not None:
        if condition.subject_states:
            yield None if subject[STATE] is OPEN else subject[STATE] in condition.subject_states
        if condition.subject is not None:
            yield evaluate(condition.subject, call.row_facts(subject))
    for related in condition.related:
        yield _related(related, call, subject)


def _related(related: Related, call: Call, subject: Row | None) -> Truth:
    if isinstance(related, RowByIdentity):
        return _by_identity(related, call, subject)
    candidates = [call.row_facts(row, subject) for row in call.rows.get(related.entity, {}).values()]
    if isinstance(related, EveryRow):
        return conjunction(
            disjunction([negation(evaluate(related.where, facts)), evaluate(related.predicate, facts)])
            for facts in candidates
        )
    return _counted(related, [evaluate(related.where, facts) for facts in candidates])


def _by_identity(related: RowByIdentity, call: Call, subject: Row | None) -> Truth:
    via = call.read(related.via, subject)
    if not is_determined(via):
        return None
    identities = via if isinstance(via, list) else [] if via is None else [via]
    rows = [call.row(related.entity, identity) for identity in identities]
    if related.predicate is None:
        return any(row is None for row in rows)
    predicate = related.predicate
    return disjunction(evaluate(predicate, call.row_facts(row, subject)) for row in rows if row is not None)


def _counted(related: RowCount, membership: list[Truth]) -> Truth:
    """A row of unknown membership may or may not count, so every possible total must agree."""
    certain = membership.count(True)
    totals = range(certain, certain + membership.count(None) + 1)
    answers = {OPERATORS[related.op](total, related.count) for total in totals}
    return answers.pop() if len(answers) == 1 else None
