"""Count the scenarios that an edit breaks and that impact leaves out, over generated pairs of revisions."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import ess
from ess.closure import Involvement
from ess.closure.owing import assess
from ess.delta import compare
from ess.target import Interpreter
from ess.testing.dice import NoChoice, SeededDice
from ess.testing.drafting.system import specification
from ess.testing.editing import EDITS, revision

PAIRS_OF_EACH = 5


def changes(before: ess.Model, after: ess.Model) -> ess.Delta:
    """Without proofs and verdicts, which what is owed does not turn on."""
    return ess.Delta(before, after, compare(before, after))


def broken(found: ess.Impact) -> set[str]:
    """The scenarios of either revision's suite that fail on the other revision."""
    before, after = found.delta.before, found.delta.after
    old = ess.run(found.suite, Interpreter(after)).not_passed
    return old.keys() | ess.run(found.new_suite, Interpreter(before)).not_passed.keys()


def unexplained(found: ess.Impact) -> set[str]:
    """Exercised only since the revisions part ways in them, which is the net under the changed members."""
    last_resorts = (Involvement.DIVERTED, Involvement.UNPLAYABLE)
    return {name for name, (first, *_) in found.exercised.items() if first.how in last_resorts}


def tally(seed: int) -> Counter[str]:
    dice, counts = SeededDice(seed), Counter[str]()
    with suppress(NoChoice):
        before = specification(dice)
        old = ess.synthesize(before.model)
        while counts["pairs"] < PAIRS_OF_EACH:
            after = revision(before, dice, EDITS, 3).after.model
            found = assess(changes(before.model, after), old)
            failing = broken(found)
            misses = failing - {*found.exercised.keys() & found.owed.keys(), *found.new}
            invoked = (after.commands[each.command] for each in after.bindings.values() if each.command)
            has_effect = any(outcome.effect for command in invoked for outcome in command.outcomes)
            counts.update(
                {
                    "pairs": 1,
                    "with a binding that has an effect": has_effect,
                    "scenarios": len(found.suite.scenarios),
                    "owed": len(found.owed),
                    "exercised": len(found.exercised),
                    "exercised with no member named": len(unexplained(found)),
                    "that fail": len(failing),
                    "misses": len(misses),
                }
            )
            for name in sorted(misses):
                print(f"missed, with seed {seed}: {name}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=5000)
    parser.add_argument("--jobs", type=int, help="How many processes. By default, one for each core.")
    options = parser.parse_args()
    total = Counter[str]()
    with ProcessPoolExecutor(options.jobs) as pool:
        for counts in pool.map(tally, range(options.pairs // PAIRS_OF_EACH), chunksize=5):
            total.update(counts)
    print(", ".join(f"{count} {what}" for what, count in total.items()))
    return int(total["misses"] > 0)


if __name__ == "__main__":
    sys.exit(main())
