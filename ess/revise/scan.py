"""Whether a version is slipping, and an honest account of why."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from attrs import frozen

from ess.revise import evidence
from ess.revise.evidence import Evidence
from ess.revise.history import History, ScoredRun
from ess.revise.model import Version

LATEST = 10
# Every stretch since the drop is tried, so one must stand well clear of the noise to count.
_TURNAROUND_ERRORS = 3.5


@frozen
class Level:
    runs: int
    mean: float

    @classmethod
    def of(cls, runs: Sequence[ScoredRun]) -> Level:
        return cls(len(runs), fmean(run.score for run in runs))

    def __str__(self) -> str:
        return f"{self.mean:.2f} over {count_runs(self.runs)}"


@frozen
class Turnaround:
    """A stretch after the drop that clearly won back at least half of it."""

    first_run: int
    level: Level
    lasted: bool


@frozen
class Finding:
    history: History
    version: Version
    evidence: Evidence | None

    @property
    def runs(self) -> Sequence[ScoredRun]:
        return self.history.runs(self.version)

    @property
    def slipping(self) -> bool:
        return self.evidence is not None and self.evidence.convincing

    @property
    def drop(self) -> int:
        """How many runs came before the drop, or 0 if there is none."""
        return self.evidence.split if self.evidence and self.slipping else 0

    @property
    def before(self) -> Sequence[ScoredRun]:
        return self.runs[: self.drop]

    @property
    def since(self) -> Sequence[ScoredRun]:
        """The runs that show where the version stands now."""
        return self.runs[self.drop :]

    @property
    def latest(self) -> Sequence[ScoredRun]:
        return self.since[-LATEST:]

    @property
    def turnaround(self) -> Turnaround | None:
        return _turnaround(self) if self.slipping else None

    @property
    def reason(self) -> str:
        if self.evidence is None:
            needed = evidence.BASELINE + 1
            return f"Too early to tell: {count_runs(len(self.runs))}, and a scan needs {needed}."
        sentences = _account_of_drop(self) if self.slipping else _account_of_steadiness(self)
        sentences.append(f"Evidence of a drop: {strength(self.evidence)}.")
        if len({run.score for run in self.runs}) == 2:
            sentences.append("The scores take only two values, which makes this test slow to see a drop.")
        if synthetic := sum(run.synthetic for run in self.runs):
            sentences.append(f"Synthetic runs: {synthetic:,} of {len(self.runs):,}.")
        return " ".join(sentences)


def examine(history: History, version: Version | None = None) -> Finding:
    """Of the current version, unless another is given."""
    version = version or history.file.current
    runs = history.runs(version)
    ties = evidence.tie_breakers(run.id for run in runs)
    return Finding(history, version, evidence.of_drop([run.score for run in runs], ties))


def count_runs(count: int) -> str:
    return f"{count:,} run{'' if count == 1 else 's'}"


def strength(found: Evidence) -> str:
    bar = f"{evidence.THRESHOLD} is enough"
    if found.value >= evidence.THRESHOLD and not found.convincing:
        return "none beyond the order of tied scores"
    if found.value >= 1e6:
        return f"E > 10^{math.floor(found.log / math.log(10))}, where {bar}"
    # Rounded down, so that 19.96 does not read as 20.
    return f"E = {math.floor(found.value * 10) / 10:,.1f}, where {bar}"


def _account_of_steadiness(finding: Finding) -> list[str]:
    return [f"No drop is shown: scores average {Level.of(finding.runs)}.", _range_and_latest(finding)]


def _account_of_drop(finding: Finding) -> list[str]:
    began = f"run {finding.drop + 1:,} of {len(finding.runs):,}"
    return [
        f"Scores went from a mean of {Level.of(finding.before)} to {Level.of(finding.since)}.",
        f"The drop began at about {began} ({finding.since[0].started_at:%Y-%m-%d %H:%M} UTC).",
        _range_and_latest(finding),
        _account_of_turnaround(finding),
    ]


def _range_and_latest(finding: Finding) -> str:
    scores = [run.score for run in finding.runs]
    span = f"{min(scores):.2f} to {max(scores):.2f}"
    return f"They range from {span}, and the latest level is {Level.of(finding.latest)}."


def _account_of_turnaround(finding: Finding) -> str:
    if len(finding.since) < 2 * _stretch(finding):
        return "It is too soon to say whether they have turned around."
    turn = finding.turnaround
    if turn is None:
        return "They have not turned around since."
    ending = "and have stayed up" if turn.lasted else "but fell again"
    return f"They turned around at about run {turn.first_run:,}, to {turn.level}, {ending}."


def _stretch(finding: Finding) -> int:
    """How many runs in a row make a level."""
    count = len(finding.since)
    return max(5, min(LATEST, count // 3), count // 20)


def _turnaround(finding: Finding) -> Turnaround | None:
    scores, width = np.array([run.score for run in finding.since]), _stretch(finding)
    starts = np.arange(width, len(scores) - width + 1)
    if not len(starts):
        return None
    sums = np.concatenate([[0], np.cumsum(scores)])
    low, stretch = sums[starts] / starts, (sums[starts + width] - sums[starts]) / width
    halfway = (low + Level.of(finding.before).mean) / 2
    # Differences between neighbours measure the noise without the changes of level.
    noise = math.sqrt(np.mean(np.diff([run.score for run in finding.runs]) ** 2) / 2)
    clear = stretch - low > _TURNAROUND_ERRORS * noise * np.sqrt(1 / width + 1 / starts)
    rises = np.flatnonzero(clear & (stretch >= halfway))
    if not len(rises):
        return None
    steepest = rises[(stretch - low)[rises].argmax()]
    return Turnaround(
        first_run=finding.drop + int(starts[steepest]) + 1,
        level=Level(width, float(stretch[steepest])),
        lasted=bool(stretch[-1] >= halfway[steepest]),
    )
