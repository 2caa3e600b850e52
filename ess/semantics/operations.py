"""What each operation does to values. Numbers are exact, and whatever reads an open value is open."""

from __future__ import annotations

import base64
import hashlib
import operator
import re
import string
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import MAX_PREC, ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

from ess.model.data import OPEN, Value, fingerprint, is_determined, is_number, shortest
from ess.model.instants import format_instant, parse_instant
from ess.model.predicates import TEXT_OPS, Op
from ess.semantics.expressions import Operation

Truth: TypeAlias = bool | None

EXACT = Context(prec=MAX_PREC)
"""The default context would round at 28 digits."""
QUOTIENT_PLACES = 6
BLANKS = " \t\n\v\f\r"

OPERATORS: Mapping[Op, Callable[[Any, Any], bool]] = {
    Op.EQ: operator.eq,
    Op.NE: operator.ne,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.GT: operator.gt,
    Op.GE: operator.ge,
    Op.STARTS_WITH: str.startswith,
    Op.ENDS_WITH: str.endswith,
    Op.CONTAINS: operator.contains,
}

_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_ROUNDINGS = {"half_even": ROUND_HALF_EVEN, "half_up": ROUND_HALF_UP, "down": ROUND_DOWN}
_AMOUNT = r"(\d+(?:\.\d+)?)"
_DURATION = re.compile(rf"(-?)P(?:{_AMOUNT}W)?(?:{_AMOUNT}D)?T?(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?")
_UNIT_SECONDS = (604_800, 86_400, 3_600, 60, 1)


def value_at(value: Value, path: Iterable[str]) -> Value:
    """The part of a value at `path`: `None` past anything absent, and `OPEN` past anything open."""
    for segment in path:
        if type(value) is dict or isinstance(value, Mapping):
            value = value.get(segment)
        elif isinstance(value, list) and segment.isdecimal() and int(segment) < len(value):
            value = value[int(segment)]
        else:
            return OPEN if value is OPEN else None
    return value


def conjunction(truths: Iterable[Value]) -> Truth:
    result: Truth = True
    for truth in truths:
        if truth is False:
            return False
        if truth is not True:
            result = None
    return result


def disjunction(truths: Iterable[Value]) -> Truth:
    return negation(conjunction(map(negation, truths)))


def negation(truth: Value) -> Truth:
    return not truth if isinstance(truth, bool) else None


def _at_least(count: int, *truths: Value) -> Truth:
    """A truth that is unknown may or may not count, so both totals must agree."""
    if sum(truth is True for truth in truths) >= count:
        return True
    return False if sum(truth is not False for truth in truths) < count else None


def _sort(value: Value) -> str | None:
    if value is None or value is OPEN:
        return None
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, str):
        return "text"
    if isinstance(value, list | dict):
        return "composite" if is_determined(value) else None
    return "number"


def _compare(op: Op, left: Value, right: Value) -> Truth:
    if type(left) is str and type(right) is str:
        return OPERATORS[op](left, right)
    sort, other_sort = _sort(left), _sort(right)
    if sort is None or other_sort is None:
        return None
    if op is Op.EQ or op is Op.NE:
        if sort == "composite":
            left, right = _comparable(left), _comparable(right)
        return (sort == other_sort and left == right) == (op is Op.EQ)
    # Python orders text by code point, which is the order of its UTF-8 bytes.
    comparable = sort == other_sort and (sort == "text" or (sort == "number" and op not in TEXT_OPS))
    return OPERATORS[op](left, right) if comparable else None


def _comparable(value: Value) -> Value:
    """A member that is left out is the same as one that is absent."""
    if isinstance(value, dict):
        return {name: _comparable(member) for name, member in value.items() if member is not None}
    return [_comparable(item) for item in value] if isinstance(value, list) else fingerprint(value)


def _strict(accepts: Callable[[Value], bool], function: Callable[..., Value]) -> Callable[..., Value]:
    """Absent if an argument is absent or of another sort, and else open if one is open."""

    def applied(*values: Value) -> Value:
        if not all(value is OPEN or accepts(value) for value in values):
            return None
        return OPEN if any(value is OPEN for value in values) else function(*values)

    return applied


_on_numbers = partial(_strict, is_number)
_on_text = partial(_strict, lambda value: isinstance(value, str))
_on_present = partial(_strict, lambda value: value is not None)


def _exactly(seconds: Fraction) -> int | Decimal:
    """Of a fraction that a decimal can hold."""
    if seconds.denominator == 1:
        return seconds.numerator
    places = seconds.denominator.bit_length()
    return shortest(EXACT.scaleb(Decimal(int(seconds * 10**places)), -places))


