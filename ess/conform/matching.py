"""Whether what was seen is what was expected. Each check raises `Unmet` when it is not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations

from attrs import field, frozen

from ess import exact_json
from ess.conform.expectations import Holds, Shape
from ess.conform.predicate_data import from_data
from ess.conform.suite import SuiteError
from ess.conform.target import Fields, ViewResult
from ess.model.data import Value, is_number
from ess.model.instants import parse_instant
from ess.model.predicates import Predicate
from ess.model.spelling import spell
from ess.model.types import Primitive, TaggedUnion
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


@frozen
class _Difference:
    path: str
    expected: str
    seen: str


def shown(value: Value) -> str:
    text = exact_json.one_line(value)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"


def listed(items: Sequence[Fields], noun: str) -> str:
    return f"{len(items)} {noun}(s): {shown(items[:_SHOWN_ITEMS])}" if items else f"no {noun}"


def same(expected: Value, seen: Value) -> bool:
    """Numbers compare by value, timestamps by their instant, UUIDs in any case, and absence equals `null`."""
    if isinstance(expected, dict) and isinstance(seen, dict):
        return all(same(expected.get(name), seen.get(name)) for name in expected.keys() | seen.keys())
    if isinstance(expected, list) and isinstance(seen, list):
        return len(expected) == len(seen) and all(map(same, expected, seen))
    if isinstance(expected, str) and isinstance(seen, str) and expected != seen:
        return bool(_comparable(expected) == _comparable(seen))
    return is_number(expected) == is_number(seen) and bool(expected == seen)


def matches(values: Fields, seen: Fields) -> bool:
    return Pattern(values).is_met_by(seen)


@frozen
class Pattern:
    """What a payload or a row must hold: `values` and `shape` by dotted path, and the `types` named."""

    values: Fields
    shape: Shape = field(factory=dict)
    types: Shape = field(factory=dict)

    def is_met_by(self, seen: Fields) -> bool:
        return next(self.differences(seen), None) is None

    def differences(self, seen: Fields) -> Iterator[_Difference]:
        for path, expected in self.values.items():
            if not same(expected, found := value_at(seen, path.split("."))):
                yield _Difference(path, _spelled(expected), _spelled(found))
        pending = [(path, holds, value_at(seen, path.split("."))) for path, holds in self.shape.items()]
        for path, holds, found in pending:
            if found is None and (holds.optional or holds.primitive is Primitive.JSON):
                continue
            if holds.holds == "type":
                if holds.kind is None or holds.kind not in self.types:
                    raise SuiteError(f"the step does not say what a `{holds.kind}` holds")
                holds = self.types[holds.kind]
            if expected := _wrong_kind(holds, found) or _broken_rule(holds, found):
                yield _Difference(path, expected, _spelled(found))
            else:
                pending += ((f"{path}.{key}", inner, part) for key, inner, part in _parts(holds, found))


def _spelled(value: Value) -> str:
    return "absent" if value is None else shown(value)


def _wrong_kind(holds: Holds, value: Value) -> str | None:
    """What was expected instead."""
    if holds.holds == "enum":
        return None if value in holds.variants else f"one of {', '.join(holds.variants)}"
    if holds.primitive is not None:
        return None if is_primitive(holds.primitive, value) else f"any {holds.primitive}"
    if holds.holds == "list":
        return None if isinstance(value, list) else "any list"
    if not isinstance(value, dict):
        return f"any {holds.holds}"
    if holds.tag is not None and value.get(holds.tag, "") not in holds.variants:
        return f"a union whose `{holds.tag}` is one of {', '.join(holds.variants)}"
    strays = [name for name in value if name not in holds.members] if holds.closed else []
    return next((f"a struct without `{name}`" for name in strays if value[name] is not None), None)


def _broken_rule(holds: Holds, value: Value) -> str | None:
    if isinstance(value, str) and not value.startswith(holds.prefix):
        return f"text that begins with `{holds.prefix}`"
    if isinstance(value, str) and holds.alphabet is not None and set(value) - set(holds.alphabet):
        return f"text of the characters `{holds.alphabet}`"
    unmet = (each for each in map(from_data, holds.invariants) if not evaluate(each, {"value": value}))
    return next((f"a value that meets `{spell(each)}`" for each in unmet), None)


def _parts(holds: Holds, value: Value) -> Iterable[tuple[object, Holds, Value]]:
    if holds.of is not None:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [(key, holds.of, item) for key, item in items]
    if holds.tag is None:
        return [(name, member, value.get(name)) for name, member in holds.members.items()]
    key, content = TaggedUnion(holds.tag, {}).content_key, holds.members.get(value[holds.tag])
    return [(key, content, value.get(key))] if content else []


def some_match(what: str, wanted: Pattern, candidates: Sequence[Fields], or_else: str) -> None:
    """One candidate meets the pattern. If none does, say how the nearest differs."""
    if not candidates:
        raise Unmet(f"{what} with {shown(wanted.values)}" if wanted.values else what, or_else)
    compared = [(list(wanted.differences(each)), each) for each in candidates]
    differences, nearest = min(compared, key=lambda pair: len(pair[0]))
    if differences:
        first = differences[0]
        among = f", the nearest of {len(candidates)}" if len(candidates) > 1 else ""
        raise Unmet(
            f"{what} whose `{first.path}` is {first.expected}",
            f"`{first.path}` is {first.seen} in {shown(nearest)}{among}",
            first.path.partition(".")[0],
        )


def _seated(wanted: Sequence[Pattern], rows: Sequence[Fields]) -> tuple[list[Pattern], list[Fields]]:
    """The patterns and the rows that are left, when as many as can be have one of the others each."""
    fitting = [[place for place, row in enumerate(rows) if each.is_met_by(row)] for each in wanted]
    owners: dict[int, int] = {}

    def seat(index: int, tried: set[int]) -> bool:
        # A pattern that leaves values free may have taken the only row that suits a later one.
        for place in sorted(fitting[index], key=lambda place: place in owners):
            if place not in tried:
                tried.add(place)
                if place not in owners or seat(owners[place], tried):
                    owners[place] = index
                    return True
        return False

    unseated = [each for index, each in enumerate(wanted) if not seat(index, set())]
    spare = [row for place, row in enumerate(rows) if place not in owners]
    return unseated, spare


def each_its_own(what: str, wanted: Sequence[Pattern], candidates: Sequence[Fields]) -> None:
    if _seated(wanted, candidates)[0]:
        raise Unmet(f"an {what} for each of {len(wanted)} claims", listed(candidates, "event"))


def just(wanted: Sequence[Pattern], rows: Sequence[Fields], ordered: bool) -> None:
    """Each pattern has a row of its own, and no row is left over."""
    unseated, spare = _seated(wanted, rows)
    if unseated:
        some_match("a row", unseated[0], spare, f"only {listed(rows, 'row')}" if rows else "no row")
    if spare:
        raise Unmet(f"{len(wanted)} row(s)" if wanted else "no row", f"also the row {shown(spare[0])}")
    if ordered and not all(map(Pattern.is_met_by, wanted, rows)):
        raise Unmet(" before ".join(shown(each.values) for each in wanted), listed(rows, "row"))


def ranked(by: Sequence[str], rows: Sequence[Fields]) -> None:
    for earlier, later in combinations(rows, 2):
        for name, _, direction in (each.partition(" ") for each in by):
            one, other = _comparable(earlier.get(name)), _comparable(later.get(name))
            if one is None or other is None or isinstance(one, str) != isinstance(other, str):
                break
            if one != other:
                if (one > other) != bool(direction):
                    expected = f"rows ordered by {', '.join(by)}"
                    raise Unmet(expected, f"{shown(earlier)} before {shown(later)}")
                break


def _comparable(value: Value) -> Value:
    if not isinstance(value, str):
        return Fraction(value) if is_number(value) else None
    if (instant := parse_instant(value)) is not None:
        return instant
    return value.lower() if is_primitive(Primitive.UUID, value) else value


def same_keys(by: Sequence[str], wanted: Sequence[Fields], rows: Sequence[Fields]) -> None:
    names = [each.partition(" ")[0] for each in by]
    just([Pattern({name: row.get(name) for name in names}) for row in wanted], rows, True)


def no_match(values: Fields, rows: Sequence[Fields]) -> None:
    for row in rows:
        if matches(values, row):
            raise Unmet(f"no row with {shown(values)}" if values else "no row", f"the row {shown(row)}")


def all_satisfy(test: Predicate, values: Fields, rows: Sequence[Fields]) -> None:
    some_match("a row", Pattern(values), rows, "no row")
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
