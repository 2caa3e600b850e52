"""`ess regen`: regenerate files from a Code from Spec tree, and tell the agent what changed."""

from __future__ import annotations

import click

from ess.cli.regen import inspect, produce


@click.group()
def command() -> None:
    """Tell an agent that regenerates code what changed.

    Works on a Code from Spec v5 tree. NAME is SPEC/a/b, ARTIFACT/a/b, or the path of that node's output.
    """


for verb in (
    inspect.status,
    inspect.chain,
    inspect.stats,
    inspect.cache,
    produce.write,
    produce.accept,
    produce.run,
    produce.mcp,
):
    command.add_command(verb)
