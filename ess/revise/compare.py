"""Whether a version does better than the one it came from."""

from __future__ import annotations

import enum
from collections.abc import Sequence

import numpy as np
from attrs import frozen

from ess.revise import evidence
from ess.revise.evidence import Evidence
from ess.revise.history import History, ScoredRun
from ess.revise.model import Standing, Version
from ess.revise.scan import Finding, Level, count_runs, examine, strength


class Verdict(enum.StrEnum):
    BETTER = "better"
    WORSE = "worse"
    TOO_EARLY = "too early to tell"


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
                f"{child} has {count_runs(len(self.child_runs))}, and {parent} has {len(self.parent.runs):,}."
            )
            proposed = self.parent.history.file.standing(self.child) is Standing.PROPOSED
            return counts + (f" {child} has not been adopted." if proposed else "")
        levels = (
            f"{child} averages {Level.of(self.child_runs)}; {parent} averaged {Level.of(self.parent.since)}"
        )
        if self.parent.slipping:
            levels += f" since its drop, and {Level.of(self.parent.before)} before it"
        return f"{levels}. Evidence of a difference: {strength(self.evidence)}."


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
    scores, ties = np.array([run.score for run in runs]), evidence.tie_breakers(run.id for run in runs)
    return Comparison(parent, child, *decide(scores, ties, split))


def decide(scores: evidence.Floats, ties: evidence.Integers, split: int) -> tuple[Verdict, Evidence]:
    """The verdict on the scores after `split`, against those before it."""
    worse, better = evidence.of_fall(scores, ties, split), evidence.of_fall(-scores, -ties, split)
    if better.convincing:
        return Verdict.BETTER, better
    if worse.convincing:
        return Verdict.WORSE, worse
    return Verdict.TOO_EARLY, max(better, worse, key=lambda found: found.log)
