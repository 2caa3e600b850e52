"""A diff of the example pair without proofs, beside importing three of the libraries that ess depends on."""

from __future__ import annotations

import compileall
import sys
from pathlib import Path

from benchmarks.timing import ESS, cost

ROOT = Path(__file__).resolve().parent.parent
MOST_TIMES_SLOWER = 2.5
ROUNDS = 40


def main() -> int:
    # As pip does on installing a wheel.
    compileall.compile_dir(ROOT / "ess", quiet=1)
    pair = ROOT / "examples/revision-pair"
    commands = {
        "imports": (sys.executable, "-c", "import attrs, cattrs, ruamel.yaml"),
        "ess --help": (ESS, "--help"),
        "ess diff --no-prove": (ESS, "diff", "--no-prove", "--from", pair / "before", "--to", pair / "after"),
    }
    rounds = [
        {name: cost(*words, rounds=1).seconds for name, words in commands.items()} for _ in range(ROUNDS)
    ]
    best = {name: min(each[name] for each in rounds) for name in commands}
    for name, seconds in best.items():
        print(f"{name:20} {seconds * 1000:4.0f} ms  {seconds / best['imports']:.2f} times")
    return int(best["ess diff --no-prove"] > MOST_TIMES_SLOWER * best["imports"])


if __name__ == "__main__":
    sys.exit(main())
