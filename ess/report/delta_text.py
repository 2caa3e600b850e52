"""A delta, and what the gate made of it, in words: the phrases that all formats share, and plain text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from ess.delta import Change, Delta, Direction, Relation, Verdict
from ess.delta.changes import witnesses
from ess.delta.gate import Ruling
from ess.delta.renames import Rename, likely_renames
from ess.report.terminal import Paint, harmless, unpainted

NO_CHANGE = "no change: both revisions describe the same system"
VERBS = {Relation.EXPANDED: "widens", Relation.NARROWED: "narrows", Relation.CHANGED: "changes"}
_PROVED = {
    Direction.EXPANDED: "proved to widen",
    Direction.NARROWED: "proved to narrow",
    Direction.EQUIVALENT: "proved equivalent",
    Direction.INCOMPARABLE: "proved to widen and narrow",
}
_PROVED_OF_A_REFUSAL = {
    **_PROVED,
    Direction.EXPANDED: "proved to refuse more",
    Direction.NARROWED: "proved to refuse less",
    Direction.INCOMPARABLE: "proved to refuse other calls",
}
_HARMS = {Verdict.BREAKING: "breaks", Verdict.UNKNOWN: "unknown for"}
_MARGIN = " " * 11
_RELATION_COLOURS = {Relation.EXPANDED: "magenta", Relation.NARROWED: "cyan", Relation.CHANGED: "blue"}
_VERDICT_COLOURS = {Verdict.BREAKING: "red", Verdict.UNKNOWN: "yellow", Verdict.COMPATIBLE: "green"}


def title(delta: Delta) -> str:
    return f"{delta.after.system} v{delta.before.version} → v{delta.after.version}"


def worst(change: Change) -> Verdict:
    return next(
        (verdict for verdict in _HARMS if change.compatibility.dimensions(verdict)), Verdict.COMPATIBLE
    )


def relation_counts(delta: Delta) -> str:
    count = Counter(change.relation for change in delta)
    return (
        f"{len(delta)} change(s): {count[Relation.EXPANDED]} widening, "
        f"{count[Relation.NARROWED]} narrowing, {count[Relation.CHANGED]} other"
    )


def verdict_counts(delta: Delta) -> str:
    count = Counter(map(worst, delta))
    return "compatibility: " + ", ".join(f"{count[verdict]} {verdict}" for verdict in reversed(Verdict))


def proof_lines(change: Change) -> Iterator[tuple[str, str]]:
    """The direction with each witness, or why there is no proof: a label and what follows it."""
    if change.direction is not None:
        labels = _PROVED_OF_A_REFUSAL if change.is_of_a_refusal else _PROVED
        yield labels[change.direction], "; ".join(witnesses(change)) or "both admit the same values"
    elif change.unproved is not None:
        yield "not proved", change.unproved


def verdict_label(change: Change) -> str:
    """Such as `breaks callers, history; unknown for readers`. A dimension not named is compatible."""
    harmed = ((verb, change.compatibility.dimensions(verdict)) for verdict, verb in _HARMS.items())
    return "; ".join(f"{verb} {', '.join(those)}" for verb, those in harmed if those) or "compatible"


def gate_line(ruling: Ruling) -> str:
    outcome = f"failed on {len(ruling.failed)}" if ruling.failed else "passed"
    return f"{outcome} ({len(ruling.acknowledged)} acknowledged)"


def lines(delta: Delta, paint: Paint = unpainted) -> Iterator[str]:
    yield paint(harmless(title(delta)), bold=True)
    yield paint(f"  before  {delta.before.digest}", dim=True)
    yield paint(f"  after   {delta.after.digest}", dim=True)
    yield ""
    if not delta:
        yield NO_CHANGE
        return
    yield paint(relation_counts(delta), bold=True)
    yield verdict_counts(delta)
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
    verb = paint(f"{VERBS[change.relation]:<7}", fg=_RELATION_COLOURS[change.relation], bold=True)
    yield f"  {verb}  {paint(harmless(str(change.subject)), bold=True)}: {harmless(change.sentence)}"
    for label, detail in proof_lines(change):
        yield f"{_MARGIN}{paint(label, fg='blue')}: {harmless(detail)}"
    verdict = paint(verdict_label(change), fg=_VERDICT_COLOURS[worst(change)])
    yield f"{_MARGIN}{verdict}: {harmless(change.compatibility.because)}"
    yield from (f"{_MARGIN}  {harmless(call)}" for call in change.compatibility.calls)
    yield _MARGIN + paint(harmless(f"{change.id}{_whereabouts(change)}"), dim=True)


def gate_lines(ruling: Ruling) -> Iterator[str]:
    for offence in ruling.acknowledged:
        yield harmless(f"acknowledged: {offence.id}")
    for offence in ruling.failed:
        yield harmless(f"fails the gate: {offence.id} {offence.why}")
    options = " ".join(f"--fail-on {condition}" for condition in ruling.conditions)
    yield harmless(f"gate {options}: {gate_line(ruling)}")


def rename_heading(rename: Rename, quote: Callable[[str], str] = str) -> str:
    within = f" in {', '.join(map(quote, rename.holders))}" if rename.holders else ""
    return f"{rename.category} {quote(rename.before)} → {quote(rename.after)}{within}"


def _rename_lines(rename: Rename, paint: Paint) -> Iterator[str]:
    heading = harmless(rename_heading(rename))
    yield f"  {paint('likely rename', bold=True)}: {heading}, with {len(rename.changes)} change(s)"
    for change in rename.changes:
        yield from (f"  {line}" for line in change_lines(change, paint))


def _whereabouts(change: Change) -> str:
    before, after = (side and f"{side.file}:{side.line}" for side in change.location)
    if before and before != after:
        return f"  ({after}, was {before})" if after else f"  (was {before})"
    return f"  ({after})" if after else ""
