"""How many edits a suite notices when each is run as a faulty implementation.

An edit counts as changing behaviour when anything shows that it does: either suite, a grant that differs,
or random commands, whose values gather around the literals of both revisions.
"""

from __future__ import annotations

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

from attrs import frozen

import ess
from ess.model.instants import parse_instant
from ess.model.types import Enumeration
from ess.semantics import senders
from ess.target import Interpreter
from ess.testing.dice import Dice, NoChoice, SeededDice
from ess.testing.drafting.system import specification
from ess.testing.editing import EDITS, edited
from ess.testing.sampling import Landmarks, Sampler, compared
from ess.testing.turns import Turns

LEAST_BY_DEFAULT, LEAST_WHEN_THOROUGH = 0.92, 0.995
EDITS_OF_EACH, WALKS, COMMANDS = 12, 15, 12


@frozen
class Mutant:
    seed: int
    kind: str
    default: bool
    thorough: bool
    changes_behaviour: bool
    needs_a_guess: bool


def mutants(seed: int) -> list[Mutant]:
    dice, found = SeededDice(seed), []
    with suppress(NoChoice):
        before = specification(dice)
        default, thorough = ess.synthesize(before.model), ess.synthesize(before.model, thorough=True)
        # Such a suite would seem to notice every edit.
        if _notices(thorough, before.model):
            raise SystemExit(f"the suite of seed {seed} fails on its own model")
        found += (
            mutant(seed, kind, before.model, after.model, (default, thorough))
            for kind in (dice.shuffled(EDITS)[:EDITS_OF_EACH] if default.scenarios else ())
            if (after := edited(before, kind, dice)) is not None
        )
    return found


def mutant(
    seed: int, kind: str, before: ess.Model, after: ess.Model, suites: tuple[ess.Suite, ess.Suite]
) -> Mutant:
    default, thorough = (_notices(each, after) for each in suites)
    differs = (
        default or thorough or _grants_differ(before, after) or _walks_differ(before, after, SeededDice(seed))
    )
    return Mutant(seed, kind, default, thorough, differs, _needs_a_guess(before, after))


def _notices(suite: ess.Suite, faulty: ess.Model) -> bool:
    target = Interpreter(faulty)
    return not all(ess.run(suite, target, only=[name]).passed for name in suite.scenarios)


def _grants_differ(before: ess.Model, after: ess.Model) -> bool:
    known = {None, *before.actors}
    return any(
        set(senders(before, name)) != known & set(senders(after, name))
        for name in before.commands
        if name in after.commands
    )


def _walks_differ(before: ess.Model, after: ess.Model, dice: Dice) -> bool:
    turns, landmarks, walks = Turns(before), Landmarks(before, after), {}
    aims = list(turns.aims)
    with suppress(NoChoice, ess.EssError):
        for number in range(WALKS):
            history, sampler = turns.opening(), Sampler(before, landmarks)
            steps = list(history.steps)
            for _ in range(COMMANDS):
                turn = turns.next(history, dice.pick(aims), sampler, dice)
                history = turn.history
                steps += turn.steps
            walks[str(number)] = ess.Scenario("", tuple(steps), ())
    suite = ess.Suite(ess.synthesize(ess.Model(before.system)).provenance, walks)
    failed = ess.run(suite, Interpreter(after)).not_passed
    # That an outcome which no call reaches can no longer be forced is no behaviour.
    parted = {name for name, each in failed.items() if not each.problem.step.startswith("force ")}
    return bool(parted - ess.run(suite, Interpreter(before)).not_passed.keys())


def _needs_a_guess(before: ess.Model, after: ess.Model) -> bool:
    """Whether the edit compares a field with free text that the original never compares it with."""
    bodies = (each.body for each in after.types.values())
    variants = {name for each in bodies if isinstance(each, Enumeration) for name in each.names}
    was, now = (
        {(path[-1], it) for path, it in compared(each) if isinstance(it, str)} for each in (before, after)
    )
    return any(text not in variants and parse_instant(text) is None for _, text in now - was)


def _noticed(found: list[Mutant]) -> tuple[int, int, int]:
    faulty = [each for each in found if each.changes_behaviour]
    return len(faulty), sum(each.default for each in faulty), sum(each.thorough for each in faulty)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--specifications", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=900, help="The suites were tuned on those below.")
    parser.add_argument("--jobs", type=int)
    asked = parser.parse_args()
    with ProcessPoolExecutor(asked.jobs) as pool:
        seeds = range(asked.first_seed, asked.first_seed + asked.specifications)
        everything = [mutant for found in pool.map(mutants, seeds) for mutant in found]
    print("kind                         edits  behaviour  default  thorough  seeds missed")
    for kind in sorted({each.kind for each in everything}):
        found = [each for each in everything if each.kind == kind]
        missed = " ".join(str(each.seed) for each in found if each.changes_behaviour and not each.thorough)
        print("{:28} {:5}  {:9}  {:7}  {:8}  {}".format(kind, len(found), *_noticed(found), missed))
    knowable = [each for each in everything if not each.needs_a_guess]
    for label, found in (("all", everything), ("with no text to guess", knowable)):
        faulty, default, thorough = _noticed(found)
        print(
            f"{label}: {faulty} of {len(found)} change behaviour",
            f"default {default}, or {default / faulty:.1%}",
            f"thorough {thorough}, or {thorough / faulty:.1%}",
            sep="; ",
        )
    faulty, default, thorough = _noticed(everything)
    return int(default < LEAST_BY_DEFAULT * faulty or thorough < LEAST_WHEN_THOROUGH * faulty)


if __name__ == "__main__":
    sys.exit(main())
