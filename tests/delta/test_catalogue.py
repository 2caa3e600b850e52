"""Each entry of `docs/changes.md` is an edit to an example, with the verdicts that it gets."""

import re

import pytest

import ess
from ess.delta import Dimension
from ess.delta.families import kinds_by_family
from tests.support import DEPOT, KILN, ROOT, depot, kiln

VERDICTS = {"": "compatible", "breaks": "breaking", "unknown": "unknown"}
LINES = (ROOT / "docs/changes.md").read_text(encoding="utf-8").splitlines()
FIRST_OF_DEPOT = LINES.index("## Rarer constructs")
ROWS = [
    (*cells, (kiln, KILN) if number < FIRST_OF_DEPOT else (depot, DEPOT))
    for number, line in enumerate(LINES)
    if line.startswith("| `") and len(cells := [each.strip() for each in line.split("|")[1:-1]]) == 6
]
# The page words these in a sentence. Only inputs can have an example.
IN_PROSE = {
    "domain-changed",
    "transition-removed",
    *(f"{part}unmodelled-{event}" for part in ("", "outcome-") for event in ("added", "changed", "removed")),
    "field-example-changed",
    "identity-example-changed",
}


def swap(text, before, after):
    """The edit, with the indentation that the page leaves out."""
    old, new = ([line.strip("`") for line in cell.split("<br>")] for cell in (before, after))
    found = re.search(r"\n *".join(map(re.escape, old)), text)
    line = text[text.rfind("\n", 0, found.start()) + 1 :]
    indent = re.match(" *" if new[-1].startswith("- ") else "[ -]*", line).end()
    return found[0], f"\n{' ' * indent}".join(new)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0].strip("`"))
def test_entry(row):
    kind, before, after, *verdicts, (model, text) = row
    edited = model(*swap(text, before, after))
    forward, backward = ess.diff(model(), edited), ess.diff(edited, model())
    change = next(each for each in forward if each.kind == kind.strip("`"))
    assert [change.compatibility.verdict(each) for each in Dimension] == [VERDICTS[each] for each in verdicts]
    assert len(forward) == len(backward)
    for each in (*forward, *backward):
        assert each.sentence
        assert each.compatibility.because.endswith(".")
        assert "no rule" not in each.compatibility.because
        assert (each.location.before is None) == each.aspect.endswith("added")
        assert (each.location.after is None) == each.aspect.endswith("removed")


def test_every_kind_has_an_entry():
    kinds = {kind for listed in kinds_by_family().values() for kind in listed}
    assert {row[0].strip("`") for row in ROWS} == kinds - IN_PROSE
