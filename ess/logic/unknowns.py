"""The solver's stand-in for a value, of which only the parts that are read are made; and the way back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import cached_property

from ess.logic.questions import Question, Values
from ess.logic.terms import TRUE, Near, Script, Solution, Term, being, equal, every, number, related, some
from ess.logic.texts import Spelling, Text, Texts, utf8_size, write_texts
from ess.model.data import OPEN, Unmodelled, Value, is_number, shortest
from ess.model.instants import format_instant, parse_instant
from ess.model.plain import MAX_VALUE_PARTS, made_up_uuid
from ess.model.predicates import Op, Reading
from ess.model.scopes import Shape, field_named, unwrap
from ess.model.types import NUMBERS, Enumeration, ListOf, MapOf, Primitive, Struct, TypeRef
from ess.semantics import Path, value_at

_TEXTS = frozenset({Primitive.STRING, Primitive.UUID, Primitive.DURATION, Primitive.BYTES})
_UUID_SIZE = 36
_PLACES = 40
MAX_ITEMS = 12
"""The most items of one list that the solver tells apart."""


def sort_of(shape: Shape) -> str:
    if isinstance(shape, Enumeration):
        return "text"
    if isinstance(shape, Unmodelled) or shape is Primitive.JSON:
        return "opaque"
    if not isinstance(shape, Primitive):
        return "composite"
    if shape in NUMBERS:
        return "number"
    return "text" if shape in _TEXTS else "boolean" if shape is Primitive.BOOLEAN else "instant"


class World:
    """The unknowns of one question, and how a solution should stay close to its start."""

    def __init__(self, question: Question, slots: Mapping[Path, int]) -> None:
        self.question, self.slots = question, slots
        self.script = Script()
        self.texts = Texts(self.script)
        self.roots: dict[str, Unknown] = {}
        self.unknowns: list[Unknown] = []
        self.shapes_kept: list[Term] = []
        self.values_kept: list[Term] = []
        self.near: list[Near] = []
        self.pinned: set[Term] = set()

    def root(self, name: str) -> Unknown | None:
        if name not in self.roots and name in self.question.scope:
            start = self.question.start[name]
            self.roots[name] = Unknown(self, None, (name,), self.question.scope[name], TRUE, start)
            self.roots[name].reach_fixed()
        return self.roots.get(name)


class Unknown:
    def __init__(
        self,
        world: World,
        parent: Unknown | None,
        path: Path,
        type_ref: TypeRef | Struct,
        within: Term,
        start: Value,
    ) -> None:
        question, script = world.question, world.script
        self.world, self.parent, self.path, self.type = world, parent, path, type_ref
        self.shape, optional, self.newtypes = unwrap(question.model, type_ref)
        self.sort = sort_of(self.shape)
        self.parts: dict[str, Unknown] = {}
        self.is_fixed = question.is_fixed(path)
        self.start = value_at(question.start, path) if self.is_fixed and self._is_by_name() else start
        self.is_open = self.is_fixed and self.start is OPEN
        self.given = script.constant("Bool") if optional or self.sort == "opaque" else TRUE
        self.present = every([within, self.given])
        if self.is_fixed and not self.is_open:
            script.require(being(self.present, self.start is not None))
        elif self.given != TRUE:
            world.shapes_kept.append(being(self.given, self.start is not None))
        world.unknowns.append(self)

    def _is_by_name(self) -> bool:
        """Whether its path finds it in the start: a map's values go by position here."""
        return self.parent is None or not self.parent.is_fixed

    def reach_fixed(self) -> None:
        """Makes the fixed parts below, which must stay as they are whatever happens around them."""
        for path in sorted(self.world.question.fixed):
            if path[: len(self.path)] == self.path and len(path) > len(self.path):
                self.part(path[len(self.path)])

    @cached_property
    def base(self) -> Value:
        """What it starts from when it is present."""
        if self.start is None or self.start is OPEN:
            return self.world.question.seed(self.type, self.path)
        return self.start

    @cached_property
    def base_items(self) -> list[Value]:
        base = self.base
        return list(base.values()) if isinstance(base, dict) else base if isinstance(base, list) else []

    def part(self, key: str) -> Unknown | None:
        """A struct's member, or the item at an index."""
        if isinstance(self.shape, Struct) and (field := field_named(self.shape.fields, key)):
            if key not in self.parts:
                self._add(key, field.type, self.present, value_at(self.base, (key,)))
            return self.parts[key]
        return self.item(int(key)) if isinstance(self.shape, ListOf) and key.isdecimal() else None

    def item(self, index: int) -> Unknown:
        assert isinstance(self.shape, ListOf | MapOf)
        if str(index) not in self.parts:
            within = every([self.present, self.reaches(index)])
            start = self.base_items[index] if index < len(self.base_items) else None
            if start is None and index >= len(self.base_items) and not self.is_fixed:
                start = self.world.question.seed(self.shape.of, (*self.path, str(index)))
            self._add(str(index), self.shape.of, within, start)
        return self.parts[str(index)]

    def _add(self, key: str, type_ref: TypeRef, within: Term, start: Value) -> None:
        start = self.start if self.is_fixed and (self.start is None or self.start is OPEN) else start
        self.parts[key] = Unknown(self.world, self, (*self.path, key), type_ref, within, start)
        self.parts[key].reach_fixed()

    def reaches(self, index: int) -> Term:
        return related(self.count, Op.GT, number(index))

    @property
    def slots(self) -> int:
        """How many items stand for all of a collection's. Those past them repeat the first."""
        held = len(self.base_items)
        return held if self.is_fixed else max(1, min(held, MAX_ITEMS), self.world.slots.get(self.path, 0))

    @cached_property
    def count(self) -> Term:
        count = self.world.script.constant("Int")
        self.world.script.require(related(count, Op.GE, "0"))
        self._stay(equal(count, number(len(self.base_items))))
        self.world.near.append(Near(count, Fraction(len(self.base_items))))
        return count

    @cached_property
    def scalar(self) -> Term:
        """A boolean, a number, or an instant's seconds."""
        if self.sort == "boolean":
            constant = self.world.script.constant("Bool")
            self._stay(being(constant, bool(self.base)))
            return constant
        constant = self.world.script.constant("Int" if self.shape is Primitive.INTEGER else "Real")
        if self.sort == "instant" and self.base_number.denominator == 1:
            # Before any is moved as little as it can be, which may leave another only half a second.
            self.world.shapes_kept.append(f"(is_int {constant})")
        self._stay(equal(constant, number(self.base_number)))
        self.world.near.append(Near(constant, self.base_number))
        return constant

    @property
    def base_number(self) -> Fraction:
        if isinstance(self.base, str):
            return parse_instant(self.base) or Fraction()
        return Fraction(self.base if is_number(self.base) else 0)

    @cached_property
    def text(self) -> Text:
        texts, script = self.world.texts, self.world.script
        base = self.base if isinstance(self.base, str) else ""
        text = texts.new(self.present, Spelling.of(self.newtypes), base)
        if isinstance(self.shape, Enumeration):
            script.require(some([equal(text.point, texts.literal(name)) for name in self.shape.names]))
        elif self.shape is Primitive.UUID:
            script.require(equal(texts.size(text, Reading.COUNT), number(_UUID_SIZE)))
        self._stay(equal(text.point, texts.literal(base)))
        if self.is_fixed:
            self.world.pinned.add(text.point)
        elif isinstance(self.shape, Enumeration):
            self.world.values_kept += [
                equal(text.point, texts.literal(name)) for name in self.shape.names[:8]
            ]
        return text

    def size(self, reading: Reading) -> Term:
        """Of a text. Plain characters are preferred, so that bytes and characters agree."""
        texts, text = self.world.texts, self.text
        if (text.point, reading) not in texts.sizes:
            start = len(text.start) if reading is Reading.COUNT else utf8_size(text.start)
            self.world.near.append(Near(texts.size(text, reading), Fraction(start)))
            if reading is Reading.UTF8_BYTES and (text.point, Reading.COUNT) in texts.sizes:
                self.world.values_kept.append(
                    equal(texts.size(text, reading), texts.size(text, Reading.COUNT))
                )
        return texts.size(text, reading)

    def _stay(self, unchanged: Term) -> None:
        if self.is_fixed and not self.is_open:
            self.world.script.require(unchanged, given=self.present)
        else:
            self.world.values_kept.append(unchanged)

    def was_made(self, name: str) -> bool:
        """Whether `count`, `scalar` or `text` has been asked for."""
        return name in vars(self)

    def ancestors(self) -> Iterator[Unknown]:
        above = self.parent
        while above is not None:
            yield above
            above = above.parent


class _NoSuchValueError(Exception):
    pass


def solved_values(world: World, solution: Solution) -> Values | None:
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
