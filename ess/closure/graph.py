"""The dependency graph of one or more revisions, and how far along it each change spreads."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, TypeAlias, overload

from attrs import frozen

from ess.closure.edges import Edge, edges_in
from ess.delta import Change
from ess.errors import EssError, did_you_mean
from ess.model.refs import Kind, Ref, name_order
from ess.model.system import FAMILIES, Model

if TYPE_CHECKING:
    import networkx as nx

    Graph: TypeAlias = nx.DiGraph[Ref]

Dependents: TypeAlias = dict[Ref, dict[Ref, Edge]]
"""By construct, then by what depends on it: the graph, the way that a change travels it."""

_KIND_ORDER = {kind: index for index, kind in enumerate(Kind)}


class Path(Sequence[Edge]):
    """The edges from a changed construct out to one that depends on it.

    Paths share their beginnings, so a chain of n types costs n and not n squared.
    """

    __slots__ = ("_last", "_length", "_start")

    def __init__(self, start: Path | None = None, last: Edge | None = None) -> None:
        self._start, self._last = start, last
        self._length: int = 0 if start is None else len(start) + 1

    def then(self, edge: Edge) -> Path:
        return Path(self, edge)

    def __len__(self) -> int:
        return self._length

    def __reversed__(self) -> Iterator[Edge]:
        path = self
        while path._start is not None and path._last is not None:
            yield path._last
            path = path._start

    def __iter__(self) -> Iterator[Edge]:
        return reversed(list(reversed(self)))

    @overload
    def __getitem__(self, index: int) -> Edge: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Edge]: ...
    def __getitem__(self, index: int | slice) -> Edge | Sequence[Edge]:
        return tuple(self)[index]

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Path) and tuple(self) == tuple(other))

    def __lt__(self, other: Path) -> bool:
        return tuple(self) < tuple(other)

    def __hash__(self) -> int:
        return hash((self._length, self._last))

    def __repr__(self) -> str:
        return f"Path({'; '.join(map(str, self))})"

    def __str__(self) -> str:
        return "; ".join(map(str, self)) or "directly changed"


def dependents_in(*revisions: Model) -> Dependents:
    """Of the union of the revisions. Where they join two constructs differently, the first says how."""
    dependents: Dependents = {}
    for known, model in zip((None, *revisions), revisions, strict=False):
        for edge in edges_in(model, known):
            dependents.setdefault(edge.dependency, {}).setdefault(edge.dependent, edge)
    return dependents


def dependency_graph(*revisions: Model) -> Graph:
    """All of it, to draw or search. An edge runs from a dependent to its dependency, with a `verb`."""
    # Importing it takes longer than all of a small impact, which does not come this way.
    import networkx as nx

    graph: Graph = nx.DiGraph()
    for model in revisions:
        graph.add_nodes_from(Ref(kind, name) for kind in FAMILIES for name in model.family(kind))
    edges = (edge for users in dependents_in(*revisions).values() for edge in users.values())
    graph.add_edges_from((edge.dependent, edge.dependency, {"verb": edge.verb}) for edge in edges)
    return graph


def edges_of(graph: Graph) -> Iterator[Edge]:
    return (
        Edge(dependent, data["verb"], dependency) for dependent, dependency, data in graph.edges(data=True)
    )


def around(graph: Graph, name: str) -> Graph:
    """The constructs called `name`, all that they depend on, and all that depends on them."""
    import networkx as nx

    centre = [ref for ref in graph if ref.name == name]
    if not centre:
        raise EssError(f"nothing is called `{name}`{did_you_mean(name, {ref.name for ref in graph})}")
    directions = (graph, graph.reverse(copy=False))
    return graph.subgraph(ref for way in directions for layer in nx.bfs_layers(way, centre) for ref in layer)


def ref_order(ref: Ref) -> tuple[int, list[str], str]:
    return _KIND_ORDER[ref.kind], name_order(ref.name), ref.member


def users_of(dependents: Dependents, ref: Ref) -> list[Edge]:
    """The edges that end at `ref`, in the order of their dependents' names."""
    return sorted(dependents.get(ref, {}).values(), key=lambda edge: ref_order(edge.dependent))


def paths_from(dependents: Dependents, changed: Ref) -> dict[Ref, Path]:
    """`changed` and all that depends on it, nearest first, each with its shortest path. Names break ties."""
    paths, pending = {changed: Path()}, [changed]
    for ref in pending:
        for edge in users_of(dependents, ref):
            if edge.dependent not in paths:
                paths[edge.dependent] = paths[ref].then(edge)
                pending.append(edge.dependent)
    return paths


@frozen
class Spread:
    """The changes to one subject, each with its place in the delta, and the constructs that they reach."""

    changes: list[tuple[int, Change]]
    paths: Mapping[Ref, Path]
    """Nearest first, then by name."""


def spreads(dependents: Dependents, changes: Iterable[Change], wanted: Collection[Ref]) -> list[Spread]:
    """One for each changed subject. Only paths that end at a `wanted` construct are kept."""
    found = []
    for subject, its_changes in groupby(enumerate(changes), key=lambda placed: placed[1].subject):
        paths = [(ref, path) for ref, path in paths_from(dependents, subject).items() if ref in wanted]
        paths.sort(key=lambda reached: (len(reached[1]), ref_order(reached[0])))
        found.append(Spread(list(its_changes), dict(paths)))
    return found
