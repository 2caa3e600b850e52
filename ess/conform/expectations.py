"""What a step may expect of a view's rows, and of the shape of a payload."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, field

from ess.conform.predicate_data import from_data, to_data
from ess.conform.terms import Part, Terms, spell_terms
from ess.model.predicates import Predicate
from ess.model.spelling import spell
from ess.model.types import Primitive

_PRIMITIVES = {primitive.lower(): primitive for primitive in Primitive}


class Holds(Part, frozen=True):
    """What stands at one path of a payload. When `optional`, it may be absent or `null` instead.

    A `primitive` is a value of `primitive`, an `enum` one of `variants`, a `list` a list, and a `map`,
    `union` or `struct` a mapping. A `type` is what the step's `types` say under the name `kind`.
    """

    holds: Literal["primitive", "enum", "list", "map", "union", "struct", "type"]
    kind: str | None = None
    variants: tuple[str, ...] = ()
    optional: bool = False
    of: Holds | None = None
    """Each item of a list, or value of a map."""
    members: Mapping[str, Holds] = field(default_factory=dict)
    """Of a struct; or, of a union, the content of each of its `variants` that has one."""
    closed: bool = False
    """A struct has no other member."""
    tag: str | None = None
    prefix: str = ""
    alphabet: str | None = None
    invariants: tuple[Any, ...] = ()
    """Each is true of `value`, and is written as `Satisfies.exact` is."""

    def __post_init__(self) -> None:
        if self.holds == "primitive" and self.primitive is None:
            raise ValueError(f"`{self.kind}` is not a primitive")
        for each in self.invariants:
            from_data(each)

    @property
    def primitive(self) -> Primitive | None:
        return _PRIMITIVES.get(self.kind or "")


Shape: TypeAlias = Mapping[str, Holds]
"""By dotted path. Paths that it does not name are free."""


class _Expectation(Part, frozen=True, tag_field="expect"):
    pass


class Contains(_Expectation, frozen=True, tag="contains"):
    """Some row matches all of `fields`. With no fields: there is a row."""

    fields: Terms

    def __str__(self) -> str:
        return f"a row with {spell_terms(self.fields)}" if self.fields else "a row"


class Excludes(_Expectation, frozen=True, tag="excludes"):
    """No row matches all of `fields`. With no fields: there is no row."""

    fields: Terms

    def __str__(self) -> str:
        return f"no row with {spell_terms(self.fields)}" if self.fields else "no row"


class Satisfies(_Expectation, frozen=True, tag="satisfies"):
    """At least one row matches `fields`, and `test` is true of each that does, with the row as its facts.

    `predicate` is written in the specification language, which needs types to be read exactly. So our suites
    add `exact`, and that decides.
    """

    predicate: Any
    exact: Any = None
    fields: Terms = field(default_factory=dict)

    @staticmethod
    def of(test: Predicate, fields: Terms) -> Satisfies:
        return Satisfies(spell(test), to_data(test), fields)

    @property
    def test(self) -> Predicate:
        if self.exact is not None:
            return from_data(self.exact)
        from ess.compiler.predicates import read_predicate

        return read_predicate(self.predicate)

    def __str__(self) -> str:
        return f"rows that satisfy {spell(self.test)}"


class Ordered(_Expectation, frozen=True, tag="ordered"):
    """Rows that match `rows` come in this order. Other rows may stand before, between and after them."""

    rows: tuple[Terms, ...]

    def __str__(self) -> str:
        return " before ".join(map(spell_terms, self.rows))


class Counts(_Expectation, frozen=True, tag="counts"):
    """There are exactly `rows` rows and, when `total` is given, the answer's unpaged total is that."""

    rows: int
    total: int | None = None

    def __str__(self) -> str:
        return f"{self.rows} row(s)" + ("" if self.total is None else f" of {self.total}")


class Between(_Expectation, frozen=True, tag="between"):
    """The number of rows is within these bounds, both included."""

    at_least: int = 0
    at_most: int | None = None

    def __str__(self) -> str:
        return f"{self.at_least} {'or more' if self.at_most is None else f'to {self.at_most}'} row(s)"


class RowAt(_Expectation, frozen=True, tag="row_at"):
    """The row at this index from 0 matches `fields`. The last row is at -1."""

    index: Annotated[int, Meta(ge=-1)]
    fields: Terms

    def __str__(self) -> str:
        return f"{self.place} with {spell_terms(self.fields)}"

    @property
    def place(self) -> str:
        return "a last row" if self.index < 0 else f"a row at index {self.index}"


class Rows(_Expectation, frozen=True, tag="rows"):
    """There is a row for each of `rows` and no other, in that order when `ordered`. Each has `shape`."""

    rows: tuple[Terms, ...]
    ordered: bool = False
    total: int | None = None
    shape: Shape = field(default_factory=dict)
    types: Shape = field(default_factory=dict)

    def __str__(self) -> str:
        listed = (" then " if self.ordered else " and ").join(map(spell_terms, self.rows))
        return (f"just {listed}" if self.rows else "no row") + (
            "" if self.total is None else f", of {self.total}"
        )


class Ranked(_Expectation, frozen=True, tag="ranked"):
    """The rows follow the order of their own values. Each of `by` is a field, with ` desc` or without.

    Numbers rank by value, timestamps by their instant, and text by its bytes. An absent value ranks freely.
    """

    by: tuple[str, ...]

    def __str__(self) -> str:
        return f"rows ordered by {', '.join(self.by)}"


class PageOf(_Expectation, frozen=True, tag="page_of"):
    """The rows are `size` of those that were last `Ranked`, from index `start`, as far as its keys tell."""

    start: Annotated[int, Meta(ge=0)]
    size: Annotated[int, Meta(ge=1)]

    def __str__(self) -> str:
        return f"rows {self.start + 1} to {self.start + self.size} of that order"


Expectation: TypeAlias = (
    Contains | Excludes | Satisfies | Ordered | Counts | Between | RowAt | Rows | Ranked | PageOf
)
