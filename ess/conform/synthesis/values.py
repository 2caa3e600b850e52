"""The values that a scenario starts from, and those that stand for what is known only once it runs.

An identity that the system assigns is stood for by a value that nothing else has, and the clock by a day far
in the future.
"""

from __future__ import annotations

import base64
import zlib
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

from attrs import frozen

from ess.conform.terms import Given, Items, Now, Record, Term
from ess.errors import LimitError
from ess.logic import NoValueError, Possible, find, own_invariants
from ess.logic.choices import Choices
from ess.model.data import COMPOSITES, OPEN, Literal, Value, fingerprint, is_determined, is_number, shortest
from ess.model.instants import format_instant, parse_instant
from ess.model.members import Entity
from ess.model.plain import numbered
from ess.model.predicates import Compare, atoms
from ess.model.scopes import Unwrapped, unwrap
from ess.model.system import Model
from ess.model.types import (
    NUMBERS,
    Enumeration,
    Field,
    ListOf,
    MapOf,
    Named,
    OptionalOf,
    Primitive,
    Struct,
    TaggedUnion,
    TypeRef,
)
from ess.semantics import misfit, row_key
from ess.semantics.operations import EXACT

Names: TypeAlias = Mapping[Hashable, Term | None]
"""What each stand-in is called, by `name_key`. `None` is one that no step can name."""

_YEAR = 365 * 86_400
NOW_SECONDS = 555 * _YEAR
BEFORE_ANY_RUN = 55 * _YEAR
_NEAR = 200 * _YEAR
NOW = format_instant(NOW_SECONDS)
LATE = format_instant(NOW_SECONDS + 600)
"""The clock at the end of a slow scenario. A guard must decide alike then."""

LEAST_UNASSIGNED = 90_000
"""A system that counts its identities from 1 does not get this far in a scenario."""
_STAND_IN_RANGES = ((900_000_000, 10_000), (LEAST_UNASSIGNED, 10), (900, 10), (70, 3))
"""For a whole number: where the stand-ins of a type that allows it begin, and how many each entity gets."""
_PAST_ANY_STAND_IN = 5000

_ONLY_GIVEN = frozenset({Given})
_DEEPEST_COLLECTION = 2
_MOST_MEMBERS = 100
"""In all the collections of one call. Those after that are left as small as they can be."""
_TRUTHS = ((True, False), (False, True), (True, True), (False, False))
"""No two booleans of a command agree in both of two calls, as far as four can differ."""
_FARTHEST_NUMBER, _LONGEST_TEXT, _LONGEST_LIST = 1000, 40, 3
"""Far from the usual values, yet a product of several such numbers overflows nothing."""
_FARTHEST_BOUND, _LONGEST_BOUND = 1_000_000, 10_000
"""A type's bound that lies beyond these is no end to send."""
_FARTHEST_INSTANTS = ("1975-03-04T05:06:07Z", "2085-10-11T12:13:14Z")


@frozen
class Style:
    """Which starting values a call gets. Those of two serials differ wherever their types allow."""

    serial: int = 0
    members: int = 2
    """Of each list and map."""
    highs: tuple[bool, ...] = ()
    """With any, each value lies at an end of its range, and these say in turn whether at the upper one."""
    omits: bool = False
    """Whether optional values are left out."""


EXTREMES = {
    "low-values": Style(highs=(False,)),
    "high-values": Style(highs=(True,)),
    "low-and-high-values": Style(highs=(False, True)),
    "high-and-low-values": Style(highs=(True, False)),
    "low-and-high-pairs": Style(highs=(False, False, True, True)),
    "high-and-low-pairs": Style(highs=(True, True, False, False)),
    "no-optional-values": Style(omits=True),
}
"""Any two of four neighbouring values are at each pair of ends in one of these."""


