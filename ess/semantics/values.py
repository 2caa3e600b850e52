"""Whether a value is one of a type's."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from ess import exact_json
from ess.model.data import OPEN, Unmodelled, Value, is_determined, is_number
from ess.model.instants import parse_instant
from ess.model.predicates import Invariant
from ess.model.scopes import Shape, unwrap
from ess.model.spelling import spell
from ess.model.system import Model
from ess.model.types import Enumeration, ListOf, MapOf, Newtype, Primitive, Struct, TaggedUnion, TypeRef
from ess.semantics.evaluation import Names
from ess.semantics.predicates import evaluate

_Part = tuple[TypeRef | Struct, Value, str]


def _text_like(pattern: str) -> Callable[[Value], bool]:
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII) is not None


_ADMITS: Mapping[Primitive, Callable[[Value], bool]] = {
    Primitive.STRING: lambda value: isinstance(value, str),
    Primitive.BOOLEAN: lambda value: isinstance(value, bool),
    Primitive.INTEGER: lambda value: is_number(value) and value == int(value),
    Primitive.DECIMAL: is_number,
    Primitive.BINARY64: is_number,
    Primitive.TIMESTAMP: lambda value: isinstance(value, str) and parse_instant(value) is not None,
    Primitive.DURATION: _text_like(r"-?P(?=.)([\d.]+[YMWD])*(T([\d.]+[HMS])+)?"),
    Primitive.UUID: _text_like(r"[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}"),
    Primitive.BYTES: _text_like(r"([A-Za-z\d+/]{4})*([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?"),
    Primitive.JSON: lambda _: True,
}


def is_primitive(primitive: Primitive, value: Value) -> bool:
    return _ADMITS[primitive](value)


def misfit(model: Model, type_ref: TypeRef | Struct, value: Value, path: str = "") -> str | None:
    """Why `value` is not of the type, or `None` when it is. `OPEN` fits anywhere.

    Only true satisfies an invariant, so one that reads an absent value is not met.
    """
    pending: list[_Part] = [(type_ref, value, path)]
    while pending:
        type_ref, value, path = pending.pop()
        shape, optional, newtypes = unwrap(model, type_ref)
        if value is OPEN or isinstance(shape, Unmodelled):
            continue
        if value is None and (optional or shape is Primitive.JSON):
            continue
        problem = (
            "is absent" if value is None else _wrong_shape(shape, value) or _unmet(shape, newtypes, value)
        )
        if problem:
            return f"`{path}` {problem}" if path else f"the value {problem}"
        pending += reversed(list(_parts(shape, value, path)))
    return None


def is_malformed(model: Model, type_ref: TypeRef | Struct, value: Value) -> bool:
    """Whether a part is missing or of another kind, as opposed to only breaking a rule of its type."""
    pending: list[_Part] = [(type_ref, value, "")]
    for type_ref, value, _path in pending:
        shape, optional, _ = unwrap(model, type_ref)
        if not (value is None and optional) and _wrong_shape(shape, value):
            return True
        pending += _parts(shape, value, "") if value is not None else ()
    return False


def broken(invariants: Iterable[Invariant], facts: Names) -> Invariant | None:
    """The first invariant that the facts do not satisfy, giving open values the benefit of the doubt."""
    for invariant in invariants:
        truth = evaluate(invariant.predicate, facts)
        can_tell = not isinstance(invariant.predicate, Unmodelled) and is_determined(dict(facts))
        if truth is False or (truth is None and can_tell):
            return invariant
    return None


def _wrong_shape(shape: Shape, value: Value) -> str | None:
    match shape:
        case Primitive() if not is_primitive(shape, value):
            return f"is {exact_json.one_line(value)}, which is no {shape}"
        case Enumeration() if value not in shape.names:
            return f"is {exact_json.one_line(value)}, which is none of {', '.join(shape.names)}"
        case ListOf() if not isinstance(value, list):
            return "is not a list"
        case MapOf() | Struct() | TaggedUnion() if not isinstance(value, Mapping):
            return "is not a mapping"
        case Struct(open=False) if unknown := _undeclared(shape, value):
            return f"has no member `{min(unknown)}`"
        case TaggedUnion() if value.get(shape.tag) not in list(shape.variants):
            return f"has a `{shape.tag}` that is none of {', '.join(shape.variants)}"
        case TaggedUnion() if shape.variants[value[shape.tag]] is None and shape.content_key in value:
            return "is a unit variant, and yet has content"
    return None


def _undeclared(struct: Struct, value: Mapping[str, Value]) -> list[str]:
    return [name for name in value.keys() - {each.name for each in struct.fields} if value[name] is not None]


def _unmet(shape: Shape, newtypes: tuple[Newtype, ...], value: Value) -> str | None:
    if isinstance(shape, Struct) and (invariant := broken(shape.invariants, value)):
        return f"breaks `{spell(invariant.predicate)}`"
    for newtype in newtypes:
        if isinstance(value, str) and not value.startswith(newtype.prefix or ""):
            return f"does not begin with `{newtype.prefix}`"
        if isinstance(value, str) and newtype.alphabet is not None and set(value) - set(newtype.alphabet):
            return "has a character outside its alphabet"
        if invariant := broken(newtype.invariants, {"value": value}):
            return f"breaks `{spell(invariant.predicate)}`"
    return None


def _parts(shape: Shape, value: Value, path: str) -> Iterator[_Part]:
    below = f"{path}." if path else ""
    match shape:
        case Struct():
            yield from ((field.type, value.get(field.name), below + field.name) for field in shape.fields)
        case ListOf():
            yield from ((shape.of, item, f"{below}{index}") for index, item in enumerate(value))
        case MapOf():
            yield from ((shape.of, item, f"{below}{key}") for key, item in value.items())
        case TaggedUnion() if (content := shape.variants[value[shape.tag]]) is not None:
            yield content, value.get(shape.content_key), below + shape.content_key
