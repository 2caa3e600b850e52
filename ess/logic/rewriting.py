"""Predicates, rewritten."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from ess.logic.answers import Path
from ess.model.data import Literal, Unmodelled
from ess.model.predicates import (
    AllOf,
    AnyOf,
    Compare,
    Constant,
    Defined,
    Fact,
    Not,
    Offset,
    OneOf,
    Operand,
    Predicate,
    Quantified,
    Truthy,
)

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
        case Quantified(every, over, binder, body):
            renamed = f"{binder}'"
            inner = rebase(body, lambda path: (renamed, *path[1:]) if path[0] == binder else move(path))
            return Quantified(every, _fact(over, move), renamed, inner)
    return predicate


def _fact(fact: Fact, move: Move) -> Fact:
    return Fact(move(fact.path), fact.reads)


def _operand(operand: Operand, move: Move) -> Operand:
    if isinstance(operand, Offset):
        return Offset(_fact(operand.fact, move), operand.by)
    return operand if isinstance(operand, Literal) else _fact(operand, move)


def at_best(predicate: Predicate, wanted: bool = True) -> Predicate:
    """With each part that is not modelled going the way that helps the whole to be `wanted`."""
    match predicate:
        case Unmodelled():
            return Constant(wanted)
        case Not(part):
            return Not(at_best(part, not wanted))
        case AllOf(parts) | AnyOf(parts):
            return type(predicate)(tuple(at_best(part, wanted) for part in parts))
        case Quantified(every, over, binder, body):
            return Quantified(every, over, binder, at_best(body, wanted))
    return predicate


def is_modelled(predicate: Predicate) -> bool:
    match predicate:
        case Not(part) | Quantified(of=part):
            return is_modelled(part)
        case AllOf(parts) | AnyOf(parts):
            return all(map(is_modelled, parts))
    return not isinstance(predicate, Unmodelled)


def flattened(predicates: Iterable[Predicate], kind: type[AllOf] | type[AnyOf]) -> Iterator[Predicate]:
    for predicate in predicates:
        if isinstance(predicate, kind):
            yield from flattened(predicate.of, kind)
        else:
            yield predicate
