"""`ess conform status`: where each scenario stands, given the evidence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import click
from attrs import evolve

from ess.cli.conventions import GATE_FAILED, echo_json, format_option, warn
from ess.cli.obliged import SuiteOptions, now_option, suite_options
from ess.conform.evidence import Record, read_evidence
from ess.conform.runner import is_match
from ess.conform.standing import Builds, Horizon, HorizonError, declared_horizons, standings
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
@click.option(
    "--implementation-version",
    "version",
    metavar="VERSION",
    help="Count only this version's.  [default: the last to run]",
)
@now_option("The time to judge at")
@format_option()
def command(
    *,
    source: SuiteOptions,
    files: tuple[Path, ...],
    asked: tuple[Horizon, ...],
    implementation: str | None,
    version: str | None,
    now: datetime | None,
    output_format: str,
) -> None:
    """Say where each scenario stands, given the evidence.

    Exit status: 0 every scenario, or every one in --scope, passed on this digest and inside its horizon,
    and no outcome is left untested without a waiver; 4 otherwise.
    """
    found = source.obliged()
    if found.is_stale:
        raise SuiteError(f"{found.staleness}; synthesize it again, or leave out --suite")
    horizons = [*declared_horizons(Path(source.path or source.suite_file or ""), Path()), *asked]
    _check_patterns(horizons, found.suite)
    now = now or datetime.now(UTC).replace(microsecond=0)
    evidence, builds = _Evidence(files, now), Builds(implementation, version)
    judged = standings(
        found.suite, evidence.records, now, builds=builds, horizons=horizons, reached=found.reached
    )
    evidence.warn()
    judged = evolve(judged, scope=found.reached if source.scope else None, gaps=source.gaps(found))
    if output_format == "json":
        echo_json(report.document(judged, found.suite))
    else:
        click.echo("\n".join(report.lines(judged, found.suite, painter())))
    if not judged.passed:
        raise click.exceptions.Exit(GATE_FAILED)


class _Evidence:
    """The files' records as often as they are asked for, and what was amiss with them once."""

    def __init__(self, files: Sequence[Path], now: datetime) -> None:
        self._files, self._now = files, now
        self._torn: dict[Path, set[int]] = {file: set() for file in files}

    def records(self) -> Iterator[Record]:
        for file in self._files:
            yield from read_evidence(file, self._now, self._torn[file].add)

    def warn(self) -> None:
        for file, lines in self._torn.items():
            if not file.exists():
                warn(f"{file}: no such file, so it holds no evidence")
            for line in sorted(lines):
                warn(f"{file}:{line}: a record was cut short, and does not count")


def _check_patterns(horizons: Sequence[Horizon], suite: Suite) -> None:
    """A misspelt pattern lifts a horizon. One in a file may be for another system, so that warns."""
    for horizon in horizons:
        if horizon.pattern != "*" and not any(is_match(name, horizon.pattern) for name in suite.scenarios):
            if horizon.origin == _OPTION:
                raise click.BadParameter(f"no scenario matches `{horizon.pattern}`", param_hint=_OPTION)
            warn(f"{horizon.origin}: no scenario matches the horizon's pattern `{horizon.pattern}`")
