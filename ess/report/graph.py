"""The dependency graph as Mermaid or DOT. A box around each domain stands for its `declared-in` edges."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from attrs import frozen

from ess.closure import Edge, Verb, edges_of
from ess.closure.edges import describe
from ess.closure.graph import ref_order
from ess.model.refs import Kind, Ref

if TYPE_CHECKING:
    from ess.closure.graph import Graph


@frozen
class _Drawing:
    ids: dict[Ref, str]
    boxes: dict[str, list[Ref]]
    """By domain. What belongs to none is under the empty name."""
    edges: list[Edge]


def _drawing(graph: Graph) -> _Drawing:
    edges = sorted(edges_of(graph), key=lambda edge: (ref_order(edge.dependent), ref_order(edge.dependency)))
    domains = {edge.dependent.name: edge.dependency.name for edge in edges if edge.verb is Verb.DECLARED_IN}
    drawn = [edge for edge in edges if edge.verb is not Verb.DECLARED_IN]
    ends = {ref for edge in drawn for ref in (edge.dependent, edge.dependency)}
    refs = sorted((ref for ref in graph if ref in ends or ref.kind is not Kind.DOMAIN), key=ref_order)
    boxes: dict[str, list[Ref]] = {}
    for ref in refs:
        boxes.setdefault(ref.name if ref.kind is Kind.DOMAIN else domains.get(ref.name, ""), []).append(ref)
    return _Drawing({ref: f"n{index}" for index, ref in enumerate(refs)}, dict(sorted(boxes.items())), drawn)


def _label(ref: Ref, domain: str) -> str:
    return describe(ref).replace(f" {domain}.", " ", 1)


def _quoted(text: str, *, entity_start: str) -> str:
    """Both languages take numbered character entities, so no name can end its quotes."""
    return '"' + re.sub(r"[^\w ./-]", lambda found: f"{entity_start}{ord(found[0])};", text) + '"'


def mermaid(graph: Graph) -> Iterator[str]:
    quoted = partial(_quoted, entity_start="#")
    drawing = _drawing(graph)
    ids = drawing.ids
    yield "flowchart LR"
    for index, (domain, refs) in enumerate(drawing.boxes.items()):
        nodes = [f"{ids[ref]}[{quoted(_label(ref, domain))}]" for ref in refs]
        boxed = [f"subgraph d{index}[{quoted(domain)}]", *(f"  {node}" for node in nodes), "end"]
        yield from (f"  {line}" for line in (boxed if domain else nodes))
    yield from (f"  {ids[edge.dependent]} -->|{edge.verb}| {ids[edge.dependency]}" for edge in drawing.edges)


def dot(graph: Graph) -> Iterator[str]:
    quoted = partial(_quoted, entity_start="&#")
    drawing = _drawing(graph)
    ids = drawing.ids
    yield from ("digraph ess {", "  rankdir=LR;", "  node [shape=box];")
    for index, (domain, refs) in enumerate(drawing.boxes.items()):
        nodes = [f"{ids[ref]} [label={quoted(_label(ref, domain))}];" for ref in refs]
        boxed = [
            f"subgraph cluster_{index} {{",
            f"  label={quoted(domain)};",
            *(f"  {n}" for n in nodes),
            "}",
        ]
        yield from (f"  {line}" for line in (boxed if domain else nodes))
    yield from (
        f'  {ids[edge.dependent]} -> {ids[edge.dependency]} [label="{edge.verb}"];' for edge in drawing.edges
    )
    yield "}"
