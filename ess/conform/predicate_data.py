"""A predicate as JSON data that reads back exactly, without the specification's types.

Each node is a list that begins with its operator, as in `[">=", ["value", "total.amount"], ["literal", 0]]`.
"""

from __future__ import annotations

from ess.model.data import Literal, Value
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
    Function,
    Not,
    Offset,
    OneOf,
    Op,
    Operand,
    Predicate,
    Quantified,
    Reading,
    Term,
    Truthy,
)


def to_data(predicate: Predicate) -> Value:
    match predicate:
        case Constant(holds):
            return holds
        case Compare(left, op, right):
            return [op.value, _operand_data(left), _operand_data(right)]
        case OneOf(fact, values, negated):
            return ["none_of" if negated else "any_of", _operand_data(fact), *(each.value for each in values)]
        case Truthy(fact) | Defined(fact):
            return ["truthy" if isinstance(predicate, Truthy) else "defined", _operand_data(fact)]
        case Not(part):
            return ["not", to_data(part)]
        case AllOf(parts) | AnyOf(parts):
            return ["all" if isinstance(predicate, AllOf) else "any", *map(to_data, parts)]
        case Quantified(every, over, binder, body):
            return ["forall" if every else "exists", _operand_data(over), binder, to_data(body)]
        case CompareCalculated(one, op, other):
            return ["calculated", op.value, _term_data(one), _term_data(other)]
        case Distinct(over, binder, key):
            return ["distinct", _operand_data(over), binder, _operand_data(key)]
    raise ValueError(f"{predicate} cannot be written into a suite")


def _term_data(term: Term) -> Value:
    if isinstance(term, Calculation):
        return [term.function.value, list(term.takes), term.gives, *map(_term_data, term.of)]
    return _operand_data(term)


def _operand_data(operand: Operand) -> Value:
    if isinstance(operand, Offset):
        return ["offset", _operand_data(operand.fact), operand.by]
    return ["literal", operand.value] if isinstance(operand, Literal) else [operand.reads.value, str(operand)]


def from_data(data: Value) -> Predicate:
    """Raises `ValueError` for data that `to_data` does not write."""
    match data:
        case bool():
            return Constant(data)
        case ["any_of" | "none_of" as word, fact, *values]:
            return OneOf(_fact(fact), tuple(map(Literal, values)), word == "none_of")
        case ["truthy" | "defined" as word, fact]:
            return Truthy(_fact(fact)) if word == "truthy" else Defined(_fact(fact))
        case ["not", part]:
            return Not(from_data(part))
        case ["all" | "any" as word, *parts]:
            return (AllOf if word == "all" else AnyOf)(tuple(map(from_data, parts)))
        case ["forall" | "exists" as word, over, str(binder), body]:
            return Quantified(word == "forall", _fact(over), binder, from_data(body))
        case ["calculated", op, one, other]:
            return CompareCalculated(_term(one), Op(op), _term(other))
        case ["distinct", over, str(binder), key]:
            return Distinct(_fact(over), binder, _fact(key))
        case [str(op), left, right]:
            return Compare(_fact(left), Op(op), _operand(right))
    raise ValueError("`exact` is not a predicate")


def _term(data: Value) -> Term:
    match data:
        case ["literal", value]:
            return Literal(value)
        case [function, list(takes), str(gives), *of]:
            return Calculation(Function(function), tuple(map(_term, of)), tuple(takes), gives)
    return _fact(data)


def _operand(data: Value) -> Operand:
    match data:
        case ["literal", value]:
            return Literal(value)
        case ["offset", fact, int(by)]:
            return Offset(_fact(fact), by)
    return _fact(data)


def _fact(data: Value) -> Fact:
    match data:
        case [str(reads), str(path)]:
            return Fact(tuple(path.split(".")), Reading(reads))
    raise ValueError("`exact` holds something that is not a path")
