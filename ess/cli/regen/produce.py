"""The `regen` verbs that write artifacts or the manifest."""

from __future__ import annotations

import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ess.cli.conventions import GATE_FAILED, REFUSED, echo_json, format_option
from ess.cli.group import missing_extra
from ess.cli.regen import options
from ess.regen import steps
from ess.regen.attempt import Settings
from ess.regen.context import Delta
from ess.regen.project import FILE_LIMIT, Project
from ess.regen.run import Run
from ess.report import regen as report


@click.command(short_help="Write an artifact from standard input.")
@click.argument("name")
@options.root
@click.option(
    "--force", is_flag=True, help="Overwrite a file that was edited by hand, or empty one that is not."
)
def write(name: str, root: Path, force: bool) -> None:
    """Write standard input to the node's output, and record it against the chain that was last printed."""
    project = Project(root)
    content = sys.stdin.buffer.read(FILE_LIMIT + 1)
    # In a pipeline, this is what a generator that failed leaves behind.
    if not content.strip() and not force and (steps.find(project, name).existing or b"").strip():
        raise click.ClickException("standard input is empty; to empty the file, add --force")
    written = steps.write(project, name, content, force=force)
    click.echo(f"wrote {written.path}")
    for note in report.written_notes(written):
        click.echo(f"Warning: {note}", err=True)


@click.command(short_help="Record a file as it is, or drop an orphan.")
@click.argument("name")
@options.root
def accept(name: str, root: Path) -> None:
    """Record the file as it is against the current spec. For an orphan, drop its entry and keep its file."""
    click.echo(report.accepted_text(steps.accept(Project(root), name)))


@click.command(short_help="Have an agent regenerate what is stale.")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@options.root
@click.option("--agent", required=True, metavar="COMMAND", help="Reads a prompt, and prints the file.")
@click.option("--check", metavar="COMMAND", help="Keep a result only if this exits 0 with the file in place.")
@click.option(
    "--jobs", "-j", type=click.IntRange(1, 64), default=1, show_default=True, help="Agents at once."
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=600,
    show_default=True,
    metavar="SECONDS",
    help="For each call of the agent or the check.",
)
@options.delta
@options.fresh
@options.force
@format_option()
def run(names: tuple[str, ...], root: Path, output_format: str, **settings: Any) -> None:
    """Regenerate what is stale or missing, rank by rank: everything, or the NAMEs given.

    Commands run in the project root, without a shell, with ESS_ARTIFACT and ESS_OUTPUT set.
    Exits 0 when all is up to date afterwards, 1 for format errors, and otherwise 4.
    """
    regeneration = Run(Project(root), Settings(**settings), names)
    outcomes = []
    with _ending_cleanly(), contextlib.closing(regeneration.outcomes()) as stream:
        for outcome in stream:
            outcomes.append(outcome)
            if output_format == "text":
                click.echo(report.outcome_text(outcome))
    remaining = regeneration.remaining()
    if output_format == "json":
        echo_json(report.run_json(outcomes, remaining))
    else:
        click.echo(report.run_summary(outcomes, remaining))
    sys.exit(REFUSED if remaining.problems else GATE_FAILED if remaining.artifacts else 0)


@contextlib.contextmanager
def _ending_cleanly() -> Iterator[None]:
    """Take `kill` and a closed terminal as Ctrl-C, so that agents end and a result on trial is taken back."""
    with contextlib.ExitStack() as undo:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                undo.callback(signal.signal, number, signal.SIG_DFL)
        yield


@click.command(short_help="Serve the format's eight MCP tools.")
@options.root
@options.delta
def mcp(root: Path, delta: Delta) -> None:
    """Serve the format's eight tools over standard input and output, in place of framework-mcp."""
    try:
        from ess.cli.regen.server import build_server
    except ModuleNotFoundError as missing:
        raise click.ClickException(missing_extra("regen", missing)) from missing
    build_server(root, delta).run()
