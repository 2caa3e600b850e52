"""One revision of a system, compiled."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, TypeVar

from attrs import field, frozen

from ess.model.commands import Command, Outcome
from ess.model.data import Carried
from ess.model.members import Actor, Domain, Entity, Message, View
from ess.model.refs import Kind, Location, Locator, Ref
from ess.model.types import Enumeration, Field, TypeDeclaration, TypeRef, names_in, parts_of
from ess.model.wiring import Binding, Component, Conversion, Precondition, Workload

NEWEST_KNOWN_FORMAT = 38

FAMILIES: Mapping[Kind, str] = {
    Kind.DOMAIN: "domains",
    Kind.TYPE: "types",
    Kind.ENTITY: "entities",
    Kind.COMMAND: "commands",
    Kind.EVENT: "events",
    Kind.ERROR: "errors",
    Kind.VIEW: "views",
    Kind.ACTOR: "actors",
    Kind.COMPONENT: "components",
    Kind.BINDING: "bindings",
    Kind.CONVERSION: "conversions",
    Kind.TOPOLOGY: "workloads",
}
"""The attribute of a model that holds each kind of declaration."""

_Item = TypeVar("_Item")


# With slots, attrs gives cached properties a `__getattr__`, which slows every other attribute.
@frozen(repr=False, slots=False)
class Model:
    """A compiled specification. Two are equal exactly when the delta between them is empty.

    Each family maps names to declarations, in `name_order`.
    """

    system: str
    version: int = 1
    format: int = 1
    summary: str | None = None
    preconditions: tuple[Precondition, ...] = ()
    carried: tuple[Carried, ...] = ()
    domains: Mapping[str, Domain] = field(factory=dict)
    types: Mapping[str, TypeDeclaration] = field(factory=dict)
    entities: Mapping[str, Entity] = field(factory=dict)
    commands: Mapping[str, Command] = field(factory=dict)
    events: Mapping[str, Message] = field(factory=dict)
    errors: Mapping[str, Message] = field(factory=dict)
    views: Mapping[str, View] = field(factory=dict)
    actors: Mapping[str, Actor] = field(factory=dict)
    components: Mapping[str, Component] = field(factory=dict)
    bindings: Mapping[str, Binding] = field(factory=dict)
    conversions: Mapping[str, Conversion] = field(factory=dict)
    workloads: Mapping[str, Workload] = field(factory=dict)
    locator: Locator | None = field(default=None, eq=False)

    def __repr__(self) -> str:
        return f"<Model {self.system} v{self.version}>"

    @cached_property
    def digest(self) -> str:
        """The `spec_digest`: SHA-256 of the canonical JSON."""
        from ess.model.canonical import digest

        return digest(self)

    def family(self, kind: Kind) -> Mapping[str, Any]:
        declarations: Mapping[str, Any] = getattr(self, FAMILIES[kind])
        return declarations

    def locate(self, ref: Ref, *path: str) -> Location | None:
        return self.locator.locate(ref, *path) if self.locator else None

    def states(self, entity: Entity) -> list[str]:
        body = self.types[entity.state_type].body
        return body.names if isinstance(body, Enumeration) else []

    def identity_event(self, outcome: Outcome) -> tuple[str, Field] | None:
        """The first emitted event that carries the identity which the outcome creates, and its field."""
        if outcome.effect is None or outcome.effect.addresses_row:
            return None
        emitted = ((name, field) for name in outcome.emits for field in self.events[name].fields)
        return next((found for found in emitted if found[1].name == outcome.effect.instance), None)

    def types_reached(self, type_refs: Iterable[TypeRef]) -> set[str]:
        """Every declared type that a value of one of these types may hold, at any depth."""
        reached: set[str] = set()
        pending = list(type_refs)
        while pending:
            for name in names_in(pending.pop()):
                if name not in reached:
                    reached.add(name)
                    pending += parts_of(self.types[name].body)
        return reached

    @cached_property
    def grantees(self) -> Mapping[str, list[Actor]]:
        """By command or view: the actors that hold it, in name order."""
        return _grouped((granted, actor) for actor in self.actors.values() for granted in actor.may)

    def is_system_issued(self, command: str) -> bool:
        """Whether only the system itself sends the command."""
        return command in self.grantees and all(actor.system for actor in self.grantees[command])

    @cached_property
    def acceptors(self) -> Mapping[str, list[Component]]:
        """By command: the components that accept it."""
        return _grouped((name, part) for part in self.components.values() for name in part.accepts)

    @cached_property
    def reactions(self) -> Mapping[str, list[Binding]]:
        """By event: the bindings that react to it."""
        return _grouped((binding.event, binding) for binding in self.bindings.values() if binding.event)

    @cached_property
    def projections(self) -> Mapping[str, list[View]]:
        """By entity: its views."""
        return _grouped((view.source, view) for view in self.views.values())


def _grouped(pairs: Iterable[tuple[str, _Item]]) -> dict[str, list[_Item]]:
    groups: dict[str, list[_Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups
