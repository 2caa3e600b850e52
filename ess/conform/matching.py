"""Whether what was seen is what was expected. Each check raises `Unmet` when it is not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ess import exact_json
from ess.conform.expectations import Holds, Shape
from ess.conform.target import Fields, ViewResult
from ess.model.data import Value, is_number
from ess.model.instants import parse_instant
from ess.model.predicates import Predicate
from ess.model.spelling import spell
from ess.model.types import Primitive
from ess.semantics import evaluate, value_at
from ess.semantics.values import is_primitive

_SHOWN_CHARACTERS = 600
_SHOWN_ITEMS = 5


class Unmet(Exception):
    """`field` is the member that differs, when all else was as expected."""

    def __init__(self, expected: str, seen: str, field: str | None = None, *, final: bool = False) -> None:
        self.expected, self.seen, self.field = expected, seen, field
        self.final = final
        """Whether waiting cannot mend it."""


class _Difference(NamedTuple):
    path: str
    expected: str
    seen: str


def shown(value: Value) -> str:
    text = exact_json.one_line(value)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"


def listed(items: Sequence[Fields], noun: str) -> str:
    return f"{len(items)} {noun}(s): {shown(items[:_SHOWN_ITEMS])}" if items else f"no {noun}"


def same(expected: Value, seen: Value) -> bool:
    """Numbers compare by value, timestamps by their instant, and an absent member equals `null`."""
    if isinstance(expected, dict) and isinstance(seen, dict):
        return all(same(expected.get(name), seen.get(name)) for name in expected.keys() | seen.keys())
    if isinstance(expected, list) and isinstance(seen, list):
        return len(expected) == len(seen) and all(map(same, expected, seen))
    if isinstance(expected, str) and isinstance(seen, str) and expected != seen:
        instant = parse_instant(expected)
        return instant is not None and instant == parse_instant(seen)
    return is_number(expected) == is_number(seen) and bool(expected == seen)


def matches(values: Fields, seen: Fields) -> bool:
    return next(_differences(values, {}, seen), None) is None


def _differences(values: Fields, shape: Shape, seen: Fields) -> Iterator[_Difference]:
    for path, expected in values.items():
        if not same(expected, found := value_at(seen, path.split("."))):
            yield _Difference(path, _spelled(expected), _spelled(found))
    for path, holds in shape.items():
        if not _has_shape(holds, found := value_at(seen, path.split("."))):
            yield _Difference(path, _spelled_shape(holds), _spelled(found))


def _spelled(value: Value) -> str:
    return "absent" if value is None else shown(value)


def _has_shape(holds: Holds, value: Value) -> bool:
    if value is None:
        return holds.optional or holds.primitive is Primitive.JSON
    if holds.primitive is not None:
        return is_primitive(holds.primitive, value)
    if holds.holds == "enum":
        return value in holds.variants
    return isinstance(value, list if holds.holds == "list" else dict)


def _spelled_shape(holds: Holds) -> str:
    if holds.holds == "enum":
        return f"one of {', '.join(holds.variants)}"
    return f"any {holds.primitive or holds.holds}"


def some_match(what: str, values: Fields, shape: Shape, candidates: Sequence[Fields], or_else: str) -> None:
    """One candidate has the values and the shape. If none does, say how the nearest differs."""
    if not candidates:
        raise Unmet(f"{what} with {shown(values)}" if values else what, or_else)
    compared = [(list(_differences(values, shape, each)), each) for each in candidates]
    differences, nearest = min(compared, key=lambda pair: len(pair[0]))
    if differences:
        path, expected, seen = differences[0]
        among = f", the nearest of {len(candidates)}" if len(candidates) > 1 else ""
        raise Unmet(
            f"{what} whose `{path}` is {expected}",
            f"`{path}` is {seen} in {shown(nearest)}{among}",
            path.partition(".")[0],
        )


def no_match(values: Fields, rows: Sequence[Fields]) -> None:
    for row in rows:
        if matches(values, row):
            raise Unmet(f"no row with {shown(values)}" if values else "no row", f"the row {shown(row)}")


def all_satisfy(test: Predicate, values: Fields, rows: Sequence[Fields]) -> None:
    some_match("a row", values, {}, rows, "no row")
    for row in rows:
        if matches(values, row) and not (truth := evaluate(test, row)):
            verdict = "false" if truth is False else "unknown"
            raise Unmet(f"rows that satisfy `{spell(test)}`", f"it is {verdict} of {shown(row)}")


def in_order(wanted: Sequence[Fields], rows: Sequence[Fields]) -> None:
    remaining = iter(rows)
    if not all(any(matches(values, row) for row in remaining) for values in wanted):
        raise Unmet(" before ".join(map(shown, wanted)), listed(rows, "row"))


def counted(rows: int, total: int | None, answer: ViewResult) -> None:
    if len(answer.rows) != rows:
        raise Unmet(f"{rows} row(s)", listed(answer.rows, "row"))
    if total is not None and not same(total, answer.total):
        seen = "no total" if answer.total is None else f"a total of {answer.total}"
        raise Unmet(f"a total of {total}", seen)
