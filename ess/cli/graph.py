"""`ess graph`: what depends on what."""

from __future__ import annotations

import click

from ess.cli.loading import load_model, path_option
from ess.closure.graph import around, dependency_graph
from ess.report import graph as drawing


@click.command("graph")
@path_option
@click.option("--around", "name", metavar="NAME", help="Only what NAME depends on, and what depends on it.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["mermaid", "dot"], case_sensitive=False),
    default="mermaid",
    show_default=True,
    help="How to print.",
)
def command(path: str, name: str | None, output_format: str) -> None:
    """Print what depends on what, as Mermaid or DOT."""
    graph = dependency_graph(load_model(path))
    draw = drawing.dot if output_format == "dot" else drawing.mermaid
    click.echo("\n".join(draw(graph if name is None else around(graph, name))))
