"""What is owed. Answers combine only by `join`, whose top is `Everything`; nothing says "still valid"."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple, TypeAlias

from attrs import field, frozen

from ess.closure.edges import Path
from ess.model.refs import Ref


class Reach(StrEnum):
    """How a change gets to a scenario: its `class` in JSON."""

    DIRECTLY_CHANGED = "directly-changed"
    DIRECTLY_DEPENDENT = "directly-dependent"
    TRANSITIVELY_IMPACTED = "transitively-impacted"
    REWRITTEN = "rewritten"
    EVERYTHING = "everything"

    @staticmethod
    def over(path: Path) -> Reach:
        return (Reach.DIRECTLY_CHANGED, Reach.DIRECTLY_DEPENDENT, Reach.TRANSITIVELY_IMPACTED)[
            min(len(path), 2)
        ]


class MovedStep(NamedTuple):
    """The first step that differs, counted from 1, in words. A side that has no such step is empty."""

    number: int
    before: str
    after: str


@frozen(order=True, cache_hash=True)
class Reason:
    """Why a scenario is owed: `path` leads from the subject of `change` to `target`, which it depends on."""

    _position: int = field(repr=False)
    """Reasons sort by this: the change's place in the delta, and a rewrite after them all."""
    change: str
    """The change's id. It is empty when no change can be named."""
    reach: Reach
    target: Ref
    path: Path = field(factory=Path)
    step: MovedStep | None = field(default=None, order=lambda step: step or ())
    """For a `rewritten` scenario, unless it is gone."""


class Ground(StrEnum):
    SYSTEM_CHANGED = "system-changed"
    CONVERSION_CHANGED = "conversion-changed"
    TOPOLOGY_CHANGED = "topology-changed"
    UNMODELLED_CHANGED = "unmodelled-changed"
    UNMODELLED_DEPENDENCY = "unmodelled-dependency"
    UNGRAPHED_DEPENDENCY = "ungraphed-dependency"


class Cause(NamedTuple):
    """One ground for owing everything, with the change or the scenario that gives it."""

    ground: Ground
    construct: Ref
    change: str = ""
    scenario: str = ""


@frozen
class Narrowed:
    """These scenarios are owed. One that is not listed was not reached; that is all."""

    scenarios: Mapping[str, tuple[Reason, ...]] = field(factory=dict)


@frozen
class Everything:
    because: tuple[Cause, ...]


Owed: TypeAlias = Narrowed | Everything


def join(*answers: Owed) -> Owed:
    """The least answer that owes all that any of these does."""
    tops = [answer for answer in answers if isinstance(answer, Everything)]
    if tops:
        return Everything(tuple(sorted({cause for top in tops for cause in top.because})))
    merged: dict[str, set[Reason]] = {}
    for answer in answers:
        if isinstance(answer, Narrowed):
            for scenario, reasons in answer.scenarios.items():
                merged.setdefault(scenario, set()).update(reasons)
    return Narrowed({scenario: tuple(sorted(merged[scenario])) for scenario in sorted(merged)})
