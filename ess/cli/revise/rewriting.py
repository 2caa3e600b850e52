"""The verbs that change a file: `prompt`, `run`, `adopt` and `rollback`."""

from __future__ import annotations

import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from ess.cli.conventions import REFUSED, format_option
from ess.cli.revise.common import (
    FILE,
    caution,
    name_of,
    optional_path,
    project_options,
    show,
    tell,
    the_project,
    timeout_option,
    version_option,
)
from ess.report import revise_json, revise_text
from ess.revise import versions
from ess.revise.history import histories
from ess.revise.jobs import Rewriter, run_jobs
from ess.revise.model import ReviseError
from ess.revise.project import Project
from ess.revise.prompt import DEFAULT_BUDGET, build_prompt
from ess.revise.scan import Finding, examine
from ess.revise.versions import is_edited

_budget_option = click.option(
    "--budget",
    type=click.IntRange(min=2000),
    metavar="CHARACTERS",
    default=DEFAULT_BUDGET,
    show_default=True,
    help="The most that the excerpts from transcripts may take.",
)


@click.command()
@click.argument("path", type=FILE)
@_budget_option
@project_options
def prompt(path: Path, budget: int) -> None:
    """Print what `run` would send to the agent."""
    project = the_project()
    (history,) = histories(project, project.name_of(path))
    click.echo(revise_text.printable(build_prompt(project.database, examine(history), budget)), nl=False)


@click.command()
@optional_path
@click.option("--agent", required=True, metavar="COMMAND", help="It reads a prompt and prints its answer.")
@timeout_option
@_budget_option
@project_options
@format_option()
def run(path: Path | None, agent: str, timeout: float, budget: int, output_format: str) -> None:
    """Have an agent propose a rewrite.

    With PATH, of that file. Without, of each slipping file that has no proposal waiting.
    """
    project = the_project()
    targets = _targets(project, name_of(project, path))
    # Before the agent is paid for a rewrite that could not be adopted.
    caution(project, [target.history for target in targets])
    intact = [target.history.file for target in targets if not is_edited(project, target.history.file)]
    with _stopping_cleanly():
        outcome = run_jobs(project.database, targets, Rewriter(agent, timeout, budget), _announce)
    tell("Warning", (f"{f.path} was edited while the agent ran" for f in intact if is_edited(project, f)))
    text = revise_text.outcome(outcome.jobs) if targets else "No file needs a rewrite, so no job was started."
    show(output_format, text, revise_json.outcome(outcome))
    errors = [f"{name} already has a job queued or running" for name in outcome.busy]
    errors += [f"job {job.id} on {job.path} failed: {job.error}" for job in outcome.jobs if job.error]
    tell("Error", errors)
    if errors:
        sys.exit(REFUSED)


@click.command()
@optional_path
@version_option("The rewrite to adopt.  [default: the newest]")
@project_options
@format_option()
def adopt(path: Path | None, number: int | None, output_format: str) -> None:
    """Write a proposal over its file, unless that was edited."""
    project = the_project()
    switch = versions.adopt(project, name_of(project, path), number)
    show(output_format, revise_text.switched("Adopted", switch), revise_json.switch(switch))


@click.command()
@optional_path
@project_options
@format_option()
def rollback(path: Path | None, output_format: str) -> None:
    """Undo `adopt`, unless the file was edited."""
    project = the_project()
    switch = versions.rollback(project, name_of(project, path))
    show(output_format, revise_text.switched("Restored", switch), revise_json.switch(switch))


def _targets(project: Project, name: str | None) -> list[Finding]:
    findings = [examine(history) for history in histories(project, name)]
    if not findings:
        raise ReviseError(
            "there is no version to rewrite; start with: ess revise track PATH --guards KIND..."
        )
    if name:
        return findings
    slipping = [finding for finding in findings if finding.slipping]
    waiting = [finding.history.file.path for finding in slipping if finding.history.file.proposals]
    tell("Note", (f"{path} has a proposal waiting; name the file to ask for another" for path in waiting))
    return [finding for finding in slipping if not finding.history.file.proposals]


def _announce(target: Finding) -> None:
    if sys.stderr.isatty():
        tell("Rewriting", [f"{target.history.file.path} v{target.version.number}"])


@contextlib.contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """Take a polite kill, or a closed terminal, as Ctrl-C, which stops the agent and fails the job."""
    fatal = [
        number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) is signal.SIG_DFL
    ]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
