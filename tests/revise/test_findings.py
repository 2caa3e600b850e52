import itertools
import math
import statistics
from datetime import timedelta

import numpy as np
import pytest

from ess.revise import significance
from ess.revise.findings import examine
from ess.revise.model import Activation, TrackedFile, Version
from ess.revise.scoring import History, ScoredRun
from tests.revise.support import PAST, noisy


def ties(count, name="run"):
    return significance.tie_breakers(f"{name}-{number}" for number in range(count))


def by_the_formula(scores):
    """E and the split of its largest term, as the docs define them, with no arrays or logarithms."""
    m = len(scores)
    best_first = sorted(range(m), key=lambda index: -scores[index])

    def ratio(k, t):
        later = itertools.accumulate(index >= k for index in best_first)
        return t ** (m - k) / math.prod(1 + (t - 1) * c / j for j, c in enumerate(later, start=1))

    terms = {k: (50 / (40 + k) - 50 / (41 + k)) * (ratio(k, 3) + ratio(k, 9)) / 2 for k in range(10, m)}
    return 50 / (40 + m) + sum(terms.values()), max(terms, key=terms.get)


def finding(scores):
    version = Version(1, 1, b"", "", None, PAST)
    file = TrackedFile(1, "AGENTS.md", ("slip",), (version,), (Activation(version, PAST),))
    runs = [ScoredRun(f"run-{n}", PAST + timedelta(hours=n), score, ()) for n, score in enumerate(scores)]
    return examine(History(file, {1: runs}, 0, ()))


@pytest.mark.parametrize("levels", [[(0.5, 11)], [(0.5, 80)], [(0.6, 30), (0.4, 20)], [(0.4, 20), (0.6, 20)]])
def test_the_statistic_is_the_stated_one(levels):
    scores = noisy(*levels)
    found = significance.of_drop(scores, ties(len(scores)))
    assert (found.value, found.split) == pytest.approx(by_the_formula(scores))


def test_the_next_run_is_a_fair_bet_when_nothing_has_changed():
    """This is what makes it safe to look after every run: over the next run's ranks, E averages itself."""
    scores = list(np.random.default_rng(0).permutation(25) * 2.0 + 1)
    for statistic in (significance.of_drop, lambda values, order: significance.of_fall(values, order, 12)):
        following = [statistic([*scores, 2.0 * rank], ties(26)).value for rank in range(26)]
        assert statistics.fmean(following) == pytest.approx(statistic(scores, ties(25)).value)


def test_noise_is_seldom_flagged_and_a_drop_soon_is():
    def first_flag(scores, name):
        order = ties(len(scores), name)
        counts = range(11, len(scores) + 1)
        return next((n for n in counts if significance.of_drop(scores[:n], order[:n]).convincing), None)

    assert sum(first_flag(noisy((0.7, 60), seed=seed), seed) is not None for seed in range(40)) <= 2
    flags = [first_flag(noisy((0.7, 30), (0.5, 30), seed=seed), seed) for seed in range(40)]
    assert 30 < statistics.median(flags) <= 38


def test_equal_scores_are_never_flagged_whatever_their_ids():
    unlucky = significance.of_drop([1.0] * 40, np.arange(40))
    assert unlucky.value > significance.THRESHOLD
    assert not unlucky.convincing


@pytest.mark.parametrize("drop", [15, 437, 1188])
def test_thinning_dates_the_drop_and_never_overstates(drop, monkeypatch):
    scores = noisy((0.7, drop), (0.45, 1200 - drop))
    thinned = significance.of_drop(scores, ties(1200))
    monkeypatch.setattr(significance, "EVERY_SPLIT_UP_TO", 1200)
    full = significance.of_drop(scores, ties(1200))
    assert thinned.convincing
    assert thinned.split == full.split == pytest.approx(drop, abs=3)
    assert full.log - 0.1 < thinned.log <= full.log + 1e-9


def test_ten_runs_are_too_few():
    assert finding([1] * 5 + [0] * 5).reason == "Too early to tell: 10 runs, and a scan needs 11."


def test_the_reason_gives_every_fact():
    scores = [0.8 + n % 5 / 50 + n / 10**6 for n in range(20)] + [
        0.3 + n % 5 / 50 + n / 10**6 for n in range(10)
    ]
    assert finding(scores).reason == (
        "Scores went from a mean of 0.84 over 20 runs to 0.34 over 10 runs. "
        "The drop began at about run 21 of 30 (2020-01-01 20:00 UTC). "
        "They range from 0.30 to 0.88, and the latest level is 0.34 over 10 runs. "
        "They have not turned around since. "
        f"Evidence of a drop: E = {math.floor(by_the_formula(scores)[0] * 10) / 10:,.1f}, where 20 is enough."
    )


@pytest.mark.parametrize(
    ("after", "words"),
    [
        ([(0.3, 7)], "too soon to say"),
        ([(0.4, 60)], "have not turned around"),
        ([(0.3, 40), (0.75, 12)], "and have stayed up"),
        ([(0.3, 25), (0.75, 12), (0.3, 25)], "but fell again"),
    ],
)
def test_the_reason_says_whether_the_numbers_turned_around(after, words):
    assert words in finding(noisy((0.8, 40), *after)).reason


def test_noise_is_not_called_a_turnaround():
    findings = [finding(noisy((0.7, 30), (0.6, 70), seed=seed)) for seed in range(100)]
    assert sum(found.turnaround is not None for found in findings) <= 2


def test_the_reason_owns_up_to_yes_or_no_scores():
    assert "only two values" in finding([1, 0] * 10).reason
