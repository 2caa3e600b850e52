"""The cheap search: change one path at a time, to a value that the predicates suggest."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction

from attrs import frozen

from ess.logic.questions import Question, Values, value_of
from ess.logic.texts import MAX_TEXT, Spelling
from ess.model import scopes
from ess.model.data import OPEN, Value, is_number, shortest, with_value
from ess.model.instants import format_instant, parse_instant
from ess.model.predicates import TEXT_OPS, Op, Reading
from ess.model.scopes import Unwrapped, unwrap
from ess.model.types import NUMBERS, Enumeration, ListOf, Primitive, Struct, TypeRef
from ess.semantics.expressions import (
    Apply,
    Choice,
    Constant,
    Expr,
    First,
    Operation,
    Path,
    Some,
    Variable,
    children,
    is_modelled,
    variables_read,
)
from ess.semantics.operations import EXACT, value_at

_MAX_EVALUATIONS = 50_000
_MAX_ITEMS = 1_000
_MEASURES = (Reading.COUNT, Reading.UTF8_BYTES)
_HALF = Decimal("0.5")
_LAST_INSTANT = 253_402_300_799
_FIRST_INSTANT = -62_135_596_800

_SIZES = (Operation.COUNT, Operation.UTF8_BYTES)
_SEEN_THROUGH = (Operation.INSTANT, Operation.FOLDED, Operation.TRIMMED)

_Goal = tuple[Expr, bool]


@frozen
class _Hint:
    """The value at a path, or its size, is compared with another."""

    path: Path
    is_size: bool
    op: Op
    other: Value


def nearby(question: Question) -> Values | None:
    """Values that answer the question, if a few steps that each meet more of it lead there."""
    goals: list[_Goal] = [(part, True) for part in _flattened(question.holds, Operation.ALL)]
    goals += [(part, False) for part in _flattened(question.fails, Operation.ANY)]
    walk = _Walk(question, goals)
    while walk.unmet:
        if not walk.step():
            return None
    return walk.values if question.is_met_by(walk.values) else None


def contradicts_itself(question: Question) -> bool:
    """Whether it asks for certain values, and also for something that is false of just those."""
    parts = list(_flattened(question.holds, Operation.ALL))
    pinned = dict(filter(None, map(_pinned, parts)))
    values: Value = {}
    for path, value in pinned.items():
        values = with_value(values, path, value)
    return any(
        all((each.name, *each.path) in pinned for each in variables_read(part))
        and is_modelled(part)
        and value_of(part, values) is False
        for part in (parts if pinned else ())
    )


def _pinned(test: Expr) -> tuple[Path, Value] | None:
    match test:
        case Apply(Op.EQ, (Variable() as place, Constant(str() | int() | Decimal() as value))) | Apply(
            Operation.NOT,
            (Apply(Op.NE, (Variable() as place, Constant(str() | int() | Decimal() as value))),),
        ):
            return (place.name, *place.path), value
    return None


def _flattened(tests: Iterable[Expr], operation: Operation) -> Iterator[Expr]:
    for test in tests:
        if isinstance(test, Apply) and test.operation is operation:
            yield from _flattened(test.of, operation)
        else:
            yield test


class _Walk:
    def __init__(self, question: Question, goals: list[_Goal]) -> None:
        self.question, self.goals, self.values = question, goals, question.start
        self.evaluations = 0
        self.unmet = self._unmet_by(self.values)

    def step(self) -> bool:
        """Takes the change that meets the most goals, the first unmet one among them."""
        goal, before = self.unmet[0], self.values
        best, fewest = before, self.unmet
        for path, value in self._changes(goal[0]):
            values = self._with(path, value)
            if values is None or (value_of(goal[0], values) is True) is not goal[1]:
                continue
            unmet = self._unmet_by(values)
            if len(unmet) < len(fewest) and self._is_allowed(path[0], values):
                best, fewest = values, unmet
            if not fewest or self.evaluations > _MAX_EVALUATIONS:
                break
        self.values, self.unmet = best, fewest
        return best is not before and (not fewest or self.evaluations <= _MAX_EVALUATIONS)

    def _unmet_by(self, values: Values) -> list[_Goal]:
        self.evaluations += len(self.goals)
        return [goal for goal in self.goals if (value_of(goal[0], values) is True) is not goal[1]]

    def _is_allowed(self, root: str, values: Values) -> bool:
        question = self.question
        return question.keeps_fixed(values) and (root in question.flawed or question.fits(root, values))

    def _changes(self, test: Expr) -> Iterator[tuple[Path, Value]]:
        by_place: dict[tuple[Path, bool], list[_Hint]] = {}
        for hint in _hints(test, self.values, {}, set()):
            by_place.setdefault((hint.path, hint.is_size), []).append(hint)
        optional: list[Path] = []
        for (path, _), hints in by_place.items():
            if self.question.is_fixed(path) or (type_ref := self._type_at(path)) is None:
                continue
            place = unwrap(self.question.model, type_ref)
            held = self._held(path, type_ref)
            yield from ((path, value) for value in self._values(place, path, held, hints))
            optional += [path] * place.optional
        yield from ((path, None) for path in optional)

    def _values(self, place: Unwrapped, path: Path, held: Value, hints: list[_Hint]) -> Iterator[Value]:
        yield held
        shape = place.shape
        if hints[0].is_size:
            yield from self._resized(place, path, held, hints)
        elif isinstance(shape, Enumeration):
            yield from shape.names
        elif shape is Primitive.BOOLEAN:
            yield not held
        elif isinstance(shape, Primitive) and shape in NUMBERS and is_number(held):
            yield from _numbers(held, hints, halves=shape is not Primitive.INTEGER)
        elif shape is Primitive.TIMESTAMP:
            yield from _instants(held, hints)
        elif shape is Primitive.STRING and isinstance(held, str):
            yield from _texts(held, Spelling.of(place.newtypes), hints)
        else:
            yield from (hint.other for hint in hints if hint.other is not None and hint.other is not OPEN)

    def _resized(self, place: Unwrapped, path: Path, held: Value, hints: list[_Hint]) -> Iterator[Value]:
        if not isinstance(held, str | list):
            return
        for size in _numbers(len(held), hints, halves=False):
            if isinstance(held, str) and isinstance(size, int) and 0 <= size <= MAX_TEXT:
                yield Spelling.of(place.newtypes).resized(held, size)
            elif isinstance(place.shape, ListOf) and isinstance(size, int) and 0 <= size <= _MAX_ITEMS:
                more = (self.question.seed(place.shape.of, (*path, str(i))) for i in range(len(held), size))
                yield [*held[:size], *more]

    def _type_at(self, path: Path) -> TypeRef | Struct | None:
        found = scopes.find(self.question.model, self.question.scope, path) if path else 0
        return None if isinstance(found, int) or found.reads in _MEASURES else found.type

    def _held(self, path: Path, type_ref: TypeRef | Struct) -> Value:
        held = value_at(self.values, path)
        return self.question.seed(type_ref, path) if held is None or held is OPEN else held

    def _with(self, path: Path, value: Value) -> Values | None:
        """The values with one replaced, and whatever was absent above it filled in."""
        while len(path) > 1:
            path, key = path[:-1], path[-1]
            type_ref = self._type_at(path)
            parent = None if type_ref is None else self._held(path, type_ref)
            if isinstance(parent, Mapping):
                value = {**parent, key: value}
            elif isinstance(parent, list) and int(key) <= len(parent):
                value = [*parent[: int(key)], value, *parent[int(key) + 1 :]]
            else:
                return None
        return {**self.values, path[0]: value}


def _hints(test: Expr, values: Values, binders: Mapping[str, Path], seen: set[int]) -> Iterator[_Hint]:
    """A binder stands for the first item."""
    if id(test) in seen:
        return
    seen.add(id(test))
    if isinstance(test, Some | First) and isinstance(test.over, Variable):
        over = _path(test.over, binders)
        yield _Hint(over, True, Op.EQ, 0)
        yield from _hints(test.test, values, {**binders, test.binder: (*over, "0")}, set())
        return
    if isinstance(test, Apply) and isinstance(test.operation, Op):
        names = (
            {**values, **{name: value_at(values, path) for name, path in binders.items()}}
            if binders
            else values
        )
        left, right = test.of
        yield from _towards(left, test.operation, value_of(right, names), binders)
        yield from _towards(right, Op.EQ, value_of(left, names), binders)
    elif isinstance(test, Apply) and test.operation is Operation.TRUTHY:
        yield from (hint for falsy in (0, "") for hint in _towards(test.of[0], Op.EQ, falsy, binders))
    elif isinstance(test, Apply) and test.operation is Operation.DEFINED:
        yield from _towards(test.of[0], Op.EQ, None, binders)
    for each in children(test):
        yield from _hints(each, values, binders, seen)


def _towards(side: Expr, op: Op, other: Value, binders: Mapping[str, Path]) -> Iterator[_Hint]:
    if isinstance(side, Variable):
        yield _Hint(_path(side, binders), False, op, other)
    elif isinstance(side, Choice):
        yield from (
            hint
            for each in (side.then, side.otherwise)
            if isinstance(each, Variable)
            for hint in _towards(each, op, other, binders)
        )
    elif not isinstance(side, Apply):
        return
    elif side.operation in _SIZES and isinstance(side.of[0], Variable):
        yield _Hint(_path(side.of[0], binders), True, op, other)
    elif side.operation in _SEEN_THROUGH:
        yield from _towards(side.of[0], op, other, binders)
    elif side.operation is Operation.ADD and isinstance(by := side.of[1], Constant) and is_number(by.value):
        yield from _towards(
            side.of[0], op, EXACT.subtract(other, by.value) if is_number(other) else None, binders
        )


def _path(variable: Variable, binders: Mapping[str, Path]) -> Path:
    return (*binders.get(variable.name, (variable.name,)), *variable.path)


def _numbers(held: int | Decimal, hints: list[_Hint], *, halves: bool) -> list[int | Decimal]:
    """Whole numbers first, and the nearest first among them."""
    steps = (0, 1, -1, _HALF, -_HALF) if halves else (0, 1, -1)
    bounds = [hint.other for hint in hints if is_number(hint.other)]
    near = {shortest(EXACT.add(bound, step)) for bound in bounds for step in steps}
    return sorted(near, key=lambda number: (not isinstance(number, int), abs(number - held), -number))


def _instants(held: Value, hints: list[_Hint]) -> list[str]:
    def seconds(value: Value) -> Fraction | None:
        return (
            parse_instant(value) if isinstance(value, str) else Fraction(value) if is_number(value) else None
        )

    start = seconds(held) or 0
    bounds = [instant for hint in hints if (instant := seconds(hint.other)) is not None]
    near = {bound + step for bound in bounds for step in (0, 1, -1)}
    in_order = sorted(near, key=lambda instant: (abs(instant - start), -instant))
    return [format_instant(instant) for instant in in_order if _FIRST_INSTANT <= instant <= _LAST_INSTANT]


def _texts(held: str, spelling: Spelling, hints: list[_Hint]) -> Iterator[str]:
    for op, other in ((hint.op, hint.other) for hint in hints):
        if isinstance(other, str) and op in TEXT_OPS:
            yield other + held.removeprefix(spelling.prefix) if op is Op.STARTS_WITH else held + other
        if isinstance(other, str):
            yield other
    yield spelling.resized(held, len(held) + 1)
    yield spelling.resized(spelling.resized(held, len(held) + 1), len(held))
