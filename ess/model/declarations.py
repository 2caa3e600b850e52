"""Everything that one revision declares, by family and name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from attrs import field, frozen

from ess.model.commands import Command, Outcome
from ess.model.data import Carried
from ess.model.members import Actor, Domain, Entity, Message, View
from ess.model.refs import Kind, Locator
from ess.model.sharing import Memo
from ess.model.types import Enumeration, Field, TypeDeclaration
from ess.model.wiring import Binding, Component, Conversion, Precondition, Workload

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


@frozen(repr=False, slots=False)
class Declarations:
    """Each family maps names to declarations, in `name_order`."""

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
    memo: Memo | None = field(default=None, eq=False)
    """What the revisions that were compiled together have worked out."""

    def family(self, kind: Kind) -> Mapping[str, Any]:
        declarations: Mapping[str, Any] = getattr(self, FAMILIES[kind])
        return declarations

    def states(self, entity: Entity) -> list[str]:
        body = self.types[entity.state_type].body
        return body.names if isinstance(body, Enumeration) else []

    def identity_event(self, outcome: Outcome) -> tuple[str, Field] | None:
        """The first emitted event that carries the identity which the outcome creates, and its field."""
        if outcome.effect is None or outcome.effect.addresses_row:
            return None
        emitted = ((name, field) for name in outcome.emits for field in self.events[name].fields)
        return next((found for found in emitted if found[1].name == outcome.effect.instance), None)
