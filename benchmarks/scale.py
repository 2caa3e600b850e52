"""Time the three verbs on each shape at two sizes. None may grow faster than its input and output do."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from benchmarks import shapes
from benchmarks.timing import ESS, Cost, cost

SIZES = {
    shapes.wide: (100, 1000),
    shapes.shared_type: (100, 1000),
    shapes.many_changes: (100, 1000),
    shapes.type_chain: (200, 2000),
    shapes.many_states: (16, 160),
    shapes.many_refusals: (8, 80),
}
SLACK = 1.2
# The baseline: ruamel.yaml's C parser loads both revisions, and does nothing else.
BASELINE = """
import sys, pathlib, ruamel.yaml
for path in pathlib.Path(sys.argv[1]).glob("*/*.yaml"):
    ruamel.yaml.YAML(typ="safe").load(path)
"""


def measure(pair: tuple[shapes.Files, shapes.Files], work: Path) -> tuple[float, dict[str, tuple[Cost, int]]]:
    """The baseline's seconds, and for each verb its cost and the bytes that it reads and writes."""
    for side, files in zip(("before", "after"), pair, strict=True):
        (work / side).mkdir()
        for name, text in files.items():
            (work / side / name).write_text(text, encoding="utf-8")
    sides = ("--from", work / "before", "--to", work / "after")
    source = sum(map(len, pair[0].values()))
    diff = cost(ESS, "diff", *sides)
    synthesize = cost(ESS, "conform", "synthesize", work / "before", "--out", work)
    impact = cost(ESS, "impact", *sides)
    suite = (work / "suite.json").stat().st_size
    sized = {
        "diff": (diff, source + diff.printed),
        "synthesize": (synthesize, source + suite),
        "impact": (impact, source + suite + impact.printed),
    }
    return cost(sys.executable, "-c", BASELINE, work).seconds, sized


def main() -> int:
    print("shape          size  verb        seconds  of baseline    MB  time grew  data grew")
    holds = True
    for shape, sizes in SIZES.items():
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
            (_, small), (baseline, large) = (
                measure(shape(sizes[0]), Path(one)),
                measure(shape(sizes[1]), Path(other)),
            )
        for verb, (took, data) in large.items():
            slower, bigger = took.seconds / small[verb][0].seconds, data / small[verb][1]
            figures = f"{took.seconds:7.1f}  {took.seconds / baseline:11.2f}  {took.megabytes:4.0f}"
            print(
                f"{shape.__name__:13} {sizes[1]:5}  {verb:10}  {figures}  {slower:9.1f}  {bigger:9.1f}",
                flush=True,
            )
            holds &= max(slower, took.megabytes / small[verb][0].megabytes) <= SLACK * bigger
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
