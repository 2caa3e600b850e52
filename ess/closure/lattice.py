"""What is owed. Answers combine only by `join`, whose top is `Everything`; nothing says "still valid"."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import TypeAlias

from attrs import field, frozen

from ess.closure.graph import Path, Spread
from ess.model.refs import Kind, Ref
from ess.model.system import FAMILIES, Model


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


@frozen(order=True)
class MovedStep:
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
    step: MovedStep | None = field(default=None, order=lambda step: (step,) if step else ())
    """For a `rewritten` scenario, unless it is gone."""


class Ground(StrEnum):
    SYSTEM_CHANGED = "system-changed"
    CONVERSION_CHANGED = "conversion-changed"
    TOPOLOGY_CHANGED = "topology-changed"
    UNMODELLED_CHANGED = "unmodelled-changed"
    UNMODELLED_DEPENDENCY = "unmodelled-dependency"
    UNGRAPHED_DEPENDENCY = "ungraphed-dependency"


@frozen(order=True)
class Cause:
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


def scenarios_by_source(sources: Mapping[str, Iterable[Ref]]) -> dict[Ref, list[str]]:
    """From what each scenario depends on, the scenarios that depend on each construct."""
    by_source: dict[Ref, list[str]] = {}
    for scenario, refs in sources.items():
        for ref in refs:
            by_source.setdefault(ref, []).append(scenario)
    return by_source


def reached(spread: Spread, by_source: Mapping[Ref, list[str]]) -> Narrowed:
    """Each scenario that the spread touches, with one reason a change: the shortest path."""
    scenarios: dict[str, tuple[Reason, ...]] = {}
    for target, path in spread.paths.items():
        if unexplained := [name for name in by_source.get(target, ()) if name not in scenarios]:
            reach = Reach.over(path)
            reasons = tuple(Reason(place, change.id, reach, target, path) for place, change in spread.changes)
            scenarios.update(dict.fromkeys(unexplained, reasons))
    return Narrowed(scenarios)


SYSTEM_WIDE = {
    Kind.SYSTEM: Ground.SYSTEM_CHANGED,
    Kind.CONVERSION: Ground.CONVERSION_CHANGED,
    Kind.TOPOLOGY: Ground.TOPOLOGY_CHANGED,
}
"""Kinds of construct that no scenario names, though any may depend on them."""


def changed_beyond_the_graph(spreads: Iterable[Spread]) -> Iterator[Cause]:
    for spread in spreads:
        # Only a key that is not modelled gives one of these a dependency.
        holders = [ref for ref, path in spread.paths.items() if path and ref.kind in SYSTEM_WIDE]
        for _, change in spread.changes:
            if change.is_unmodelled:
                yield Cause(Ground.UNMODELLED_CHANGED, change.subject, change.id)
            elif change.subject.kind in SYSTEM_WIDE:
                yield Cause(SYSTEM_WIDE[change.subject.kind], change.subject, change.id)
            elif holders:
                yield Cause(Ground.UNMODELLED_DEPENDENCY, holders[0], change.id)


def ungraphed(revisions: Sequence[Model], by_source: Mapping[Ref, list[str]]) -> Iterator[Cause]:
    for ref, scenarios in by_source.items():
        if not any(_declares(model, ref) for model in revisions):
            yield Cause(Ground.UNGRAPHED_DEPENDENCY, ref, scenario=min(scenarios))


def _declares(model: Model, ref: Ref) -> bool:
    if ref.kind is Kind.OUTCOME:
        return ref.name in model.commands and model.commands[ref.name].outcome(ref.member) is not None
    if ref.kind is Kind.TRANSITION:
        return ref.name in model.entities and ref.member in model.entities[ref.name].transitions
    return ref.kind in FAMILIES and not ref.member and ref.name in model.family(ref.kind)
