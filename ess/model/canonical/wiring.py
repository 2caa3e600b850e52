"""The declarations that belong to the whole system."""

from __future__ import annotations

from typing import Any

from ess.model.canonical.assignments import assignments
from ess.model.canonical.parts import Document, carried, data, naming, type_ref, where_used
from ess.model.refs import name_order
from ess.model.system import Model
from ess.model.types import ListOf, MapOf, Named, OptionalOf, Primitive, TypeRef
from ess.model.wiring import IN_PROCESS, Binding, Component, Conversion, Precondition, Workload


def component(_: Model, declared: Component) -> Document:
    return {
        "name": declared.name,
        "owns": declared.owns,
        "accepts": declared.accepts,
        "publishes": declared.publishes,
        **({} if declared.reached_by == IN_PROCESS else {"reached_by": declared.reached_by}),
        "naming": naming(declared.naming, declared.name),
        **where_used(refs=declared.refs, carried=carried(declared.carried)),
    }


def binding(model: Model, declared: Binding) -> Document:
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
        **(
            where_used(escalation=failure.escalation, attempts=failure.attempts, final=failure.final)
            if failure
            else {}
        ),
        "naming": naming(declared.naming, declared.name),
        **where_used(refs=declared.refs, carried=carried(declared.carried)),
    }


def conversion(_: Model, declared: Conversion) -> Document:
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


def workload(_: Model, declared: Workload) -> Document:
    return {
        "component": declared.name,
        "replicas": {"min": declared.min_replicas, "max": declared.max_replicas},
        "stateless": declared.stateless,
        "requires": [{"kind": kind, "name": name} for kind, name in declared.requires],
        **where_used(carried=carried(declared.carried)),
    }


def precondition(declared: Precondition) -> Document:
    sent = data({name: literal.value for name, literal in declared.input.items()})
    return {"command": declared.command, "as": declared.actor, "input": sent}
