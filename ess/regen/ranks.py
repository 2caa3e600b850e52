"""The order of generation, and the cycles that leave none."""

from __future__ import annotations

import graphlib
from collections.abc import Iterator, Mapping

from ess.regen import names
from ess.regen.errors import Problem
from ess.regen.node import Node, problem_at


def needs(node: Node) -> dict[str, int]:
    """The SPEC and ARTIFACT names that a node refers to, each with the line that does."""
    return {
        value.text.partition("(")[0]: value.line
        for value in node.fields.references
        if value.text.startswith(("SPEC/", "ARTIFACT/"))
    }


def rank(nodes: Mapping[str, Node]) -> tuple[dict[str, int], list[Problem]]:
    """Every node's rank or, where there are cycles, a problem for each node on one."""
    graph: dict[str, list[str]] = {}
    for name, node in nodes.items():
        graph[name] = [*needs(node), *filter(None, [names.parent(name)])]
        graph[names.artifact_name(name)] = [name]
    ranks: dict[str, int] = {}
    try:
        for name in graphlib.TopologicalSorter(graph).static_order():
            ranks[name] = 1 + max((ranks[needed] for needed in graph.get(name, ())), default=-1)
    except graphlib.CycleError:
        return {}, list(_cycles(graph, nodes))
    return ranks, []


def _cycles(graph: dict[str, list[str]], nodes: Mapping[str, Node]) -> Iterator[Problem]:
    import networkx  # Slow to import, and a sound tree never needs it.

    edges = networkx.DiGraph((name, needed) for name in graph for needed in graph[name])
    for members in networkx.strongly_connected_components(edges):
        for name in members & nodes.keys():
            for needed, line in needs(nodes[name]).items():
                if needed in members:
                    yield problem_at(name, line, "ranking", f"a cycle: `{needed}` leads back to this node")