class StandIns(Choices):
    """Its identities are ones that no input is likely to have, and that differ from entity to entity."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.model, self._places = model, {name: place for place, name in enumerate(model.entities)}
        self._drawn: dict[tuple[str, int], Value] = {}
        self._starting: dict[Hashable, tuple[Sequence[Field], Mapping[str, Value]]] = {}

    def identity(self, entity: Entity, taken: Mapping[str, Value]) -> Value:
        key = entity.name, len(taken)
        if key not in self._drawn:
            fresh = (each for each in self._unlikely(entity, len(taken) + 1) if row_key(each) not in taken)
            if (found := next(fresh, None)) is None:
                raise NoValueError(f"`{entity.name}` has too few identities to tell a new one from an input")
            self._drawn[key] = found
        return self._drawn[key]

    def never_assigned(self, entity: Entity, serial: int = 0) -> Value:
        """An identity that is no stand-in, and that a system which counts from 1 never reaches, or `None`."""
        return next(self._unlikely(entity, _PAST_ANY_STAND_IN + serial), None)

    def unused(self, entity: Entity, start: Value, label: str, taken: Collection[Value]) -> Value:
        """An identity that is none of those `taken`: `start`, if it can be."""
        held = {row_key(each): each for each in taken}
        for candidate in (start, self.valid(entity.identity.type, f"{label}-{len(held) + 1}")):
            if candidate is not None and row_key(candidate) not in held:
                return candidate
        return super().identity(entity, held)

    def _unlikely(self, entity: Entity, serial: int) -> Iterator[Value]:
        type_ref = entity.identity.type
        plain = self.valid(type_ref, f"{zlib.crc32(f'{entity.name} {serial}'.encode()):x}-generated")
        if plain != self.valid(type_ref, "another"):
            yield plain
        # A stand-in never shows in a suite, so only it may turn on what else the model declares.
        place = self._places[entity.name] if serial < _PAST_ANY_STAND_IN else 0
        candidates = [numbered(plain, first + share * place + serial) for first, share in _STAND_IN_RANGES]
        for candidate in (*candidates, *(_respelt(plain) if isinstance(plain, str) else ())):
            if candidate != plain and not misfit(self.model, type_ref, candidate):
                yield candidate

    def starting(self, fields: Sequence[Field], style: Style, prefix: str = "") -> Mapping[str, Value]:
        """Valid values, of which no two of one type are alike. Raises `NoValueError`."""
        # Many commands take the very same fields.
        key = (style, prefix, *map(id, fields))
        if (found := self._starting.get(key)) is None:
            found = self._starting[key] = fields, self._varied(fields, style, prefix)
        return found[1]

    def _varied(self, fields: Sequence[Field], style: Style, prefix: str) -> dict[str, Value]:
        varying, suffix = _Varying(self, style), f"-{style.serial + 1}" if style.serial else ""
        values = {}
        for each in fields:
            value = varying.field(each, f"{prefix}{each.name}{suffix}")
            entity = self._numbered.get(_role_of(each)) if is_number(value) else None
            values[each.name] = (entity and self.never_assigned(entity, style.serial)) or value
        return values

    @cached_property
    def _numbered(self) -> dict[object, Entity]:
        """The entities whose identities the system chooses, by the role of a field that would hold one."""
        outcomes = (each for command in self.model.commands.values() for each in command.outcomes)
        made = (each.effect for each in outcomes if each.effect and not each.supplied_identity)
        entities = (self.model.entities[each.entity] for each in made if not each.addresses_row)
        return {_role_of(each.identity): each for each in entities}


def _role_of(field: Field) -> object:
    inner = field.type.of if isinstance(field.type, OptionalOf) else field.type
    return inner if isinstance(inner, Named) else field.name


def _respelt(text: str) -> Iterator[str]:
    """Texts that differ from this one in a single character, the last ones first."""
    for place in reversed(range(max(len(text) - 8, 0), len(text))):
        for letter in sorted({*text, *"789xyzXYZ"} - {text[place]}):
            yield text[:place] + letter + text[place + 1 :]


class _Varying:
    """Plain values, changed so that one that is swapped, lost or rounded shows."""

    def __init__(self, choices: StandIns, style: Style) -> None:
        self.choices, self.model, self.style = choices, choices.model, style
        self._seen: Counter[object] = Counter()
        self._members = 0

    def field(self, field: Field, label: str) -> Value:
        if field.example and not misfit(self.model, field.type, field.example.value):
            return field.example.value
        return self._value(field.type, self.choices.valid(field.type, label), label, 0)

    def _value(self, type_ref: TypeRef, plain: Value, label: str, depth: int) -> Value:
        if plain is None:
            return None
        place = unwrap(self.model, type_ref)
        if place.optional and self.style.omits:
            return None
        is_ruled = any(each.invariants or each.alphabet is not None for each in place.newtypes) or (
            isinstance(place.shape, Struct) and place.shape.invariants
        )
        for candidate in self._styled(place, plain, label, depth):
            if not is_ruled or not misfit(self.model, type_ref, candidate):
                return candidate
            if isinstance(candidate, dict | list):
                mended = find(self.model, {"value": type_ref}, [], start={"value": candidate})
                return mended.values["value"] if isinstance(mended, Possible) else plain
        return plain

    def _styled(self, place: Unwrapped, plain: Value, label: str, depth: int) -> Iterator[Value]:
        if (highs := self.style.highs) and not isinstance(place.shape, Struct | MapOf | TaggedUnion):
            is_high = highs[(self._ordinal("end") + self.style.serial) % len(highs)]
            if isinstance(place.shape, ListOf):
                labels = [f"{label}.{index}" for index in range(_LONGEST_LIST * is_high)]
                yield self._new(place.shape.of, labels, depth + 1)
            else:
                row = from_end_to_end(place, plain, (-_FARTHEST_NUMBER, _FARTHEST_NUMBER), _LONGEST_TEXT)
                yield from reversed(row) if is_high else row
        yield from self._candidates(place, plain, label, depth)

    def _candidates(self, place: Unwrapped, plain: Value, label: str, depth: int) -> Iterable[Value]:
        match shape := place.shape:
            case Primitive.STRING:
                # A type's rules may have cut off the label that tells this text from another.
                is_cut = not plain.endswith(label) and (turn := self._turn(shape))
                return list(_respelt(plain))[turn - 1 :] if is_cut else ()
            case Primitive.BOOLEAN:
                return [_TRUTHS[self._ordinal(shape) % len(_TRUTHS)][self.style.serial % 2]]
            case Primitive():
                return _scalars(shape, plain, self._turn(NUMBERS if shape in NUMBERS else shape))
            case Enumeration():
                first = (self._ordinal(id(shape)) + self.style.serial) % len(shape.variants)
                return shape.names[first:]
            case Struct():
                return [{each.name: self._member(each, plain, label, depth) for each in shape.fields}]
            case TaggedUnion():
                name, content = list(shape.variants.items())[self.style.serial % len(shape.variants)]
                held = self._new(content, [label], depth + 1) if content else []
                return [{shape.tag: name, **dict(zip([shape.content_key], held, strict=False))}][
                    : bool(held) or not content
                ]
            case ListOf():
                labels = [f"{label}.{index}" for index in range(max(self.style.members, len(plain)))]
                return [items] if (items := self._new(shape.of, labels, depth + 1)) else ()
            case MapOf():
                labels = [f"{label}.{index}" for index in range(self.style.members)]
                keys = self._new(shape.key, [f"{each}.key" for each in labels], depth + 1)
                keys = [each if isinstance(each, str) else fingerprint(each) for each in keys]
                return [{**plain, **dict(zip(keys, self._new(shape.of, labels, depth + 1), strict=False))}]
        return ()

    def _member(self, member: Field, plain: Mapping[str, Value], label: str, depth: int) -> Value:
        held = plain.get(member.name)
        return held if member.example else self._value(member.type, held, f"{label}.{member.name}", depth)

    def _new(self, type_ref: TypeRef, labels: list[str], depth: int) -> list[Value]:
        """None where they would nest too deeply, be too many, or have no valid value."""
        self._members += len(labels)
        if depth > _DEEPEST_COLLECTION or self._members > _MOST_MEMBERS:
            return []
        try:
            return [self._value(type_ref, self.choices.valid(type_ref, each), each, depth) for each in labels]
        except (NoValueError, LimitError):
            return []

    def _ordinal(self, kind: object) -> int:
        self._seen[kind] += 1
        return self._seen[kind] - 1

    def _turn(self, kind: object) -> int:
        """It stays small, since real systems have bounds that their specifications leave out."""
        return self._ordinal(kind) + 4 * (self.style.serial % 6)


def from_end_to_end(place: Unwrapped, plain: Value, numbers: Iterable[int], longest: int) -> list[Value]:
    """Values as far off as these, and those beside each bound of the type, rising. Some break its rules."""
    tests = (atom for each in own_invariants(place, "it") for atom in atoms(each))
    bounds = (each.right for each in tests if isinstance(each, Compare))
    limits = (each.value for each in bounds if isinstance(each, Literal) and is_number(each.value))
    farthest = _LONGEST_BOUND if place.shape is Primitive.STRING else _FARTHEST_BOUND
    stated = [each for each in limits if abs(each) <= farthest]
    near = {int(each) + step for each in stated for step in (-1, 0, 1)}
    match place.shape:
        case Enumeration():
            return list(place.shape.names)
        case Primitive.BOOLEAN:
            return [False, True]
        case Primitive.TIMESTAMP:
            return list(_FARTHEST_INSTANTS)
        case Primitive.STRING if plain:
            least = 1 + max((len(each.prefix or "") for each in place.newtypes), default=0)
            lengths = sorted(each for each in {least, longest, *near} if each >= least)
            return [plain.ljust(each, plain[-1])[:each] for each in lengths]
    return sorted({*numbers, *near, *stated}) if place.shape in tuple(NUMBERS) else []


def _scalars(shape: Primitive, plain: Value, turn: int) -> list[Value]:
    """The best first. Numbers begin at 2, since 0 and 1 hide a wrong sum or product."""
    if shape in NUMBERS:
        nearby = [turn + 1, -turn - 1, *(turn % spread for spread in (5, 3, 2))]
        whole = [turn + 2, *(shortest(EXACT.add(plain, each)) for each in nearby)]
        if shape is Primitive.INTEGER:
            return whole
        # Quarters and 64ths are exact as binary floats too.
        return [*(EXACT.add(each, Decimal("0.25")) for each in whole), Decimal(turn + 1) / 64, *whole]
    if shape is Primitive.TIMESTAMP and (instant := parse_instant(plain)) is not None:
        # Spread over six years, all of them past.
        shifted = (instant + sign * (turn + 1) * (80 * 86_400 + 3_661) for sign in (1, -1))
        return [format_instant(each) for each in shifted if abs(each) < 10**11 // 2]
    if shape is Primitive.DURATION:
        return [f"PT{turn + 2}S"]
    return [base64.b64encode(b"%d" % turn).decode()] if shape is Primitive.BYTES else []


def name_key(value: Value) -> Hashable:
    return (fingerprint(value),) if isinstance(value, COMPOSITES) else value


def term(value: Value, names: Names) -> Term | None:
    """`None` when some part of the value cannot be named."""
    if not isinstance(value, COMPOSITES):
        if value in names:
            return names[value]
        if type(value) is not str or (seconds := from_now(value)) is None:
            return None if value is OPEN else Given(value)
        return Now(int(seconds)) if seconds.denominator == 1 else None
    keyed = value if isinstance(value, dict) else {str(index): item for index, item in enumerate(value)}
    parts = {key: found for key, item in keyed.items() if (found := term(item, names)) is not None}
    if len(parts) < len(keyed):
        is_named = any(isinstance(key, tuple) for key in names) and is_determined(value)
        return names.get(name_key(value)) if is_named else None
    if _ONLY_GIVEN.issuperset(map(type, parts.values())):
        return Given(value)
    return Record(parts) if isinstance(value, dict) else Items(tuple(parts.values()))


def known(values: Mapping[str, Value], names: Names, below: str = "") -> dict[str, Term]:
    """By dotted path, each largest part that can be named."""
    found: dict[str, Term] = {}
    for key, value in values.items():
        if value is OPEN:
            continue
        if (whole := term(value, names)) is not None:
            found[below + key] = whole
        elif isinstance(value, dict) and not any("." in member for member in value):
            found |= known(value, names, f"{below}{key}.")
    return found


def is_stand_in(value: Value, names: Names) -> bool:
    return not isinstance(value, COMPOSITES) and value in names


def is_near_now(seconds: Value) -> bool:
    return is_number(seconds) and bool(abs(seconds - NOW_SECONDS) <= _NEAR)


def from_now(value: Value) -> Fraction | None:
    """Of a timestamp that is sent as an offset from the real clock."""
    if not (isinstance(value, str) and value.startswith("2")) or (instant := parse_instant(value)) is None:
        return None
    return instant - NOW_SECONDS if abs(instant - NOW_SECONDS) <= _NEAR else None


def beside_the_clock(value: Value) -> Value:
    """With each fixed timestamp moved to a little before now."""
    if isinstance(value, dict):
        return {name: beside_the_clock(member) for name, member in value.items()}
    if isinstance(value, list):
        return list(map(beside_the_clock, value))
    instant = parse_instant(value) if isinstance(value, str) and from_now(value) is None else None
    return value if instant is None else format_instant(NOW_SECONDS - BEFORE_ANY_RUN // 50 + instant % _YEAR)
