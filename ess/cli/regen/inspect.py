"""The `regen` verbs that leave artifacts and the manifest alone."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from ess.cli.conventions import GATE_FAILED, REFUSED, echo_json, format_option
from ess.cli.regen import options
from ess.regen import history, log, steps
from ess.regen.context import Delta
from ess.regen.project import Project
from ess.regen.status import survey
from ess.report import regen as report


@click.command(short_help="List format errors, and what is not up to date.")
@options.root
@click.option("--all", "everything", is_flag=True, help="List what is up to date too.")
@format_option()
def status(root: Path, everything: bool, output_format: str) -> None:
    """List format errors, and what is stale, modified, missing or an orphan.

    Exits 0 when all is up to date, 1 for format errors, and otherwise 4.
    """
    found = survey(Project(root))
    if output_format == "json":
        echo_json(report.status_json(found))
    else:
        click.echo(report.status_text(found, everything=everything))
    is_owed = any(artifact.states for artifact in found.artifacts)
    sys.exit(REFUSED if found.problems else GATE_FAILED if is_owed else 0)


@click.command(short_help="Print what a generator needs for an artifact.")
@click.argument("name", required=False)
@options.root
@options.delta
@options.fresh
@options.force
@click.option(
    "--dump", is_flag=True, help="Write code-from-spec/.dump/<name>.xml; without NAME, for every node."
)
def chain(name: str | None, root: Path, delta: Delta, fresh: bool, force: bool, dump: bool) -> None:
    """Print the old text of what changed, the existing artifact, and the current spec.

    The next `ess regen write NAME` is recorded against the chain printed here.
    """
    if name is None and not dump:
        raise click.UsageError("Missing argument 'NAME'.")
    project = Project(root)
    for target in steps.find_all(project) if name is None else [steps.find(project, name)]:
        if dump:
            click.echo(f"wrote {steps.dump(target, delta, fresh=fresh)[0]}")
        else:
            # As bytes, or click would take escape sequences out of the content.
            click.echo(steps.show(target, delta, fresh=fresh, force=force).text.encode(), nl=False)


@click.command(short_help="Rates of unchanged answers and failed checks.")
@options.root
@format_option()
def stats(root: Path, output_format: str) -> None:
    """By mode, the rate of unchanged answers, and of failed checks against the amount of old text."""
    found = log.stats(Project(root))
    for number in found.damaged_lines:
        click.echo(f"Warning: {log.PATH}:{number}: damaged, and not counted", err=True)
    if output_format == "json":
        echo_json(report.stats_json(found))
    else:
        click.echo(report.stats_text(found))


@click.group()
def cache() -> None:
    """Rebuild or prune the cache of old chains."""


@cache.command()
@options.root
def rebuild(root: Path) -> None:
    """Cache every current chain, and find stale artifacts' old chains in git history."""
    click.echo(report.rebuilt_text(history.rebuild(Project(root))))


@cache.command()
@options.root
def prune(root: Path) -> None:
    """Delete whatever the manifest does not lead to."""
    click.echo(report.pruned_text(history.prune(Project(root))))
