"""Random values of declared types."""

from __future__ import annotations

import base64
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal

import attrs

from ess import exact_json
from ess.logic import Possible, find, valid_value
from ess.model.data import Literal, Value, is_number, shortest
from ess.model.instants import format_instant, parse_instant
from ess.model.plain import plain_value
from ess.model.predicates import Compare, OneOf
from ess.model.scopes import Shape, unwrap
from ess.model.system import Model
from ess.model.types import Enumeration, ListOf, MapOf, Newtype, Primitive, Struct, TaggedUnion, TypeRef
from ess.semantics.operations import EXACT
from ess.semantics.values import is_primitive, misfit
from ess.testing.dice import Dice

_TRIES = 4
_DEEPEST = 6
_LONGEST_TEXT = 1000
_YEAR = 365 * 24 * 3600
_EARLIEST, _LATEST = 20 * _YEAR, 130 * _YEAR
_NUDGES = (0, 1, -1, 2, -2)


class Landmarks:
    """The literals that a specification compares values with. Faults gather on either side of them."""

    def __init__(self, *models: Model) -> None:
        self._by_word: dict[str, list[Value]] = defaultdict(list)
        self.all: list[Value] = []
        for path, value in (found for model in models for found in compared(model)):
            self.all.append(value)
            for word in path:
                self._by_word[word].append(value)

    def near(self, field: str) -> list[Value]:
        """Those compared with a field of this name, or with its length."""
        return self._by_word.get(field, [])


def compared(model: Model) -> Iterator[tuple[tuple[str, ...], Value]]:
    pending: list[object] = [model.types, model.entities, model.commands, model.views]
    while pending:
        match item := pending.pop():
            case Compare(left, _, Literal(value)):
                yield left.path, value
            case OneOf(fact, values):
                yield from ((fact.path, each.value) for each in values)
            case Mapping():
                pending += item.values()
            case tuple():
                pending += item
            case _ if attrs.has(type(item)):
                pending += attrs.astuple(item, recurse=False)  # type: ignore[arg-type]


class Sampler:
    """Some values are new, some lie beside a landmark, and some repeat or nearly repeat an earlier one."""

    def __init__(self, model: Model, landmarks: Landmarks) -> None:
        self._model, self._landmarks = model, landmarks
        self._earlier: dict[Primitive, list[Value]] = defaultdict(list)

    def value(self, dice: Dice, type_ref: TypeRef | Struct, name: str = "value", depth: int = 0) -> Value:
        """Raises `NoValueError` when none can be found that meets the type's invariants."""
        shape, optional, newtypes = unwrap(self._model, type_ref)
        if optional and (depth >= _DEEPEST or not dice.chance(75)):
            return None
        if depth >= _DEEPEST:
            return valid_value(self._model, type_ref, name)
        constrained = newtypes or (isinstance(shape, Struct) and shape.invariants)
        for _ in range(_TRIES):
            value = self._shaped(dice, shape, newtypes, name, depth + 1)
            if not constrained or misfit(self._model, type_ref, value) is None:
                return value
        mended = find(self._model, {name: type_ref}, [], start={name: value})
        return (
            mended.values[name] if isinstance(mended, Possible) else valid_value(self._model, type_ref, name)
        )

    def _shaped(
        self, dice: Dice, shape: Shape, newtypes: tuple[Newtype, ...], name: str, depth: int
    ) -> Value:
        def part(type_ref: TypeRef, called: str = name) -> Value:
            return self.value(dice, type_ref, called, depth)

        match shape:
            case Primitive():
                return self._primitive(dice, shape, newtypes, name)
            case Enumeration():
                return dice.pick(shape.names)
            case Struct():
                return {field.name: part(field.type, field.name) for field in shape.fields}
            case ListOf():
                return [part(shape.of) for _ in range(self._size(dice, depth))]
            case MapOf():
                return {_as_key(part(shape.key)): part(shape.of) for _ in range(self._size(dice, depth))}
            case TaggedUnion():
                tag, content = dice.pick(shape.variants.items())
                return {shape.tag: tag, **({} if content is None else {shape.content_key: part(content)})}
        # A type that is only carried has no known values.
        return plain_value(self._model, Primitive.JSON, name)

    def _size(self, dice: Dice, depth: int) -> int:
        return dice.below(max(1, min(4, _DEEPEST - depth)))

    def _primitive(self, dice: Dice, primitive: Primitive, newtypes: tuple[Newtype, ...], name: str) -> Value:
        if primitive is Primitive.STRING:
            value = self._text(dice, newtypes, self._anchor(dice, primitive, name))
        elif primitive in _BESIDE and (anchor := self._anchor(dice, primitive, name)) is not None:
            value = _BESIDE[primitive](dice, anchor)
        else:
            value = _NEW[primitive](dice)
        self._earlier[primitive].append(value)
        return value

    def _anchor(self, dice: Dice, primitive: Primitive, name: str) -> Value:
        """A value to stay close to, or `None`. For a text, a number is a length."""
        near = self._landmarks.near(name)
        pool = dice.pick(((), near, near, near, self._earlier[primitive][-8:], self._landmarks.all))
        sorts = (primitive, Primitive.INTEGER) if primitive is Primitive.STRING else (primitive,)
        fitting = [value for value in pool if any(is_primitive(sort, value) for sort in sorts)]
        return dice.pick(fitting) if fitting else None

    def _text(self, dice: Dice, newtypes: tuple[Newtype, ...], anchor: Value) -> str:
        prefix = max((newtype.prefix or "" for newtype in newtypes), key=len, default="")
        alphabets = [set(newtype.alphabet) for newtype in newtypes if newtype.alphabet is not None]
        alphabet = "".join(sorted(set.intersection(*alphabets))) if alphabets else None
        if isinstance(anchor, str):
            edges = dice.pick(("{0}", "{0}", "{0}{1}", "{1}{0}", "{1}{0}{1}"))
            return prefix + edges.format(anchor.removeprefix(prefix), dice.text(alphabet))
        if not is_number(anchor):
            return prefix + dice.text(alphabet)
        length = min(int(anchor) + dice.pick(_NUDGES[:3]), _LONGEST_TEXT)
        return prefix + ("x" if alphabet is None else alphabet[:1]) * (length - len(prefix))


