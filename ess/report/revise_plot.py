"""The geometry of one file's plot: its runs in order, coloured by version, with levels and drops."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

from attrs import frozen

from ess.revise.history import ScoredRun, in_time
from ess.revise.masking import mask
from ess.revise.scan import Finding, Level

WIDTH, HEIGHT = 920, 300
LEFT, RIGHT, TOP, BOTTOM = 44, 908, 28, 256
_MOST_DOTS = 1200
TICKS = 5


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


def y_of(score: float) -> float:
    return round(BOTTOM - score * (BOTTOM - TOP), 1)


def plot(findings: Sequence[Finding]) -> Plot | None:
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
            for index in sorted({step * (len(runs) - 1) // (TICKS - 1) for step in range(TICKS)})
        ],
        runs_a_dot=width,
    )


class _Axis:
    def __init__(self, runs: Sequence[ScoredRun]) -> None:
        self.position = {run.id: index for index, run in enumerate(runs)}

    def x(self, run: ScoredRun, within: float = 0.5) -> float:
        """Each run has a slot of its own, and `within` runs from 0 at its left edge to 1 at its right."""
        return round(LEFT + (self.position[run.id] + within) / len(self.position) * (RIGHT - LEFT), 1)


def _dots(axis: _Axis, finding: Finding, width: int) -> Iterator[Dot]:
    for _, members in itertools.groupby(finding.runs, key=lambda run: axis.position[run.id] // width):
        group = list(members)
        level, middle = Level.of(group), group[len(group) // 2]
        what = f"{mask(middle.id)}: {level.mean:.2f}" if width == 1 else f"mean {level}"
        label = f"{what} (v{finding.version.number}, {middle.started_at:%Y-%m-%d %H:%M} UTC)"
        yield Dot(axis.x(middle), y_of(level.mean), finding.version.number, label)


def _span(axis: _Axis, finding: Finding, runs: Sequence[ScoredRun]) -> Span:
    level = Level.of(runs)
    return Span(axis.x(runs[0], 0), axis.x(runs[-1], 1), y_of(level.mean), finding.version.number, str(level))
