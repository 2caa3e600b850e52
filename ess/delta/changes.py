"""One thing that moved. Its class says what sort of thing, and types `before` and `after`.

match change:
    case Added(after=Field(type=OptionalOf())): ...
    case Retyped(part="input", before=old, after=new): ...
"""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple, TypeAlias

from attrs import field, frozen

from ess.delta.findings import UNJUDGED, Compatibility, Direction, Proof
from ess.model.commands import Command, Condition, Outcome, Source
from ess.model.data import Carried
from ess.model.members import Actor, Domain, Entity, Message, Transition, View
from ess.model.predicates import Invariant, Predicate
from ess.model.refs import Location, Ref
from ess.model.types import Field, TypeDeclaration, TypeRef, Variant
from ess.model.wiring import Binding, Component, Conversion, Workload

DomainMember: TypeAlias = TypeDeclaration | Entity | Command | Message | View | Actor
Declaration: TypeAlias = DomainMember | Domain | Component | Binding | Conversion | Workload
Member: TypeAlias = Field | Variant | TypeRef | Transition | Outcome | Source | str | None
"""A member of a set is its name. A union's variant is its content, `None` for a unit variant."""
Constraint: TypeAlias = tuple[Invariant, ...] | Predicate | Condition | Transition | str | None
"""Invariants, a filter, an outcome's condition, a transition's route, or an alphabet or prefix."""


class Relation(StrEnum):
    """It follows from the kind of a change alone."""

    EXPANDED = "expanded"
    NARROWED = "narrowed"
    CHANGED = "changed"


_RELATIONS = {
    "variant-added": Relation.EXPANDED,
    "grant-added": Relation.EXPANDED,
    "variant-removed": Relation.NARROWED,
    "grant-removed": Relation.NARROWED,
}


class Locations(NamedTuple):
    """`None` on a side that does not have the thing, or that was not read from files."""

    before: Location | None = None
    after: Location | None = None


_NOWHERE = Locations()


@frozen
class Change:
    subject: Ref
    """The declaration. For the header it is `Ref(Kind.SYSTEM, <the system's name>)`."""
    part: str
    """What in the subject moved: `field`, `input`, `outcome`, `grant`… Empty for the subject itself."""
    aspect: str
    """What happened to that: `added`, `removed`, `type-changed`, `order-changed`…"""
    member: str
    """The name of the part, where there are several."""
    before: object
    after: object
    location: Locations = field(default=_NOWHERE, eq=False)
    proof: Proof | None = field(default=None, eq=False)
    unproved: str | None = field(default=None, eq=False)
    """Why there is no proof, when one was tried."""
    compatibility: Compatibility = field(default=UNJUDGED, eq=False)

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def kind(self) -> str:
        return f"{self.part}-{self.aspect}" if self.part else self.aspect

    @property
    def id(self) -> str:
        head = f"{self.subject.kind}/{self.subject.name}/{self.kind}"
        return f"{head}/{self.member}" if self.member else head

    @property
    def relation(self) -> Relation:
        return _RELATIONS.get(self.kind, Relation.CHANGED)

    @property
    def direction(self) -> Direction | None:
        """The proved direction."""
        return None if self.proof is None else self.proof.relation

    @property
    def sentence(self) -> str:
        """What moved, to be read after the subject. Text from the specification is in backticks."""
        from ess.delta.wording import sentence

        return sentence(self)

    @property
    def is_documentation(self) -> bool:
        return isinstance(self, Redocumented)

    @property
    def is_inert(self) -> bool:
        """No scenario can observe it, so it exercises nothing. Unlike documentation, it may break a user."""
        return isinstance(self, Redocumented | Inert)

    @property
    def is_unmodelled(self) -> bool:
        return isinstance(self, Unclassified)


class Added(Change):
    """A declaration, or a member of one, that only the new revision has."""

    __slots__ = ()
    before: None
    after: Declaration | Member


class Removed(Change):
    """A declaration, or a member of one, that only the old revision has."""

    __slots__ = ()
    before: Declaration | Member
    after: None


class Retyped(Change):
    """The type of a field, an input, an identity or a union's variant, or what a newtype wraps."""

    __slots__ = ()
    before: TypeRef | None
    after: TypeRef | None


class Reconstrained(Change):
    """A rule that admits some values and not others."""

    __slots__ = ()
    before: Constraint
    after: Constraint


class Reordered(Change):
    """The order of the members that both revisions have."""

    __slots__ = ()
    before: tuple[str, ...]
    after: tuple[str, ...]


class Respelled(Change):
    """How something is written on the wire: a wire name, a union's tag, an identity's name, presence."""

    __slots__ = ()
    before: str | None
    after: str | None


class Redocumented(Change):
    """What no running system can observe: a summary, a display or code name, an example, `refs`."""

    __slots__ = ()


class Replaced(Change):
    """Any other modelled value. `before` and `after` are as the model holds them."""

    __slots__ = ()


class Inert(Replaced):
    """What no scenario can observe: `cli`, `settings`, `shorthand`, or a `format` that only adds.

    An enum's attributes and `ordered` too, since whatever reads them reports a change of its own.
    """

    __slots__ = ()


class Unclassified(Change):
    """A key whose meaning is not modelled. On an outcome, `member` is that outcome."""

    __slots__ = ()
    before: Carried | None
    after: Carried | None

    @property
    def key(self) -> str:
        return next(side.key for side in (self.after, self.before) if side is not None)

    @property
    def id(self) -> str:
        return f"{super().id}/{self.key}"
