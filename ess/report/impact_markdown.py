"""What is owed as a pull-request comment. The changes come first, so they are the last to be cut."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ess.closure import Impact
from ess.delta.gate import Ruling
from ess.report import impact_summary as summary
from ess.report import pull_request
from ess.report.pull_request import Section, code, comment, prose
from ess.report.triage import Group, Trail, triage

_MOST_LINES = 10


def markdown(impact: Impact, ruling: Ruling | None = None) -> str:
    tiers = triage(impact)
    head = [
        *pull_request.head(impact.delta, ruling),
        " · ".join([f"**{summary.headline(impact)}**", *summary.counts(impact, tiers)]),
        *(f"Everything is owed: {prose(ground)}." for ground in _clipped(summary.grounds(impact))),
    ]
    listed = [
        Section(title, [f"- {code(name)} {prose(note)}".rstrip() for name, note in notes.items()])
        for title, notes in summary.listings(impact)
    ]
    owed = [
        Section(tier.value, [item for group in groups for item in _items(group)], shown=0)
        for tier, groups in tiers.items()
    ]
    return comment(head, [*pull_request.sections(impact.delta, ruling), *listed, *owed])


def _items(group: Group) -> Iterator[str]:
    """One for each scenario. The first spells out the paths that it is the first to need."""
    numbers = sorted(trail.number for trail in (*group.fresh, *group.repeated))
    cited = f" by path {', '.join(_clipped(list(map(str, numbers))))}" if numbers else ""
    first, *others = (f"- {code(scenario)}{cited}" for scenario in group.scenarios)
    yield "\n".join([first, *(line for trail in group.fresh for line in _trail(trail))])
    yield from others


def _trail(trail: Trail) -> Iterator[str]:
    yield f"  - Path {trail.number}: {', '.join(_clipped(list(map(code, trail.changes))))}"
    yield from (f"    - → {prose(hop)}" for hop in summary.hops(trail.reason))
    yield from (f"    - {code(line)}" for line in summary.moved(trail.reason))


def _clipped(lines: Sequence[str]) -> Sequence[str]:
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], f"{len(lines) - _MOST_LINES} more"]
