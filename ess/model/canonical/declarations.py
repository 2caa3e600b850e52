"""Each kind of declaration."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from attrs import asdict, evolve

from ess.model.canonical.parts import (
    Document,
    assignments,
    carried,
    data,
    field,
    fields,
    invariants,
    naming,
    optional_predicate,
    predicate,
    term,
    type_ref,
    where_used,
)
from ess.model.commands import (
    Command,
    Condition,
    Effect,
    Marker,
    Origin,
    Outcome,
    Related,
    RowByIdentity,
    RowCount,
    RowsEffect,
)
from ess.model.data import Carried, Literal, Value
from ess.model.declarations import Declarations
from ess.model.members import (
    Actor,
    Aggregate,
    Consistency,
    Domain,
    Entity,
    Message,
    ReferencedField,
    Transition,
    View,
)
from ess.model.predicates import Calculation
from ess.model.refs import name_order
from ess.model.types import (
    Enumeration,
    ListOf,
    MapOf,
    Named,
    Newtype,
    OptionalOf,
    Primitive,
    Struct,
    TaggedUnion,
    TypeBody,
    TypeDeclaration,
    TypeRef,
)
from ess.model.wiring import (
    IN_PROCESS,
    Binding,
    Component,
    Conversion,
    Failure,
    Periodic,
    Precondition,
    Selection,
    Step,
    Workload,
)


def closing(declared: Domain | TypeDeclaration | Entity | Message | View | Actor) -> Document:
    written = {"naming": naming(declared.naming, declared.name)}
    kept = _kept(declared)
    return written | {"carried": carried(kept)} if kept else written


def _kept(
    declared: Domain | TypeDeclaration | Entity | Message | View | Actor | Component,
) -> tuple[Carried, ...]:
    """Inert keys stand where they stood while they were only carried, so that no digest moved with them."""
    if isinstance(declared, TypeDeclaration | Entity | Component):
        return (*declared.carried, *declared.inert_keys)
    return declared.carried


def domain(_: Declarations, declared: Domain) -> Document:
    return {"name": declared.name} | closing(declared)


def type_declaration(_: Declarations, declared: TypeDeclaration) -> Document:
    return {"name": declared.name, "body": _body(declared.body)} | closing(declared)


def _body(body: TypeBody) -> Document:
    match body:
        case Newtype():
            core = {"kind": "newtype", "of": type_ref(body.of), "invariants": invariants(body.invariants)}
            return core | where_used(alphabet=body.alphabet, prefix=body.prefix)
        case Struct():
            return {
                "kind": "struct",
                "fields": fields(body.fields),
                "invariants": invariants(body.invariants),
                **where_used(open=body.open),
            }
        case Enumeration():
            named = where_used(**{each.name: naming(each.naming, each.name) for each in body.variants})
            return {"kind": "enum", "variants": body.names} | where_used(variant_naming=named)
        case TaggedUnion():
            variants = {
                name: content and type_ref(content) for name, content in sorted(body.variants.items())
            }
            return {"kind": "union", "tag": body.tag, "variants": variants}
    return {"kind": "carried"}


def transition(move: Transition) -> Document:
    return {"name": move.name, "from": move.sources, "to": move.target}


def entity(model: Declarations, declared: Entity) -> Document:
    return {
        "name": declared.name,
        "domain": declared.domain,
        "identity": field(declared.identity),
        "fields": fields(declared.fields),
        "state_type": declared.state_type,
        "lifecycle": {
            "states": model.states(declared),
            "initial": declared.initial,
            "terminal": declared.terminal,
            "transitions": [transition(move) for move in declared.transitions.values()],
        },
        "invariants": invariants(declared.invariants),
        **where_used(
            relations=[asdict(relation) for relation in declared.relations], provided=declared.provided
        ),
        **closing(declared),
    }


def event(_: Declarations, declared: Message) -> Document:
    return {"name": declared.name, "domain": declared.domain, "fields": fields(declared.fields)} | closing(
        declared
    )


def error(_: Declarations, declared: Message) -> Document:
    return {
        "name": declared.name,
        "domain": declared.domain,
        **where_used(summary=declared.naming.summary),
        "fields": fields(declared.fields),
        **where_used(
            naming=naming(evolve(declared.naming, summary=None), declared.name),
            carried=carried(declared.carried),
        ),
    }


def view(_: Declarations, declared: View) -> Document:
    return {
        "name": declared.name,
        "domain": declared.domain,
        "source": declared.source,
        "fields": fields(declared.fields),
        **optional_predicate(declared.filter, "filter"),
        "consistency": declared.consistency,
        "assertion_style": "eventually" if declared.consistency is Consistency.EVENTUAL else "expect",
        **where_used(
            shape=declared.shape,
            params=fields(declared.params),
            order_by=[str(ranking) for ranking in declared.order_by],
            group_by=declared.group_by,
            aggregates={name: _aggregate(each) for name, each in sorted(declared.aggregates.items())},
            paging=declared.paging and asdict(declared.paging),
            computed={name: _computed(each) for name, each in sorted(declared.computed.items())},
            references=dict(sorted(declared.references.items())),
            absent=declared.absent_row is not None and {"row": _values(declared.absent_row)},
        ),
        **closing(declared),
    }


def _computed(stated: Calculation | ReferencedField) -> Document:
    if isinstance(stated, Calculation):
        return term(stated)
    return {"via": stated.via, "entity": stated.entity, "field": stated.field}


def _values(literals: Mapping[str, Literal]) -> Value:
    return data({name: each.value for name, each in literals.items()})


def _aggregate(measure: Aggregate) -> Document:
    stated = where_used(function=measure.function, of=measure.of, skip_absent=measure.skip_absent)
    stated |= where_used(expr=measure.expr and term(measure.expr), ranks=measure.ranks)
    return stated | optional_predicate(measure.where, "where")


def actor(_: Declarations, declared: Actor) -> Document:
    return {
        "name": declared.name,
        "domain": declared.domain,
        "may": declared.may,
        **where_used(attributes=fields(declared.attributes), system=declared.system),
        **closing(declared),
    }


def command(model: Declarations, declared: Command) -> Document:
    return {
        "name": declared.name,
        "domain": declared.domain,
        "input": fields(declared.input),
        "outcomes": [_outcome(model, declared, each) for each in declared.outcomes],
        "naming": naming(declared.naming, declared.name),
        **where_used(
            response=fields(declared.response),
            refs=declared.refs,
            carried=carried(declared.carried),
            fixture_inputs=dict(sorted(declared.fixture_inputs.items())),
            open_response=declared.open_response,
            await_within=declared.await_within,
        ),
    }


def _outcome(model: Declarations, owner: Command, outcome: Outcome) -> Document:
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
            payload=outcome.payload
            and [_payload(model, owner, outcome, name) for name in sorted(outcome.payload, key=name_order)],
            error=outcome.error,
            summary=outcome.summary,
            sets=outcome.sets and assignments(model, outcome.sets, stored, owner.input),
            succeeds=not outcome.refuses,
            accepts_nothing=outcome.accepts_nothing,
            returns=outcome.returns,
            refs=outcome.refs,
            carried=carried(outcome.carried),
            instances=outcome.instances and _rows(model, owner, outcome.instances),
            affects=outcome.affects and [_rows(model, owner, each) for each in outcome.affects],
            emits_each=outcome.emits_each and dict(sorted(outcome.emits_each.items())),
            replays=outcome.replays,
            one_time_response=outcome.one_time_response,
        ),
    }


def _rows(model: Declarations, owner: Command, rows: RowsEffect) -> Document:
    each = rows.each
    return (
        {"entity": rows.entity, "effect": rows.act}
        | optional_predicate(rows.where, "where")
        | where_used(
            transition=rows.transition,
            sets=assignments(model, rows.sets, model.entities[rows.entity].fields, owner.input),
            each=each
            and {
                "in": str(each.over),
                "as": each.binder,
                "instance": each.instance,
                "last_wins": each.last_wins,
            },
        )
    )


def _payload(model: Declarations, owner: Command, outcome: Outcome, name: str) -> Document:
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


def _subject(model: Declarations, owner: Command, outcome: Outcome, effect: Effect) -> Document:
    written: Document = {"entity": effect.entity, "effect": effect.act}
    if effect.transition is not None:
        written["transition"] = transition(model.entities[effect.entity].transitions[effect.transition])
    written["instance"] = _instance(model, owner, outcome, effect)
    return written | where_used(into=effect.into)


def _instance(model: Declarations, owner: Command, outcome: Outcome, effect: Effect) -> Document:
    if effect.addresses_row:
        if supplied := next((each for each in owner.input if each.name == effect.instance), None):
            return {"from": "supplied", "field": field(supplied)}
    elif effect.identity_in is not Origin.EVENT:
        return {"from": effect.identity_in, "field": effect.instance}
    elif found := model.identity_event(outcome):
        event, observed = found
        return {"from": "observed", "event": event, "field": field(observed)}
    return {"from": "elsewhere", "field": effect.instance}


def component(_: Declarations, declared: Component) -> Document:
    return {
        "name": declared.name,
        "owns": declared.owns,
        "accepts": declared.accepts,
        "publishes": declared.publishes,
        **({} if declared.reached_by == IN_PROCESS else {"reached_by": declared.reached_by}),
        "naming": naming(declared.naming, declared.name),
        **where_used(
            refs=declared.refs,
            carried=carried(_kept(declared)),
            steps=[_step(each) for each in declared.steps],
        ),
    }


def _step(step: Step) -> Document:
    return where_used(command=step.command, view=step.view, actor=step.actor, every=step.every)


def binding(model: Declarations, declared: Binding) -> Document:
    targets = model.commands[declared.command].input if declared.command else ()
    readable = model.events[declared.event].fields if declared.event else ()
    failure = declared.failure
    return {
        "name": declared.name,
        "event": declared.event,
        "command": declared.command,
        "mapping": assignments(model, declared.mapping, targets, readable),
        "delivery": declared.delivery,
        "failure": failure and failure.policy,
        **(_policy_details(failure) if failure else {}),
        "naming": naming(declared.naming, declared.name),
        **optional_predicate(declared.where, "where"),
        **where_used(
            refs=declared.refs,
            carried=carried(declared.carried),
            refusal_policies={
                name: {"failure": each.policy, **_policy_details(each)}
                for name, each in sorted(declared.refusal_policies.items())
            },
            context_fields=fields(declared.context_fields),
            context_authority=declared.context_authority,
            selections=[_selection(each) for each in declared.selections],
            periodic=declared.periodic and _periodic(declared.periodic),
        ),
    }


def _policy_details(failure: Failure) -> Document:
    return where_used(escalation=failure.escalation, attempts=failure.attempts, final=failure.final)


def _selection(stated: Selection) -> Document:
    found = where_used(
        over=stated.over and str(stated.over), excluding=stated.excluding, first_present=stated.first_present
    )
    return {"name": stated.name} | found | optional_predicate(stated.where, "where")


def _periodic(tick: Periodic) -> Document:
    supplied = where_used(context_fields=fields(tick.context_fields), read_fields=fields(tick.read_fields))
    return (
        {"every": tick.every, "owner": tick.owner, "authority": tick.authority} | supplied | dict(tick.words)
    )


def conversion(_: Declarations, declared: Conversion) -> Document:
    written = {
        "from": type_ref(declared.source),
        "to": type_ref(declared.target),
        "because": declared.because,
    }
    return written | where_used(carried=carried(declared.carried))


def conversion_order(declared: Conversion) -> tuple[Any, ...]:
    return _type_order(declared.source), _type_order(declared.target)


def _type_order(written: TypeRef) -> tuple[Any, ...]:
    match written:
        case Primitive():
            return 0, list(Primitive).index(written)
        case Named(name):
            return 1, name_order(name)
        case OptionalOf(of):
            return 2, _type_order(of)
        case ListOf(of):
            return 3, _type_order(of)
        case MapOf(key, of):
            return 4, _type_order(key), _type_order(of)
    return 5, written.key


def workload(_: Declarations, declared: Workload) -> Document:
    return {
        "component": declared.name,
        "replicas": {"min": declared.min_replicas, "max": declared.max_replicas},
        "stateless": declared.stateless,
        "requires": [{"kind": kind, "name": name} for kind, name in declared.requires],
        **where_used(carried=carried(declared.carried)),
    }


def precondition(declared: Precondition) -> Document:
    written = {"command": declared.command, "as": declared.actor, "input": _values(declared.input)}
    return written | where_used(fixtures=dict(sorted(declared.fixtures.items())))
