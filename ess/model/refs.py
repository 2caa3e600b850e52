"""Naming a construct, and finding where it was written."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple, Protocol


class Kind(StrEnum):
    SYSTEM = "system"
    DOMAIN = "domain"
    TYPE = "type"
    ENTITY = "entity"
    TRANSITION = "transition"
    COMMAND = "command"
    OUTCOME = "outcome"
    EVENT = "event"
    ERROR = "error"
    VIEW = "view"
    ACTOR = "actor"
    COMPONENT = "component"
    BINDING = "binding"
    CONVERSION = "conversion"
    TOPOLOGY = "topology"
    FIELD = "field"
    """Of an entity, an event, an error, a view, or a command's response."""
    INPUT = "input"
    """Of a command, or a view's param."""
    CONDITION = "condition"
    """Of a command's outcome."""
    GRANT = "grant"
    """An actor's, of a command or a view. The actor is empty text for a caller without one."""
    FILTER = "filter"
    INITIAL = "initial"
    """An entity's initial state."""


class Ref(NamedTuple):
    """One declaration or, with `member`, one of its outcomes, transitions, fields, inputs or grants."""

    kind: Kind
    name: str
    member: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}/{self.member}" if self.member else f"{self.kind} {self.name}"


class Location(NamedTuple):
    """`file` is relative to the specification. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Locator(Protocol):
    def locate(self, ref: Ref, *path: str) -> Location | None:
        """Where `ref` was written, or the deepest part of `path` below it that was.

        A step of the path is a YAML key, or the name or index of a list's item:
        `locate(entity, "lifecycle", "transitions", "cancel", "from")`.
        """


def name_order(name: str) -> list[str]:
    """Qualified names sort segment by segment, so `Claim.State` comes before `Claim-x`."""
    return name.split(".")


def local_name(name: str) -> str:
    return name.rpartition(".")[2]
