"""How many edits a suite notices when each is run as a faulty implementation, and how much each kind owes.

An edit counts as changing behaviour when anything shows that it does: either suite, a grant that differs,
or random commands, whose values gather around the literals of both revisions.
"""

from __future__ import annotations

import argparse
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from statistics import mean
from typing import NamedTuple

import ess
from ess.semantics import senders
from ess.target import Interpreter
from ess.testing.dice import Dice, NoChoice, SeededDice
from ess.testing.drafting.system import specification
from ess.testing.editing import EDITS, edited
from ess.testing.sampling import Landmarks, Sampler
from ess.testing.turns import Turns

LEAST_BY_DEFAULT, LEAST_WHEN_THOROUGH = 0.92, 0.995
EDITS_OF_EACH, WALKS, COMMANDS = 12, 15, 12


class Mutant(NamedTuple):
    seed: int
    kind: str
    default: bool
    thorough: bool
    changes_behaviour: bool
    share_owed: float


def mutants(seed: int) -> list[Mutant]:
    dice, found = SeededDice(seed), []
    with suppress(NoChoice):
        before = specification(dice)
        default, thorough = ess.synthesize(before.model), ess.synthesize(before.model, thorough=True)
        for kind in dice.shuffled(EDITS)[:EDITS_OF_EACH] if default.scenarios else ():
            if (after := edited(before, kind, dice)) is not None:
                noticed = [not ess.run(each, Interpreter(after.model)).passed for each in (default, thorough)]
                differs = (
                    any(noticed)
                    or _grants_differ(before.model, after.model)
                    or _walks_differ(before.model, after.model, dice)
                )
                owed = len(ess.impact(before.model, after.model, prove=False).owed) / len(default.scenarios)
                found.append(Mutant(seed, kind, *noticed, differs, owed))
    return found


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
    return bool(
        ess.run(suite, Interpreter(after)).not_passed.keys()
        - ess.run(suite, Interpreter(before)).not_passed.keys()
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--specifications", type=int, default=150)
    by_kind: dict[str, list[Mutant]] = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for found in pool.map(mutants, range(parser.parse_args().specifications)):
            for mutant in found:
                by_kind[mutant.kind].append(mutant)
    print("kind                         edits  owed  behaviour  default  thorough  seeds missed")
    everything = [mutant for found in by_kind.values() for mutant in found]
    for kind, found in [*sorted(by_kind.items()), ("all", everything)]:
        faulty = [each for each in found if each.changes_behaviour]
        default, thorough = sum(each.default for each in faulty), sum(each.thorough for each in faulty)
        seeds = " ".join(str(each.seed) for each in faulty if not each.thorough and kind != "all")
        owed = mean(each.share_owed for each in found)
        print(f"{kind:28} {len(found):5}  {owed:4.0%}  {len(faulty):9}  {default:7}  {thorough:8}  {seeds}")
    print(f"noticed: {default / len(faulty):.1%} by default, {thorough / len(faulty):.1%} when thorough")
    return int(default < LEAST_BY_DEFAULT * len(faulty) or thorough < LEAST_WHEN_THOROUGH * len(faulty))


if __name__ == "__main__":
    sys.exit(main())
