"""A delta, and what the gate made of it, for a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from ess.delta import Change, Delta, Relation, Verdict
from ess.delta.gate import Ruling
from ess.delta.renames import Rename, likely_renames
from ess.report import delta_summary as summary
from ess.report.terminal import Paint, harmless, unpainted

_MARGIN = " " * 11
_RELATION_COLOURS = {Relation.EXPANDED: "magenta", Relation.NARROWED: "cyan", Relation.CHANGED: "blue"}
_VERDICT_COLOURS = {Verdict.BREAKING: "red", Verdict.UNKNOWN: "yellow", Verdict.COMPATIBLE: "green"}


def text(delta: Delta, paint: Paint = unpainted) -> str:
    return "\n".join(lines(delta, paint))


def lines(delta: Delta, paint: Paint = unpainted) -> Iterator[str]:
    yield paint(harmless(summary.title(delta)), bold=True)
    yield paint(f"  before  {delta.before.digest}", dim=True)
    yield paint(f"  after   {delta.after.digest}", dim=True)
    yield ""
    if not delta:
        yield summary.NO_CHANGE
        return
    yield paint(summary.relation_counts(delta), bold=True)
    yield summary.verdict_counts(delta)
    renames = likely_renames(delta)
    grouped = {change for rename in renames for change in rename.changes}
    for change in delta:
        if change not in grouped:
            yield ""
            yield from change_lines(change, paint)
    for rename in renames:
        yield ""
        yield from _rename_lines(rename, paint)


def change_lines(change: Change, paint: Paint = unpainted) -> Iterator[str]:
    verb = paint(f"{summary.VERBS[change.relation]:<7}", fg=_RELATION_COLOURS[change.relation], bold=True)
    yield f"  {verb}  {paint(harmless(str(change.subject)), bold=True)}: {harmless(change.sentence)}"
    for label, detail in summary.proof_lines(change):
        yield f"{_MARGIN}{paint(label, fg='blue')}: {harmless(detail)}"
    verdict = paint(summary.verdict_label(change), fg=_VERDICT_COLOURS[summary.worst(change)])
    yield f"{_MARGIN}{verdict}: {harmless(change.compatibility.because)}"
    yield _MARGIN + paint(harmless(f"{change.id}{_whereabouts(change)}"), dim=True)


def gate_lines(ruling: Ruling) -> Iterator[str]:
    for offence in ruling.acknowledged:
        yield harmless(f"acknowledged: {offence.id}")
    for offence in ruling.failed:
        yield harmless(f"fails the gate: {offence.id} {offence.why}")
    options = " ".join(f"--fail-on {condition}" for condition in ruling.conditions)
    yield harmless(f"gate {options}: {summary.gate_line(ruling)}")


def _rename_lines(rename: Rename, paint: Paint) -> Iterator[str]:
    heading = harmless(f"{rename.before} → {rename.after.name}")
    yield f"  {paint('likely rename', bold=True)}: {heading}, with {len(rename.changes)} change(s)"
    for change in rename.changes:
        yield from (f"  {line}" for line in change_lines(change, paint))


def _whereabouts(change: Change) -> str:
    before, after = (side and f"{side.file}:{side.line}" for side in change.location)
    if before and before != after:
        return f"  ({after}, was {before})" if after else f"  (was {before})"
    return f"  ({after})" if after else ""
