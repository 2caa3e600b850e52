"""`ess conform run`: run scenarios against a target."""

from __future__ import annotations

import contextlib
import math
from datetime import datetime
from pathlib import Path

import click

from ess import exact_json
from ess.cli import targets
from ess.cli.conventions import format_option, progress
from ess.cli.obliged import now_option, obliged, suite_options, warn
from ess.conform.evidence import Recorder
from ess.conform.process.client import TIMEOUT
from ess.conform.runner import DEADLINE, Shard, Status, run, select
from ess.files import write_atomically
from ess.report import run as report
from ess.report.run import Account
from ess.report.terminal import painter

_EXIT_STATUSES = {None: 0, Status.PASSED: 0, Status.FAILED: 1, Status.UNSUPPORTED: 1, Status.ERROR: 3}
_FILE = click.Path(dir_okay=False, path_type=Path)
_LONGEST_WAIT = 86_400


def _seconds(written: str | float) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(seconds := float(written)) and 0 <= seconds <= _LONGEST_WAIT:
            return seconds
    raise ValueError(f"`{written}` is not a number of seconds from 0 to {_LONGEST_WAIT}")


@click.command("run")
@suite_options
@click.option("--target", required=True, metavar="TARGET", help="model, process or package.module:factory.")
@click.option(
    "--target-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Where the program starts, or the module is found.  [default: here]",
)
@click.option(
    "--target-timeout",
    type=_seconds,
    default=TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="How long the program has for each answer.",
)
@click.option(
    "--deadline",
    type=_seconds,
    default=DEADLINE,
    show_default=True,
    metavar="SECONDS",
    help="How long an eventual step is polled.",
)
@click.option("--scenario", "patterns", multiple=True, metavar="PATTERN", help="Only such ids. Repeats.")
@click.option("--shard", type=Shard.parse, metavar="I/N", help="Only the I-th of N parts.")
@click.option("--evidence", type=_FILE, help="Append each result to this file.")
@now_option("The time to write into the evidence")
@format_option("junit")
@click.option("--json", "--report-out", "json_file", type=_FILE, help="Also write the JSON report here.")
@click.option("--junit", "junit_file", type=_FILE, help="Also write JUnit XML here.")
@click.option("--verbose", "-v", is_flag=True, help="List what passed too, and show a target's tracebacks.")
# The Rust tool needs these two for the exit statuses that we always give.
@click.option("--strict", is_flag=True, hidden=True, expose_value=False)
@click.option("--report-format", type=click.Choice(["1", "2"]), hidden=True, expose_value=False)
@click.argument("program", nargs=-1, metavar="[-- PROGRAM [ARGS]...]")
def command(
    *,
    path: str | None,
    suite_file: Path | None,
    thorough: bool,
    old: str | None,
    target: str,
    target_dir: Path | None,
    target_timeout: float,
    deadline: float,
    patterns: tuple[str, ...],
    shard: Shard | None,
    evidence: Path | None,
    now: datetime | None,
    output_format: str,
    json_file: Path | None,
    junit_file: Path | None,
    verbose: bool,
    program: tuple[str, ...],
) -> None:
    """Run scenarios against a target. With --from, only those that are owed or new.

    Exit status: 0 all that ran passed, 1 one failed or was unsupported, 2 the target did not start,
    3 one ended in an error.
    """
    wanted = targets.Wanted(target, program, target_dir, target_timeout)
    wanted.check(path)
    _check_distinct(suite=suite_file, evidence=evidence, json=json_file, junit=junit_file)
    found = obliged(path, suite_file, thorough, old)
    suite, model = found.suite, found.model
    if found.is_stale and target != targets.MODEL:
        warn(f"{found.staleness}, so these results say nothing about it")
        model = None
    selection = select(suite, patterns=patterns, reached=found.reached, shard=shard)
    with targets.started(wanted, found, suite_file) as system, contextlib.ExitStack() as stack:
        record = None
        if evidence is not None:
            record = stack.enter_context(Recorder(evidence, suite.provenance, system.implementation, now)).add
        names = progress(selection.names, "Running scenarios")
        ran = run(suite, system, only=names, model=model, deadline=deadline, on_result=record)
    account = Account(suite, ran, selection, shard, path)
    click.echo(_rendered(account, output_format, verbose))
    for file, kind in ((json_file, "json"), (junit_file, "junit")):
        if file is not None:
            write_atomically(file, f"{_rendered(account, kind)}\n")
    raise click.exceptions.Exit(_EXIT_STATUSES[ran.status])


def _rendered(account: Account, output_format: str, verbose: bool = False) -> str:
    if output_format == "json":
        return exact_json.indented(report.json_document(account))
    if output_format == "junit":
        return report.junit_document(account)
    return "\n".join(report.lines(account, painter(), verbose=verbose))


def _check_distinct(**files: Path | None) -> None:
    """A report written over the evidence or the suite would destroy it."""
    options: dict[Path, str] = {}
    for option, file in files.items():
        if file is not None and (other := options.setdefault(file.resolve(), option)) != option:
            raise click.UsageError(f"--{other} and --{option} name the same file")
