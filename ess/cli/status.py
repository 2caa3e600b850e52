"""`ess conform status`: where each scenario stands, given the evidence."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import click

from ess.cli.conventions import GATE_FAILED, echo_json, format_option
from ess.cli.obliged import now_option, obliged, suite_options, warn
from ess.conform.evidence import Record, read_evidence
from ess.conform.runner import is_match
from ess.conform.standing import Horizon, HorizonError, declared_horizons, standings
from ess.conform.suite import Suite, SuiteError
from ess.report import standing as report
from ess.report.terminal import painter

_OPTION = "--horizon"


def _horizon(written: str) -> Horizon:
    pattern, _, length = written.rpartition("=")
    try:
        return Horizon.parse(pattern or "*", length, _OPTION)
    except HorizonError as problem:
        raise ValueError(str(problem)) from problem


@click.command("status")
@suite_options
@click.option(
    "--evidence",
    "files",
    required=True,
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file that runs appended to. Repeats.",
)
@click.option(
    _OPTION,
    "asked",
    multiple=True,
    type=_horizon,
    metavar="[PATTERN=]LENGTH",
    help="How long a result stays good, as in 30d. Adds to those of pyproject.toml. Repeats.",
)
@click.option("--implementation", metavar="NAME", help="Count only this implementation's results.")
@click.option("--implementation-version", "version", metavar="VERSION", help="Count only this version's.")
@now_option("The time to judge at")
@format_option()
def command(
    *,
    path: str | None,
    suite_file: Path | None,
    thorough: bool,
    old: str | None,
    files: tuple[Path, ...],
    asked: tuple[Horizon, ...],
    implementation: str | None,
    version: str | None,
    now: datetime | None,
    output_format: str,
) -> None:
    """Say where each scenario stands, given the evidence.

    Exit status: 0 every scenario passed on this digest and inside its horizon, 4 otherwise.
    """
    found = obliged(path, suite_file, thorough, old)
    if found.is_stale:
        raise SuiteError(f"{found.staleness}; synthesize it again, or leave out --suite")
    horizons = [*declared_horizons(Path(path or suite_file or ""), Path()), *asked]
    _check_patterns(horizons, found.suite)
    records, now = _read(files, now)
    counted = [
        each
        for each in records
        if implementation in (None, each.implementation.name)
        and version in (None, each.implementation.version)
    ]
    if records and not counted:
        known = ", ".join(sorted({str(each.implementation) for each in records}))
        warn(f"no result is of that implementation; there is evidence of {known}")
    judged = standings(found.suite, counted, now, horizons=horizons, reached=found.reached)
    if output_format == "json":
        echo_json(report.document(judged, found.suite))
    else:
        click.echo("\n".join(report.lines(judged, found.suite, painter())))
    if not judged.passed:
        raise click.exceptions.Exit(GATE_FAILED)


def _read(files: Sequence[Path], now: datetime | None) -> tuple[list[Record], datetime]:
    read = [read_evidence(file, now) for file in files]
    for file, evidence in zip(files, read, strict=True):
        if not file.exists():
            warn(f"{file}: no such file, so it holds no evidence")
        if evidence.torn_line is not None:
            warn(f"{file}:{evidence.torn_line}: the last record was cut short, and does not count")
    return [record for evidence in read for record in evidence.records], read[-1].now


def _check_patterns(horizons: Sequence[Horizon], suite: Suite) -> None:
    """A misspelt pattern lifts a horizon. One in a file may be for another system, so that warns."""
    for horizon in horizons:
        if horizon.pattern != "*" and not any(is_match(name, horizon.pattern) for name in suite.scenarios):
            if horizon.origin == _OPTION:
                raise click.BadParameter(f"no scenario matches `{horizon.pattern}`", param_hint=_OPTION)
            warn(f"{horizon.origin}: no scenario matches the horizon's pattern `{horizon.pattern}`")
