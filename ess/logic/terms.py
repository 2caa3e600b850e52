"""SMT-LIB, as text. It is quicker to make than z3's own objects, and equal questions come out equal."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

from attrs import frozen

from ess.model.predicates import Op

Term: TypeAlias = str
Solution: TypeAlias = Mapping[Term, Fraction]
"""The value of each declared constant. Truth is 1, and falsehood 0."""

TRUE, FALSE = "true", "false"
_LONGEST_REPEATED = 200
_RELATIONS = {Op.EQ: "=", Op.NE: "distinct", Op.LT: "<", Op.LE: "<=", Op.GT: ">", Op.GE: ">="}


@frozen
class Near:
    """A number that should be as round as it can, and then as close as it can to `target`."""

    constant: Term
    target: Fraction


@frozen
class Problem:
    constants: tuple[tuple[Term, str], ...]
    functions: tuple[str, ...]
    required: tuple[Term, ...]
    preferred: tuple[Term, ...]
    """Each is kept if it can be beside those before it."""
    near: tuple[Near, ...]


class Script:
    """A problem under way."""

    def __init__(self) -> None:
        self.constants: list[tuple[Term, str]] = []
        self.functions: list[str] = []
        self.required: list[Term] = []
        self._names: dict[Term, Term] = {}

    def constant(self, sort: str) -> Term:
        self.constants.append((f"c{len(self.constants)}", sort))
        return self.constants[-1][0]

    def function(self, arguments: str, sort: str) -> str:
        name = f"f{len(self.functions)}"
        self.functions.append(f"(declare-fun {name} ({arguments}) {sort})")
        return name

    def named(self, term: Term, sort: str) -> Term:
        """A constant equal to the term, so that a solution holds its value."""
        name = self.constant(sort)
        self.require(equal(name, term))
        return name

    def short(self, term: Term, sort: str) -> Term:
        """The term, or a name for a long one, since it may be written out many times."""
        if len(term) > _LONGEST_REPEATED and term not in self._names:
            self._names[term] = self.named(term, sort)
        return self._names.get(term, term)

    def require(self, term: Term, given: Term = TRUE) -> None:
        if (implied := some([negated(given), term])) != TRUE:
            self.required.append(implied)


def every(terms: Iterable[Term]) -> Term:
    return _joined("and", terms, TRUE, FALSE)


def some(terms: Iterable[Term]) -> Term:
    return _joined("or", terms, FALSE, TRUE)


def _joined(word: str, terms: Iterable[Term], neutral: Term, decisive: Term) -> Term:
    parts = [term for term in terms if term != neutral]
    if decisive in parts:
        return decisive
    return f"({word} {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else neutral


def negated(term: Term) -> Term:
    return FALSE if term == TRUE else TRUE if term == FALSE else f"(not {term})"


def choice(test: Term, then: Term, otherwise: Term) -> Term:
    return (
        then
        if test == TRUE or then == otherwise
        else otherwise
        if test == FALSE
        else f"(ite {test} {then} {otherwise})"
    )


def truth(holds: bool) -> Term:
    return TRUE if holds else FALSE


def being(term: Term, holds: bool) -> Term:
    return term if holds else negated(term)


def related(left: Term, op: Op, right: Term) -> Term:
    return f"({_RELATIONS[op]} {left} {right})"


def equal(left: Term, right: Term) -> Term:
    return related(left, Op.EQ, right)


def plus(term: Term, amount: int) -> Term:
    return f"(+ {term} {number(amount)})" if amount else term


def number(value: int | Decimal | Fraction) -> Term:
    top, bottom = (Decimal(part) for part in abs(Fraction(value)).as_integer_ratio())
    size = f"{top}" if bottom == 1 else f"(/ {top}.0 {bottom}.0)"
    return f"(- {size})" if value < 0 else size
