"""The text of an `expr`, or of a call in a guard, read into a typed calculation and put into tests."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping

from attrs import evolve, frozen

from ess.compiler import limits
from ess.compiler.diagnostics import Code, Hint, Nearest, Unreadable, listed
from ess.compiler.nodes import number
from ess.compiler.words import a_type, follow
from ess.model.data import Literal, Unmodelled
from ess.model.predicates import (
    AllOf,
    AnyOf,
    Calculation,
    Compare,
    CompareCalculated,
    Fact,
    Function,
    Offset,
    OneOf,
    Op,
    Predicate,
    Reading,
    Term,
    any_of,
    negate,
)
from ess.model.scopes import Scope, Shape, unwrap
from ess.model.system import Model
from ess.model.types import Enumeration, OptionalOf, Primitive, Struct, TypeRef
from ess.semantics.values import is_primitive

_TOKEN = re.compile(r"""\d+(?:\.\d+)?\w*|[A-Za-z_]\w*(?:\.\w+)*|"[^"]*"|'[^']*'|[=!<>]=|\S""", re.ASCII)
_DURATION = re.compile(r"(\d{1,12})([smh])")
_SECONDS = {"s": 1, "m": 60, "h": 3600}
_ROUNDINGS = ("half_even", "half_up", "down")
_MOST_DIGITS = 38
_NO_CONDITIONS = "a calculation has no comparison or conditional; write an outcome for each case"
_INSTEAD = {
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "?", "if", "and", "or"), _NO_CONDITIONS),
    "%": "there is no remainder; write `a - round(a / b, 0, down) * b`",
    "now": "a calculation cannot read the clock; write `{generated: true}`",
    "sum": "only a view adds up, with `aggregate: {sum: <field>}`",
    "len": "write `<path>.count`",
    "count": "write `<path>.count`",
    "floor": "write `round(x, 0, down)`, which rounds towards zero",
}

_INTEGER, _DECIMAL, _TEXT, _BYTES = Primitive.INTEGER, Primitive.DECIMAL, Primitive.STRING, Primitive.BYTES
_INSTANT, _SPAN = Primitive.TIMESTAMP, Primitive.DURATION
_Signatures = Mapping[tuple[Primitive, ...], Primitive]
_MIXED: _Signatures = dict.fromkeys([(_INTEGER, _DECIMAL), (_DECIMAL, _INTEGER), (_DECIMAL,) * 2], _DECIMAL)
_NUMBERS: _Signatures = {(_INTEGER, _INTEGER): _INTEGER, **_MIXED}
_SIGNED: _Signatures = {(each,): each for each in (_INTEGER, _DECIMAL, _SPAN)}
_SUMS: _Signatures = {**_NUMBERS, (_SPAN, _SPAN): _SPAN, (_INSTANT, _SPAN): _INSTANT}
_EXTREMES: _Signatures = {**_NUMBERS, (_SPAN, _SPAN): _SPAN, (_INSTANT, _INSTANT): _INSTANT}
_SIGNATURES: Mapping[Function, _Signatures] = {
    Function.ADD: {**_SUMS, (_SPAN, _INSTANT): _INSTANT},
    Function.SUBTRACT: {**_SUMS, (_INSTANT, _INSTANT): _SPAN},
    Function.MULTIPLY: _NUMBERS,
    Function.DIVIDE: dict.fromkeys(_NUMBERS, _DECIMAL),
    Function.NEGATE: _SIGNED,
    Function.ABS: _SIGNED,
    Function.MIN: _EXTREMES,
    Function.MAX: _EXTREMES,
    Function.SHA256: {(_TEXT,): _BYTES, (_BYTES,): _BYTES},
    Function.BASE64URL: {(_BYTES,): _TEXT},
    Function.ASCII: {(_TEXT,): _BYTES},
    Function.TRIMMED: {(_TEXT,): _TEXT},
}
_FLIPPED = {Op.LT: Op.GT, Op.LE: Op.GE, Op.GT: Op.LT, Op.GE: Op.LE, Op.EQ: Op.EQ, Op.NE: Op.NE}
CALLS = ("abs", "min", "max", "round", "coalesce", "sha256", "base64url", "ascii", "trimmed")


