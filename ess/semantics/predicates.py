"""Predicates and calculations, lowered to expressions. A `Place` says what their paths lead to."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce
from typing import TypeAlias, assert_never

from ess.model import predicates as written
from ess.model.data import Literal, Unmodelled
from ess.model.members import Entity
from ess.model.predicates import Calculation, Fact, Function, Offset, Op, Predicate, Reading, Term
from ess.model.refs import Kind, Ref
from ess.model.types import Primitive
from ess.semantics.evaluation import EVALUATOR, Names
from ess.semantics.expressions import (
    FALSE,
    TRUE,
    Choice,
    Constant,
    Expr,
    Operation,
    Path,
    Some,
    Stored,
    Variable,
    all_of,
    any_of,
    apply,
    defined,
    first_present,
    negate,
    part,
)
from ess.semantics.operations import Truth

Place: TypeAlias = Callable[[Path], Expr]

_DAY = 86_400
_WEEK = 7 * _DAY
_EPOCH_WEEKDAY = 3
_REMEMBERED = 50_000

_OPERATIONS: Mapping[Function, Operation] = {
    Function.ADD: Operation.ADD,
    Function.SUBTRACT: Operation.SUBTRACT,
    Function.MULTIPLY: Operation.MULTIPLY,
    Function.DIVIDE: Operation.DIVIDE,
    Function.ROUND: Operation.ROUND,
    Function.BASE64URL: Operation.BASE64URL,
    Function.ASCII: Operation.ASCII,
    Function.TRIMMED: Operation.TRIMMED,
    Function.FOLDED: Operation.FOLDED,
}
_TO_SECONDS: Mapping[str, Operation] = {
    Primitive.TIMESTAMP: Operation.INSTANT,
    Primitive.DURATION: Operation.SECONDS,
}
_FROM_SECONDS: Mapping[str, Operation] = {
    Primitive.TIMESTAMP: Operation.TIMESTAMP,
    Primitive.DURATION: Operation.DURATION,
}


def anywhere(path: Path) -> Expr:
    """The place where each first segment is a variable."""
    return Variable(path[0], path[1:])


def field_of(entity: Entity, row: Expr, path: Path) -> Expr:
    return part(row, path, Ref(Kind.FIELD, entity.name, path[0]) if path else None)


def on_row(entity: Entity, row: Expr, outer: Place) -> Place:
    """The row's fields are read bare."""
    fields = {each.name for each in entity.readable}
    return lambda path: field_of(entity, row, path) if path[0] in fields else outer(path)


def binding(name: str, bound: Callable[[Path], Expr], outer: Place) -> Place:
    return lambda path: bound(path[1:]) if path[0] == name else outer(path)


def lower(predicate: Predicate, place: Place = anywhere) -> Expr:
    match predicate:
        case written.Compare(left, op, right):
            return _compared(left, op, right, place)
        case written.AllOf(parts):
            return all_of([lower(each, place) for each in parts])
        case written.AnyOf(parts):
            return any_of([lower(each, place) for each in parts])
        case written.Not(inner):
            return negate(lower(inner, place))
        case written.OneOf(fact, values, is_negated):
            found = any_of([_compared(fact, Op.EQ, value, place) for value in values])
            return negate(found) if is_negated else found
        case written.Defined(fact):
            return defined(lower_term(fact, place))
        case written.Truthy(fact):
            return apply(Operation.TRUTHY, lower_term(fact, place))
        case written.Constant(is_true):
            return TRUE if is_true else FALSE
        case written.CompareCalculated(one, op, other):
            return _compared(one, op, other, place)
        case written.Quantified() | written.SomeRow():
            return _quantified(predicate, place)
        case written.Distinct(over, _, key):
            keys = Constant(key.path[1:]), Constant(key.reads is Reading.INSTANT)
            return apply(Operation.DISTINCT, lower_term(over, place), *keys)
        case written.Window():
            return _window(predicate, place)
        case Unmodelled():
            return unmodelled(predicate)
        case _:
            assert_never(predicate)


def unmodelled(carried: Unmodelled) -> Expr:
    return apply(Operation.UNMODELLED, Constant(carried.key))


def lower_term(term: Term | Offset, place: Place) -> Expr:
    match term:
        case Literal():
            return Constant(term.value)
        case Fact(reads=Reading.COUNT):
            return apply(Operation.COUNT, place(term.path[:-1]))
        case Fact(reads=Reading.UTF8_BYTES):
            return apply(Operation.UTF8_BYTES, place(term.path[:-1]))
        case Fact():
            return place(term.path)
        case Offset():
            return apply(Operation.ADD, lower_term(term.fact, place), Constant(term.by))
        case Calculation():
            return _calculated(term, [lower_term(each, place) for each in term.of])
        case _:
            assert_never(term)


