"""What a synthesized suite holds, and what it could not."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ess.conform.gaps import gaps_in
from ess.conform.suite import Suite
from ess.conform.suite_file import note_document
from ess.report.terminal import harmless


def lines(suite: Suite, file: Path | None) -> Iterator[str]:
    alike: dict[tuple[str, str], list[str]] = {}
    covered = gaps_in(suite).covered
    yield from (harmless(f"covered by an authored scenario: {each.scenario}") for each in covered)
    for refusal in (each for each in suite.refusals if each not in covered):
        alike.setdefault((refusal.cause, refusal.mend), []).append(refusal.scenario)
    for (cause, mend), scenarios in alike.items():
        yield from (harmless(f"refused: {name}") for name in scenarios)
        yield from (harmless(f"  because {cause}"), harmless(f"  to mend it, {mend}"))
    for each in suite.unchecked:
        yield harmless(f"unchecked: `{each.key}` of {each.construct}, whose meaning is not modelled")
    counts = f"{len(suite.scenarios)} scenario(s), {len(suite.refusals)} refusal(s)"
    yield harmless(f"{file or suite.provenance.system}: {counts}, {len(suite.unchecked)} unchecked key(s)")


def document(suite: Suite, file: Path | None) -> dict[str, Any]:
    return {
        "format": "ess-synthesis/1",
        "file": file and str(file),
        "provenance": suite.provenance,
        "scenarios": len(suite.scenarios),
        "refusals": [note_document(each) for each in suite.refusals],
        "unchecked": [note_document(each) for each in suite.unchecked],
    }
