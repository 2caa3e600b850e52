"""Valid values for what a specification leaves open.

But for `DistinctChoices`, a choice depends on its type and its label alone,
so an edit elsewhere never changes it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from functools import cached_property

from ess.logic.questions import Possible
from ess.logic.search import NoValueError, find, valid_value
from ess.model.data import OPEN, Literal, Value, fingerprint, is_determined
from ess.model.members import Entity
from ess.model.plain import labelled, numbered
from ess.model.predicates import Fact, OneOf
from ess.model.scopes import fields_scope, unwrap
from ess.model.system import Model
from ess.model.types import Struct, TypeRef
from ess.semantics import Path, misfit, row_key

_FIRST_NUMBERED_IDENTITY = 1000
"""Clear of the small numbers that a suite makes up for an instance that must not exist."""
_REMEMBERED = 4096


class Choices:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._valid: dict[tuple[TypeRef | Struct, str], Value] = {}
        self._mended: dict[tuple[Struct, str], Value] = {}

    def filled(self, type_ref: TypeRef | Struct, value: Value, label: str) -> Value:
        """`value` with a valid value in each open place."""
        if is_determined(value):
            return value
        shape = unwrap(self._model, type_ref).shape
        if isinstance(type_ref, Struct) or (isinstance(shape, Struct) and value is not OPEN):
            assert isinstance(shape, Struct)
            members = {
                each.name: self.filled(each.type, value[each.name], f"{label}.{each.name}")
                for each in shape.fields
                if each.name in value
            }
            return self.mended(shape, members, set(open_paths(value))) if shape.invariants else members
        return self.valid(type_ref, label)

    def mended(self, struct: Struct, value: Mapping[str, Value], free: Collection[Path]) -> Value:
        """`value`, changed at its `free` paths alone so that the invariants hold, where that can be done."""
        if not free or misfit(self._model, struct, value) is None:
            return value
        key = (struct, fingerprint([value, sorted(free)]))
        if key not in self._mended:
            if len(self._mended) >= _REMEMBERED:
                self._mended.clear()
            self._mended[key] = self._solved(struct, value, free)
        return deepcopy(self._mended[key])

    def identity(self, entity: Entity, taken: Mapping[str, Value]) -> Value:
        """An identity that is none of those `taken`, which are by `row_key`."""
        type_ref, serial = entity.identity.type, len(taken) + 1
        plain = self.valid(type_ref, f"{entity.name}-{serial}")
        for candidate in (numbered(plain, self._first_number(entity) + serial), plain):
            if row_key(candidate) not in taken and misfit(self._model, type_ref, candidate) is None:
                return candidate
        unused = OneOf(Fact(("identity",)), tuple(map(Literal, taken.values())), negated=True)
        answer = find(self._model, {"identity": type_ref}, [unused], start={"identity": plain})
        if not isinstance(answer, Possible):
            raise NoValueError(f"found no unused identity for `{entity.name}`")
        return answer.values["identity"]

    def _first_number(self, entity: Entity) -> int:
        return _FIRST_NUMBERED_IDENTITY

    def valid(self, type_ref: TypeRef | Struct, label: str) -> Value:
        if (type_ref, label) not in self._valid:
            self._valid[type_ref, label] = valid_value(self._model, type_ref, label)
        return labelled(self._valid[type_ref, label], label)

    def _solved(self, struct: Struct, value: Mapping[str, Value], free: Collection[Path]) -> Value:
        answer = find(
            self._model,
            fields_scope(struct.fields),
            [invariant.predicate for invariant in struct.invariants],
            start=value,
            fixed=list(_other_paths(value, free)),
        )
        return dict(answer.values if isinstance(answer, Possible) else value)


def open_paths(value: Value, path: Path = ()) -> Iterator[Path]:
    if value is OPEN:
        yield path
    elif isinstance(value, Mapping):
        for name, member in value.items():
            yield from open_paths(member, (*path, name))


def _other_paths(value: Value, free: Collection[Path], path: Path = ()) -> Iterator[Path]:
    """The shortest paths that cover all of `value` but its `free` paths."""
    if path in free:
        return
    if isinstance(value, Mapping) and any(each[: len(path)] == path for each in free):
        for name, member in value.items():
            yield from _other_paths(member, free, (*path, name))
    else:
        yield path


class DistinctChoices(Choices):
    """Each entity numbers its rows in a range of its own, so that an identity says whose it is."""

    def _first_number(self, entity: Entity) -> int:
        return super()._first_number(entity) * (self._places.get(entity.name, len(self._places)) + 1)

    @cached_property
    def _places(self) -> Mapping[str, int]:
        return {name: place for place, name in enumerate(self._model.entities)}
