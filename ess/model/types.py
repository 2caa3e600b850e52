"""Type expressions, fields, and the declarations of named types."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property
from typing import TypeAlias

from attrs import field, frozen

from ess.model.data import Carried, Literal, Unmodelled
from ess.model.predicates import Invariant


class Primitive(StrEnum):
    STRING = "String"
    BOOLEAN = "Boolean"
    INTEGER = "Integer"
    DECIMAL = "Decimal"
    TIMESTAMP = "Timestamp"
    DURATION = "Duration"
    UUID = "Uuid"
    BYTES = "Bytes"
    JSON = "Json"
    BINARY64 = "Binary64"


NUMBERS = frozenset({Primitive.INTEGER, Primitive.DECIMAL, Primitive.BINARY64})


@frozen
class Named:
    name: str

    def __str__(self) -> str:
        return self.name


@frozen
class OptionalOf:
    of: TypeRef

    def __str__(self) -> str:
        return f"Optional<{self.of}>"


@frozen
class ListOf:
    of: TypeRef

    def __str__(self) -> str:
        return f"List<{self.of}>"


@frozen
class MapOf:
    key: TypeRef
    of: TypeRef

    def __str__(self) -> str:
        return f"Map<{self.key}, {self.of}>"


TypeRef: TypeAlias = Primitive | Named | OptionalOf | ListOf | MapOf | Unmodelled


@frozen
class Naming:
    """`wire` and `display` are `None` where they are the default, written out or not."""

    wire: str | None = None
    display: str | None = None
    summary: str | None = None
    code: str | None = None
    spelled_out: tuple[str, ...] = field(default=(), eq=False)
    """Which of `wire` and `display` were written at their default. Only the digest reads this."""

    @staticmethod
    def written(
        default: str, wire: str | None, display: str | None, summary: str | None, code: str | None
    ) -> Naming:
        if wire is None and display is None and summary is None and code is None:
            return UNNAMED
        spelled_out = tuple(key for key, name in (("wire", wire), ("display", display)) if name == default)
        return Naming(
            None if wire == default else wire,
            None if display == default else display,
            summary,
            code,
            spelled_out,
        )


UNNAMED = Naming()


@frozen
class Field:
    name: str
    type: TypeRef
    naming: Naming = UNNAMED
    presence: str | None = None
    example: Literal | None = None


@frozen
class Variant:
    name: str
    naming: Naming = UNNAMED
    attributes: tuple[tuple[str, Literal], ...] = ()
    """Those that it fills, by name."""


@frozen
class ClockReading:
    """Which clock and formatter produced a time value."""

    encoding: str
    origins: tuple[tuple[str, str | None], ...] = ()
    """(role, offset), in written order."""


@frozen
class Newtype:
    of: TypeRef
    invariants: tuple[Invariant, ...] = ()
    alphabet: str | None = None
    prefix: str | None = None
    reading: ClockReading | None = None


@frozen
class Struct:
    fields: tuple[Field, ...]
    invariants: tuple[Invariant, ...] = ()
    open: bool = False
    """`undeclared_fields: ignored`: further members are no fault."""
    shorthand: str | None = None
    """The field that a bare scalar on the wire stands for."""


@frozen
class Enumeration:
    variants: tuple[Variant, ...]
    attributes: tuple[Field, ...] = ()
    ordered: bool = False
    """`min` and `max` follow the order of the variants."""

    @cached_property
    def names(self) -> list[str]:
        return [variant.name for variant in self.variants]


@frozen
class TaggedUnion:
    tag: str
    variants: Mapping[str, TypeRef | None]
    """Sorted by name. `None` is a unit variant."""

    @property
    def content_key(self) -> str:
        return "content" if self.tag == "value" else "value"


TypeBody: TypeAlias = Newtype | Struct | Enumeration | TaggedUnion | Unmodelled


@frozen
class TypeDeclaration:
    """A named type. Each entity's `<Entity>.State` is one too: an enum of its states, sorted."""

    name: str
    body: TypeBody
    domain: str | None = field(default=None, eq=False)
    """`None` for a type of the system itself. It follows from the name, so it is not compared."""
    naming: Naming = UNNAMED
    carried: tuple[Carried, ...] = ()
    inert_keys: tuple[Carried, ...] = field(default=(), eq=False)
    """Keys that no running system can observe, as they were written. Only the digest reads this."""


def names_in(type_ref: TypeRef | None) -> tuple[str, ...]:
    """The declared types that an expression names."""
    if isinstance(type_ref, Named):
        return (type_ref.name,)
    if isinstance(type_ref, MapOf):
        return names_in(type_ref.key) + names_in(type_ref.of)
    return names_in(type_ref.of) if isinstance(type_ref, (OptionalOf, ListOf)) else ()


def parts_of(body: TypeBody) -> list[TypeRef]:
    """The type expressions that a declaration is made of."""
    match body:
        case Newtype():
            return [body.of]
        case Struct():
            return [member.type for member in body.fields]
        case TaggedUnion():
            return [content for content in body.variants.values() if content is not None]
    return []


def fills(source: TypeRef, target: TypeRef) -> bool:
    """Whether a value of `source` may stand for `target` without a conversion."""
    while source != target and isinstance(target, OptionalOf):
        target = target.of
    return source == target
