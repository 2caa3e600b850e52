"""The grounds on which no graph can narrow the answer, so that everything is owed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from ess.closure.lattice import Cause, Ground
from ess.closure.spread import Spread
from ess.model.refs import Kind, Ref

if TYPE_CHECKING:
    from ess.closure.graph import Graph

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


def ungraphed(graph: Graph, dependents: Mapping[Ref, list[str]]) -> Iterator[Cause]:
    for ref, scenarios in dependents.items():
        if ref not in graph:
            yield Cause(Ground.UNGRAPHED_DEPENDENCY, ref, scenario=min(scenarios))