def _kind_of(term: Term | Offset) -> str:
    if isinstance(term, Fact):
        return Primitive.TIMESTAMP if term.reads is Reading.INSTANT else ""
    return term.gives if isinstance(term, Calculation) else ""


def _compared(left: Term, op: Op, right: Term | Offset, place: Place) -> Expr:
    kind = _kind_of(left) or (_kind_of(right) if isinstance(right, Calculation) else "")

    def side(term: Term | Offset) -> Expr:
        if isinstance(term, Offset):
            return apply(Operation.ADD, side(term.fact), Constant(term.by))
        return _as_number(kind, lower_term(term, place))

    return apply(op, side(left), side(right))


def _as_number(kind: str, of: Expr) -> Expr:
    return apply(_TO_SECONDS[kind], of) if kind in _TO_SECONDS else of


def _calculated(calculation: Calculation, arguments: list[Expr]) -> Expr:
    function, kinds = calculation.function, calculation.takes or ("",) * len(arguments)
    if function is Function.VALUE:
        return arguments[0]
    if function is Function.COALESCE:
        return reduce(lambda later, earlier: first_present(earlier, later), reversed(arguments))
    if function is Function.SHA256:
        return apply(Operation.SHA256, arguments[0], Constant(kinds[0] != Primitive.BYTES))
    result = _arithmetic(function, [_as_number(*each) for each in zip(kinds, arguments, strict=True)])
    if calculation.gives == Primitive.INTEGER:
        return apply(Operation.BOUNDED, result)
    return apply(_FROM_SECONDS[calculation.gives], result) if calculation.gives in _FROM_SECONDS else result


def _arithmetic(function: Function, numbers: list[Expr]) -> Expr:
    def extreme(op: Op, of: list[Expr]) -> Expr:
        picked = reduce(lambda one, other: Choice(apply(op, one, other), one, other), of)
        return Choice(all_of(map(defined, of)), picked, Constant(None))

    if function in (Function.NEGATE, Function.ABS):
        opposite = apply(Operation.SUBTRACT, Constant(0), numbers[0])
        return opposite if function is Function.NEGATE else extreme(Op.GE, [numbers[0], opposite])
    if function in (Function.MIN, Function.MAX):
        return extreme(Op.LE if function is Function.MIN else Op.GE, numbers)
    return apply(_OPERATIONS[function], *numbers)


def _quantified(predicate: written.Quantified | written.SomeRow, place: Place) -> Expr:
    # The mark keeps a binder from capturing a variable that the place reads.
    item = Variable(f"{predicate.binder}'")
    if isinstance(predicate, written.SomeRow):
        entity = predicate.entity
        row = binding(
            predicate.binder, lambda path: part(item, path, Ref(Kind.FIELD, entity, *path[:1])), place
        )
        return Some(Stored(entity), item.name, lower(predicate.of, row))
    over = lower_term(predicate.over, place)
    test = lower(predicate.of, binding(predicate.binder, lambda path: part(item, path), place))
    return negate(Some(over, item.name, negate(test))) if predicate.every else Some(over, item.name, test)


def _window(window: written.Window, place: Place) -> Expr:
    length = (window.closes - window.opens) * 60 + (_DAY if window.closes <= window.opens else 0)
    instant = apply(Operation.INSTANT, lower_term(window.at, place))

    def open_on(day: int) -> Expr:
        shift = (window.offset - window.opens) * 60 + (_EPOCH_WEEKDAY - day) * _DAY
        since = apply(Operation.MODULO, apply(Operation.ADD, instant, Constant(shift)), Constant(_WEEK))
        return apply(Op.LT, since, Constant(length))

    return any_of(map(open_on, window.days))


# By identity, since two predicates can be equal and yet read their paths as different types.
_lowered: dict[int, tuple[Predicate, Expr]] = {}


def lowered(predicate: Predicate) -> Expr:
    """`lower` with each first segment a variable, remembered."""
    if id(predicate) not in _lowered:
        if len(_lowered) >= _REMEMBERED:
            _lowered.clear()
        _lowered[id(predicate)] = predicate, lower(predicate)
    return _lowered[id(predicate)][1]


def evaluate(predicate: Predicate, facts: Names) -> Truth:
    """The truth of a predicate that reads no stored row."""
    truth = EVALUATOR.value(lowered(predicate), facts)
    return truth if isinstance(truth, bool) else None
