"""The one evaluator. Logic has three values, `None` being unknown, and only true satisfies."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

from ess.model.data import OPEN, Literal, Value, fingerprint, is_determined
from ess.model.instants import parse_instant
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
    Op,
    Operand,
    Predicate,
    Quantified,
    Reading,
    Truthy,
)

Truth: TypeAlias = bool | None
Facts: TypeAlias = Mapping[str, Value]

OPERATORS: Mapping[Op, Callable[[Any, Any], bool]] = {
    Op.EQ: operator.eq,
    Op.NE: operator.ne,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.GT: operator.gt,
    Op.GE: operator.ge,
    Op.STARTS_WITH: str.startswith,
    Op.ENDS_WITH: str.endswith,
    Op.CONTAINS: operator.contains,
}
TEXT_TESTS = frozenset({Op.STARTS_WITH, Op.ENDS_WITH, Op.CONTAINS})


def evaluate(predicate: Predicate, facts: Facts) -> Truth:
    match predicate:
        case Compare(left, op, right):
            return _compare(left, op, right, facts)
        case AllOf(parts):
            return conjunction(evaluate(part, facts) for part in parts)
        case AnyOf(parts):
            return disjunction(evaluate(part, facts) for part in parts)
        case Not(part):
            return negation(evaluate(part, facts))
        case OneOf(fact, values, negated):
            found = disjunction(_compare(fact, Op.EQ, value, facts) for value in values)
            return negation(found) if negated else found
        case Defined(fact):
            value = _read(fact, facts)
            return None if value is OPEN else value is not None
        case Truthy(fact):
            value = _read(fact, facts)
            return None if value is None or value is OPEN else bool(value)
        case Quantified():
            return _quantify(predicate, facts)
        case Constant(holds):
            return holds
    return None


def conjunction(truths: Iterable[Truth]) -> Truth:
    result: Truth = True
    for truth in truths:
        if truth is False:
            return False
        if truth is None:
            result = None
    return result


def disjunction(truths: Iterable[Truth]) -> Truth:
    return negation(conjunction(map(negation, truths)))


def negation(truth: Truth) -> Truth:
    return None if truth is None else not truth


def value_at(value: Value, path: Iterable[str]) -> Value:
    """The part of a value at `path`: `None` past anything absent, and `OPEN` past anything open."""
    for segment in path:
        if isinstance(value, Mapping):
            value = value.get(segment)
        elif isinstance(value, list) and segment.isdecimal() and int(segment) < len(value):
            value = value[int(segment)]
        else:
            return OPEN if value is OPEN else None
    return value


def _read(fact: Fact, facts: Facts) -> Value:
    if fact.reads not in (Reading.COUNT, Reading.UTF8_BYTES):
        return value_at(facts, fact.path)
    measured = value_at(facts, fact.path[:-1])
    if isinstance(measured, str) and fact.reads is Reading.UTF8_BYTES:
        return len(measured.encode(errors="surrogatepass"))
    if isinstance(measured, str | list | dict):
        return len(measured)
    return OPEN if measured is OPEN else None


def _operand(operand: Operand, facts: Facts, as_instant: bool) -> Value:
    if isinstance(operand, Offset):
        base = _operand(operand.fact, facts, as_instant)
        return Fraction(base) + operand.by if _sort(base) == "number" else None
    value = operand.value if isinstance(operand, Literal) else _read(operand, facts)
    if as_instant:
        return parse_instant(value) if isinstance(value, str) else None
    return value


def _sort(value: Value) -> str | None:
    if value is None or value is OPEN:
        return None
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, str):
        return "text"
    if isinstance(value, list | dict):
        return "composite" if is_determined(value) else None
    return "number"


def _compare(fact: Fact, op: Op, operand: Operand, facts: Facts) -> Truth:
    as_instant = fact.reads is Reading.INSTANT
    left, right = _operand(fact, facts, as_instant), _operand(operand, facts, as_instant)
    sort, other_sort = _sort(left), _sort(right)
    if sort is None or other_sort is None:
        return None
    if op in (Op.EQ, Op.NE):
        if sort == "composite":
            left, right = fingerprint(left), fingerprint(right)
        return (sort == other_sort and left == right) == (op is Op.EQ)
    # Python orders text by code point, which is the order of its UTF-8 bytes.
    comparable = sort == other_sort and (sort == "text" or (sort == "number" and op not in TEXT_TESTS))
    return OPERATORS[op](left, right) if comparable else None


def _quantify(predicate: Quantified, facts: Facts) -> Truth:
    collection = _read(predicate.over, facts)
    if not isinstance(collection, list | dict):
        return None
    items = collection.values() if isinstance(collection, dict) else collection
    truths = (evaluate(predicate.of, {**facts, predicate.binder: item}) for item in items)
    return conjunction(truths) if predicate.every else disjunction(truths)
