"""The owed scenarios in the order that a person should read them, with each shared path held once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import groupby
from typing import NamedTuple

from ess.closure import Impact, Reach, Reason


class Tier(Enum):
    """From the most pressing down. The value is a heading."""

    REWRITTEN = "Rewritten: the new revision writes them differently, or not at all"
    REACHED = "Reached by a change"
    EVERYTHING = "Owed because everything is"
    DOCUMENTATION = "Reached only by a change of documentation"


class Trail(NamedTuple):
    """One way to a scenario, with all the changes that come along it. Trails count from 1."""

    number: int
    changes: tuple[str, ...]
    reason: Reason
    """That of the first change. The others differ only in their `change`."""


class Group(NamedTuple):
    """Scenarios that are owed for the very same reasons."""

    scenarios: Sequence[str]
    fresh: Sequence[Trail]
    repeated: Sequence[Trail]
    """Those that an earlier group has among its `fresh`."""


def triage(impact: Impact) -> dict[Tier, list[Group]]:
    alike: dict[tuple[Reason, ...], list[str]] = {}
    for scenario, reasons in impact.owed.items():
        alike.setdefault(reasons, []).append(scenario)
    documentation = {change.id for change in impact.delta if change.is_documentation}
    by_tier: dict[Tier, list[tuple[Reason, ...]]] = {tier: [] for tier in Tier}
    for reasons in alike:
        by_tier[_tier(reasons, documentation)].append(reasons)
    known: dict[tuple[Reason, ...], Trail] = {}
    return {
        tier: [_group(alike[reasons], reasons, known) for reasons in listed]
        for tier, listed in by_tier.items()
        if listed
    }


def count(groups: Sequence[Group]) -> int:
    return sum(len(group.scenarios) for group in groups)


def bundles(reasons: Sequence[Reason]) -> Iterator[tuple[Reason, ...]]:
    """The reasons that share a path, which are those of one subject's changes. A rewrite comes first."""
    rewrites_first = sorted(reasons, key=lambda reason: reason.reach is not Reach.REWRITTEN)
    told = [(each.change, each.target) for each in rewrites_first[:1] if each.reach is Reach.REWRITTEN]
    for _, grouped in groupby(rewrites_first, key=lambda reason: (reason.reach, reason.target, reason.path)):
        bundle = tuple(grouped)
        # The change behind a rewrite often reaches the scenario by the same path, which is said once.
        if bundle[0].reach is Reach.REWRITTEN or [(each.change, each.target) for each in bundle] != told:
            yield bundle


def _tier(reasons: Sequence[Reason], documentation: set[str]) -> Tier:
    if any(reason.reach is Reach.REWRITTEN for reason in reasons):
        return Tier.REWRITTEN
    followed = {reason.change for reason in reasons if reason.reach is not Reach.EVERYTHING}
    if not followed <= documentation:
        return Tier.REACHED
    is_blanketed = any(reason.reach is Reach.EVERYTHING for reason in reasons)
    return Tier.EVERYTHING if is_blanketed else Tier.DOCUMENTATION


def _group(
    scenarios: Sequence[str], reasons: Sequence[Reason], known: dict[tuple[Reason, ...], Trail]
) -> Group:
    fresh, repeated = [], []
    for bundle in bundles(reasons):
        if bundle in known:
            repeated.append(known[bundle])
        elif bundle[0].reach is not Reach.EVERYTHING:
            changes = tuple(reason.change for reason in bundle if reason.change)
            known[bundle] = Trail(len(known) + 1, changes, bundle[0])
            fresh.append(known[bundle])
    return Group(scenarios, fresh, repeated)
