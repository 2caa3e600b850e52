"""Predicates, as the compiler leaves them: normalised, with every word resolved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import TypeAlias, assert_never

from attrs import field, frozen

from ess.model.data import Literal, Unmodelled


class Reading(StrEnum):
    """How a path is read. It follows from the declared types, so that evaluation needs none."""

    VALUE = "value"
    INSTANT = "instant"
    COUNT = "count"
    UTF8_BYTES = "utf8_bytes"


@frozen
class Fact:
    """A path as it was written. Its first segment is a field, a binder, or a root such as `input` or `now`.

    Under `COUNT` and `UTF8_BYTES` the last segment is that word, and the rest lead to what is measured.
    """

    path: tuple[str, ...]
    reads: Reading = field(default=Reading.VALUE, eq=False)

    def __str__(self) -> str:
        return ".".join(self.path)


@frozen
class Offset:
    """A fact plus a constant: a whole number, or seconds when the fact is an instant."""

    fact: Fact
    by: int


Operand: TypeAlias = Fact | Literal | Offset


class Function(StrEnum):
    """Each gives absence when an argument is absent, `COALESCE` aside."""

    VALUE = "value"
    """Its one argument: an `expr` that is only a path or a literal."""
    ADD = "+"
    SUBTRACT = "-"
    MULTIPLY = "*"
    DIVIDE = "/"
    """To 6 places, half to even. Absent for a zero divisor."""
    NEGATE = "negate"
    ABS = "abs"
    MIN = "min"
    MAX = "max"
    ROUND = "round"
    """Of a number, then two literals: the digits, and `half_even`, `half_up` or `down`."""
    COALESCE = "coalesce"
    """The first argument that is present."""
    SHA256 = "sha256"
    BASE64URL = "base64url"
    ASCII = "ascii"
    TRIMMED = "trimmed"
    """Without the space, tab, LF, VT, FF and CR at its ends."""
    FOLDED = "folded"
    """With A to Z in lower case."""


@frozen
class Calculation:
    """A function of facts, literals and other calculations. Its facts have the roots of the place.

    A literal `90s` is held as the `Duration` `PT90S`.
    """

    function: Function
    of: tuple[Term, ...]
    takes: tuple[str, ...] = field(default=(), eq=False)
    """The primitive type of each argument, under any newtype and `Optional`; empty text for another type."""
    gives: str = field(default="", eq=False)
    """The same, of the result."""


Term: TypeAlias = Fact | Literal | Calculation


class Op(StrEnum):
    EQ = "=="
    NE = "!="
    LT = "<"
    LE = "<="
    GT = ">"
    GE = ">="
    STARTS_WITH = "starts_with"
    ENDS_WITH = "ends_with"
    CONTAINS = "contains"


ORDERINGS = (Op.LT, Op.LE, Op.GT, Op.GE)
TEXT_OPS = (Op.STARTS_WITH, Op.ENDS_WITH, Op.CONTAINS)


@frozen
class Constant:
    holds: bool


@frozen
class Compare:
    left: Fact
    op: Op
    right: Operand


@frozen
class CompareCalculated:
    """A comparison with a calculation on one side or both.

    `trimmed` and the tests that ignore case are these, and `any` of these where they list several texts.
    """

    left: Term
    op: Op
    right: Term


@frozen
class OneOf:
    """`any_of`, or `none_of` when `negated`. A test of an enum's attribute is the variants that pass it."""

    fact: Fact
    values: tuple[Literal, ...]
    negated: bool = False


@frozen
class Truthy:
    fact: Fact


@frozen
class Defined:
    fact: Fact


@frozen
class Not:
    of: Predicate


@frozen
class AllOf:
    of: tuple[Predicate, ...]


@frozen
class AnyOf:
    of: tuple[Predicate, ...]


@frozen
class Quantified:
    """`forall` when `every`, else `exists`, over a list's items or a map's values."""

    every: bool
    over: Fact
    binder: str
    of: Predicate


@frozen
class Distinct:
    """No two items of the list `over` share a `key`, whose path starts with the binder."""

    over: Fact
    binder: str
    key: Fact


DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


@frozen
class Window:
    """The instant `at`, which may be `now`, lies in a weekly window.

    A window that closes no later than it opens runs over midnight, and belongs to the day that it opens on.
    """

    at: Fact
    days: tuple[int, ...]
    """Sorted, with Monday as 0."""
    opens: int
    """Minutes after midnight, included."""
    closes: int
    """Minutes after midnight, up to 1440, not included."""
    offset: int = 0
    """Minutes ahead of UTC."""


@frozen
class SomeRow:
    """Some stored row of `entity`, which `of` reads under the binder, satisfies `of`."""

    entity: str
    binder: str
    of: Predicate


Predicate: TypeAlias = (
    Constant
    | Compare
    | CompareCalculated
    | OneOf
    | Truthy
    | Defined
    | Not
    | AllOf
    | AnyOf
    | Quantified
    | Distinct
    | Window
    | SomeRow
    | Unmodelled
)

ALWAYS = Constant(True)
NEVER = Constant(False)


@frozen
class Invariant:
    predicate: Predicate
    text: str | None = field(default=None, eq=False)
    """As it was written, when it was written as text. Only the digest reads this."""


def all_of(predicates: Iterable[Predicate]) -> Predicate:
    parts = tuple(predicates)
    return AllOf(parts) if len(parts) > 1 else parts[0] if parts else ALWAYS


def any_of(predicates: Iterable[Predicate]) -> Predicate:
    parts = tuple(predicates)
    return AnyOf(parts) if len(parts) > 1 else parts[0] if parts else NEVER


def negate(predicate: Predicate) -> Predicate:
    return predicate.of if isinstance(predicate, Not) else Not(predicate)


def facts_in(term: Term) -> Iterator[Fact]:
    if isinstance(term, Fact):
        yield term
    elif isinstance(term, Calculation):
        for argument in term.of:
            yield from facts_in(argument)


def facts_read(predicate: Predicate) -> Iterator[Fact]:
    """The facts that a predicate reads from its surroundings; those under a binder are left out."""
    match predicate:
        case Compare(left, _, right):
            yield left
            if not isinstance(right, Literal):
                yield right.fact if isinstance(right, Offset) else right
        case OneOf() | Truthy() | Defined():
            yield predicate.fact
        case Not():
            yield from facts_read(predicate.of)
        case AllOf() | AnyOf():
            for part in predicate.of:
                yield from facts_read(part)
        case Quantified():
            yield predicate.over
            yield from (fact for fact in facts_read(predicate.of) if fact.path[0] != predicate.binder)
        case CompareCalculated(one, _, other):
            yield from (*facts_in(one), *facts_in(other))
        case Distinct():
            yield predicate.over
        case Window():
            yield predicate.at
        case SomeRow():
            yield from (fact for fact in facts_read(predicate.of) if fact.path[0] != predicate.binder)
        case Constant() | Unmodelled():
            pass
        case _:
            assert_never(predicate)


def entities_read(predicate: Predicate) -> Iterator[str]:
    """Those whose rows it searches by itself."""
    for atom in atoms(predicate):
        if isinstance(atom, SomeRow):
            yield atom.entity
        if isinstance(atom, SomeRow | Quantified):
            yield from entities_read(atom.of)


def atoms(predicate: Predicate) -> Iterator[Predicate]:
    """The tests that `not`, `all` and `any` combine. A quantifier is one of them."""
    if isinstance(predicate, Not):
        yield from atoms(predicate.of)
    elif isinstance(predicate, AllOf | AnyOf):
        for part in predicate.of:
            yield from atoms(part)
    else:
        yield predicate
