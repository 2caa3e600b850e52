"""The plain value of a type: where synthesis and witnesses start. It may yet break an invariant."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping

from ess.errors import LimitError
from ess.model.data import OPEN, Value
from ess.model.scopes import unwrap
from ess.model.system import Model
from ess.model.types import (
    Enumeration,
    ListOf,
    MapOf,
    Newtype,
    Primitive,
    Struct,
    TaggedUnion,
    TypeRef,
)

MAX_VALUE_PARTS = 20_000
MAX_VALUE_DEPTH = 100

_PLAIN: Mapping[Primitive, Value] = {
    Primitive.BOOLEAN: True,
    Primitive.INTEGER: 1,
    Primitive.DECIMAL: 1,
    Primitive.BINARY64: 1,
    Primitive.TIMESTAMP: "2020-01-01T00:00:00Z",
    Primitive.DURATION: "PT1S",
    Primitive.BYTES: "AA==",
}


class _HoldsItself(Exception):
    """The value under way would never end, so the nearest choice above it must go another way."""


def plain_value(model: Model, type_ref: TypeRef | Struct, path: str) -> Value:
    """Text is its own `path`, so that two fields cannot be swapped unseen; a type not modelled is `OPEN`.

    Raises `LimitError` for a value past `MAX_VALUE_PARTS` or `MAX_VALUE_DEPTH`.
    """
    try:
        return _Builder(model, path).value(type_ref, path, ())
    except _HoldsItself:
        raise LimitError(f"`{path}` has no value of finite size") from None


def made_up_uuid(seed: str) -> str:
    return f"00000000-0000-4000-8000-{hashlib.sha256(seed.encode()).hexdigest()[:12]}"


def labelled(value: Value, label: str) -> Value:
    """A copy, with the label where the type is not modelled and so has no known value."""
    if isinstance(value, dict):
        return {name: labelled(member, label) for name, member in value.items()}
    if isinstance(value, list):
        return [labelled(item, label) for item in value]
    return label if value is OPEN else value


def numbered(value: Value, number: int) -> Value:
    """A copy, with `number` for each whole number in it."""
    if isinstance(value, dict):
        return {name: numbered(member, number) for name, member in value.items()}
    return number if type(value) is int else value


class _Builder:
    def __init__(self, model: Model, root: str) -> None:
        self.model, self.root, self.parts = model, root, 0

    def value(self, type_ref: TypeRef | Struct, path: str, inside: tuple[int, ...]) -> Value:
        shape, optional, newtypes = unwrap(self.model, type_ref)
        self.parts += 1
        if optional and (len(inside) >= MAX_VALUE_DEPTH // 2 or self.parts > MAX_VALUE_PARTS // 2):
            return None
        if len(inside) > MAX_VALUE_DEPTH:
            raise LimitError(f"a value of `{self.root}` nests deeper than the limit of {MAX_VALUE_DEPTH}")
        if self.parts > MAX_VALUE_PARTS:
            raise LimitError(f"a value of `{self.root}` has more than the limit of {MAX_VALUE_PARTS:,} parts")
        match shape:
            case Primitive():
                return _primitive(shape, newtypes, path)
            case Enumeration():
                return shape.variants[0].name
            case ListOf():
                return []
            case MapOf():
                return {}
            case Struct() | TaggedUnion():
                try:
                    return self._composite(shape, path, inside)
                except _HoldsItself:
                    if optional:
                        return None
                    raise
        return OPEN

    def _composite(self, shape: Struct | TaggedUnion, path: str, inside: tuple[int, ...]) -> Value:
        if id(shape) in inside:
            raise _HoldsItself
        inside = (*inside, id(shape))
        if isinstance(shape, Struct):
            below = f"{path}." if path else ""
            return {
                field.name: field.example.value
                if field.example
                else self.value(field.type, below + field.name, inside)
                for field in shape.fields
            }
        for name, content in shape.variants.items():
            try:
                held = {} if content is None else {shape.content_key: self.value(content, path, inside)}
            except _HoldsItself:
                continue
            return {shape.tag: name, **held}
        raise _HoldsItself


def _primitive(primitive: Primitive, newtypes: tuple[Newtype, ...], path: str) -> Value:
    if primitive is Primitive.UUID:
        return made_up_uuid(path)
    if primitive is Primitive.JSON:
        return {"path": path}
    return _text(newtypes, path) if primitive is Primitive.STRING else _PLAIN[primitive]


def _text(newtypes: tuple[Newtype, ...], path: str) -> str:
    prefix = max((newtype.prefix or "" for newtype in newtypes), key=len, default="")
    alphabets = [set(newtype.alphabet) for newtype in newtypes if newtype.alphabet is not None]
    if not alphabets:
        return prefix + path
    letters = sorted(set.intersection(*alphabets))
    if set(path) <= set(letters):
        return prefix + path
    digest = hashlib.sha256(path.encode()).digest()[:8] if letters else b""
    return prefix + "".join(letters[byte % len(letters)] for byte in digest)
