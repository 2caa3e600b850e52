"""What is found out about a change: which way it goes, and whom it breaks."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import TypeAlias

from attrs import evolve, frozen

from ess.model.data import Value

Example: TypeAlias = Mapping[str, Value]
"""Values by dotted path, with `None` for absent. It is empty when any value will do."""


class Direction(StrEnum):
    """How the set of admitted values moved."""

    EXPANDED = "expanded"
    NARROWED = "narrowed"
    EQUIVALENT = "equivalent"
    INCOMPARABLE = "incomparable"


@frozen
class Proof:
    """`gained` is a value that only the new side admits, and `lost` one that only the old side does.

    `None` says that it is proved that no such value exists.
    """

    gained: Example | None = None
    lost: Example | None = None

    @property
    def examples(self) -> dict[str, Example]:
        sides = {"gained": self.gained, "lost": self.lost}
        return {name: example for name, example in sides.items() if example is not None}

    @property
    def relation(self) -> Direction:
        if self.gained is None:
            return Direction.EQUIVALENT if self.lost is None else Direction.NARROWED
        return Direction.EXPANDED if self.lost is None else Direction.INCOMPARABLE


@frozen
class Unproved:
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


@frozen
class Compatibility:
    """Callers send commands, readers consume what comes out, and history is what is already stored."""

    callers: Verdict
    readers: Verdict
    history: Verdict
    because: str
    calls: tuple[str, ...] = ()
    """The sequence that `because` speaks of, a line for each call, when it takes more than one."""

    def verdict(self, dimension: Dimension) -> Verdict:
        found: Verdict = getattr(self, dimension)
        return found

    def dimensions(self, verdict: Verdict) -> list[Dimension]:
        """Those that got this verdict."""
        return [dimension for dimension in Dimension if self.verdict(dimension) is verdict]


UNJUDGED = Compatibility(Verdict.UNKNOWN, Verdict.UNKNOWN, Verdict.UNKNOWN, "It has not been judged.")
CALLERS, READERS, HISTORY = Dimension.CALLERS, Dimension.READERS, Dimension.HISTORY
_SEVERITY = list(Verdict)
_MOST_REASONS, _LONGEST_REASONS = 2, 300


def fine(because: str) -> Compatibility:
    return _judged((), Verdict.COMPATIBLE, because)


def breaks(
    whom: Collection[Dimension], because: str, otherwise: str = "Nothing that exists today uses it."
) -> Compatibility:
    """`otherwise` is the reason when there is nobody to break."""
    return _judged(whom, Verdict.BREAKING, because if whom else otherwise)


def unknown(whom: Collection[Dimension], because: str) -> Compatibility:
    return _judged(whom, Verdict.UNKNOWN, because) if whom else breaks((), because)


def combined(findings: Iterable[Compatibility], otherwise: str) -> Compatibility:
    """The worst verdict in each dimension, with the first reasons that account for them."""
    harmful = [each for each in findings if len(each.dimensions(Verdict.COMPATIBLE)) < len(Dimension)]
    if not harmful:
        return fine(otherwise)
    worst = {whom: max(harmful, key=lambda each: _SEVERITY.index(each.verdict(whom))) for whom in Dimension}
    gravest = [
        each for verdict in _SEVERITY[:0:-1] for whom, each in worst.items() if each.verdict(whom) is verdict
    ]
    reasons = list(dict.fromkeys(each.because for each in gravest))[:_MOST_REASONS]
    is_long = len(" ".join(reasons)) > _LONGEST_REASONS
    callers, readers, history = (each.verdict(whom) for whom, each in worst.items())
    return evolve(
        gravest[0],
        callers=callers,
        readers=readers,
        history=history,
        because=" ".join(reasons[: 1 if is_long else None]),
    )


def _judged(whom: Collection[Dimension], verdict: Verdict, because: str) -> Compatibility:
    callers, readers, history = (verdict if each in whom else Verdict.COMPATIBLE for each in Dimension)
    return Compatibility(callers, readers, history, because)
