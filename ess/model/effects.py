"""What an outcome writes and emits. Whatever the specification leaves open comes out as `OPEN`."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import MAX_PREC, Context

from ess.model.calls import Call, Occasion, Row
from ess.model.commands import Act, Effect, Increment, Members, Outcome, Read, RelatedField, Source, Unwritten
from ess.model.data import OPEN, Literal, Value, is_number, shortest
from ess.model.evaluation import value_at
from ess.model.members import STATE, Message
from ess.model.scopes import unwrap
from ess.model.system import Model
from ess.model.types import Field, Struct, TypeRef
from ess.model.values import misfit
from ess.model.wiring import Binding

EXACT = Context(prec=MAX_PREC)
"""For sums, which the default context would round at 28 digits."""


def resolve(source: Source, call: Call, subject: Row | None, target: tuple[str, ...]) -> Value:
    """The value that `source` gives the field at `target`. All reads see the rows before the outcome."""
    match source:
        case Literal(value):
            return value
        case Read():
            value = call.read(source, subject)
            return (
                resolve(source.otherwise, call, subject, target)
                if value is None and source.otherwise
                else value
            )
        case Members(sources):
            return {name: resolve(each, call, subject, (*target, name)) for name, each in sources.items()}
        case Increment(by):
            prior = value_at(subject, target)
            return shortest(EXACT.add(prior, by.value)) if is_number(prior) else OPEN
        case RelatedField(via, entity, name):
            identity = call.read(via, subject)
            row = call.row(entity, identity)
            return row[name] if row is not None else None if identity is None else OPEN
        case Unwritten.CLEARED:
            return None
    return OPEN


def payload(outcome: Outcome, message: Message, call: Call, subject: Row | None) -> dict[str, Value]:
    """Every field of an event that the outcome emits, or of its error."""
    sources: Mapping[str, Source] = outcome.payload.get(message.name, {})
    return {
        field.name: resolve(sources[field.name], call, subject, (field.name,))
        if field.name in sources
        else OPEN
        for field in message.fields
    }


def row_after(
    model: Model,
    outcome: Outcome,
    effect: Effect,
    call: Call,
    subject: Row | None,
    new_identity: Value = None,
) -> Row | None:
    """The row as the outcome's effect leaves it, or `None` once it is deleted."""
    entity = model.entities[effect.entity]
    written = {name: resolve(source, call, subject, (name,)) for name, source in outcome.sets.items()}
    if effect.act is Act.CREATES:
        unspecified = {field.name: OPEN for field in entity.fields}
        state = effect.into or entity.initial
        return {**unspecified, **written, entity.identity.name: new_identity, STATE: state}
    if subject is None or effect.act is Act.DELETES:
        return None
    moved = {STATE: entity.transitions[effect.transition].target} if effect.transition else {}
    return {**subject, **written, **moved}


def identity_source(model: Model, outcome: Outcome) -> Source:
    """Where the identity of the row that the outcome creates comes from."""
    event, carrier = model.identity_event(outcome) or ("", None)
    return outcome.payload.get(event, {}).get(carrier.name if carrier else "", Unwritten.GENERATED)


def mapped(model: Model, binding: Binding, event: Mapping[str, Value]) -> dict[str, Value]:
    """The inputs that a binding fills from an event."""
    occasion = Occasion({}, event=event)
    values = {name: resolve(source, occasion, None, (name,)) for name, source in binding.mapping.items()}
    return converted(
        model, model.commands[binding.command].input if binding.command else (), binding.mapping, values
    )


def converted(
    model: Model, fields: tuple[Field, ...], sources: Mapping[str, Source], values: Mapping[str, Value]
) -> dict[str, Value]:
    if model.format == 1 and not model.conversions:
        return dict(values)
    copies = {
        each.name: crossed(model, each.type, sources[each.name], values[each.name])
        for each in fields
        if each.name in sources
    }
    return {**values, **copies}


def copied(model: Model, type_ref: TypeRef, value: Value) -> Value:
    """A conversion says that a value may cross and not how, so a copy that does not fit is open."""
    return OPEN if misfit(model, type_ref, value) else value


def crossed(model: Model, type_ref: TypeRef, source: Source, value: Value) -> Value:
    if isinstance(source, Read | RelatedField):
        return copied(model, type_ref, value)
    shape = unwrap(model, type_ref).shape
    if isinstance(source, Members) and isinstance(shape, Struct):
        return converted(model, shape.fields, source.sources, value)
    return value
