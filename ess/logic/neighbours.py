"""The cheap search: change one path at a time, to a value that the predicates suggest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from decimal import Decimal
from fractions import Fraction

from ess.logic.answers import Path
from ess.logic.question import Question, Values
from ess.logic.rewriting import at_best, flattened
from ess.logic.wording import MAX_TEXT, Spelling
from ess.model import scopes
from ess.model.data import OPEN, Literal, Value, is_number, shortest
from ess.model.effects import EXACT
from ess.model.evaluation import TEXT_TESTS, evaluate, value_at
from ess.model.instants import format_instant, parse_instant
from ess.model.predicates import (
    AllOf,
    AnyOf,
    Compare,
    Defined,
    Fact,
    Not,
    Offset,
    OneOf,
    Op,
    Predicate,
    Quantified,
    Reading,
    Truthy,
)
from ess.model.scopes import Unwrapped, unwrap
from ess.model.types import NUMBERS, Enumeration, ListOf, Primitive, Struct, TypeRef

_MAX_EVALUATIONS = 50_000
_MAX_ITEMS = 1_000
_MEASURES = (Reading.COUNT, Reading.UTF8_BYTES)
_HALF = Decimal("0.5")
_LAST_INSTANT = 253_402_300_799
_FIRST_INSTANT = -62_135_596_800

_Goal = tuple[Predicate, bool]
_Hint = tuple[Fact, Op, Value, int]
"""A fact, how it is compared, with what, and the offset from that."""


def nearby(question: Question) -> Values | None:
    """Values that answer the question, if a few steps that each meet more of it lead there."""
    goals: list[_Goal] = [(part, True) for part in flattened(question.holds, AllOf)]
    goals += [(at_best(part), False) for part in flattened(question.fails, AnyOf)]
    walk = _Walk(question, goals)
    while walk.unmet:
        if not walk.step():
            return None
    return walk.values if question.is_met_by(walk.values) else None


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
            if values is None or bool(evaluate(goal[0], values)) is not goal[1]:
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
        return [goal for goal in self.goals if bool(evaluate(goal[0], values)) is not goal[1]]

    def _is_allowed(self, root: str, values: Values) -> bool:
        question = self.question
        return question.keeps_fixed(values) and (root in question.flawed or question.fits(root, values))

    def _changes(self, predicate: Predicate) -> Iterator[tuple[Path, Value]]:
        by_fact: dict[Fact, list[_Hint]] = {}
        for hint in _hints(predicate, self.values, {}):
            by_fact.setdefault(hint[0], []).append(hint)
        optional: list[Path] = []
        for fact, hints in by_fact.items():
            path = fact.path[:-1] if fact.reads in _MEASURES else fact.path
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
        if hints[0][0].reads in _MEASURES:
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
            yield from (other for _, _, other, _ in hints if other is not None and other is not OPEN)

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


def _hints(predicate: Predicate, values: Values, binders: Mapping[str, Path]) -> Iterator[_Hint]:
    def placed(fact: Fact) -> Fact:
        bound = binders.get(fact.path[0])
        return fact if bound is None else Fact((*bound, *fact.path[1:]), fact.reads)

    match predicate:
        case Compare(left, op, Literal(value)):
            yield placed(left), op, value, 0
        case Compare(left, op, Offset(right, _) | (Fact() as right)):
            by = predicate.right.by if isinstance(predicate.right, Offset) else 0
            yield placed(left), op, _read(placed(right), values), by
            yield placed(right), Op.EQ, _read(placed(left), values), -by
        case OneOf(fact, literals):
            yield from ((placed(fact), Op.EQ, literal.value, 0) for literal in literals)
        case Truthy(fact):
            yield from ((placed(fact), Op.EQ, falsy, 0) for falsy in (0, ""))
        case Defined(fact):
            yield placed(fact), Op.EQ, None, 0
        case Not(part):
            yield from _hints(part, values, binders)
        case AllOf(parts) | AnyOf(parts):
            for part in parts:
                yield from _hints(part, values, binders)
        case Quantified(_, over, binder, body):
            yield Fact((*placed(over).path, Reading.COUNT), Reading.COUNT), Op.EQ, 0, 0
            yield from _hints(body, values, {**binders, binder: (*placed(over).path, "0")})


def _read(fact: Fact, values: Values) -> Value:
    if fact.reads not in _MEASURES:
        return value_at(values, fact.path)
    measured = value_at(values, fact.path[:-1])
    return len(measured) if isinstance(measured, str | list | dict) else None


def _numbers(held: int | Decimal, hints: list[_Hint], *, halves: bool) -> list[int | Decimal]:
    """Whole numbers first, and the nearest first among them."""
    steps = (0, 1, -1, _HALF, -_HALF) if halves else (0, 1, -1)
    bounds = [EXACT.add(other, by) for _, _, other, by in hints if is_number(other)]
    near = {shortest(EXACT.add(bound, step)) for bound in bounds for step in steps}
    return sorted(near, key=lambda number: (not isinstance(number, int), abs(number - held), -number))


def _instants(held: Value, hints: list[_Hint]) -> list[str]:
    def seconds(value: Value) -> Fraction | None:
        return parse_instant(value) if isinstance(value, str) else None

    start = seconds(held) or 0
    bounds = [instant + by for _, _, other, by in hints if (instant := seconds(other)) is not None]
    near = {bound + step for bound in bounds for step in (0, 1, -1)}
    in_order = sorted(near, key=lambda instant: (abs(instant - start), -instant))
    return [format_instant(instant) for instant in in_order if _FIRST_INSTANT <= instant <= _LAST_INSTANT]


def _texts(held: str, spelling: Spelling, hints: list[_Hint]) -> Iterator[str]:
    for _, op, other, _ in hints:
        if isinstance(other, str) and op in TEXT_TESTS:
            yield other + held.removeprefix(spelling.prefix) if op is Op.STARTS_WITH else held + other
        if isinstance(other, str):
            yield other
    yield spelling.resized(held, len(held) + 1)
    yield spelling.resized(spelling.resized(held, len(held) + 1), len(held))