@frozen
class Typed:
    term: Term
    type: TypeRef
    """Of the value when it is present."""
    shape: Shape
    optional: bool = False

    @property
    def primitive(self) -> str:
        return self.shape if isinstance(self.shape, Primitive) else ""

    @property
    def whole_type(self) -> TypeRef:
        return OptionalOf(self.type) if self.optional else self.type

    def as_calculation(self) -> Calculation:
        if isinstance(self.term, Calculation):
            return self.term
        return Calculation(Function.VALUE, (self.term,), (self.primitive,), self.primitive)


def calculate(
    model: Model, scope: Scope, text: str, is_present: Callable[[tuple[str, ...]], bool] = lambda _: False
) -> Typed:
    """Raises `Unreadable`. `is_present` says of a path to an `Optional` that a guard has seen to it."""
    return _Parser(model, scope, text, is_present).whole()


def calculate_for(
    target: TypeRef,
    model: Model,
    scope: Scope,
    text: str,
    is_present: Callable[[tuple[str, ...]], bool] = lambda _: False,
) -> Calculation:
    """A calculation whose result fits `target`."""
    found = calculate(model, scope, text, is_present)
    shape, optional, _ = unwrap(model, target)
    if isinstance(shape, Unmodelled):
        raise Unreadable
    if found.shape != shape and (found.shape, shape) != (_INTEGER, _DECIMAL):
        hint = "write `round(..., 0, half_even)`" if (found.shape, shape) == (_DECIMAL, _INTEGER) else None
        raise _mismatch(f"this gives {a_type(found.type)}, which cannot fill `{target}`", hint)
    if found.optional and not optional:
        hint = "an absent operand or a zero divisor gives no value; write `coalesce(..., <fallback>)`"
        raise _mismatch(f"this may be absent, and `{target}` may not", hint)
    return found.as_calculation()


def _invalid(message: str, hint: Hint = None) -> Unreadable:
    return Unreadable(Code.INVALID_VALUE, message, hint)


def _mismatch(message: str, hint: Hint = None) -> Unreadable:
    return Unreadable(Code.TYPE_MISMATCH, message, hint)


def _constant(value: object, primitive: Primitive) -> Typed:
    return Typed(Literal(value), primitive, primitive)


def _applied(function: Function, arguments: Collection[Typed], result: Typed) -> Typed:
    takes = tuple(each.primitive for each in arguments)
    return evolve(
        result, term=Calculation(function, tuple(each.term for each in arguments), takes, result.primitive)
    )


def _apply(function: Function, *arguments: Typed) -> Typed:
    takes = tuple(each.shape for each in arguments if isinstance(each.shape, Primitive))
    gives = _SIGNATURES[function].get(takes) if len(takes) == len(arguments) else None
    if gives is None:
        given = " and ".join(a_type(each.type) for each in arguments)
        hint = "texts cannot be joined" if takes == (_TEXT, _TEXT) and function is Function.ADD else None
        raise _mismatch(f"`{function}` does not take {given}", hint)
    last = arguments[-1].term
    may_fail = function is Function.DIVIDE and not (isinstance(last, Literal) and last.value)
    optional = may_fail or any(each.optional for each in arguments)
    return _applied(function, arguments, Typed(last, gives, gives, optional))


