"""The verbs that only look: `scan`, `status`, `diff`, `compare` and `report`."""

from __future__ import annotations

import sys
from itertools import islice
from pathlib import Path

import click

from ess.cli.conventions import GATE_FAILED, format_option
from ess.cli.revise.common import (
    FILE,
    caution,
    name_of,
    optional_path,
    project_options,
    show,
    the_project,
    version_option,
)
from ess.files import write_atomically
from ess.report import revise_json, revise_text
from ess.revise.compare import compare as compare_versions
from ess.revise.excerpts import choose_excerpts
from ess.revise.history import histories
from ess.revise.jobs import list_jobs
from ess.revise.model import ReviseError
from ess.revise.scan import examine
from ess.revise.versions import tracked_file

_EXCERPTS_ON_THE_PAGE = 5


@click.command()
@optional_path
@click.option("--check", is_flag=True, help="Exit with status 4 if a file is slipping.")
@project_options
@format_option()
def scan(path: Path | None, check: bool, output_format: str) -> None:
    """Say which files are slipping, and why.

    It is safe to scan after every run: looking often does not add false alarms.
    """
    project = the_project()
    found = histories(project, name_of(project, path))
    if check and not found:
        raise ReviseError(f"there is nothing to check: {project.database.name} has no tracked file")
    findings = [examine(history) for history in found]
    caution(project, found)
    show(output_format, revise_text.scan(findings), revise_json.scan(findings))
    if check and any(finding.slipping for finding in findings):
        sys.exit(GATE_FAILED)


@click.command()
@optional_path
@project_options
@format_option()
def status(path: Path | None, output_format: str) -> None:
    """List each file's versions and jobs."""
    project = the_project()
    name = name_of(project, path)
    jobs, found = list_jobs(project.database, name), histories(project, name)
    caution(project, found)
    show(output_format, revise_text.status(found, jobs), revise_json.status(found, jobs))


@click.command()
@click.argument("path", type=FILE)
@version_option("The version to show.  [default: the newest]")
@project_options
@format_option()
def diff(path: Path, number: int | None, output_format: str) -> None:
    """Show what a version changed."""
    project = the_project()
    with project.database.reading() as connection:
        file = tracked_file(connection, project.name_of(path))
    version = file.version(number) if number else file.versions[-1]
    text = revise_text.diff(file, version)
    show(output_format, text, revise_json.version_text(file, version, text))


@click.command()
@optional_path
@version_option("The child to judge.  [default: the current version, or else its newest rewrite]")
@project_options
@format_option()
def compare(path: Path | None, number: int | None, output_format: str) -> None:
    """Say whether a rewrite does better than its parent."""
    if number and not path:
        raise click.UsageError("--version needs a PATH")
    project = the_project()
    found = histories(project, name_of(project, path))
    results = [result for history in found if (result := compare_versions(history, number))]
    if path and not results:
        raise ReviseError(f"{found[0].file.path} v1 has no parent to be compared with")
    caution(project, found)
    show(output_format, revise_text.comparisons(results), revise_json.comparisons(results))


@click.command()
@click.option(
    "-o", "--output", type=FILE, default="revise-report.html", show_default=True, help="Or - to print."
)
@project_options
def report(output: Path) -> None:
    """Write one page with the scores, lineage and jobs."""
    # Only this verb should pay for importing jinja2.
    from ess.report.revise_html import page

    project = the_project()
    jobs = list_jobs(project.database)
    written = page(
        histories(project),
        jobs,
        lambda finding: list(islice(choose_excerpts(project.database, finding.since), _EXCERPTS_ON_THE_PAGE)),
    )
    if output == Path("-"):
        click.echo(written, nl=False)
    else:
        write_atomically(output, written)
        click.echo(revise_text.printable(f"Wrote {output}."))
