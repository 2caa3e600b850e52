"""The values that a scenario starts from."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from ess.conform.synthesis.story import Stuck
from ess.errors import LimitError
from ess.logic import NoValueError, Witness, find, valid_value
from ess.model.calls import row_key
from ess.model.data import OPEN, Literal, Value
from ess.model.members import Entity
from ess.model.plain import labelled, numbered
from ess.model.predicates import Fact, OneOf
from ess.model.system import Model
from ess.model.types import Field, TypeRef
from ess.semantics.values import misfit

_UNLIKELY_NUMBERS = (900_000_000, 90_070, 970, 77)
_PAST_ANY_STAND_IN = 5000


class Supplies:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._valid: dict[tuple[TypeRef, str], Value] = {}

    def plain(self, fields: Iterable[Field], below: str = "") -> dict[str, Value]:
        return {
            each.name: each.example.value
            if each.example and not misfit(self.model, each.type, each.example.value)
            else self.valid(each.type, below + each.name)
            for each in fields
        }

    def valid(self, type_ref: TypeRef, path: str) -> Value:
        if (type_ref, path) not in self._valid:
            try:
                self._valid[type_ref, path] = labelled(valid_value(self.model, type_ref, path), path)
            except (NoValueError, LimitError) as problem:
                raise Stuck(str(problem), f"loosen `{type_ref}`, or give the input an `example`") from None
        return self._valid[type_ref, path]

    def unused(self, entity: Entity, start: Value, label: str, taken: Collection[Value]) -> Value:
        """An identity that is none of those `taken`: `start`, if it can be."""
        type_ref, keys = entity.identity.type, set(map(row_key, taken))
        if start is not None and start is not OPEN and row_key(start) not in keys:
            return start
        plain = self.valid(type_ref, f"{label}-{len(taken) + 1}")
        for candidate in (plain, numbered(plain, len(taken) + 1)):
            if row_key(candidate) not in keys and not misfit(self.model, type_ref, candidate):
                return candidate
        other = OneOf(Fact(("identity",)), tuple(map(Literal, taken)), negated=True)
        answer = find(self.model, {"identity": type_ref}, [other], start={"identity": plain})
        if not isinstance(answer, Witness):
            raise Stuck(f"no unused identity of `{entity.name}` was found", "give its identity a wider type")
        return answer.values["identity"]

    def stand_in(self, entity: Entity, taken: Collection[str]) -> Value:
        """For an identity that the implementation chooses: a value that no input is likely to have."""
        for candidate in self._unlikely(entity.identity.type, len(taken) + 1):
            if row_key(candidate) not in taken:
                return candidate
        cause = f"the identity of `{entity.name}` has too few values to tell a generated one from an input"
        raise Stuck(cause, "let the caller supply it, or give it a wider type")

    def never_assigned(self, entity: Entity) -> Value:
        """An identity that is no stand-in, and that a system which counts from 1 never reaches, or `None`."""
        return next(self._unlikely(entity.identity.type, _PAST_ANY_STAND_IN), None)

    def _unlikely(self, type_ref: TypeRef, serial: int) -> Iterator[Value]:
        plain = self.valid(type_ref, f"generated-{serial}")
        if plain != self.valid(type_ref, "another"):
            yield plain
        for number in _UNLIKELY_NUMBERS:
            candidate = numbered(plain, number + serial)
            if candidate != plain and not misfit(self.model, type_ref, candidate):
                yield candidate
        if isinstance(plain, str):
            yield from (text for text in _respelt(plain) if not misfit(self.model, type_ref, text))


def _respelt(text: str) -> Iterator[str]:
    """Texts that differ from this one in a single character, the last ones first."""
    for place in reversed(range(max(len(text) - 8, 0), len(text))):
        for letter in sorted({*text, *"789xyzXYZ"} - {text[place]}):
            yield text[:place] + letter + text[place + 1 :]
