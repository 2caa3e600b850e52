"""Hold witnesses and verdicts to random call sequences, over generated pairs of revisions."""

from __future__ import annotations

import argparse
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import ess
from benchmarks.random_calls import CALLERS, READERS, are_told_apart, harmed
from ess.closure.witnesses import Witnesses, witnesses
from ess.conform.suite import SUITE_VERSION, Provenance, Suite
from ess.delta import Delta, Dimension, Verdict
from ess.semantics import Call, Program, Reading, System, senders
from ess.target import Interpreter
from ess.testing.dice import Dice, NoChoice, SeededDice
from ess.testing.drafting.system import specification
from ess.testing.editing import EDITS, revision

PAIRS_OF_EACH = 5
SLOW_SECONDS = 3
MOST_IGNORABLE, MOST_UNKNOWN = 0.005, 0.1
WRONG_WITNESS = "a witness that the new revision fails or the old one passes"
NO_WITNESS = "told apart without a witness"
WRONG_PROOF = "told apart, though every change is called harmless"
WRONG_VERDICT = "compatible for a party that gets something else"
UNREPORTED = "ignorable without being reported"
FAULTS = (WRONG_WITNESS, WRONG_PROOF, WRONG_VERDICT, UNREPORTED)


def findings(before: ess.Model, after: ess.Model, seed: str) -> Iterator[str]:
    """A word for each thing that is counted of one pair."""
    delta = ess.diff(before, after)
    found = witnesses(delta)
    yield "pairs"
    yield from _of_verdicts(delta, SeededDice(seed))
    yield from _of_witnesses(delta, found)
    if not _has_scenarios(after):
        yield "pairs whose new revision refuses its own precondition"
        return
    if not found.witnessed and not are_told_apart(before, after, SeededDice(seed)):
        return
    yield "pairs that behave differently"
    if not found.witnessed:
        yield NO_WITNESS
        is_reported = not all(each.is_harmless for each in found.unwitnessed.values())
        yield from () if is_reported else [WRONG_PROOF]
        if _can_be_ignored(before, after):
            yield from ["ignorable"] + [UNREPORTED] * (not is_reported)


def _has_scenarios(model: ess.Model) -> bool:
    system = System(Program(model), Reading())
    sent = (
        Call(each.command, {name: it.value for name, it in each.input.items()}, each.actor, is_trusted=True)
        for each in model.preconditions
    )
    return all(
        call.actor in (None, *senders(model, call.name)) and system.execute(call).is_accepted for call in sent
    )


def _of_verdicts(delta: Delta, dice: Dice) -> Iterator[str]:
    for change in delta:
        yield "changes"
        judged = change.compatibility
        if judged.dimensions(Verdict.UNKNOWN):
            yield "unknown for some party"
            yield from () if judged.dimensions(Verdict.BREAKING) else ["unknown and not breaking"]
    spared = {
        party
        for party in (CALLERS, READERS)
        if all(change.compatibility.verdict(Dimension(party)) is Verdict.COMPATIBLE for change in delta)
    }
    yield from [WRONG_VERDICT] * len(spared and spared & harmed(delta.before, delta.after, dice))


def _of_witnesses(delta: Delta, found: Witnesses) -> Iterator[str]:
    yield from (f"unwitnessed: {each.reason}" for each in found.unwitnessed.values())
    yield from ["witnessed"] * len(found.witnessed)
    suite = Suite(Provenance(SUITE_VERSION, delta.after.system, "v1", ""), found.scenarios)
    on_the_new, on_the_old = (ess.run(suite, Interpreter(each)) for each in (delta.after, delta.before))
    yield from [WRONG_WITNESS] * (
        len(on_the_new.not_passed) + len(suite.scenarios) - len(on_the_old.not_passed)
    )


def _can_be_ignored(before: ess.Model, after: ess.Model) -> bool:
    """With no witness, `--from` runs the new revision's scenarios that are owed again or are new."""
    found, suite = ess.impact(before, after, prove=False), ess.synthesize(after)
    due = [name for name in suite.scenarios if name in found.owed or name in found.new]
    return not ess.run(suite, Interpreter(before), only=due).not_passed


def tally(seed: int) -> Counter[str]:
    dice, counts, began = SeededDice(seed), Counter[str](), time.process_time()
    with suppress(NoChoice):
        before = specification(dice)
        for number in range(PAIRS_OF_EACH):
            # One pair in five has up to three edits.
            edited = revision(before, dice, EDITS, 1 if number else 3)
            started = time.process_time()
            found = Counter(findings(before.model, edited.after.model, f"{seed} {number}"))
            for fault in (each for each in (*FAULTS, NO_WITNESS, "ignorable") if found[each]):
                print(f"{fault}: seed {seed}, pair {number}, {', '.join(edited.edits)}", flush=True)
            if (spent := time.process_time() - started) > SLOW_SECONDS:
                print(
                    f"took {spent:.0f} s: seed {seed}, pair {number}, {', '.join(edited.edits)}", flush=True
                )
            counts += found
    counts["CPU milliseconds"] = round(1000 * (time.process_time() - began))
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=5000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=None)
    asked, total = parser.parse_args(), Counter[str]()
    with ProcessPoolExecutor(asked.jobs) as pool:
        for counts in pool.map(
            tally, range(asked.first_seed, asked.first_seed + asked.pairs // PAIRS_OF_EACH)
        ):
            total.update(counts)
    for what in sorted({*total, *FAULTS, NO_WITNESS}):
        print(f"{total[what]:>8}  {what}")
    ignorable = total["ignorable"] / max(total["pairs that behave differently"], 1)
    unknown = total["unknown for some party"] / max(total["changes"], 1)
    print(f"ignorable: {ignorable:.2%} of the pairs that behave differently (at most {MOST_IGNORABLE:.1%})")
    print(f"unknown for some party: {unknown:.2%} of the changes (at most {MOST_UNKNOWN:.0%})")
    return int(
        any(total[each] for each in (*FAULTS, NO_WITNESS))
        or ignorable > MOST_IGNORABLE
        or unknown > MOST_UNKNOWN
    )


if __name__ == "__main__":
    sys.exit(main())
