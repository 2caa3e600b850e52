"""The dependency graph of one or more revisions, and the shortest paths through it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias

import networkx as nx

from ess.closure.carried import carried_edges
from ess.closure.declared import declared_edges
from ess.closure.edges import Edge, Path, Verb
from ess.closure.reactions import reaction_edges
from ess.errors import EssError, did_you_mean
from ess.model.refs import Kind, Ref, name_order
from ess.model.system import FAMILIES, Model

if TYPE_CHECKING:
    Graph: TypeAlias = nx.DiGraph[Ref]

_KIND_ORDER = {kind: index for index, kind in enumerate(Kind)}


def dependency_graph(*revisions: Model) -> Graph:
    """The union of the revisions' graphs. An edge runs from a dependent to its dependency, with a `verb`."""
    graph: Graph = nx.DiGraph()
    verbs: dict[tuple[Ref, Ref], Verb] = {}
    for model in revisions:
        graph.add_nodes_from(Ref(kind, name) for kind in FAMILIES for name in model.family(kind))
        for edge in chain(declared_edges(model), reaction_edges(model), carried_edges(model)):
            verbs.setdefault((edge.dependent, edge.dependency), edge.verb)
    graph.add_edges_from((*ends, {"verb": verb}) for ends, verb in verbs.items())
    return graph


def edges_of(graph: Graph) -> Iterator[Edge]:
    return (
        Edge(dependent, data["verb"], dependency) for dependent, dependency, data in graph.edges(data=True)
    )


def around(graph: Graph, name: str) -> Graph:
    """The constructs called `name`, all that they depend on, and all that depends on them."""
    centre = [ref for ref in graph if ref.name == name]
    if not centre:
        raise EssError(f"nothing is called `{name}`{did_you_mean(name, {ref.name for ref in graph})}")
    directions = (graph, graph.reverse(copy=False))
    return graph.subgraph(ref for way in directions for layer in nx.bfs_layers(way, centre) for ref in layer)


def ref_order(ref: Ref) -> tuple[int, list[str], str]:
    return _KIND_ORDER[ref.kind], name_order(ref.name), ref.member


def paths_from(graph: Graph, changed: Ref) -> dict[Ref, Path]:
    """`changed` and all that depends on it, nearest first, each with its shortest path. Names break ties."""
    paths = {changed: Path()}
    if changed in graph:
        walk = nx.bfs_edges(
            graph, changed, reverse=True, sort_neighbors=lambda refs: sorted(refs, key=ref_order)
        )
        for dependency, dependent in walk:
            verb = graph[dependent][dependency]["verb"]
            paths[dependent] = paths[dependency].then(Edge(dependent, verb, dependency))
    return paths
