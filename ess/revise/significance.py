"""Tests of scores that stay valid however often they are looked at.

Each gives a number E whose mean is 1 when nothing has changed. By Ville's inequality it then ever
reaches 20 with a probability of at most 1 in 20. All are kept as logarithms.
"""

from __future__ import annotations

import enum
import hashlib
import math
from collections.abc import Iterable, Sequence

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

THRESHOLD = 20
BASELINE = 10
"""The fewest runs that can come before a drop."""
EVERY_SPLIT_UP_TO = 1000

_DROP_ODDS = (3, 9)
# A comparison has one split and so can afford to look for a smaller difference as well.
_COMPARISON_ODDS = (1.5, 3, 9)
# The shares of its capital that a gambler stakes, in a trial, on the next task's winner.
_STAKES = np.array([0.3, 0.5, 0.7])
_LATEST_SPLITS = 100
_SPREAD_SPLITS = 40
_CELLS_AT_ONCE = 250_000

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


class Verdict(enum.StrEnum):
    BETTER = "better"
    WORSE = "worse"
    TOO_EARLY = "too early to tell"


@frozen
class Evidence:
    log: float
    split: int
    """How many runs come before the change."""
    convincing: bool

    @property
    def value(self) -> float:
        """Capped, since JSON has no infinity."""
        return math.exp(self.log) if self.log < math.log(1e300) else 1e300


def tie_breakers(ids: Iterable[str]) -> Integers:
    hashes = b"".join(hashlib.sha256(run_id.encode()).digest()[:8] for run_id in ids)
    return np.asarray(np.frombuffer(hashes, dtype=">u8") >> 1, dtype=np.int64)


def of_drop(scores: Sequence[float] | Floats, ties: Integers) -> Evidence | None:
    """That the scores, oldest first, fell at some point. None while there are too few to ask."""
    values, count = np.asarray(scores, dtype=np.float64), len(scores)
    if count <= BASELINE:
        return None
    best_first = np.lexsort((ties, -values))
    if count <= EVERY_SPLIT_UP_TO:
        splits = np.arange(BASELINE, count)
        terms = _log_terms(best_first, splits)
    else:
        splits, terms = _thinned_terms(best_first)
    log = float(np.logaddexp.reduce(terms, initial=math.log(_tail(count))))
    return _evidence(log, values, int(splits[terms.argmax()]))


def of_fall(scores: Sequence[float] | Floats, ties: Integers, split: int) -> Evidence:
    """That the scores after `split` run lower than those before it."""
    values = np.asarray(scores, dtype=np.float64)
    log = _log_ratios(np.lexsort((ties, -values)), np.array([split]), _COMPARISON_ODDS)[0]
    return _evidence(float(log), values, split)


def of_difference(scores: Floats, ties: Integers, split: int) -> tuple[Verdict, Evidence]:
    """The verdict on the scores after `split`, against those before it."""
    worse, better = of_fall(scores, ties, split), of_fall(-scores, -ties, split)
    if better.convincing:
        return Verdict.BETTER, better
    if worse.convincing:
        return Verdict.WORSE, worse
    return Verdict.TOO_EARLY, max(better, worse, key=lambda found: found.log)


def of_pairs(gains: Sequence[float] | Floats) -> tuple[Verdict, Evidence]:
    """A sign test. Each gain is what one version scored above the other on the same task."""
    values = np.asarray(gains, dtype=np.float64)
    wins, losses = int((values > 0).sum()), int((values < 0).sum())
    stakes = np.concatenate([_STAKES, -_STAKES])
    capitals = wins * np.log1p(stakes) + losses * np.log1p(-stakes)
    log = float(np.logaddexp.reduce(capitals)) - math.log(len(stakes))
    # Many slight wins do not make up for a few ruinous losses.
    convincing = log >= math.log(THRESHOLD) and (losses > wins or bool(values.sum() > 0))
    verdict = Verdict.BETTER if wins > losses else Verdict.WORSE
    return verdict if convincing else Verdict.TOO_EARLY, Evidence(log, 0, convincing)


def _evidence(log: float, values: Floats, split: int) -> Evidence:
    return Evidence(log, split, log >= math.log(THRESHOLD) and _ranks_lower(values, split))


def _ranks_lower(values: Floats, split: int) -> bool:
    """Whether the later runs lose more pairings than they win, so that broken ties alone prove nothing."""
    before, after = np.sort(values[:split]), values[split:]
    wins = np.searchsorted(before, after, side="left").sum()
    losses = (split - np.searchsorted(before, after, side="right")).sum()
    return bool(losses > wins)


def _tail(split: int) -> float:
    """The prior probability that a drop comes at this split or later."""
    return 50 / (40 + split)


def _log_terms(best_first: Integers, splits: Integers) -> Floats:
    log_priors: Floats = np.log(50 / ((40.0 + splits) * (41.0 + splits)))  # _tail(k) - _tail(k + 1)
    pieces = np.array_split(splits, min(len(splits), 1 + len(splits) * len(best_first) // _CELLS_AT_ONCE))
    log_ratios: Floats = np.concatenate([_log_ratios(best_first, piece, _DROP_ODDS) for piece in pieces])
    return log_priors + log_ratios


def _log_ratios(best_first: Integers, splits: Integers, odds: Sequence[float]) -> Floats:
    """For each split, how much likelier these ranks are if a later run is `odds` to 1 to be the worse."""
    count = len(best_first)
    later_share = np.cumsum(best_first >= splits[:, None], axis=1) / np.arange(1, count + 1)
    logs = [(count - splits) * math.log(t) - np.log(1 + (t - 1) * later_share).sum(axis=1) for t in odds]
    mean: Floats = np.logaddexp.reduce(logs) - math.log(len(odds))
    return mean


def _thinned_terms(best_first: Integers) -> tuple[Integers, Floats]:
    """The latest splits, a spread of the others, then ever closer ones around the largest term.

    Each term keeps its own weight, so the sum is never above the full one, and is as safe to act on.
    """
    count = len(best_first)
    steps = np.geomspace(1, count - BASELINE, _SPREAD_SPLITS).astype(np.int64)
    evenly = np.linspace(BASELINE, count - 1, _SPREAD_SPLITS).astype(np.int64)
    latest = np.arange(count - _LATEST_SPLITS, count)
    fresh = np.unique(np.concatenate([latest, count - steps, BASELINE - 1 + steps, evenly]))
    splits, terms = fresh[:0], np.empty(0)
    while len(fresh):
        splits, terms = np.append(splits, fresh), np.append(terms, _log_terms(best_first, fresh))
        best = splits[terms.argmax()]
        low, high = splits[splits < best].max(initial=BASELINE), splits[splits > best].min(initial=count - 1)
        fresh = np.setdiff1d(np.linspace(low, high, _SPREAD_SPLITS).astype(np.int64), splits)
    return splits, terms
