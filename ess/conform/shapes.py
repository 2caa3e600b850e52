"""From the declared fields of a message to the shape that a step expects of it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any

from ess.conform.expectations import Holds, Shape
from ess.conform.predicate_data import to_data
from ess.conform.terms import Given, Terms
from ess.logic import is_modelled, own_invariants
from ess.model.data import Unmodelled
from ess.model.scopes import Unwrapped, unwrap
from ess.model.system import Model
from ess.model.types import (
    Enumeration,
    Field,
    ListOf,
    MapOf,
    Named,
    OptionalOf,
    Primitive,
    Struct,
    TaggedUnion,
    TypeRef,
)


class Shapes:
    """What a value of each type must look like, to any depth."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._of_type = cache(self._with_types)
        self._known: dict[tuple[int, ...], dict[str, Any]] = {}
        self._kept: list[Field] = []
        """So that no `id` is used twice."""

    def of(self, fields: Iterable[Field]) -> dict[str, Any]:
        """The `shape` and `types` of a step."""
        fields = list(fields)
        if (key := tuple(map(id, fields))) not in self._known:
            found = {each.name: self._of_type(each.type) for each in fields}
            types = {name: holds for _, named in found.values() for name, holds in named.items()}
            self._known[key] = {"shape": {name: holds for name, (holds, _) in found.items()}, "types": types}
            self._kept += fields
        return self._known[key]

    def expected(self, fields: Iterable[Field], values: Terms) -> dict[str, Any]:
        """Those of a step that expects an event or an error."""
        return {
            "payload": {path: each.value for path, each in values.items() if isinstance(each, Given)},
            "derived": {path: each for path, each in values.items() if not isinstance(each, Given)},
            **self.of(each for each in fields if not isinstance(values.get(each.name), Given)),
        }

    def _with_types(self, type_ref: TypeRef) -> tuple[Holds, Shape]:
        pending: list[str] = []
        holds, types = self._reference(type_ref, pending), {}
        for name in pending:
            if name not in types:
                types[name] = self._holds(unwrap(self.model, Named(name))._replace(optional=False), pending)
        return holds, types

    def _reference(self, type_ref: TypeRef, pending: list[str]) -> Holds:
        """A declared type with parts is only named, since it may hold itself, or be held many times."""
        place, inner = unwrap(self.model, type_ref), type_ref
        while isinstance(inner, OptionalOf):
            inner = inner.of
        if isinstance(inner, Named) and isinstance(place.shape, Struct | TaggedUnion | ListOf | MapOf):
            pending.append(inner.name)
            return Holds("type", inner.name, optional=place.optional)
        return self._holds(place, pending)

    def _holds(self, place: Unwrapped, pending: list[str]) -> Holds:
        alphabets = [set(each.alphabet) for each in place.newtypes if each.alphabet is not None]
        rules: dict[str, Any] = {
            "optional": place.optional,
            "prefix": max((each.prefix or "" for each in place.newtypes), key=len, default=""),
            "alphabet": "".join(sorted(set.intersection(*alphabets))) if alphabets else None,
            "invariants": tuple(map(to_data, filter(is_modelled, own_invariants(place, "value")))),
        }
        match shape := place.shape:
            case Primitive():
                return Holds("primitive", shape.lower(), **rules)
            case Enumeration():
                return Holds("enum", variants=tuple(shape.names), **rules)
            case ListOf() | MapOf():
                item = self._reference(shape.of, pending)
                return Holds("list" if isinstance(shape, ListOf) else "map", of=item, **rules)
            case Struct():
                members = {each.name: self._reference(each.type, pending) for each in shape.fields}
                return Holds("struct", members=members, closed=not shape.open, **rules)
            case TaggedUnion():
                members = {
                    name: self._reference(each, pending) for name, each in shape.variants.items() if each
                }
                return Holds("union", variants=tuple(shape.variants), members=members, tag=shape.tag, **rules)
            case Unmodelled():
                return Holds("primitive", Primitive.JSON.lower())