def _as_key(value: Value) -> str:
    return value if isinstance(value, str) else exact_json.compact(value)


def _scaled(whole: int, places: int) -> Value:
    return shortest(EXACT.scaleb(Decimal(whole), -places))


def _instant_beside(dice: Dice, anchor: str) -> str:
    moment = (parse_instant(anchor) or 0) + dice.pick(_NUDGES) * dice.pick((1, 3600, 30 * 24 * 3600))
    return format_instant(min(max(moment, 0), 8000 * _YEAR))


def _json(dice: Dice) -> Value:
    return dice.pick((True, dice.integer(), [dice.text(None)], {"key": dice.text(None)}))


_NEW: Mapping[Primitive, Callable[[Dice], Value]] = {
    Primitive.BOOLEAN: lambda dice: dice.chance(50),
    Primitive.INTEGER: lambda dice: dice.integer(),
    Primitive.DECIMAL: lambda dice: _scaled(dice.integer(), dice.below(4)),
    # Quarters below 2**40 are doubles exactly.
    Primitive.BINARY64: lambda dice: _scaled(dice.integer() % 2**40 * dice.pick((25, -25)), 2),
    Primitive.TIMESTAMP: lambda dice: format_instant(dice.between(_EARLIEST, _LATEST)),
    Primitive.DURATION: lambda dice: dice.pick(("PT{}S", "PT{}M", "PT{}H", "P{}D")).format(dice.below(1000)),
    Primitive.UUID: lambda dice: str(uuid.UUID(int=dice.below(2**62), version=4)),
    Primitive.BYTES: lambda dice: base64.b64encode(dice.text(None).encode()).decode(),
    Primitive.JSON: _json,
}
_BESIDE: Mapping[Primitive, Callable[[Dice, Value], Value]] = {
    Primitive.INTEGER: lambda dice, anchor: min(max(int(anchor) + dice.pick(_NUDGES), -(2**63)), 2**63 - 1),
    Primitive.DECIMAL: lambda dice, anchor: shortest(
        EXACT.add(anchor, _scaled(dice.pick(_NUDGES), dice.below(2)))
    ),
    Primitive.TIMESTAMP: _instant_beside,
}
