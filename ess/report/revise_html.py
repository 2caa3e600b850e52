"""The one page of `ess revise report`, with its plots. It has no script, and fetches nothing."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

from attrs import frozen

from ess.report import revise_text
from ess.report.templating import TEMPLATES
from ess.revise.content import diff_lines
from ess.revise.database import Database
from ess.revise.excerpts import Excerpt, choose_excerpts
from ess.revise.findings import Comparison, Finding, Level, TrialResult, compare_with, examine, trial_of
from ess.revise.masking import mask
from ess.revise.model import Job, Version
from ess.revise.scoring import History, ScoredRun, in_time

_EXCERPTS_A_FILE = 5
_MOST_DOTS = 1200


@frozen
class _Frame:
    """The size of a plot, and the edges of its data."""

    width: int = 920
    height: int = 300
    left: int = 44
    right: int = 908
    top: int = 28
    bottom: int = 256
    ticks: int = 5

    def y_of(self, score: float) -> float:
        return round(self.bottom - score * (self.bottom - self.top), 1)


_FRAME = _Frame()


@frozen
class Dot:
    x: float
    y: float
    version: int
    label: str


@frozen
class Span:
    """A version's mean level, from the first of some of its runs to the last."""

    left: float
    right: float
    y: float
    version: int
    label: str


@frozen
class Mark:
    x: float
    version: int
    label: str


@frozen
class Tick:
    x: float
    run: str
    date: str


@frozen
class Plot:
    dots: list[Dot]
    levels: list[Span]
    starts: list[Mark]
    drops: list[Mark]
    ticks: list[Tick]
    runs_a_dot: int


@frozen
class _Step:
    """One version in a file's lineage."""

    finding: Finding
    comparison: Comparison | None
    trial: TrialResult | None
    diff: list[str]


@frozen
class _Section:
    history: History
    current: Finding
    plot: Plot | None
    steps: list[_Step]
    quoted: Version
    """The version whose runs the excerpts are from: the last that slipped, or else the current one."""
    excerpts: Sequence[Excerpt]
    synthetic: bool


def page(database: Database, histories: Sequence[History], jobs: Sequence[Job]) -> str:
    sections = [_section(database, history) for history in histories]
    sections.sort(key=lambda section: not section.current.needs_attention)
    written = TEMPLATES.get_template("revise.html").render(
        sections=sections, jobs=jobs, level=Level.of, mask=mask, words=revise_text, frame=_FRAME
    )
    return revise_text.printable(written.replace("\r\n", "\n"))


def _section(database: Database, history: History) -> _Section:
    findings = {version: examine(history, version) for version in history.file.versions}
    current = findings[history.file.current]
    quoted = next(
        (finding for finding in (current, *reversed(findings.values())) if finding.slipping), current
    )
    return _Section(
        history=history,
        current=current,
        plot=_plot(list(findings.values())),
        steps=[_step(findings, version) for version in reversed(findings)],
        quoted=quoted.version,
        excerpts=list(itertools.islice(choose_excerpts(database, quoted.since), _EXCERPTS_A_FILE)),
        synthetic=any(run.synthetic for finding in findings.values() for run in finding.runs),
    )


def _step(findings: dict[Version, Finding], version: Version) -> _Step:
    origin = findings[version].history.file.origin(version)
    return _Step(
        finding=findings[version],
        comparison=compare_with(findings[origin], version) if origin else None,
        trial=trial_of(findings[version].history.file, version),
        diff=diff_lines(mask(origin.text), mask(version.text)) if origin else [],
    )


def _plot(findings: Sequence[Finding]) -> Plot | None:
    """Of every version of one file. None if it has no runs."""
    runs = sorted({run.id: run for finding in findings for run in finding.runs}.values(), key=in_time)
    if not runs:
        return None
    axis, width = _Axis(runs), math.ceil(len(runs) / _MOST_DOTS)
    used = [finding for finding in findings if finding.runs]
    return Plot(
        dots=[dot for finding in used for dot in _dots(axis, finding, width)],
        levels=[_span(axis, f, part) for f in used for part in (f.before, f.since) if part],
        starts=[Mark(axis.x(f.runs[0], 0), f.version.number, f"v{f.version.number}") for f in used],
        drops=[Mark(axis.x(f.since[0], 0), f.version.number, "drop") for f in used if f.slipping],
        ticks=[
            Tick(axis.x(runs[index]), f"run {index + 1:,}", f"{runs[index].started_at:%Y-%m-%d}")
            for index in sorted(
                {step * (len(runs) - 1) // (_FRAME.ticks - 1) for step in range(_FRAME.ticks)}
            )
        ],
        runs_a_dot=width,
    )


class _Axis:
    def __init__(self, runs: Sequence[ScoredRun]) -> None:
        self.position = {run.id: index for index, run in enumerate(runs)}

    def x(self, run: ScoredRun, within: float = 0.5) -> float:
        """Each run has a slot of its own, and `within` runs from 0 at its left edge to 1 at its right."""
        return round(
            _FRAME.left
            + (self.position[run.id] + within) / len(self.position) * (_FRAME.right - _FRAME.left),
            1,
        )


def _dots(axis: _Axis, finding: Finding, width: int) -> Iterator[Dot]:
    for _, members in itertools.groupby(finding.runs, key=lambda run: axis.position[run.id] // width):
        group = list(members)
        level, middle = Level.of(group), group[len(group) // 2]
        what = f"{mask(middle.id)}: {level.mean:.2f}" if width == 1 else f"mean {level}"
        label = f"{what} (v{finding.version.number}, {middle.started_at:%Y-%m-%d %H:%M} UTC)"
        yield Dot(axis.x(middle), _FRAME.y_of(level.mean), finding.version.number, label)


def _span(axis: _Axis, finding: Finding, runs: Sequence[ScoredRun]) -> Span:
    level = Level.of(runs)
    return Span(
        axis.x(runs[0], 0), axis.x(runs[-1], 1), _FRAME.y_of(level.mean), finding.version.number, str(level)
    )
