"""`ess regen`: regenerate files from a Code from Spec tree, and tell the agent what changed."""

from __future__ import annotations

import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import click

from ess.cli.conventions import GATE_FAILED, REFUSED, echo_json, format_option
from ess.cli.group import missing_extra
from ess.regen import cache, install, log, steps
from ess.regen.context import Delta
from ess.regen.project import FILE_LIMIT, Project
from ess.regen.run import Run, Settings
from ess.regen.status import survey
from ess.report import regen as report

_root_option = click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="The folder that holds code-from-spec/.  [default: the current one]",
)
_delta_option = click.option(
    "--delta",
    type=click.Choice(get_args(Delta), case_sensitive=False),
    default="previous",
    show_default=True,
    help="How to show what changed: tags alone, the previous text too, or also the changed words.",
)
_fresh_option = click.option("--fresh", is_flag=True, help="Withhold the old artifact and the old text.")
_force_option = click.option("--force", is_flag=True, help="Go on even if the file was edited by hand.")


@click.group()
def command() -> None:
    """Tell an agent that regenerates code what changed.

    Works on a Code from Spec v5 tree. NAME is SPEC/a/b, ARTIFACT/a/b, or the path of that node's output.
    """


@command.command(short_help="List format errors, and what is not up to date.")
@_root_option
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


@command.command(short_help="Print what a generator needs for an artifact.")
@click.argument("name", required=False)
@_root_option
@_delta_option
@_fresh_option
@_force_option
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
            click.echo(f"wrote {steps.dump(target, delta, fresh=fresh)}")
        else:
            # As bytes, or click would take escape sequences out of the content.
            click.echo(steps.show(target, delta, fresh=fresh, force=force).text.encode(), nl=False)


@command.command(short_help="Write an artifact from standard input.")
@click.argument("name")
@_root_option
@click.option("--force", is_flag=True, help="Overwrite a hand edit, and take an answer that looks doubtful.")
def write(name: str, root: Path, force: bool) -> None:
    """Write standard input to the node's output, and record it against the chain that was last printed.

    Exits 4, and writes nothing, for a doubtful answer, a question, or the old file after its spec changed.
    """
    outcome = steps.write(Project(root), name, sys.stdin.buffer.read(FILE_LIMIT + 1), force=force)
    if outcome.is_kept:
        click.echo(f"wrote {outcome.path}")
    if outcome.detail or not outcome.is_kept:
        click.echo(report.outcome_text(outcome), err=True)
    sys.exit(0 if outcome.is_kept else GATE_FAILED)


@command.command(short_help="Put back what run or write replaced.")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@_root_option
@_force_option
def restore(names: tuple[str, ...], root: Path, force: bool) -> None:
    """Put back the files and manifest entries that the last `run` or `write` replaced, or those of the NAMEs.

    Each call goes one step further back. What it takes away is kept, and it says where.
    """
    click.echo(report.restored_text(install.restore(Project(root), names, force=force)))


@command.command(short_help="Record a file as it is, or drop an orphan.")
@click.argument("name")
@_root_option
def accept(name: str, root: Path) -> None:
    """Record the file as it is against the current spec. For an orphan, drop its entry and keep its file."""
    click.echo(report.accepted_text(steps.accept(Project(root), name)))


@command.command(short_help="Have an agent regenerate what is stale.")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@_root_option
@click.option(
    "--agent",
    required=True,
    metavar="COMMAND",
    help="`claude`, `codex`, or any command that reads a prompt and prints the file.",
)
@click.option(
    "--check", metavar="COMMAND", help="Keep the change only if this exits 0 with all of it in place."
)
@click.option(
    "--retries",
    type=click.IntRange(0, 10),
    default=2,
    show_default=True,
    help="Further tries, each shown how the check failed.",
)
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
@_delta_option
@_fresh_option
@_force_option
@format_option()
def run(names: tuple[str, ...], root: Path, output_format: str, **settings: Any) -> None:
    """Regenerate what is stale or missing, rank by rank: everything, or the NAMEs given.

    `claude` and `codex` run with no tools. Any other command runs in the project root, without a shell,
    with ESS_ARTIFACT and ESS_OUTPUT set.

    Exits 0 when all is up to date afterwards, 1 for format errors, and otherwise 4.
    """
    regeneration = Run(Project(root), Settings(**settings), names, lambda text: click.echo(text, err=True))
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


@command.command(short_help="Serve the format's eight MCP tools.")
@_root_option
@_delta_option
def mcp(root: Path, delta: Delta) -> None:
    """Serve the format's eight tools over standard input and output, in place of framework-mcp."""
    try:
        from ess.cli.regen_mcp import build_server
    except ModuleNotFoundError as missing:
        raise click.ClickException(missing_extra("regen", missing)) from missing
    build_server(root, delta).run()


@command.command(short_help="Rates of unchanged answers and failed checks.")
@_root_option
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


@command.group("cache")
def cache_group() -> None:
    """Rebuild or prune the cache of old chains."""


@cache_group.command()
@_root_option
def rebuild(root: Path) -> None:
    """Cache every current chain, and find stale artifacts' old chains in git history."""
    click.echo(report.rebuilt_text(cache.rebuild(Project(root))))


@cache_group.command()
@_root_option
def prune(root: Path) -> None:
    """Delete whatever the manifest does not lead to."""
    click.echo(report.pruned_text(cache.prune(Project(root))))
