"""`ess diff`: what changed between two revisions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from ess.cli.conventions import echo_json, echo_lines, format_option, progress, prove_option
from ess.cli.gating import Gating, conclude, gate_options
from ess.cli.loading import Revisions, revision_options

if TYPE_CHECKING:
    from ess.delta import Delta
    from ess.delta.gate import Ruling


@click.command("diff")
@gate_options()
@revision_options
@prove_option
@format_option("markdown", "github", "html")
def command(revisions: Revisions, gating: Gating, prove: bool, output_format: str) -> None:
    """Say what changed between two revisions, which way it goes, and whom it breaks."""
    from ess.delta import diff

    gating.guard(revisions)
    with revisions.digesting():
        delta = diff(revisions.before, revisions.after, prove=prove, progress=progress)
    ruling = gating.rule(revisions, delta)
    _print(delta, ruling, output_format, revisions)
    conclude(delta, ruling)


def _print(delta: Delta, ruling: Ruling | None, output_format: str, revisions: Revisions) -> None:
    match output_format:
        case "json":
            from ess.report.delta_json import document

            echo_json(document(delta, ruling))
        case "markdown":
            from ess.report.pull_request import markdown

            click.echo(markdown(delta, ruling))
        case "github":
            from ess.report.pull_request import commands

            echo_lines(commands(delta, ruling, revisions.root()))
        case "html":
            from ess.report.html import page

            click.echo(page(delta, ruling=ruling))
        case _:
            from ess.report import delta_text
            from ess.report.terminal import painter

            echo_lines(delta_text.lines(delta, painter()))
