"""The declarations that belong to the whole system. Lists that are sets are sorted by name."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum

from attrs import field, frozen

from ess.model.commands import Read, Source
from ess.model.data import Carried, Literal
from ess.model.predicates import Predicate
from ess.model.types import UNNAMED, Field, Naming, TypeRef

IN_PROCESS = "in_process"
NETWORK = "network"
COMMAND_LINE = "command_line"


@frozen
class CommandGroup:
    """Commands and views of a command line, by qualified name, sorted."""

    name: str
    """The group's word, or the binary's name for those that are in no group."""
    commands: tuple[str, ...] = ()
    views: tuple[str, ...] = ()
    summary: str | None = None
    groups: tuple[CommandGroup, ...] = ()


@frozen
class Setting:
    name: str
    type: TypeRef
    secret: bool = False
    value: Literal | None = None
    summary: str | None = None


@frozen
class Step:
    """A command that a component runs by itself: for each row of `view`, or else every so many seconds.

    A row fills the inputs that are named as its fields are.
    """

    command: str
    view: str | None = None
    actor: str | None = None
    every: int | None = None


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
    cli: CommandGroup | None = None
    settings: tuple[Setting, ...] = ()
    steps: tuple[Step, ...] = ()
    """In written order."""
    inert_keys: tuple[Carried, ...] = field(default=(), eq=False)
    """Keys that no running system can observe, as they were written. Only the digest reads this."""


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
class Selection:
    """The first item of the event's list `over` that satisfies `where`, which reads `item.f`.

    Items at which a selection in `excluding` stopped are passed over. Without `over`, it is what the first
    of `first_present` that found something found.
    """

    name: str
    over: Read | None = None
    where: Predicate | None = None
    excluding: tuple[str, ...] = ()
    first_present: tuple[str, ...] = ()


@frozen
class Periodic:
    """A trigger that ticks every so many seconds, first after one period."""

    every: int
    owner: str
    authority: str
    context_fields: tuple[Field, ...] = ()
    read_fields: tuple[Field, ...] = ()
    words: tuple[tuple[str, str], ...] = ()
    """`anchor`, `cadence`, `eligibility` and the like, by key."""


@frozen
class Binding:
    """`event` is `None` beside `periodic`. It, `command` or `failure` is `None` too when only carried."""

    name: str
    event: str | None
    command: str | None
    mapping: Mapping[str, Source]
    failure: Failure | None
    delivery: Delivery = Delivery.AT_LEAST_ONCE
    naming: Naming = UNNAMED
    refs: tuple[str, ...] = ()
    carried: tuple[Carried, ...] = ()
    where: Predicate | None = None
    """Reads `event.f`. The binding skips an event that it is false of."""
    refusal_policies: Mapping[str, Failure] = field(factory=dict)
    """By refusing outcome of the command. `failure` takes every other failure."""
    context_fields: tuple[Field, ...] = ()
    context_authority: str | None = None
    selections: tuple[Selection, ...] = ()
    """In written order. Each names only earlier ones."""
    periodic: Periodic | None = None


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
    command: str
    actor: str | None = None
    input: Mapping[str, Literal] = field(factory=dict)
    fixtures: Mapping[str, str] = field(factory=dict)
    """By input: the fixture that supplies it."""
