"""Predicates, rewritten."""

from __future__ import annotations

from collections.abc import Callable
from typing import assert_never

from attrs import evolve

from ess.model.data import Literal, Unmodelled
from ess.model.predicates import (
    AllOf,
    AnyOf,
    Calculation,
    Compare,
    CompareCalculated,
    Constant,
    Defined,
    Distinct,
    Fact,
    Not,
    Offset,
    OneOf,
    Operand,
    Predicate,
    Quantified,
    SomeRow,
    Term,
    Truthy,
    Window,
)
from ess.semantics import Path

Move = Callable[[Path], Path]


def rebase(predicate: Predicate, move: Move) -> Predicate:
    """The same test, of the paths that `move` gives. Binders are renamed, lest one capture a root."""
    match predicate:
        case Compare(left, op, right):
            return Compare(_fact(left, move), op, _operand(right, move))
        case OneOf(fact, values, negated):
            return OneOf(_fact(fact, move), values, negated)
        case Truthy(fact) | Defined(fact):
            return type(predicate)(_fact(fact, move))
        case Not(part):
            return Not(rebase(part, move))
        case AllOf(parts) | AnyOf(parts):
            return type(predicate)(tuple(rebase(part, move) for part in parts))
        case Quantified(binder=binder) | SomeRow(binder=binder):
            renamed = f"{binder}'"
            inner = rebase(
                predicate.of, lambda path: (renamed, *path[1:]) if path[0] == binder else move(path)
            )
            if isinstance(predicate, SomeRow):
                return SomeRow(predicate.entity, renamed, inner)
            return Quantified(predicate.every, _fact(predicate.over, move), renamed, inner)
        case CompareCalculated(one, op, other):
            return CompareCalculated(_term(one, move), op, _term(other, move))
        case Distinct():
            return evolve(predicate, over=_fact(predicate.over, move))
        case Window():
            return evolve(predicate, at=_fact(predicate.at, move))
        case Constant() | Unmodelled():
            return predicate
        case _:
            assert_never(predicate)


def _term(term: Term, move: Move) -> Term:
    if isinstance(term, Calculation):
        return evolve(term, of=tuple(_term(each, move) for each in term.of))
    return term if isinstance(term, Literal) else _fact(term, move)


def _fact(fact: Fact, move: Move) -> Fact:
    return Fact(move(fact.path), fact.reads)


def _operand(operand: Operand, move: Move) -> Operand:
    if isinstance(operand, Offset):
        return Offset(_fact(operand.fact, move), operand.by)
    return operand if isinstance(operand, Literal) else _fact(operand, move)


def is_modelled(predicate: Predicate) -> bool:
    match predicate:
        case Not(part) | Quantified(of=part) | SomeRow(of=part):
            return is_modelled(part)
        case AllOf(parts) | AnyOf(parts):
            return all(map(is_modelled, parts))
    return not isinstance(predicate, Unmodelled)