class _Parser:
    def __init__(
        self, model: Model, scope: Scope, text: str, is_present: Callable[[tuple[str, ...]], bool]
    ) -> None:
        self.model, self.scope, self.is_present = model, scope, is_present
        self.tokens = _TOKEN.findall(text)[::-1]
        if len(self.tokens) > limits.CALCULATION_PARTS:
            message = f"a calculation has more than the limit of {limits.CALCULATION_PARTS} parts"
            raise Unreadable(Code.LIMIT_EXCEEDED, message)

    def whole(self) -> Typed:
        found = self._sum()
        self._expect("")
        return found

    def _peek(self) -> str:
        return self.tokens[-1] if self.tokens else ""

    def _next(self) -> str:
        return self.tokens.pop() if self.tokens else ""

    def _expect(self, wanted: str) -> None:
        if (token := self._next()) != wanted:
            raise _unexpected(token, f"`{wanted}`" if wanted else "an operator")

    def _sum(self, like: Typed | None = None) -> Typed:
        found = self._product(like)
        while self._peek() in ("+", "-"):
            found = _apply(Function(self._next()), found, self._product(None))
        return found

    def _product(self, like: Typed | None) -> Typed:
        found = self._operand(like)
        while self._peek() in ("*", "/"):
            found = _apply(Function(self._next()), found, self._operand(None))
        return found

    def _operand(self, like: Typed | None) -> Typed:
        """A word or a text is read as the type of `like`, where it can be."""
        token = self._next()
        if token == "-":
            return self._negated(self._operand(None))
        if token == "(":
            found = self._sum(like)
            self._expect(")")
            return found
        if constant := self._literal(token, like):
            return constant
        if not (token[:1].isalpha() or token[:1] == "_"):
            raise _unexpected(token, "a path, a literal or a call")
        return self._call(token) if self._peek() == "(" else self._path(tuple(token.split(".")))

    def _negated(self, operand: Typed) -> Typed:
        if isinstance(operand.term, Literal) and operand.shape in (_INTEGER, _DECIMAL):
            value = operand.term.value
            return evolve(operand, term=Literal(-value if isinstance(value, int) else value.copy_negate()))
        return _apply(Function.NEGATE, operand)

    def _literal(self, token: str, like: Typed | None) -> Typed | None:
        is_quoted = len(token) > 1 and token[0] in "\"'"
        text = token[1:-1] if is_quoted else token
        if like and isinstance(like.shape, Enumeration) and text in like.shape.names:
            return Typed(Literal(text), like.type, like.shape)
        if is_quoted:
            is_alike = like and isinstance(like.shape, Primitive) and is_primitive(like.shape, text)
            return (
                Typed(Literal(text), like.type, like.shape) if like and is_alike else _constant(text, _TEXT)
            )
        if token in ("true", "false"):
            return _constant(token == "true", Primitive.BOOLEAN)
        if not token[:1].isdecimal():
            return None
        if span := _DURATION.fullmatch(token):
            return _constant(f"PT{int(span[1]) * _SECONDS[span[2]]}S", _SPAN)
        if (value := number(token)) is None:
            raise _invalid(f"`{token}` is no number", "a duration is a whole number with `s`, `m` or `h`")
        return _constant(value, _INTEGER if token.isdecimal() else _DECIMAL)

    def _path(self, path: tuple[str, ...]) -> Typed:
        if path[0] not in self.scope:
            raise Unreadable(
                Code.UNKNOWN_FIELD, f"there is no `{path[0]}` to read here", self._meant(path[0])
            )
        found = follow(self.model, self.scope, path)
        if isinstance(found.type, Struct):
            raise _mismatch(f"`{path[0]}` is no value by itself", f"write `{path[0]}.<field>`")
        shape = unwrap(self.model, found.type).shape
        if isinstance(shape, Unmodelled):
            raise Unreadable
        present = found.type.of if isinstance(found.type, OptionalOf) else found.type
        return Typed(Fact(path, found.reads), present, shape, found.optional and not self.is_present(path))

    def _meant(self, word: str) -> Hint:
        roots = {name: each for name, each in self.scope.items() if isinstance(each, Struct) and each.fields}
        rooted = [
            f"{name}.{word}" for name, root in roots.items() if word in (each.name for each in root.fields)
        ]
        if rooted:
            return f"write {listed(rooted, 'or')}"
        starts = [
            f"{name}.<field>" if name in roots else name
            for name, each in self.scope.items()
            if each != Struct(())
        ]
        return _INSTEAD.get(word) or Nearest(
            word, self.scope, f"there are {listed(starts)}" if starts else None
        )

    def _call(self, name: str) -> Typed:
        if name not in CALLS:
            hint = _INSTEAD.get(name) or Nearest(name, CALLS, f"the functions are {listed(CALLS)}")
            raise _invalid(f"there is no function `{name}`", hint)
        self._expect("(")
        function, first = Function(name), self._sum()
        found = self._rounded(first) if function is Function.ROUND else self._with_rest(function, first)
        self._expect(")")
        return found

    def _with_rest(self, function: Function, first: Typed) -> Typed:
        if function not in (Function.COALESCE, Function.MIN, Function.MAX):
            return _apply(function, first)
        found = first
        while found is first or self._peek() == ",":
            self._expect(",")
            other = self._sum(found)
            found = (
                _coalesced(found, other) if function is Function.COALESCE else _apply(function, found, other)
            )
        return found

    def _rounded(self, value: Typed) -> Typed:
        comma, digits, other_comma, mode = (self._next() for _ in range(4))
        mode = mode.strip("\"'")
        places = int(digits) if digits.isdecimal() and len(digits) < 3 else _MOST_DIGITS + 1
        if (comma, other_comma) != (",", ",") or places > _MOST_DIGITS or mode not in _ROUNDINGS:
            raise _invalid(
                f"`round` takes a number, its digits up to {_MOST_DIGITS}, and {listed(_ROUNDINGS, 'or')}"
            )
        if value.shape not in (_INTEGER, _DECIMAL):
            raise _mismatch(f"`round` does not take {a_type(value.type)}")
        gives = _DECIMAL if places else _INTEGER
        arguments = (value, _constant(places, _INTEGER), _constant(mode, _TEXT))
        return _applied(Function.ROUND, arguments, Typed(value.term, gives, gives, value.optional))


