"""The declarations that belong to the whole system. Lists that are sets are sorted by name."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum

from attrs import field, frozen

from ess.model.commands import Source
from ess.model.data import Carried, Literal
from ess.model.types import UNNAMED, Naming, TypeRef

IN_PROCESS = "in_process"
NETWORK = "network"


@frozen
class Component:
    name: str
    owns: tuple[str, ...] = ()
    accepts: tuple[str, ...] = ()
    publishes: tuple[str, ...] = ()
    reached_by: str = IN_PROCESS
    naming: Naming = UNNAMED
    refs: tuple[str, ...] = ()
    carried: tuple[Carried, ...] = ()


class Delivery(StrEnum):
    AT_LEAST_ONCE = "at_least_once"
    AT_MOST_ONCE = "at_most_once"


class Policy(StrEnum):
    RETRY = "retry"
    DROP = "drop"
    ESCALATE = "escalate"


@frozen
class Failure:
    policy: Policy
    escalation: str | None = None
    attempts: int | None = None
    final: tuple[str, ...] = ()
    """Outcomes or errors of the invoked command that stop a retry."""


@frozen
class Binding:
    """`event`, `command` or `failure` is `None` when it was written in a form that is only carried."""

    name: str
    event: str | None
    command: str | None
    mapping: Mapping[str, Source]
    failure: Failure | None
    delivery: Delivery = Delivery.AT_LEAST_ONCE
    naming: Naming = UNNAMED
    refs: tuple[str, ...] = ()
    carried: tuple[Carried, ...] = ()


@frozen
class Conversion:
    source: TypeRef
    target: TypeRef
    because: str
    carried: tuple[Carried, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.source} -> {self.target}"


@frozen
class Workload:
    """The topology's entry for the component `name`."""

    name: str
    min_replicas: int = 1
    max_replicas: int | None = None
    stateless: bool = True
    requires: tuple[tuple[str, str], ...] = ()
    """(kind, name), sorted."""
    carried: tuple[Carried, ...] = ()


@frozen
class Precondition:
    """An input that is only carried, such as a fixture, is left out of `input`."""

    command: str
    actor: str | None = None
    input: Mapping[str, Literal] = field(factory=dict)
