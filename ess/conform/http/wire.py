"""Values between the specification's names and their form on the wire."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal

from ess import exact_json
from ess.conform.matching import shown
from ess.conform.target import BadAnswer, Fields, Unsendable
from ess.model.data import Value, is_number
from ess.model.scopes import unwrap
from ess.model.system import Model
from ess.model.types import (
    NUMBERS,
    Enumeration,
    Field,
    ListOf,
    MapOf,
    Primitive,
    Struct,
    TaggedUnion,
    TypeRef,
    Variant,
)

_DECIMAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?", re.ASCII)
_ANY_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d{1,3})?", re.ASCII)
_ALWAYS_SENT, _NEVER_NULL = "null_when_absent", "omitted_when_absent"


def wire_name(member: Field | Variant) -> str:
    return member.name if member.naming.wire is None else member.naming.wire


class Wire:
    """A value that does not fit its type crosses as it is, for the other side to judge.

    `decimals` is `string` or `number`. `None` sends a string, and takes either.
    """

    def __init__(self, model: Model, decimals: str | None) -> None:
        self._model, self._decimals = model, decimals

    def encode_fields(self, fields: Iterable[Field], values: Fields) -> dict[str, Value]:
        left, encoded = dict(values), {}
        for field in fields:
            if (value := left.pop(field.name, None)) is not None or field.presence == _ALWAYS_SENT:
                encoded[wire_name(field)] = self.encode(field.type, value)
        return {**left, **encoded}

    def encode(self, type_ref: TypeRef, value: Value) -> Value:
        match shape := unwrap(self._model, type_ref).shape:
            case Primitive.DECIMAL if is_number(value) and self._decimals != "number":
                return format(Decimal(value), "f")
            case Enumeration():
                return next((wire_name(each) for each in shape.variants if each.name == value), value)
            case Struct() if isinstance(value, dict):
                return self.encode_fields(shape.fields, value)
            case ListOf() if isinstance(value, list):
                return [self.encode(shape.of, item) for item in value]
            case MapOf() if isinstance(value, dict):
                return {key: self.encode(shape.of, item) for key, item in value.items()}
            case TaggedUnion() if content := _content(shape, value):
                return {**value, shape.content_key: self.encode(content, value[shape.content_key])}
        return value

    def decode_fields(self, fields: Iterable[Field], body: Value, what: str) -> dict[str, Value]:
        """Members that no field declares are dropped."""
        if not isinstance(body, dict):
            raise BadAnswer(f"{what} is {shown(body)}, and not an object")
        decoded = {}
        for field in fields:
            key = wire_name(field)
            if body.get(key) is not None:
                decoded[field.name] = self.decode(field.type, body[key], f"`{key}`")
            elif field.presence == (_NEVER_NULL if key in body else _ALWAYS_SENT):
                sent = "null" if key in body else "left out"
                raise BadAnswer(f"`{key}` is {sent}, and its presence is `{field.presence}`")
        return decoded

    def decode(self, type_ref: TypeRef, value: Value, what: str) -> Value:
        match shape := unwrap(self._model, type_ref).shape:
            case _ if value is None:
                return None
            case Primitive.DECIMAL:
                return self._decimal(value, what)
            case Enumeration():
                return _variant(shape, value, what)
            case Struct() if isinstance(value, dict):
                return self.decode_fields(shape.fields, value, what)
            case ListOf() if isinstance(value, list):
                return [self.decode(shape.of, item, f"an item of {what}") for item in value]
            case MapOf() if isinstance(value, dict):
                return {key: self.decode(shape.of, item, f"a value of {what}") for key, item in value.items()}
            case TaggedUnion() if content := _content(shape, value):
                held = self.decode(content, value[shape.content_key], what)
                return {shape.tag: value[shape.tag], shape.content_key: held}
        return value

    def from_text(self, type_ref: TypeRef, text: str, what: str) -> Value:
        """A value that came in a header, or as a plain text body."""
        shape = unwrap(self._model, type_ref).shape
        if isinstance(shape, Primitive) and shape in NUMBERS and _ANY_NUMBER.fullmatch(text):
            return Decimal(text)
        if shape is Primitive.BOOLEAN and text in ("true", "false"):
            return text == "true"
        return self.decode(type_ref, text, what)

    def _decimal(self, value: Value, what: str) -> Value:
        spelling = _ANY_NUMBER if self._decimals is None else _DECIMAL
        if isinstance(value, str) and self._decimals != "number" and spelling.fullmatch(value):
            return Decimal(value)
        if is_number(value) and self._decimals != "string":
            return value
        wanted = {None: "", "string": ' in a string, as "-12.50" is', "number": " as a JSON number"}
        raise BadAnswer(f"{what} is {shown(value)}, which is no Decimal{wanted[self._decimals]}")


def as_text(encoded: Value, name: str) -> str:
    """A value in its wire form, for a path, a query, a form or a header."""
    if isinstance(encoded, dict | list):
        raise Unsendable(f"`{name}` has no form as text, so only a JSON body can carry it")
    if isinstance(encoded, Decimal):
        return format(encoded, "f")
    return encoded if isinstance(encoded, str) else exact_json.compact(encoded)


def _variant(shape: Enumeration, value: Value, what: str) -> str:
    for each in shape.variants:
        if wire_name(each) == value:
            return each.name
    spellings = ", ".join(map(wire_name, shape.variants))
    raise BadAnswer(f"{what} is {shown(value)}, which is none of {spellings}")


def _content(shape: TaggedUnion, value: Value) -> TypeRef | None:
    """The type of the payload, when the value has one."""
    has_payload = isinstance(value, dict) and shape.content_key in value
    return shape.variants.get(str(value.get(shape.tag))) if has_payload else None
