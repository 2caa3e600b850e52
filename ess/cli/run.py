"""`ess conform run`: run scenarios against a target."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path

import click

from ess import exact_json
from ess.cli import targets
from ess.cli.conventions import format_option, guard_outputs, progress, tell, warn
from ess.cli.obliged import SuiteOptions, now_option, suite_options
from ess.conform.evidence import Recorder, check_is_evidence
from ess.conform.process.client import TIMEOUT
from ess.conform.runner import DEADLINE, Shard, Status, run, select
from ess.conform.suite import REFERENCE_VERSION, Suite
from ess.errors import EssError
from ess.files import naming, write_atomically
from ess.report import run as report
from ess.report.run import Account
from ess.report.terminal import painter

_EXIT_STATUSES = {None: 0, Status.PASSED: 0, Status.FAILED: 1, Status.UNSUPPORTED: 1, Status.ERROR: 3}
_FILE = click.Path(dir_okay=False, path_type=Path)
_LONGEST_WAIT = 86_400
_SOURCE_SUFFIXES = (".py", ".toml", ".yaml", ".yml")
"""What a target imports or reads is not known beforehand, so every such file counts as an input."""
_RUST_TARGETS = {"interpreted": targets.MODEL}


class _Run(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """What follows `--` is the argument `program`, so that it is never taken for the specification."""
        end = args.index("--") if "--" in args else len(args)
        try:
            left = super().parse_args(ctx, args[:end])
        except click.UsageError as problem:
            read = self.make_context(None, args[:end], resilient_parsing=True, ignore_unknown_options=True)
            _void(_reports(read.params.get("json_file"), read.params.get("junit_file")), problem)
            raise
        ctx.params["program"] = tuple(args[end + 1 :])
        return left

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PROGRAM [ARGS]...]"]


def _seconds(written: str | float) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(seconds := float(written)) and 0 <= seconds <= _LONGEST_WAIT:
            return seconds
    raise ValueError(f"`{written}` is not a number of seconds from 0 to {_LONGEST_WAIT}")


@click.command("run", cls=_Run)
@suite_options
@click.option(
    "--target", required=True, metavar="TARGET", help="A URL, model, process or package.module:name."
)
@click.option(
    "--binding", type=_FILE, help="An ess-http/1 file: the service's routes, credentials and reset."
)
@click.option(
    "--target-dir",
    type=click.Path(path_type=Path),
    help="Where the program starts, or the module is found.  [default: here]",
)
@click.option(
    "--target-timeout",
    type=_seconds,
    default=TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="How long the target has for each answer.",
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
@click.option("--strict/--allow-incomplete", help="Exit 3 if the suite leaves anything untested.")
@click.option("--report-format", hidden=True)
def command(
    *,
    source: SuiteOptions,
    target: str,
    binding: Path | None,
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
    strict: bool,
    report_format: str | None,
    program: tuple[str, ...],
) -> None:
    """Run scenarios against a target. With --from, only those that are in --scope, by default owed.

    Exit status: 0 all that ran passed, 1 one failed or was unsupported, 2 the target did not start,
    3 one ended in an error.
    """
    wanted = targets.Wanted(_RUST_TARGETS.get(target, target), program, target_dir, target_timeout, binding)
    source = source.or_here() if wanted.name == targets.MODEL or wanted.is_url or binding else source
    # Absolute, since a Python target may change the current folder.
    reports, log = _reports(json_file, junit_file), evidence and evidence.absolute()
    with _voiding_on_failure(reports):
        _guard([json_file, junit_file, evidence], [*source.files(), *wanted.files()])
        _mark_unfinished(reports, "the run is under way, or was stopped")
        if report_format is not None:
            raise click.UsageError(
                "the Rust tool's report formats are not written; leave out --report-format"
            )
        wanted.check(source.path)
        if evidence is not None:
            check_is_evidence(evidence)
        found = source.obliged()
        suite, model, gaps = found.suite, found.model, source.gaps(found)
        if found.edited or (found.is_stale and wanted.name != targets.MODEL):
            warn(f"{found.staleness}, so these results say nothing about it")
            model = None
        selection = select(suite, patterns=patterns, reached=found.reached, shard=shard)
        with targets.started(wanted, found, source.suite_file) as system, contextlib.ExitStack() as stack:
            recorder = log and Recorder(log, suite.provenance, system.implementation, now)
            record = stack.enter_context(recorder).add if recorder else None
            names = progress(selection.names, "Running scenarios")
            ran = run(suite, system, only=names, model=model, deadline=deadline, on_result=record)
    account = Account(suite, ran, selection, shard, source.path, source.scope, gaps)
    # The files come first: standard output may be a pipe that has closed.
    for kind, file in reports.items():
        write_atomically(file, f"{_rendered(account, kind)}\n")
    click.echo(_rendered(account, output_format, verbose))
    status = _EXIT_STATUSES[ran.status]
    if strict and not status and (ran.unchecked or gaps.leaves_anything or _is_silent_on_gaps(suite)):
        tell("--strict: the run does not show that it tests all of the specification")
        status = _EXIT_STATUSES[Status.ERROR]
    raise click.exceptions.Exit(status)


def _reports(json_file: Path | None, junit_file: Path | None) -> dict[str, Path]:
    return {kind: file.absolute() for kind, file in (("json", json_file), ("junit", junit_file)) if file}


def _guard(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    named = list(filter(None, outputs))
    sources = [file for file in named if file.suffix.lower() in _SOURCE_SUFFIXES and file.exists()]
    guard_outputs(named, [*inputs, *sources])


def _mark_unfinished(reports: Mapping[str, Path], why: str) -> None:
    """An earlier run's report must not stand for this one, however this one ends."""
    for kind, file in reports.items():
        write_atomically(file, f"{report.unfinished(kind, why)}\n")


@contextlib.contextmanager
def _voiding_on_failure(reports: Mapping[str, Path]) -> Iterator[None]:
    try:
        yield
    except (EssError, click.ClickException) as problem:
        _void(reports, problem)
        raise


def _void(reports: Mapping[str, Path], problem: EssError | click.ClickException) -> None:
    """Only a file that is a report already is touched, since the others may not have been guarded yet."""
    why = problem.format_message() if isinstance(problem, click.ClickException) else str(problem)
    for kind, file in reports.items():
        with contextlib.suppress(EssError), naming(file):
            if file.is_file() and report.is_report(file):
                _mark_unfinished({kind: file}, why)


def _is_silent_on_gaps(suite: Suite) -> bool:
    """The Rust tool's first format does not say what it leaves out."""
    return suite.provenance.suite_version == REFERENCE_VERSION


def _rendered(account: Account, output_format: str, verbose: bool = False) -> str:
    if output_format == "json":
        return exact_json.indented(report.json_document(account))
    if output_format == "junit":
        return report.junit_document(account)
    return "\n".join(report.lines(account, painter(), verbose=verbose))
