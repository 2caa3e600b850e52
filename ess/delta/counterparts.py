"""The types that take each other's place, at any depth, when one type expression replaces another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ess.model.data import Carried
from ess.model.scopes import fields_scope
from ess.model.system import Model
from ess.model.types import ListOf, MapOf, Named, Newtype, OptionalOf, Struct, TaggedUnion, TypeBody, TypeRef


class Bare(NamedTuple):
    """What is under a type's names and `Optional`, and the keys that those declarations only carry."""

    shape: TypeRef | TypeBody
    carried: tuple[Carried, ...]


def counterparts(before: Model, old: TypeRef, after: Model, new: TypeRef) -> Iterator[tuple[Bare, Bare]]:
    """Below the top, a type that both sides name is left out, since a change to it is reported apart."""
    pending, seen = [(old, new)], {(old, new)}
    while pending:
        was, now = pending.pop()
        one, other = _bare(before, was), _bare(after, now)
        yield one, other
        parts = [pair for pair in _parts(one.shape, other.shape) if pair not in seen]
        seen.update(parts)
        pending += [pair for pair in parts if not is_same_name(*pair)]


def is_same_name(one: TypeRef, other: TypeRef) -> bool:
    """Whether both are one declared type, or an `Optional` of it."""
    while isinstance(one, OptionalOf):
        one = one.of
    while isinstance(other, OptionalOf):
        other = other.of
    return isinstance(one, Named) and one == other


def _bare(model: Model, type_ref: TypeRef) -> Bare:
    shape: TypeRef | TypeBody = type_ref
    carried: list[Carried] = []
    passed: set[Named] = set()
    while isinstance(shape, OptionalOf | Newtype) or (isinstance(shape, Named) and shape not in passed):
        if isinstance(shape, Named):
            passed.add(shape)
            carried += model.types[shape.name].carried
            shape = model.types[shape.name].body
        else:
            shape = shape.of
    return Bare(shape, tuple(carried))


def _parts(one: object, other: object) -> Iterator[tuple[TypeRef, TypeRef]]:
    match one, other:
        case ListOf(), ListOf():
            yield one.of, other.of
        case MapOf(), MapOf():
            yield from ((one.key, other.key), (one.of, other.of))
        case Struct(), Struct():
            theirs = fields_scope(other.fields)
            yield from ((each.type, theirs[each.name]) for each in one.fields if each.name in theirs)
        case TaggedUnion(), TaggedUnion():
            contents = ((content, other.variants.get(name)) for name, content in one.variants.items())
            yield from ((was, now) for was, now in contents if was and now)
