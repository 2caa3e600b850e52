"""Whether a version is slipping, whether it does better than the one it came from, and why we say so."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from attrs import frozen

from ess.revise import significance
from ess.revise.model import Standing, TrackedFile, Trial, Version
from ess.revise.scoring import History, ScoredRun
from ess.revise.significance import Evidence, Verdict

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
        return f"{self.mean:.2f} over {counted(self.runs)}"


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

    @functools.cached_property
    def worse(self) -> Comparison | TrialResult | None:
        return shown_worse(self.history, self.version)

    @property
    def needs_attention(self) -> bool:
        return self.slipping or self.worse is not None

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
            needed = significance.BASELINE + 1
            return f"Too early to tell: {counted(len(self.runs))}, and a scan needs {needed}."
        sentences = _account_of_drop(self) if self.slipping else _account_of_steadiness(self)
        sentences.append(f"Evidence of a drop: {strength(self.evidence)}.")
        if len({run.score for run in self.runs}) == 2:
            sentences.append("The scores take only two values, which makes this test slow to see a drop.")
        if synthetic := sum(run.synthetic for run in self.runs):
            sentences.append(f"Synthetic runs: {synthetic:,} of {len(self.runs):,}.")
        return " ".join(sentences)


@frozen
class Comparison:
    parent: Finding
    child: Version
    verdict: Verdict
    evidence: Evidence | None
    """For the likelier direction. None while either version has no runs."""

    @property
    def child_runs(self) -> Sequence[ScoredRun]:
        return self.parent.history.runs(self.child)

    @property
    def reason(self) -> str:
        child, parent = f"v{self.child.number}", f"v{self.parent.version.number}"
        if self.evidence is None:
            counts = (
                f"{child} has {counted(len(self.child_runs))}, and {parent} has {len(self.parent.runs):,}."
            )
            proposed = self.parent.history.file.standing(self.child) is Standing.PROPOSED
            return counts + (f" {child} has not been adopted." if proposed else "")
        levels = (
            f"{child} averages {Level.of(self.child_runs)}; {parent} averaged {Level.of(self.parent.since)}"
        )
        if self.parent.slipping:
            levels += f" since its drop, and {Level.of(self.parent.before)} before it"
        return f"{levels}. Evidence of a difference: {strength(self.evidence)}."


@frozen
class TrialResult:
    trial: Trial
    parent: Version
    verdict: Verdict
    evidence: Evidence

    @property
    def wins(self) -> int:
        return sum(pair.rewrite > pair.parent for pair in self.trial.pairs)

    @property
    def losses(self) -> int:
        return sum(pair.rewrite < pair.parent for pair in self.trial.pairs)

    @property
    def means(self) -> tuple[float, float]:
        """The parent's, then the rewrite's."""
        pairs = self.trial.pairs
        return fmean(pair.parent for pair in pairs), fmean(pair.rewrite for pair in pairs)

    @property
    def reason(self) -> str:
        (before, after), rewrite = self.means, f"v{self.trial.rewrite.number}"
        is_mixed = self.evidence.value >= significance.THRESHOLD and not self.evidence.convincing
        weight = "none, since the losses outweigh the wins" if is_mixed else strength(self.evidence)
        return (
            f"Of {counted(len(self.trial.pairs), 'task')}, {rewrite} won {self.wins} and lost {self.losses}. "
            f"It averaged {after:.2f}, and v{self.parent.number} {before:.2f}. "
            f"Evidence of a difference: {weight}."
        )


def examine(history: History, version: Version | None = None) -> Finding:
    """Of the current version, unless another is given."""
    version = version or history.file.current
    runs = history.runs(version)
    ties = significance.tie_breakers(run.id for run in runs)
    return Finding(history, version, significance.of_drop([run.score for run in runs], ties))


def compare(history: History, number: int | None = None) -> Comparison | None:
    """Of version `number`, or else the current one or its newest rewrite. None if that has no origin."""
    file = history.file
    if number is not None:
        child = file.version(number)
    elif file.current.parent_id is None and file.children(file.current):
        child = file.children(file.current)[-1]
    else:
        child = file.current
    origin = file.origin(child)
    return compare_with(examine(history, origin), child) if origin else None


def compare_with(parent: Finding, child: Version) -> Comparison:
    """A parent that slipped is taken at its level since the drop: that is what the child replaces."""
    sides = parent.since, parent.history.runs(child)
    # A run that loaded both says nothing of which is better.
    both = {run.id for run in sides[0]} & {run.id for run in sides[1]}
    runs, split = [run for side in sides for run in side if run.id not in both], len(sides[0]) - len(both)
    if not 0 < split < len(runs):
        return Comparison(parent, child, Verdict.TOO_EARLY, None)
    scores, ties = np.array([run.score for run in runs]), significance.tie_breakers(run.id for run in runs)
    return Comparison(parent, child, *significance.of_difference(scores, ties, split))


def judge_trial(file: TrackedFile, trial: Trial) -> TrialResult:
    parent = next(version for version in file.versions if version.id == trial.rewrite.parent_id)
    return TrialResult(trial, parent, *significance.of_pairs([p.rewrite - p.parent for p in trial.pairs]))


def trial_of(file: TrackedFile, version: Version) -> TrialResult | None:
    """The newest of the version's trials that could tell, or else its newest."""
    results = [judge_trial(file, trial) for trial in reversed(file.trials) if trial.rewrite == version]
    return max(results, key=lambda result: result.evidence.convincing, default=None)


def shown_worse(history: History, version: Version) -> Comparison | TrialResult | None:
    """What shows the version to be worse than its origin. Real runs, once they can tell, outrank a trial."""
    for result in (compare(history, version.number), trial_of(history.file, version)):
        if result and result.verdict is not Verdict.TOO_EARLY:
            return result if result.verdict is Verdict.WORSE else None
    return None


def counted(count: int, noun: str = "run") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def strength(found: Evidence) -> str:
    bar = f"{significance.THRESHOLD} is enough"
    if found.value >= significance.THRESHOLD and not found.convincing:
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
