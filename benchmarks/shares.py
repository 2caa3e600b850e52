"""The shares of a suite that one edit owes, exercises and breaks, by kind of edit."""

from __future__ import annotations

import argparse
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from attrs import frozen
from ruamel.yaml import YAML

import ess
from benchmarks.soundness import changes
from ess.closure.owing import assess
from ess.target import Interpreter
from ess.testing import Specification
from ess.testing.dice import SeededDice
from ess.testing.editing import EDITS, edited

GROUPS = {
    "guards": ("guard-", "row-guard-"),
    "grants": ("grant-",),
    "filters": ("filter-",),
    "errors": ("error-changed",),
    "transitions": ("transition-",),
}
_TRIES_OF_EACH = 8


@frozen
class Shares:
    """Of the old revision's suite."""

    owed: float
    exercised: float
    rewritten: float
    broken: float


def read(folder: Path) -> Specification:
    yaml = YAML(typ="safe")
    files = {file.relative_to(folder).as_posix(): yaml.load(file) for file in sorted(folder.rglob("*.y*ml"))}
    return Specification(json.loads(json.dumps(files, default=str)))


def places(model: ess.Model) -> dict[str, int]:
    """How many of each kind there are to edit."""
    outcomes = [each for command in model.commands.values() for each in command.outcomes]
    return {
        "guards": sum(len(list(each.condition.predicates)) for each in outcomes),
        "grants": sum(len(each.may) for each in model.actors.values()),
        "filters": sum(each.filter is not None for each in model.views.values()),
        "errors": sum(each.error is not None for each in outcomes),
        "transitions": sum(len(each.transitions) for each in model.entities.values()),
    }


def edits(before: Specification, group: str, count: int) -> Iterator[ess.Model]:
    """Up to `count` different single edits, with the group's kinds taken in turn."""
    kinds, seen = [kind for kind in EDITS if kind.startswith(GROUPS[group])], set()
    for seed in range(count * _TRIES_OF_EACH):
        after = edited(before, kinds[seed % len(kinds)], SeededDice(seed))
        if after is not None and after.model.digest not in seen:
            seen.add(after.model.digest)
            yield after.model
        if len(seen) == count:
            return


def shares(before: ess.Model, old: ess.Suite, after: ess.Model) -> Shares:
    found = assess(changes(before, after), old)
    broken = ess.run(found.suite, Interpreter(after)).not_passed
    if missed := broken.keys() - found.exercised.keys():
        raise SystemExit(f"{min(missed)} breaks, and is not exercised")
    rewritten = [
        name for name, reasons in found.owed.items() if any(each.reach == "rewritten" for each in reasons)
    ]
    return Shares(
        *(len(each) / len(found.suite.scenarios) for each in (found.owed, found.exercised, rewritten, broken))
    )


def row(label: str, measured: Sequence[Shares]) -> str:
    means = (
        mean(getattr(each, share) for each in measured)
        for share in ("owed", "exercised", "rewritten", "broken")
    )
    return f"| {label} | {len(measured)} | {' | '.join(f'{share:.1%}' for share in means)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="A specification.")
    parser.add_argument(
        "--one-in", type=int, default=2, help="One edit for so many guards, grants and so on."
    )
    parser.add_argument("--each", type=int, help="Instead, so many of each kind to each specification.")
    options = parser.parse_args()
    by_group: dict[str, list[Shares]] = {group: [] for group in GROUPS}
    by_system: dict[str, list[Shares]] = defaultdict(list)
    for before in map(read, options.folders):
        old = ess.synthesize(before.model)
        for group, count in places(before.model).items():
            made = edits(before, group, options.each or math.ceil(count / options.one_in))
            measured = [shares(before.model, old, after) for after in made]
            by_group[group] += measured
            by_system[before.model.system] += measured
    print("| Edit to | Edits | Owed | Exercised | Rewritten | Broken |\n|---|---|---|---|---|---|")
    everything = [each for measured in by_group.values() for each in measured]
    for label, measured in (*by_group.items(), *by_system.items(), ("all", everything)):
        if measured:
            print(row(label, measured))


if __name__ == "__main__":
    main()
