"""The solver's stand-in for a value. Only the parts that are read are made."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cached_property

from ess.logic.answers import Path
from ess.logic.question import Question
from ess.logic.terms import TRUE, Near, Script, Term, being, equal, every, number, related, some
from ess.logic.texts import Text, Texts
from ess.logic.wording import Spelling, utf8_size
from ess.model.data import OPEN, Unmodelled, Value, is_number
from ess.model.evaluation import value_at
from ess.model.instants import parse_instant
from ess.model.predicates import Op, Reading
from ess.model.scopes import Shape, field_named, unwrap
from ess.model.types import NUMBERS, Enumeration, ListOf, MapOf, Primitive, Struct, TypeRef

_TEXTS = frozenset({Primitive.STRING, Primitive.UUID, Primitive.DURATION, Primitive.BYTES})
_UUID_SIZE = 36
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
