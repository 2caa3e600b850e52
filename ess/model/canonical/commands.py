"""Commands and their outcomes."""

from __future__ import annotations

from ess.model.canonical.assignments import assignments
from ess.model.canonical.members import transition
from ess.model.canonical.parts import (
    Document,
    carried,
    field,
    fields,
    naming,
    optional_predicate,
    predicate,
    where_used,
)
from ess.model.commands import Command, Condition, Effect, Marker, Outcome, Related, RowByIdentity, RowCount
from ess.model.refs import name_order
from ess.model.scopes import field_named
from ess.model.system import Model


def command(model: Model, declared: Command) -> Document:
    return {
        "name": declared.name,
        "domain": declared.domain,
        "input": fields(declared.input),
        "outcomes": [_outcome(model, declared, each) for each in declared.outcomes],
        "naming": naming(declared.naming, declared.name),
        **where_used(
            response=fields(declared.response), refs=declared.refs, carried=carried(declared.carried)
        ),
    }


def _outcome(model: Model, owner: Command, outcome: Outcome) -> Document:
    condition, strategy = _condition(outcome.condition)
    effect = outcome.effect
    stored = model.entities[effect.entity].readable if effect and outcome.sets else ()
    return {
        "name": outcome.name,
        "condition": condition,
        **({"subject": _subject(model, owner, outcome, effect)} if effect else {}),
        "test_strategy": strategy,
        "emits": outcome.emits,
        **where_used(
            payload=[
                _payload(model, owner, outcome, name) for name in sorted(outcome.payload, key=name_order)
            ],
            error=outcome.error,
            summary=outcome.summary,
            sets=outcome.sets and assignments(model, outcome.sets, stored, owner.input),
            succeeds=not outcome.refuses,
            accepts_nothing=outcome.accepts_nothing,
            returns=outcome.returns,
            refs=outcome.refs,
            carried=carried(outcome.carried),
        ),
    }


def _payload(model: Model, owner: Command, outcome: Outcome, name: str) -> Document:
    message = model.events.get(name) or model.errors.get(name)
    targets = message.fields if message else ()
    return {"event": name, "fields": assignments(model, outcome.payload[name], targets, owner.input)}


def _condition(stated: Condition) -> tuple[Document, str]:
    """The condition, and the reference's name for the way to test it."""
    later = stated.before_row or stated.reads_subject or stated.related or not stated.understood
    match stated.when, stated.external, stated.marker:
        case _ if later:
            pass
        case None, None, None:
            core = {"kind": "when", "predicate": True} if stated.always_spelled_out else {"kind": "otherwise"}
            return core, "default_branch"
        case when, None, None if when is not None:
            return {"kind": "when", "predicate": predicate(when)}, "construct_input"
        case None, cause, None:
            return {"kind": "external", "cause": cause}, "inject_fault"
        case None, None, Marker.WRONG_STATE:
            return {"kind": "wrong_state"}, "arrange_state"
    return {
        "kind": "guarded",
        **optional_predicate(stated.when, "when"),
        **optional_predicate(stated.subject, "subject"),
        **where_used(
            external=stated.external,
            before_row=stated.before_row,
            marker=stated.marker,
            subject_states=stated.subject_states,
            related=[_related(each) for each in stated.related],
            partly_carried=not stated.understood,
        ),
    }, "arrange_state"


def _related(guard: Related) -> Document:
    if isinstance(guard, RowByIdentity):
        return {"entity": guard.entity, "via": str(guard.via)} | optional_predicate(
            guard.predicate, "predicate"
        )
    query = {"entity": guard.entity, "where": predicate(guard.where)}
    if isinstance(guard, RowCount):
        return query | {"count": f"{guard.op} {guard.count}"}
    return query | {"forall": predicate(guard.predicate)}


def _subject(model: Model, owner: Command, outcome: Outcome, effect: Effect) -> Document:
    written: Document = {"entity": effect.entity, "effect": effect.act}
    if effect.transition is not None:
        written["transition"] = transition(model.entities[effect.entity].transitions[effect.transition])
    written["instance"] = _instance(model, owner, outcome, effect)
    return written | where_used(into=effect.into)


def _instance(model: Model, owner: Command, outcome: Outcome, effect: Effect) -> Document:
    if effect.addresses_row:
        if supplied := field_named(owner.input, effect.instance):
            return {"from": "supplied", "field": field(supplied)}
    elif found := model.identity_event(outcome):
        event, observed = found
        return {"from": "observed", "event": event, "field": field(observed)}
    return {"from": "elsewhere", "field": effect.instance}
