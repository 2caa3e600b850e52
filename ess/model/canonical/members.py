"""Domains and their members, commands aside."""

from __future__ import annotations

from attrs import asdict, evolve

from ess.model.canonical.parts import (
    Document,
    carried,
    field,
    fields,
    invariants,
    naming,
    optional_predicate,
    type_ref,
    where_used,
)
from ess.model.members import Actor, Aggregate, Consistency, Domain, Entity, Message, Transition, View
from ess.model.system import Model
from ess.model.types import Enumeration, Newtype, Struct, TaggedUnion, TypeBody, TypeDeclaration


def closing(declared: Domain | TypeDeclaration | Entity | Message | View | Actor) -> Document:
    written = {"naming": naming(declared.naming, declared.name)}
    return written | {"carried": carried(declared.carried)} if declared.carried else written


def domain(_: Model, declared: Domain) -> Document:
    return {"name": declared.name} | closing(declared)


def type_declaration(_: Model, declared: TypeDeclaration) -> Document:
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


def entity(model: Model, declared: Entity) -> Document:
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
        **where_used(relations=[asdict(relation) for relation in declared.relations]),
        **closing(declared),
    }


def event(_: Model, declared: Message) -> Document:
    return {"name": declared.name, "domain": declared.domain, "fields": fields(declared.fields)} | closing(
        declared
    )


def error(_: Model, declared: Message) -> Document:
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


def view(_: Model, declared: View) -> Document:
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
        ),
        **closing(declared),
    }


def _aggregate(measure: Aggregate) -> Document:
    stated = where_used(function=measure.function, of=measure.of, skip_absent=measure.skip_absent)
    return stated | optional_predicate(measure.where, "where")


def actor(_: Model, declared: Actor) -> Document:
    return {
        "name": declared.name,
        "domain": declared.domain,
        "may": declared.may,
        **where_used(attributes=fields(declared.attributes)),
        **closing(declared),
    }
