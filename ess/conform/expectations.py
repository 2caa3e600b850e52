"""What a step may expect of a view's rows, and of the shape of a payload."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from msgspec import field

from ess.conform.predicate_data import from_data, to_data
from ess.conform.terms import Part, Terms, spell_terms
from ess.model.predicates import Predicate
from ess.model.spelling import spell
from ess.model.types import Primitive

_PRIMITIVES = {primitive.lower(): primitive for primitive in Primitive}


class Holds(Part, frozen=True):
    """What stands at one path of a payload. When `optional`, it may be absent or `null` instead.

    A `primitive` is a value of `primitive`, an `enum` one of `variants`, a `list` any list, and a `map`,
    `union` or `struct` any mapping.
    """

    holds: Literal["primitive", "enum", "list", "map", "union", "struct"]
    kind: str | None = None
    variants: tuple[str, ...] = ()
    optional: bool = False

    def __post_init__(self) -> None:
        if self.holds == "primitive" and self.primitive is None:
            raise ValueError(f"`{self.kind}` is not a primitive")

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
        from ess.compiler import read_predicate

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


Expectation: TypeAlias = Contains | Excludes | Satisfies | Ordered | Counts
