"""Plain data: the values that a running system holds, and keys that are carried without being understood."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from enum import Enum
from typing import Any, TypeAlias

from attrs import field, frozen

from ess import exact_json

Value: TypeAlias = Any
"""JSON-shaped: `None` (absent), `bool`, `int`, `Decimal`, `str`, `list`, `dict`, or `OPEN` anywhere in it."""


class Open(Enum):
    # An enum's own is written in Python.
    __hash__ = object.__hash__

    OPEN = "open"


OPEN = Open.OPEN
"""A value that the specification leaves to the implementation. Whatever reads it is unknown."""


COMPOSITES = (dict, list)
"""For `isinstance`, which takes several times as long with a union that is built at each call."""


def is_number(value: Value) -> bool:
    return type(value) is int or type(value) is Decimal


def shortest(number: int | Decimal) -> int | Decimal:
    """The same number without trailing zeros, as an `int` when it is whole."""
    if isinstance(number, int) or number == number.to_integral_value():
        return int(number)
    return Decimal(format(number, "f").rstrip("0"))


def fingerprint(value: Value) -> str:
    """Text that two values share exactly when they are equal: `1` and `1.0` do, `1` and `true` do not."""
    return exact_json.compact(_normal(value), sort_keys=True)


def _normal(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: _normal(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_normal(item) for item in value]
    return shortest(value) if isinstance(value, Decimal) else value


def leaves(value: Value) -> Iterator[Value]:
    """Every scalar in a value, the keys of its mappings too."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield from item
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)
        else:
            yield item


def is_determined(value: Value) -> bool:
    if not isinstance(value, COMPOSITES):
        return value is not OPEN
    return all(leaf is not OPEN for leaf in leaves(value))


def with_value(holder: Mapping[str, Value], path: Sequence[str], value: Value) -> dict[str, Value]:
    """A copy with `value` at `path`."""
    first, *rest = path
    inner = holder.get(first)
    return {
        **holder,
        first: with_value(inner if isinstance(inner, dict) else {}, rest, value) if rest else value,
    }


@frozen
class Literal:
    """A value written in the specification, already read as the type that it meets."""

    value: Value = field(eq=fingerprint)


@frozen
class Carried:
    """A key whose meaning is not modelled, or a modelled key in a shape that is not.

    `key` is the dotted way to it from the construct that holds it, as in `fields.size.unit`.
    """

    key: str
    value: Value = field(eq=fingerprint)


@frozen
class Unmodelled:
    """Stands in for a type, predicate or value that is carried, under `key`, by the construct around it."""

    key: str

    def __str__(self) -> str:
        return f"<{self.key}: not modelled>"
