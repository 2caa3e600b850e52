"""What is found out about a change: which way it goes, and whom it breaks."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple, TypeAlias

from ess.model.data import Value

Example: TypeAlias = Mapping[str, Value]
"""Values by dotted path, with `None` for absent. It is empty when any value will do."""


class Direction(StrEnum):
    """How the set of admitted values moved."""

    EXPANDED = "expanded"
    NARROWED = "narrowed"
    EQUIVALENT = "equivalent"
    INCOMPARABLE = "incomparable"


class Proof(NamedTuple):
    """`gained` is a value that only the new side admits, and `lost` one that only the old side does.

    `None` says that it is proved that no such value exists.
    """

    gained: Example | None = None
    lost: Example | None = None

    @property
    def relation(self) -> Direction:
        if self.gained is None:
            return Direction.EQUIVALENT if self.lost is None else Direction.NARROWED
        return Direction.EXPANDED if self.lost is None else Direction.INCOMPARABLE


class Unproved(NamedTuple):
    """A change has a direction, and it could not be decided. `why` is a clause, with no full stop."""

    why: str


class Dimension(StrEnum):
    CALLERS = "callers"
    READERS = "readers"
    HISTORY = "history"


class Verdict(StrEnum):
    """From the mildest to the worst."""

    COMPATIBLE = "compatible"
    UNKNOWN = "unknown"
    BREAKING = "breaking"


class Compatibility(NamedTuple):
    """Callers send commands, readers consume what comes out, and history is what is already stored."""

    callers: Verdict
    readers: Verdict
    history: Verdict
    because: str

    def verdict(self, dimension: Dimension) -> Verdict:
        found: Verdict = getattr(self, dimension)
        return found

    def dimensions(self, verdict: Verdict) -> list[Dimension]:
        """Those that got this verdict."""
        return [dimension for dimension in Dimension if self.verdict(dimension) is verdict]


UNJUDGED = Compatibility(Verdict.UNKNOWN, Verdict.UNKNOWN, Verdict.UNKNOWN, "It has not been judged.")
