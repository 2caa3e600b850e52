"""Wrong verdicts, power and length of `ess revise trial`, in a seeded simulation.

The test is asked after every task, up to the default budget. The exit status is 1 if a target is missed.
"""

import argparse
import statistics
import sys

import numpy as np

from ess.revise.significance import Verdict, of_pairs
from ess.revise.trial import MOST_TASKS

MOST_WRONG, LEAST_FOUND = 0.05, 0.8


def yes_or_no(chance, rates):
    """Each run has trouble or not, at its version's rate."""
    return [chance.random(MOST_TASKS) >= rate for rate in rates]


def uneven_tasks(chance, rates):
    """The same rates over 20 tasks that come round again, some far harder than others."""
    hardness = np.resize(chance.permutation(np.linspace(0, 2, 20)), MOST_TASKS)
    return [chance.random(MOST_TASKS) >= rate * hardness for rate in rates]


def graded(chance, rates):
    """Trouble has a severity of its own, so that two troubled runs no longer tie."""
    return [np.where(clean, 1, chance.random(MOST_TASKS)) for clean in yes_or_no(chance, rates)]


def trial(parent, rewrite):
    gains = np.subtract(rewrite, parent, dtype=float)
    for tasks in range(1, MOST_TASKS + 1):
        verdict, _ = of_pairs(gains[:tasks])
        if verdict is not Verdict.TOO_EARLY:
            break
    return verdict, tasks


def row(draw, rates, trials, seed):
    """The shares of trials that called the rewrite better, and worse."""
    chance = np.random.default_rng([seed, *(round(100 * rate) for rate in rates)])
    verdicts, lengths = zip(*(trial(*draw(chance, rates)) for _ in range(trials)), strict=True)
    better, worse = (verdicts.count(verdict) / trials for verdict in (Verdict.BETTER, Verdict.WORSE))
    print(
        f"{draw.__name__.replace('_', ' ')}, trouble {rates[0]:.0%} to {rates[1]:.0%}: "
        f"{better:.1%} better, {worse:.1%} worse, median {statistics.median(lengths):g} tasks",
        flush=True,
    )
    return better, worse


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    met = []
    for draw in (yes_or_no, uneven_tasks, graded):
        met.append(sum(row(draw, (0.5, 0.5), options.trials, options.seed)) <= MOST_WRONG)
        met.append(row(draw, (0.5, 0.25), options.trials, options.seed)[0] >= LEAST_FOUND)
    for rates in [(0.25, 0.5), (0.5, 0.4)]:
        row(yes_or_no, rates, options.trials, options.seed)
    print("Every target is met." if all(met) else "A target is missed.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
