"""The phrases that every format for people shares."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ess.delta import Change, Delta, Direction, Relation, Verdict
from ess.delta.gate import Ruling
from ess.delta.wording import witnesses

NO_CHANGE = "no change: both revisions describe the same system"
VERBS = {Relation.EXPANDED: "widens", Relation.NARROWED: "narrows", Relation.CHANGED: "changes"}
_PROVED = {
    Direction.EXPANDED: "proved to widen",
    Direction.NARROWED: "proved to narrow",
    Direction.EQUIVALENT: "proved equivalent",
    Direction.INCOMPARABLE: "proved to widen and narrow",
}
_HARMS = {Verdict.BREAKING: "breaks", Verdict.UNKNOWN: "unknown for"}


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
        yield _PROVED[change.direction], "; ".join(witnesses(change)) or "both admit the same values"
    elif change.unproved is not None:
        yield "not proved", change.unproved


def verdict_label(change: Change) -> str:
    """Such as `breaks callers, history; unknown for readers`. A dimension not named is compatible."""
    harmed = ((verb, change.compatibility.dimensions(verdict)) for verdict, verb in _HARMS.items())
    return "; ".join(f"{verb} {', '.join(those)}" for verb, those in harmed if those) or "compatible"


def gate_line(ruling: Ruling) -> str:
    outcome = f"failed on {len(ruling.failed)}" if ruling.failed else "passed"
    return f"{outcome} ({len(ruling.acknowledged)} acknowledged)"
