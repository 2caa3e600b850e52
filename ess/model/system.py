"""One revision of a system, compiled."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TypeVar

from attrs import frozen

from ess.model import canonical
from ess.model.declarations import FAMILIES, Declarations
from ess.model.members import Actor, View
from ess.model.refs import Location, Ref
from ess.model.types import TypeRef, names_in, parts_of
from ess.model.wiring import Binding, Component

__all__ = ["FAMILIES", "NEWEST_KNOWN_FORMAT", "Model"]

NEWEST_KNOWN_FORMAT = 38

_Item = TypeVar("_Item")


# With slots, attrs gives cached properties a `__getattr__`, which slows every other attribute.
@frozen(repr=False, slots=False)
class Model(Declarations):
    """A compiled specification. Two are equal exactly when the delta between them is empty."""

    def __repr__(self) -> str:
        return f"<Model {self.system} v{self.version}>"

    @cached_property
    def digest(self) -> str:
        """The `spec_digest`: SHA-256 of the canonical JSON."""
        return canonical.digest(self)

    def locate(self, ref: Ref, *path: str) -> Location | None:
        return self.locator.locate(ref, *path) if self.locator else None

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
