"""Putting a question to the solver, and making values of its solution."""

from __future__ import annotations

from decimal import Decimal
from fractions import Fraction

from ess.logic.answers import Answer, Impossible, Undecided, Witness
from ess.logic.encoding import MAX_ATOMS, Encoding, TooLargeError, encode
from ess.logic.question import Question, Values
from ess.logic.solver import solve
from ess.logic.terms import TRUE, Solution, Term, being, every, negated, number
from ess.logic.unknowns import MAX_ITEMS, Unknown, World
from ess.logic.writing import write_texts
from ess.model.data import Value, shortest
from ess.model.instants import format_instant
from ess.model.plain import MAX_VALUE_PARTS, made_up_uuid
from ess.model.scopes import unwrap
from ess.model.types import Enumeration, ListOf, MapOf, Primitive, Struct

_ATTEMPTS = 6
_PLACES = 40


class _NoSuchValueError(Exception):
    pass


def ask_solver(question: Question) -> Answer:
    try:
        encoding = encode(question)
    except TooLargeError:
        return Undecided(f"the question has more than {MAX_ATOMS:,} comparisons")
    problem = encoding.problem
    for attempt in range(_ATTEMPTS):
        solution = solve(problem)
        if isinstance(solution, Impossible):
            if attempt:
                break
            return _refuted(encoding)
        if isinstance(solution, Undecided):
            return solution
        if (values := _values(encoding.world, solution)) is not None and question.is_met_by(values):
            return Witness(values)
        problem = problem._replace(required=(*problem.required, _another(encoding.world, solution)))
    return Undecided("it turns on what the solver does not model, and no value tried was confirmed")


def _refuted(encoding: Encoding) -> Impossible | Undecided:
    for path, _ in encoding.short_lists():
        return Undecided(f"it may take more than {MAX_ITEMS} different items in `{'.'.join(path)}`")
    return Impossible()


def _another(world: World, solution: Solution) -> Term:
    """Rules out this choice of truths and sizes. That may lose real solutions, so no proof follows it."""
    truths = (being(name, bool(solution[name])) for name, sort in world.script.constants if sort == "Bool")
    sizes = (f"(= {size} {number(solution[size])})" for size in world.texts.sizes.values())
    return negated(every([*truths, *sizes]))


def _values(world: World, solution: Solution) -> Values | None:
    builder = _Builder(world, solution)
    try:
        return {**world.question.start, **{name: builder.value(root) for name, root in world.roots.items()}}
    except (_NoSuchValueError, OverflowError):
        return None


class _Builder:
    def __init__(self, world: World, solution: Solution) -> None:
        self.world, self.solution = world, solution
        self.texts = write_texts(world.texts, solution)

    def value(self, unknown: Unknown) -> Value:
        if unknown.is_fixed:
            return unknown.start
        if unknown.given != TRUE and not self.solution[unknown.given]:
            return None
        if isinstance(unknown.shape, Struct) and isinstance(unknown.base, dict):
            return {**unknown.base, **{name: self.value(part) for name, part in unknown.parts.items()}}
        if unknown.was_made("count"):
            return self._collection(unknown)
        if unknown.was_made("text"):
            return self._text(unknown)
        return self._scalar(unknown) if unknown.was_made("scalar") else unknown.base

    def _text(self, unknown: Unknown) -> str:
        text = self.texts[unknown.text.point]
        if unknown.shape is Primitive.UUID and text not in self.world.texts.literals:
            return made_up_uuid(text)
        return text

    def _scalar(self, unknown: Unknown) -> Value:
        value = self.solution[unknown.scalar]
        if unknown.sort == "boolean":
            return bool(value)
        if unknown.sort == "number":
            return _decimal(value)
        return unknown.base if value == unknown.base_number else format_instant(value)

    def _collection(self, unknown: Unknown) -> Value:
        count = int(self.solution[unknown.count])
        if count > MAX_VALUE_PARTS:
            raise _NoSuchValueError
        made = {int(index): self.value(item) for index, item in unknown.parts.items() if int(index) < count}
        if count and 0 not in made:
            raise _NoSuchValueError
        items = [made.get(index, made[0]) for index in range(count)]
        return items if isinstance(unknown.shape, ListOf) else self._map(unknown, items)

    def _map(self, unknown: Unknown, items: list[Value]) -> Value:
        assert isinstance(unknown.shape, MapOf)
        shape = unwrap(self.world.question.model, unknown.shape.key).shape
        fresh = (map_key(shape, index) for index in range(len(items)))
        keys = dict.fromkeys([*(unknown.base if isinstance(unknown.base, dict) else ()), *fresh])
        if len(keys) < len(items):
            raise _NoSuchValueError
        return dict(zip(keys, items, strict=False))


def map_key(shape: object, index: int) -> str:
    """The spelling of a map's key. A type with few values repeats them."""
    if isinstance(shape, Enumeration):
        return shape.names[index % len(shape.names)]
    spellings: dict[object, str] = {
        Primitive.STRING: f"key{index + 1}",
        Primitive.BOOLEAN: "false" if index % 2 else "true",
        Primitive.UUID: made_up_uuid(str(index)),
        Primitive.TIMESTAMP: format_instant(index),
        Primitive.DURATION: f"PT{index + 1}S",
        Primitive.BYTES: f"{index:08d}",
    }
    return spellings.get(shape, str(index + 1)) if isinstance(shape, Primitive) else str(index + 1)


def _decimal(value: Fraction) -> int | Decimal:
    if value.denominator == 1:
        return value.numerator
    places = max(_PLACES, value.denominator.bit_length())
    scaled = value * 10**places
    if scaled.denominator != 1:
        raise _NoSuchValueError
    return shortest(Decimal(f"{scaled.numerator}e-{places}"))
