"""Count the scenarios that an edit breaks and that impact does not owe, over generated pairs of revisions."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import ess
from ess.target import Interpreter
from ess.testing.dice import NoChoice, SeededDice
from ess.testing.drafting.system import specification
from ess.testing.editing import EDITS, revision

PAIRS_OF_EACH = 5


def missed(before: ess.Model, after: ess.Model) -> tuple[set[str], int]:
    """The scenarios of either suite that fail on the other revision and are not listed, and how many fail."""
    found = ess.impact(before, after, prove=False)
    old = ess.run(found.suite, Interpreter(after)).not_passed
    new = ess.run(ess.synthesize(after), Interpreter(before)).not_passed
    return (old.keys() | new.keys()) - {*found.owed, *found.new}, len(old) + len(new)


def tally(seed: int) -> Counter[str]:
    dice, counts = SeededDice(seed), Counter[str]()
    with suppress(NoChoice):
        before = specification(dice)
        while counts["pairs"] < PAIRS_OF_EACH:
            after = revision(before, dice, EDITS, 3).after.model
            misses, failures = missed(before.model, after)
            invoked = (after.commands[each.command] for each in after.bindings.values() if each.command)
            has_effect = any(outcome.effect for command in invoked for outcome in command.outcomes)
            counts.update(
                {
                    "pairs": 1,
                    "with a binding that has an effect": has_effect,
                    "scenarios that fail": failures,
                    "misses": len(misses),
                }
            )
            for name in sorted(misses):
                print(f"missed, with seed {seed}: {name}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=5000)
    total = Counter[str]()
    with ProcessPoolExecutor() as pool:
        for counts in pool.map(tally, range(parser.parse_args().pairs // PAIRS_OF_EACH), chunksize=5):
            total.update(counts)
    print(", ".join(f"{count} {what}" for what, count in total.items()))
    return int(total["misses"] > 0)


if __name__ == "__main__":
    sys.exit(main())
