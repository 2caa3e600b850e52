"""One thing that moved. Its class says what sort of thing, and types `before` and `after`.

match change:
    case Added(after=Field(type=OptionalOf())): ...
    case Retyped(part="input", before=old, after=new): ...
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

from attrs import field, frozen

from ess import exact_json
from ess.delta.findings import UNJUDGED, Compatibility, Direction, Proof
from ess.delta.wording import quoted, spelled_example, written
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
    is_of_a_refusal: bool = field(default=False, eq=False)
    """The proof is of a refusal's condition: the more values that admits, the fewer calls are accepted."""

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
        return _sentence(self)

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


_PHRASES = {
    "grant-added": "is granted {member}",
    "grant-removed": "is no longer granted {member}",
    "owns-added": "now owns {member}",
    "owns-removed": "no longer owns {member}",
    "accepts-added": "now accepts {member}",
    "accepts-removed": "no longer accepts {member}",
    "publishes-added": "now publishes {member}",
    "publishes-removed": "no longer publishes {member}",
    "terminal-added": "state {member} is now terminal",
    "terminal-removed": "state {member} is no longer terminal",
    "mapping-added": "fills {member} from {after}",
    "mapping-removed": "no longer fills {member}",
    "mapping-value-changed": "fills {member} from {after}, was {before}",
    "identity-renamed": "identity is named {after}, was {before}",
    "representation-changed": "wraps {after}, was {before}",
    "source-changed": "projects {after}, was {before}",
    "event-changed": "reacts to {after}, was {before}",
    "command-changed": "invokes {after}, was {before}",
    "reach-changed": "is reached by {after}, was {before}",
}
_NOUNS = {
    "accepts": "`accepts: nothing`",
    "affects": "further effect",
    "attributes": "attribute",
    "cli": "command line entry",
    "context": "context field",
    "emits-each": "event for each row",
    "fixtures": "fixture input",
    "instances": "effect on many rows",
    "one-time-response": "one-time field",
    "openness": "`undeclared_fields`",
    "ordered": "`ordered`",
    "provided": "`provided`",
    "references": "row that the filter reads",
    "refusal-policies": "policy",
    "replays": "replayed outcome",
    "selections": "selection",
    "settings": "setting",
    "steps": "step",
    "system": "`system`",
    "emits": "emitted event",
    "failure": "failure policy",
    "grouping": "group key",
    "invariants": "invariant",
    "params": "parameter",
    "preconditions": "precondition",
    "ranking": "sort key",
    "refs": "reference",
    "refuses": "`refuses`",
    "relations": "relation",
    "replicas": "replica count",
    "requires": "requirement",
    "response": "response field",
    "returns": "`returns`",
    "sets": "assignment",
    "stateless": "`stateless`",
    "subject": "effect",
}
_FATES = {
    "filter-changed": ("was hidden, and is now listed", "was listed, and is now hidden"),
    "outcome-condition-changed": ("now meets the condition", "no longer meets the condition"),
}
_ADMISSION = ("was refused, and is now accepted", "was accepted, and is now refused")


def _sentence(change: Change) -> str:
    told = _told(change)
    texts = set(told.split("`")[1::2])
    look_alike = len({unicodedata.normalize("NFC", text) for text in texts}) < len(texts)
    return f"{told} (they differ only in how accents are encoded)" if look_alike else told


def _told(change: Change) -> str:
    if change.is_unmodelled:
        return _unmodelled(change)
    if change.kind in ("added", "removed"):
        return change.kind
    before, after = written(change.kind, change.before), written(change.kind, change.after)
    if phrase := _PHRASES.get(change.kind):
        return phrase.format(member=quoted(change.member), before=_shown(before), after=_shown(after))
    if change.aspect in ("added", "removed"):
        return f"{change.part} {quoted(_introduced(change))} {change.aspect}"
    if change.aspect == "order-changed":
        return f"{change.part}s are in the order {_shown(after)}, were {_shown(before)}"
    word = change.aspect.removesuffix("-changed")
    noun = _NOUNS.get(word, word.replace("-", " "))
    if isinstance(before, list) and isinstance(after, list):
        return _itemised(noun, _holder(change), before, after)
    return _replaced(noun, _holder(change), before, after)


def witnesses(change: Change) -> list[str]:
    """For each side that has a value of its own, that value and what became of it."""
    if change.proof is None:
        return []
    fates = zip((change.proof.gained, change.proof.lost), _FATES.get(change.kind, _ADMISSION), strict=True)
    return [f"{spelled_example(example)} {fate}" for example, fate in fates if example is not None]


def _holder(change: Change) -> str:
    if change.member:
        return f"{change.part} {quoted(change.member)}"
    return f"the {change.part}" if change.part else ""


def _introduced(change: Change) -> str:
    member = change.before if change.after is None else change.after
    if isinstance(member, Field):
        return f"{change.member}: {member.type}"
    if isinstance(member, Transition):
        return f"{change.member}: {written(change.kind, member)}"
    return change.member


def _replaced(noun: str, holder: str, before: Any, after: Any) -> str:
    what = f"{noun} of {holder}" if holder else noun
    return f"{what} is {_shown(after)}, was {_shown(before)}"


def _itemised(noun: str, holder: str, before: list[str], after: list[str]) -> str:
    """Only the items that moved, since the others may be many."""
    gained, lost = _beyond(after, before), _beyond(before, after)
    if len(gained) == len(lost) == 1:
        return _replaced(noun, holder, lost[0], gained[0])
    if not gained and not lost:
        return _replaced(f"{noun} list", holder, before, after)
    moves = [
        f"{', '.join(map(quoted, items))} {verb}"
        for items, verb in ((gained, "added"), (lost, "removed"))
        if items
    ]
    return f"{noun} {' and '.join(moves)}{f' in {holder}' if holder else ''}"


def _beyond(items: Iterable[str], others: Iterable[str]) -> list[str]:
    known = set(others)
    return [item for item in items if item not in known]


def _unmodelled(change: Change) -> str:
    sides = [side for side in (change.after, change.before) if isinstance(side, Carried)]
    values = [quoted(exact_json.one_line(side.value)) for side in sides]
    what = f"unmodelled key {quoted(sides[0].key)}{f' of {_holder(change)}' if change.member else ''}"
    if len(sides) == 2:
        return f"{what} is {values[0]}, was {values[1]}"
    return f"{what} removed, was {values[0]}" if change.after is None else f"{what} added as {values[0]}"


def _shown(value: Any) -> str:
    if value is None:
        return "none"
    if isinstance(value, list):
        return quoted(", ".join(value))
    return quoted(value if isinstance(value, str) else exact_json.one_line(value))
