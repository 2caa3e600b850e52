"""Values in the solver's terms, and what each operation makes of them.

What is not modelled is left free, but for coming out the same wherever it is done to the same operands.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from fractions import Fraction
from itertools import product
from typing import TypeAlias

from attrs import field, frozen

from ess.logic.terms import FALSE, TRUE, Term, choice, equal, every, negated, number, related, some, truth
from ess.logic.texts import Text
from ess.logic.unknowns import Unknown, World
from ess.model.data import OPEN, Value, fingerprint, is_determined, is_number
from ess.model.instants import parse_instant
from ess.model.predicates import TEXT_OPS, Op, Reading
from ess.model.types import ListOf, MapOf, Struct
from ess.semantics.expressions import Operation
from ess.semantics.operations import MEANINGS, QUOTIENT_PLACES, value_at

_MIRRORED = {Op.EQ: Op.EQ, Op.NE: Op.NE, Op.LT: Op.GT, Op.LE: Op.GE, Op.GT: Op.LT, Op.GE: Op.LE}
_SIGNS = {Operation.ADD: "+", Operation.SUBTRACT: "-", Operation.MULTIPLY: "*"}
_DEEPEST_EQUALITY = 4


class Sort(Enum):
    ABSENT = auto()
    OPEN = auto()
    BOOLEAN = auto()
    NUMBER = auto()
    TEXT = auto()
    INSTANT = auto()
    COMPOSITE = auto()
    OPAQUE = auto()


@frozen
class Operand:
    """The `term` of one that is composite or opaque only tells it from others."""

    sort: Sort
    present: Term = TRUE
    term: Term = ""
    unknown: Unknown | None = None
    literal: Value = field(default=None, eq=False)

    @property
    def text(self) -> Text | str:
        return self.unknown.text if self.unknown else self.literal


Cases: TypeAlias = Sequence[tuple[Term, Operand]]
"""A value, as the operand that it is in each case. Exactly one case holds."""

ABSENT, LEFT_OPEN = Operand(Sort.ABSENT, FALSE), Operand(Sort.OPEN, FALSE)


def only(operand: Operand) -> Cases:
    return [(TRUE, operand)]


def given(condition: Term, cases: Cases) -> Cases:
    return [(both, operand) for case, operand in cases if (both := every([condition, case])) != FALSE]


def literal(value: Value) -> Operand:
    if value is None or not is_determined(value):
        return (
            ABSENT
            if value is None
            else LEFT_OPEN
            if value is OPEN
            else Operand(Sort.OPAQUE, term=repr(value))
        )
    if isinstance(value, bool):
        return Operand(Sort.BOOLEAN, term=truth(value), literal=value)
    if is_number(value):
        return Operand(Sort.NUMBER, term=number(value), literal=value)
    return Operand(
        Sort.TEXT if isinstance(value, str) else Sort.COMPOSITE, term=fingerprint(value), literal=value
    )


def operand_of(unknown: Unknown | None) -> Operand:
    if unknown is None or unknown.is_open:
        return ABSENT if unknown is None else LEFT_OPEN
    sort = Sort[unknown.sort.upper()]
    if sort in (Sort.BOOLEAN, Sort.NUMBER, Sort.INSTANT):
        return Operand(sort, unknown.present, unknown.scalar, unknown)
    return Operand(
        sort, unknown.present, unknown.text.point if sort is Sort.TEXT else repr(unknown.path), unknown
    )


def boolean(is_true: Term, is_false: Term) -> Operand:
    return Operand(Sort.BOOLEAN, TRUE if is_false == negated(is_true) else some([is_true, is_false]), is_true)


class Operations:
    def __init__(self, world: World) -> None:
        self.world, self.script = world, world.script
        self._free: dict[object, Term] = {}

    def free(self, sort: str, *key: object) -> Term:
        if key not in self._free:
            self._free[key] = self.script.constant(sort)
        return self._free[key]

    def opaque(self, *key: object) -> Operand:
        return Operand(Sort.OPAQUE, self._hoped("present", key), self.free("Int", key))

    def _hoped(self, *key: object) -> Term:
        """A free truth that is more often true than not."""
        if key not in self._free:
            self.world.shapes_kept.append(self.free("Bool", *key))
        return self._free[key]

    def is_(self, cases: Cases, wanted: bool) -> Term:
        """The value is that truth."""
        ways = []
        for case, each in cases:
            if each.sort in (Sort.BOOLEAN, Sort.OPAQUE):
                term = each.term if each.sort is Sort.BOOLEAN else self.free("Bool", "truth", each.term)
                ways.append(every([case, each.present, term if wanted else negated(term)]))
        return some(ways)

    def apply(self, operation: Operation | Op, arguments: Sequence[Cases]) -> Cases:
        """For each case of each argument."""
        results: list[tuple[Term, Operand]] = []
        for chosen in product(*arguments):
            if (case := every([each for each, _ in chosen])) != FALSE:
                results += given(case, self._applied(operation, [operand for _, operand in chosen]))
        return self.merged(results)

    def merged(self, cases: Cases) -> Cases:
        """Truths and numbers need only one case each, which keeps nested choices from multiplying."""
        kept = [
            each for each in cases if each[1].sort not in (Sort.BOOLEAN, Sort.NUMBER, Sort.OPEN, Sort.ABSENT)
        ]
        for sort, name in ((Sort.BOOLEAN, "Bool"), (Sort.NUMBER, "Real"), (Sort.OPEN, ""), (Sort.ABSENT, "")):
            alike = [each for each in cases if each[1].sort is sort]
            operand = alike[-1][1] if alike else ABSENT
            if len(alike) > 1 and name:
                present, term = operand.present, operand.term
                for case, other in reversed(alike[:-1]):
                    present, term = choice(case, other.present, present), choice(case, other.term, term)
                operand = Operand(sort, self.script.short(present, "Bool"), self.script.short(term, name))
            kept += [(self.script.short(some([case for case, _ in alike]), "Bool"), operand)] if alike else []
        return kept

    def _applied(self, operation: Operation | Op, operands: list[Operand]) -> Cases:
        if operation is not Operation.UNMODELLED and all(map(_is_known, operands)):
            values = (OPEN if each.sort is Sort.OPEN else each.literal for each in operands)
            return only(literal(MEANINGS[operation](*values)))
        if isinstance(operation, Op):
            known, holds = self.compare(operands[0], operation, operands[1])
            return only(Operand(Sort.BOOLEAN, known, holds))
        if operation is Operation.DEFINED or operation is Operation.TRUTHY:
            return only(
                self._defined(*operands) if operation is Operation.DEFINED else self._truthy(*operands)
            )
        if operation is Operation.APPEND or operation is Operation.LIST:
            return only(self.opaque(operation, *operands))
        if any(each.sort is Sort.ABSENT for each in operands):
            return only(ABSENT)
        present = every([each.present for each in operands if each.sort is not Sort.OPEN])
        if any(each.sort is Sort.OPEN for each in operands):
            return [(present, LEFT_OPEN), (negated(present), ABSENT)]
        if any(each.sort is Sort.OPAQUE for each in operands):
            return only(self.opaque(operation, *operands))
        return self._computed(operation, operands, present)

    def _computed(self, operation: Operation, operands: list[Operand], present: Term) -> Cases:
        first = operands[0]
        if operation in (Operation.FOLDED, Operation.TRIMMED):
            # Most text is already so, and then all that is known of it applies.
            is_already = self._hoped(operation, first)
            return [(is_already, first), (negated(is_already), self.opaque(operation, first))]
        if operation is Operation.TIMESTAMP and first.sort is Sort.NUMBER:
            return only(Operand(Sort.INSTANT, present, first.term))
        if operation is Operation.INSTANT and first.sort is Sort.INSTANT:
            return only(Operand(Sort.NUMBER, present, first.term))
        if operation in (Operation.COUNT, Operation.UTF8_BYTES) and (size := _size(operation, first)):
            return only(Operand(Sort.NUMBER, present, size))
        if first.sort is Sort.NUMBER and (result := self._arithmetic(operation, operands, present)):
            return only(result)
        return only(self.opaque(operation, *operands))

    def _arithmetic(self, operation: Operation, operands: list[Operand], present: Term) -> Operand | None:
        one, other = operands[0].term, operands[min(1, len(operands) - 1)]
        if operation is Operation.BOUNDED:
            return operands[0]
        if other.sort is not Sort.NUMBER:
            return None
        if operation in _SIGNS:
            return Operand(
                Sort.NUMBER, present, self.script.short(f"({_SIGNS[operation]} {one} {other.term})", "Real")
            )
        if operation is Operation.MODULO:
            return Operand(
                Sort.NUMBER, present, f"(- {one} (* {other.term} (to_int (/ {one} {other.term}))))"
            )
        if operation is Operation.DIVIDE:
            present = every([present, related(other.term, Op.NE, "0")])
            return self._rounded(f"(/ {one} {other.term})", QUOTIENT_PLACES, "half_even", present)
        if operation is Operation.ROUND:
            return self._rounded(one, int(other.literal), operands[2].literal, present)
        return None

    def _rounded(self, exact: Term, digits: int, mode: str, present: Term) -> Operand:
        """Which way a tie goes is left free."""
        unit = Fraction(10) ** -digits
        result, half = f"(* {number(unit)} {self.free('Int', exact, digits, mode)})", number(unit / 2)
        if mode == "down":
            below, above = (f"({sign} {result} {number(unit)})" for sign in "-+")
            near = choice(
                related(exact, Op.GE, "0"),
                f"(and (<= {result} {exact}) (< {exact} {above}))",
                f"(and (< {below} {exact}) (<= {exact} {result}))",
            )
        else:
            near = f"(<= (- {result} {half}) {exact} (+ {result} {half}))"
        self.script.require(near, given=present)
        return Operand(Sort.NUMBER, present, result)

    def _defined(self, operand: Operand) -> Operand:
        if operand.sort is Sort.OPAQUE and operand.unknown is None:
            # What is computed in a way that is not modelled may be open.
            known = some([operand.present, self._hoped("known", operand.term)])
            return Operand(Sort.BOOLEAN, known, operand.present)
        if operand.sort is Sort.OPAQUE:
            return Operand(Sort.BOOLEAN, TRUE, every([operand.present, self._hoped("defined", operand.term)]))
        return Operand(Sort.BOOLEAN, TRUE, operand.present)

    def _truthy(self, operand: Operand) -> Operand:
        shape, holds = operand.unknown and operand.unknown.shape, TRUE
        if operand.sort is Sort.TEXT and isinstance(operand.text, Text):
            holds = self.world.texts.test(operand.text, Op.NE, "")
        elif operand.sort in (Sort.BOOLEAN, Sort.NUMBER):
            holds = operand.term if operand.sort is Sort.BOOLEAN else related(operand.term, Op.NE, "0")
        elif operand.sort is Sort.OPAQUE:
            present = every([operand.present, self._hoped("defined", operand.term)])
            return Operand(Sort.BOOLEAN, present, self.free("Bool", "truthy", operand.term))
        elif operand.unknown and isinstance(shape, ListOf | MapOf):
            holds = operand.unknown.reaches(0)
        elif isinstance(shape, Struct):
            holds = truth(bool(shape.fields))
        return Operand(Sort.BOOLEAN, operand.present, holds)

    def compare(self, left: Operand, op: Op, right: Operand, depth: int = 0) -> tuple[Term, Term]:
        """When it is known, and what it then comes to."""
        known = every([left.present, right.present])
        if known == FALSE:
            return FALSE, FALSE
        if left.literal is not None and right.literal is None and op in _MIRRORED:
            left, op, right = right, _MIRRORED[op], left
        is_equality, right = op in (Op.EQ, Op.NE), _as_sort_of(left, right)
        if left.sort is right.sort is Sort.COMPOSITE and is_equality:
            return known, equal(self._alike(left, right, depth), truth(op is Op.EQ))
        is_spelled = Sort.INSTANT in (left.sort, right.sort) and (
            left.sort is not right.sort or not is_equality
        )
        if Sort.OPAQUE in (left.sort, right.sort) or is_spelled or isinstance(left.literal, str):
            return self._unmodelled(left, op, right, known)
        if left.sort is not right.sort:
            return (known, truth(op is Op.NE)) if is_equality else (FALSE, FALSE)
        if left.sort is Sort.TEXT and isinstance(left.text, Text):
            return known, self.world.texts.test(left.text, op, self._pinned(right.text))
        if op in TEXT_OPS or (left.sort is not Sort.NUMBER and not is_equality):
            return FALSE, FALSE
        return known, related(left.term, op, right.term)

    def _unmodelled(self, left: Operand, op: Op, right: Operand, known: Term) -> tuple[Term, Term]:
        sides = (left.term, right.term, right.sort)
        if op in (Op.EQ, Op.NE):
            alike = TRUE if left == right else self.free("Bool", "equal", sides)
            return every([known, self._hoped("comparable", sides)]), equal(alike, truth(op is Op.EQ))
        return every([known, self._hoped("known", op, sides)]), self.free("Bool", op, sides)

    def _alike(self, left: Operand, right: Operand, depth: int) -> Term:
        one = left.unknown
        if left == right or one is None or depth >= _DEEPEST_EQUALITY:
            return TRUE if left == right else self.free("Bool", "equal", left.term, right.term)

        def same(key: str) -> Term:
            mine, theirs = operand_of(one.part(key)), _part(right, key)
            both = every(self.compare(mine, Op.EQ, theirs, depth + 1))
            return some([both, every([negated(mine.present), negated(theirs.present)])])

        if isinstance(one.shape, Struct) and (keys := _keys(right)) is not None:
            return every(map(same, dict.fromkeys([*(each.name for each in one.shape.fields), *keys])))
        alike = self.free("Bool", "equal", left.term, right.term)
        if isinstance(one.shape, ListOf) and (size := _size(Operation.COUNT, right)):
            # Exact for lists of one item or none, and free beyond them.
            begins_alike = every([equal(one.count, size), same("0")])
            self.script.require(begins_alike, given=every([left.present, right.present, alike]))
            self.script.require(alike, given=every([begins_alike, negated(one.reaches(1))]))
        return alike

    def _pinned(self, text: Text | str) -> Text | str:
        """A fixed text is as good as a literal, of which more is known."""
        return text.start if isinstance(text, Text) and text.point in self.world.pinned else text

    def each_case(self, cases: Cases, function: Callable[[Operand], Cases]) -> Cases:
        return self.merged([found for case, operand in cases for found in given(case, function(operand))])


def _is_known(operand: Operand) -> bool:
    return operand.literal is not None or operand.sort in (Sort.ABSENT, Sort.OPEN)


def _as_sort_of(left: Operand, right: Operand) -> Operand:
    """Two spellings of one instant count as one value, as they do in a suite."""
    seconds = (
        parse_instant(right.literal) if left.sort is Sort.INSTANT and isinstance(right.literal, str) else None
    )
    return right if seconds is None else Operand(Sort.INSTANT, term=number(seconds))


def _size(operation: Operation, operand: Operand) -> Term | None:
    unknown = operand.unknown
    if unknown is None:
        return number(len(operand.literal)) if isinstance(operand.literal, list) else None
    if operand.sort is Sort.TEXT:
        return unknown.size(Reading.COUNT if operation is Operation.COUNT else Reading.UTF8_BYTES)
    return (
        unknown.count if operation is Operation.COUNT and isinstance(unknown.shape, ListOf | MapOf) else None
    )


def _keys(operand: Operand) -> Iterator[str] | None:
    if operand.unknown and isinstance(operand.unknown.shape, Struct):
        return (each.name for each in operand.unknown.shape.fields)
    return iter(operand.literal) if isinstance(operand.literal, dict) else None


def _part(operand: Operand, key: str) -> Operand:
    return (
        operand_of(operand.unknown.part(key))
        if operand.unknown
        else literal(value_at(operand.literal, (key,)))
    )
