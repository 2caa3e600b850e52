"""False alarms, power and delay of `ess revise scan` and `compare`, in a seeded simulation.

Each series has 100 scores of mean 0.7 and deviation 0.1, and is scanned after every run.
The exit status is 1 if a target is missed.
"""

import argparse
import statistics
import sys

import numpy as np

from ess.revise import significance
from ess.revise.significance import Verdict

RUNS, DROP_AFTER, MEAN, DEVIATION = 100, 30, 0.7, 0.1
MOST_FALSE_ALARMS = 0.03
TARGETS = {1: (0.85, 22), 2: (0.99, 8)}
"""By the drop in deviations: the least share found, and the longest median delay."""
PARENT_RUNS, CHILD_RUNS = 20, 80


def graded(chance, drop):
    means = np.where(np.arange(RUNS) < DROP_AFTER, MEAN, MEAN - drop * DEVIATION)
    return chance.normal(means, DEVIATION).clip(0, 1)


def yes_or_no(chance, drop):
    return (chance.random(RUNS) < np.where(np.arange(RUNS) < DROP_AFTER, MEAN, MEAN - drop * DEVIATION)) * 1.0


def correlated(chance, drop):
    """Each run carries over half of the noise of the one before, against what the rule assumes."""
    noise = chance.normal(0, DEVIATION, RUNS)
    for index in range(1, RUNS):
        noise[index] = 0.5 * noise[index - 1] + 0.75**0.5 * noise[index]
    return (MEAN - drop * DEVIATION * (np.arange(RUNS) >= DROP_AFTER) + noise).clip(0, 1)


def ties_of(name):
    return significance.tie_breakers(f"{name}-{index}" for index in range(RUNS))


def first_flag(scores, ties):
    """How many runs had been seen at the first flag, or None."""
    for count in range(1, RUNS + 1):
        found = significance.of_drop(scores[:count], ties[:count])
        if found and found.convincing:
            return count
    return None


def scan_row(draw, drop, series, seed):
    """The share flagged and the median delay. A flag that comes before the drop does not find it."""
    chance = np.random.default_rng([seed, drop])
    flags = [first_flag(draw(chance, drop), ties_of(f"{seed}-{index}")) for index in range(series)]
    delays = [flag - DROP_AFTER for flag in flags if flag and (not drop or flag > DROP_AFTER)]
    share, delay = len(delays) / series, statistics.median(delays) if drop and delays else None
    outcome = f"{share:.2%} found, median delay {delay} runs" if drop else f"{share:.2%} false alarms"
    print(
        f"scan, {draw.__name__.replace('_', ' ')} scores, drop of {drop * DEVIATION:.1f}: {outcome}",
        flush=True,
    )
    return share, delay


def first_verdict(scores, ties):
    for count in range(PARENT_RUNS + 1, RUNS + 1):
        verdict, _ = significance.of_difference(scores[:count], ties[:count], PARENT_RUNS)
        if verdict is not Verdict.TOO_EARLY:
            return verdict, count - PARENT_RUNS
    return Verdict.TOO_EARLY, None


def compare_row(gain, series, seed):
    chance = np.random.default_rng([seed, gain, 1])
    means = [0.5] * PARENT_RUNS + [0.5 + gain * DEVIATION] * CHILD_RUNS
    results = [first_verdict(chance.normal(means, DEVIATION), ties_of(index)) for index in range(series)]
    waits = [wait for verdict, wait in results if verdict is Verdict.BETTER]
    worse = sum(verdict is Verdict.WORSE for verdict, _ in results)
    wait = f", after a median of {statistics.median(waits)} runs" if gain and waits else ""
    shares = f"{worse / series:.2%} worse, {len(waits) / series:.2%} better"
    print(f"compare, gain of {gain * DEVIATION:.1f}: {shares}{wait}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--all", action="store_true", help="also yes/no scores, correlated runs and compare")
    options = parser.parse_args()
    series, seed = options.series, options.seed

    met = [scan_row(graded, 0, series, seed)[0] <= MOST_FALSE_ALARMS]
    for drop, (least_found, longest_delay) in TARGETS.items():
        found, delay = scan_row(graded, drop, series, seed)
        met.append(found >= least_found and delay <= longest_delay)
    if options.all:
        for draw, drop in [(yes_or_no, 0), (yes_or_no, 2), (correlated, 0)]:
            scan_row(draw, drop, series, seed)
        for gain in (0, 1, 2):
            compare_row(gain, series, seed)
    print("Every target is met." if all(met) else "A target is missed.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
