"""What one invocation is known to do, with whatever the specification leaves open left so."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve

from ess.conform.synthesis.stage import Role
from ess.conform.synthesis.stand_ins import LATE, Names, guesses
from ess.conform.synthesis.story import Happening, Stuck
from ess.conform.terms import Instance
from ess.logic import is_modelled
from ess.model.calls import Call, Row, row_key
from ess.model.commands import Effect, Outcome, tests_of
from ess.model.data import Value, is_determined
from ess.model.effects import converted, crossed, identity_source, payload, resolve, row_after
from ess.model.evaluation import Facts
from ess.model.members import Message
from ess.model.precedence import Answer, NoAnswer
from ess.model.predicates import Predicate, facts_read
from ess.model.refs import local_name
from ess.model.system import Model
from ess.semantics import evaluate, value_at


def decide(role: Role, call: Call, names: Names) -> Answer:
    """The answer, where it does not turn on a stand-in or on how long the scenario has run."""
    answer = role.order.decide(call)
    if role.predicates:
        if any(guesses(predicate, facts, names) for predicate, facts in _guards(role, call)):
            return NoAnswer.UNDECIDED
        if role.reads_clock and role.order.decide(evolve(call, now=LATE)) is not answer:
            return NoAnswer.UNDECIDED
    return answer


def _guards(role: Role, call: Call) -> Iterator[tuple[Predicate, Facts]]:
    subject = role.order.subject_row(None, call)
    for condition in role.conditions:
        if condition.when is not None:
            yield condition.when, call.input_facts(role.command)
        if condition.subject is not None and subject is not None:
            yield condition.subject, call.row_facts(subject)
    for guard in role.related:
        for test in tests_of(guard):
            yield from (
                (test, call.row_facts(row, subject)) for row in call.rows.get(guard.entity, {}).values()
            )


def happen(role: Role, outcome: Outcome, call: Call, names: Names, *, captures: bool) -> Happening:
    model, effect = role.stage.model, outcome.effect
    subject = role.order.subject_row(outcome, call)
    events = [(name, values(model, outcome, model.events[name], call, subject)) for name in outcome.emits]
    if effect is None:
        return Happening(call.rows, names, subject, None, tuple(events))
    entity, stored = model.entities[effect.entity], dict(call.rows.get(effect.entity, {}))
    if effect.addresses_row:
        identity = call.input.get(effect.instance)
    else:
        identity, names = _new_identity(role, outcome, effect, call, names, captures)
        if row_key(identity) in stored:
            cause = f"`{outcome.name}` creates a `{entity.name}` whose identity is taken already"
            raise Stuck(cause, "take the identity from an input, or generate it")
        if carrier := model.identity_event(outcome):
            dict(events)[carrier[0]][effect.instance] = identity
    row = row_after(model, outcome, effect, call, subject, identity)
    if row is None:
        stored.pop(row_key(identity), None)
    else:
        stored[row_key(identity)] = (
            converted(model, entity.fields, outcome.sets, row) if outcome.sets else row
        )
    return Happening({**call.rows, entity.name: stored}, names, subject, identity, tuple(events))


def values(
    model: Model, outcome: Outcome, message: Message, call: Call, subject: Row | None
) -> dict[str, Value]:
    """The fields of one of the outcome's events, or of its error."""
    sources = outcome.payload.get(message.name, {})
    return converted(model, message.fields, sources, payload(outcome, message, call, subject))


def _new_identity(
    role: Role, outcome: Outcome, effect: Effect, call: Call, names: Names, captures: bool
) -> tuple[Value, Names]:
    model = role.stage.model
    entity, source = model.entities[effect.entity], identity_source(model, outcome)
    identity = crossed(model, entity.identity.type, source, resolve(source, call, None, ()))
    if identity is not None and is_determined(identity):
        return identity, names
    identity = role.stage.supplies.stand_in(entity, names)
    name = local_name(entity.name).lower()
    if Instance(name) in names.values():
        name = f"{name}-{len(names) + 1}"
    is_captured = captures and model.identity_event(outcome) is not None
    return identity, {**names, row_key(identity): Instance(name) if is_captured else None}


def is_decidable(invariant: Predicate, row: Row) -> bool:
    """Whether the specification determines all that the invariant reads of the row."""
    return is_modelled(invariant) and all(
        is_determined(value_at(row, fact.path[:1])) for fact in facts_read(invariant)
    )


def is_broken(invariant: Predicate, row: Row) -> bool:
    truth = evaluate(invariant, row)
    return truth is False or (truth is None and is_decidable(invariant, row))
