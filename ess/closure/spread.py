"""How far each change gets, and the scenarios that it reaches."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from ess.closure.edges import Path
from ess.closure.graph import paths_from, ref_order
from ess.closure.lattice import Narrowed, Reach, Reason
from ess.delta import Change
from ess.model.refs import Ref

if TYPE_CHECKING:
    from ess.closure.graph import Graph


class Spread(NamedTuple):
    """The changes to one subject, each with its place in the delta, and the constructs that they reach."""

    changes: list[tuple[int, Change]]
    paths: Mapping[Ref, Path]
    """Nearest first, then by name."""


def spreads(graph: Graph, changes: Iterable[Change], wanted: Collection[Ref]) -> list[Spread]:
    """One for each changed subject. Only paths that end at a `wanted` construct are kept."""
    found = []
    for subject, its_changes in groupby(enumerate(changes), key=lambda placed: placed[1].subject):
        paths = [(ref, path) for ref, path in paths_from(graph, subject).items() if ref in wanted]
        paths.sort(key=lambda reached: (len(reached[1]), ref_order(reached[0])))
        found.append(Spread(list(its_changes), dict(paths)))
    return found


def dependents_of(dependencies: Mapping[str, Iterable[Ref]]) -> dict[Ref, list[str]]:
    """From what each scenario depends on, the scenarios that depend on each construct."""
    dependents: dict[Ref, list[str]] = {}
    for scenario, refs in dependencies.items():
        for ref in refs:
            dependents.setdefault(ref, []).append(scenario)
    return dependents


def reached(spread: Spread, dependents: Mapping[Ref, list[str]]) -> Narrowed:
    """Each scenario that the spread touches, with one reason a change: the shortest path."""
    scenarios: dict[str, tuple[Reason, ...]] = {}
    for target, path in spread.paths.items():
        if unexplained := [name for name in dependents.get(target, ()) if name not in scenarios]:
            reach = Reach.over(path)
            reasons = tuple(Reason(place, change.id, reach, target, path) for place, change in spread.changes)
            scenarios.update(dict.fromkeys(unexplained, reasons))
    return Narrowed(scenarios)