def _instant(text: str) -> Value:
    seconds = parse_instant(text)
    return None if seconds is None else _exactly(seconds)


def _timestamp(seconds: int | Decimal) -> Value:
    try:
        return format_instant(Fraction(seconds))
    except OverflowError:
        return OPEN


def _seconds(text: str) -> Value:
    """Open for months and years, which have no one length."""
    parts = _DURATION.fullmatch(text)
    if parts is None or "M" in text.partition("T")[0]:
        return OPEN
    sign, *amounts = parts.groups()
    total = sum(Fraction(amount or 0) * unit for amount, unit in zip(amounts, _UNIT_SECONDS, strict=True))
    return _exactly(Fraction(-total if sign else total))


def _duration(seconds: int | Decimal) -> str:
    return f"{'-' if seconds < 0 else ''}PT{Decimal(seconds).copy_abs():f}S"


def _quotient(top: int | Decimal, bottom: int | Decimal) -> Value:
    if bottom == 0:
        return None
    # Rounding a Fraction goes half to even, as the language asks.
    return _exactly(round(Fraction(top) / Fraction(bottom), QUOTIENT_PLACES))


def _rounded(number: int | Decimal, digits: int, mode: str) -> Value:
    return shortest(Decimal(number).quantize(Decimal(1).scaleb(-digits), _ROUNDINGS[mode], EXACT))


def _sha256(encoded: str, is_text: bool) -> str:
    content = encoded.encode(errors="surrogatepass") if is_text else base64.b64decode(encoded)
    return base64.b64encode(hashlib.sha256(content).digest()).decode()


def _distinct(items: Value, path: Sequence[str], are_instants: bool) -> Truth:
    if not isinstance(items, list):
        return None
    keys = [value_at(item, path) for item in items]
    keys = [_on_text(_instant)(key) for key in keys] if are_instants else keys
    known = [fingerprint(key) for key in keys if key is not None and is_determined(key)]
    if len(set(known)) < len(known):
        return False
    return True if len(known) == len(keys) or len(keys) < 2 else None


MEANINGS: Mapping[Operation | Op, Callable[..., Value]] = {
    **{op: partial(_compare, op) for op in Op},
    Operation.ALL: lambda *truths: conjunction(truths),
    Operation.ANY: lambda *truths: disjunction(truths),
    Operation.NOT: negation,
    Operation.HOLDS: lambda truth: truth is True,
    Operation.AT_LEAST: _at_least,
    Operation.DEFINED: lambda value: None if value is OPEN else value is not None,
    Operation.TRUTHY: lambda value: None if value is None or value is OPEN else bool(value),
    Operation.COUNT: _strict(lambda value: isinstance(value, str | list | dict), len),
    Operation.UTF8_BYTES: _on_text(lambda text: len(text.encode(errors="surrogatepass"))),
    Operation.INSTANT: _on_text(_instant),
    Operation.TIMESTAMP: _on_numbers(_timestamp),
    Operation.SECONDS: _on_text(_seconds),
    Operation.DURATION: _on_numbers(_duration),
    Operation.ADD: _on_numbers(lambda one, other: shortest(EXACT.add(one, other))),
    Operation.SUBTRACT: _on_numbers(lambda one, other: shortest(EXACT.subtract(one, other))),
    Operation.MULTIPLY: _on_numbers(lambda one, other: shortest(EXACT.multiply(one, other))),
    Operation.DIVIDE: _on_numbers(_quotient),
    Operation.MODULO: _on_numbers(lambda number, period: _exactly(Fraction(number) % period)),
    Operation.ROUND: _on_present(_rounded),
    Operation.BOUNDED: _on_numbers(lambda number: number if -(2**127) <= number < 2**127 else OPEN),
    Operation.FOLDED: _on_text(lambda text: text.translate(_LOWER_CASE)),
    Operation.TRIMMED: _on_text(lambda text: text.strip(BLANKS)),
    # Bytes are held as base64.
    Operation.SHA256: _on_present(_sha256),
    Operation.BASE64URL: _on_text(lambda text: text.replace("+", "-").replace("/", "_").rstrip("=")),
    Operation.ASCII: _on_text(
        lambda text: base64.b64encode(text.encode()).decode() if text.isascii() else OPEN
    ),
    Operation.LIST: lambda *items: list(items),
    Operation.APPEND: lambda items, item: OPEN if items is OPEN else [*(items or ()), item],
    Operation.INDEXED: _on_present(lambda items: [{"index": at, "item": it} for at, it in enumerate(items)]),
    Operation.DISTINCT: _distinct,
    Operation.POSITION: _on_present(lambda value, listed: listed.index(value) if value in listed else None),
    Operation.UNMODELLED: lambda _: OPEN,
}
