"""The phrases about what is owed that every format for people shares."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ess.closure import Cause, Everything, Ground, Impact, Reach, Reason
from ess.closure.edges import describe
from ess.conform.suite import Refusal
from ess.report.triage import Group, Tier, count

_HOPS_AT_EACH_END = 5
_TIER_WORDS = {
    Tier.REWRITTEN: "rewritten",
    Tier.REACHED: "reached by a change",
    Tier.EVERYTHING: "with everything",
    Tier.DOCUMENTATION: "by documentation alone",
}
_GROUNDS = {
    Ground.SYSTEM_CHANGED: "the system's header changed",
    Ground.CONVERSION_CHANGED: "a conversion changed",
    Ground.TOPOLOGY_CHANGED: "the topology changed",
    Ground.UNMODELLED_CHANGED: "a key whose meaning is not modelled changed",
    Ground.UNMODELLED_DEPENDENCY: "{construct} holds a key that is not modelled, and names what changed",
    Ground.UNGRAPHED_DEPENDENCY: "a scenario depends on {construct}, which neither revision has",
}


class Listing(NamedTuple):
    title: str
    notes: Mapping[str, str]
    """By scenario or change id. A note may be empty."""


def headline(impact: Impact) -> str:
    return f"{len(impact.owed)} of {len(impact.suite.scenarios)} scenario(s) owed again"


def counts(impact: Impact, tiers: Mapping[Tier, Sequence[Group]]) -> Iterator[str]:
    if tiers:
        yield ", ".join(f"{count(groups)} {_TIER_WORDS[tier]}" for tier, groups in tiers.items())
    yield (
        f"{len(impact.new)} new, {len(impact.dropped)} dropped, "
        f"{len(impact.uncovered)} change(s) that no scenario covers"
    )
    if rest := len(impact.suite.scenarios) - len(impact.owed):
        yield f"{rest} not reached, which is not a pass"


def grounds(impact: Impact) -> list[str]:
    """Why everything is owed, if it is."""
    return list(map(_ground, impact.answer.because)) if isinstance(impact.answer, Everything) else []


def listings(impact: Impact) -> list[Listing]:
    every = (
        Listing("New: only the new revision obliges them", dict.fromkeys(impact.new, "")),
        Listing(
            "Dropped: the new revision's suite lacks them",
            {name: _refused(refusal) for name, refusal in impact.dropped.items()},
        ),
        Listing(
            "Missing: both revisions oblige them, and the suite lacks them", dict.fromkeys(impact.missing, "")
        ),
        Listing("Uncovered: changes that reach no scenario", dict.fromkeys(impact.uncovered, "")),
    )
    return [listing for listing in every if listing.notes]


def hops(reason: Reason, *, in_full: bool = False) -> list[str]:
    """One a line, from the change to the scenario. The middle of a long path is left out."""
    edges = list(reason.path)
    hidden = len(edges) - 2 * _HOPS_AT_EACH_END
    if in_full or hidden < 2:
        return list(map(str, edges))
    first, last = edges[:_HOPS_AT_EACH_END], edges[-_HOPS_AT_EACH_END:]
    return [*map(str, first), f"… {hidden} more hops, which --why prints", *map(str, last)]


def moved(reason: Reason) -> list[str]:
    """How a rewritten scenario differs."""
    if reason.reach is not Reach.REWRITTEN:
        return []
    if reason.step is None:
        return ["the new revision does not write this scenario"]
    number, before, after = reason.step
    return [f"step {number} was: {before or '(none)'}", f"step {number} is:  {after or '(none)'}"]


def arrival(reason: Reason) -> str:
    return f"the scenario depends on {describe(reason.target)}"


def _ground(cause: Cause) -> str:
    return f"{_GROUNDS[cause.ground].format(construct=cause.construct)} ({cause.change or cause.scenario})"


def _refused(refusal: Refusal | None) -> str:
    return f"it cannot be written: {refusal.cause}" if refusal else ""