def _coalesced(first: Typed, other: Typed) -> Typed:
    if first.shape != other.shape and (first.primitive, other.primitive) not in _MIXED:
        raise _mismatch(f"`coalesce` has {a_type(first.type)} and {a_type(other.type)}")
    result = other if (first.shape, other.shape) == (_INTEGER, _DECIMAL) else first
    return _applied(
        Function.COALESCE, (first, other), evolve(result, optional=first.optional and other.optional)
    )


def _unexpected(token: str, wanted: str) -> Unreadable:
    found = f"`{token}`" if token else "its end"
    return _invalid(f"expected {wanted} in the calculation, and found {found}", _INSTEAD.get(token))


def substituted(test: Predicate, fact: Fact, term: Term) -> Predicate:
    """The tests of one fact, made of `term` instead."""
    match test:
        case Compare(left, op, right) | CompareCalculated(left, op, right):
            if isinstance(right, Offset):
                right = _as_sum(right)
            one, other = _in_term(left, fact, term), _in_term(right, fact, term)
            if isinstance(one, Literal) and isinstance(other, Fact) and op in _FLIPPED:
                return Compare(other, _FLIPPED[op], one)
            if isinstance(one, Fact) and not isinstance(other, Calculation):
                return Compare(one, op, other)
            return CompareCalculated(one, op, other)
        case OneOf(_, values, negated):
            found = any_of(CompareCalculated(term, Op.EQ, value) for value in values)
            return negate(found) if negated else found
        case AllOf(parts) | AnyOf(parts):
            return evolve(test, of=tuple(substituted(part, fact, term) for part in parts))
    raise Unreadable(Code.INVALID_PREDICATE, "what a call gives can only be compared")


def _in_term(whole: Term, fact: Fact, term: Term) -> Term:
    if isinstance(whole, Calculation):
        return evolve(whole, of=tuple(_in_term(part, fact, term) for part in whole.of))
    return term if whole == fact else whole


def _as_sum(offset: Offset) -> Calculation:
    function, size = Function.SUBTRACT if offset.by < 0 else Function.ADD, abs(offset.by)
    if offset.fact.reads is Reading.INSTANT:
        takes = (Primitive.TIMESTAMP, Primitive.DURATION)
        return Calculation(function, (offset.fact, Literal(f"PT{size}S")), takes, Primitive.TIMESTAMP)
    return Calculation(function, (offset.fact, Literal(size)), (Primitive.INTEGER,) * 2, Primitive.INTEGER)
