"""What a predicate may read where it stands, and the type at the end of a path."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from attrs import frozen

from ess.model.commands import Command
from ess.model.data import Unmodelled
from ess.model.members import Entity, View
from ess.model.predicates import Reading
from ess.model.system import Model
from ess.model.types import (
    Enumeration,
    Field,
    ListOf,
    MapOf,
    Named,
    Newtype,
    OptionalOf,
    Primitive,
    Struct,
    TaggedUnion,
    TypeRef,
)

Scope: TypeAlias = Mapping[str, "TypeRef | Struct"]
"""By first segment. A root such as `input` is a struct without a name; a field of the place shadows it."""

Shape: TypeAlias = Primitive | ListOf | MapOf | Struct | Enumeration | TaggedUnion | Unmodelled


class Unwrapped(NamedTuple):
    shape: Shape
    optional: bool
    newtypes: tuple[Newtype, ...]
    """Outermost first."""


_WRAPPERS = (OptionalOf, Named)
_BARE = {each: Unwrapped(each, False, ()) for each in Primitive}


@frozen
class Found:
    """The end of a path. `optional` says whether anything on the way there may be absent."""

    type: TypeRef | Struct
    optional: bool = False
    reads: Reading = Reading.VALUE


def unwrap(model: Model, type_ref: TypeRef | Struct) -> Unwrapped:
    """What a value of the type looks like, through every `Optional` and newtype."""
    if type(type_ref) is Primitive:
        return _BARE[type_ref]
    optional = False
    newtypes: dict[str, Newtype] = {}
    while isinstance(type_ref, _WRAPPERS):
        if isinstance(type_ref, OptionalOf):
            optional, type_ref = True, type_ref.of
        elif type_ref.name in newtypes or type_ref.name not in model.types:
            # A newtype of an Optional of itself, or a name that the compiler is about to refuse.
            type_ref = Unmodelled(type_ref.name)
        elif isinstance(body := model.types[type_ref.name].body, Newtype):
            newtypes[type_ref.name], type_ref = body, body.of
        else:
            return Unwrapped(body, optional, tuple(newtypes.values()))
    return Unwrapped(type_ref, optional, tuple(newtypes.values()))


def is_required(model: Model, type_ref: TypeRef) -> bool:
    """A type that is not modelled may be optional."""
    shape, optional, _ = unwrap(model, type_ref)
    return not optional and not isinstance(shape, Unmodelled)


def find(model: Model, scope: Scope, path: tuple[str, ...]) -> Found | int:
    """What `path` leads to, or the index of its first segment that names nothing."""
    if path[0] not in scope:
        return 0
    here, optional = scope[path[0]], False
    for index, segment in enumerate(path[1:], start=1):
        shape, may_be_absent, _ = unwrap(model, here)
        optional |= may_be_absent
        if isinstance(shape, Unmodelled):
            return Found(shape, True)
        if isinstance(shape, Struct) and (member := field_named(shape.fields, segment)):
            here = member.type
        elif isinstance(shape, ListOf) and segment.isdecimal():
            here, optional = shape.of, True
        elif index == len(path) - 1 and _can_measure(shape, segment):
            return Found(Primitive.INTEGER, optional, Reading(segment))
        else:
            return index
    shape, may_be_absent, _ = unwrap(model, here)
    return Found(
        here, optional or may_be_absent, Reading.INSTANT if shape is Primitive.TIMESTAMP else Reading.VALUE
    )


def is_list_at(model: Model, fields: Iterable[Field], path: tuple[str, ...]) -> bool:
    found = find(model, fields_scope(fields), path)
    return isinstance(found, Found) and isinstance(unwrap(model, found.type).shape, ListOf)


def _can_measure(shape: Shape, segment: str) -> bool:
    if segment == Reading.COUNT:
        return shape is Primitive.STRING or isinstance(shape, ListOf | MapOf)
    return segment == Reading.UTF8_BYTES and shape is Primitive.STRING


def field_named(fields: Iterable[Field], name: str) -> Field | None:
    return next((field for field in fields if field.name == name), None)


def fields_scope(fields: Iterable[Field]) -> dict[str, TypeRef]:
    return {field.name: field.type for field in fields}


def type_scope(body: Newtype | Struct) -> Scope:
    """For a type's invariants."""
    return {"value": body.of} if isinstance(body, Newtype) else fields_scope(body.fields)


def entity_scope(entity: Entity) -> Scope:
    """For an entity's invariants."""
    return fields_scope(entity.readable)


def view_scope(model: Model, view: View) -> Scope:
    """For a view's filter, and an aggregate's `where`."""
    roots = {"param": Struct(view.params), "caller": Struct(caller_attributes(model, view.name))}
    return {"now": Primitive.TIMESTAMP, **roots, **entity_scope(model.entities[view.source])}


def caller_attributes(model: Model, granted: str) -> tuple[Field, ...]:
    """The attributes that every actor holding the command or view declares, with one type."""
    holders = model.grantees.get(granted)
    if not holders:
        return ()
    declared = [fields_scope(holder.attributes) for holder in holders]
    return tuple(
        each for each in holders[0].attributes if all(d.get(each.name) == each.type for d in declared)
    )


def input_scope(model: Model, command: Command) -> Scope:
    """For `when`."""
    return {**_roots(model, command), **fields_scope(command.input)}


def row_scope(model: Model, command: Command, row: Entity, subject: Entity | None = None) -> Scope:
    """For a guard that reads a stored row bare: the subject's, or a related one beside the `subject`."""
    beside = {"subject": Struct(subject.readable)} if subject else {}
    return {**_roots(model, command), **beside, **entity_scope(row)}


def _roots(model: Model, command: Command) -> Scope:
    caller = Struct(caller_attributes(model, command.name))
    return {"now": Primitive.TIMESTAMP, "input": Struct(command.input), "caller": caller}
