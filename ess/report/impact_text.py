"""What is owed, for a terminal: the delta, the counts, then the scenarios."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ess.closure import Impact, Reach, Reason
from ess.report import delta_text
from ess.report import impact_summary as summary
from ess.report.terminal import Paint, harmless, unpainted
from ess.report.triage import Group, bundles, count, triage

_NO_CHANGE_NAMED = "no single change accounts for it"


def lines(impact: Impact, paint: Paint = unpainted) -> Iterator[str]:
    tiers = triage(impact)
    yield from delta_text.lines(impact.delta, paint)
    yield ""
    yield paint(summary.headline(impact), bold=True)
    yield from summary.counts(impact, tiers)
    for ground in summary.grounds(impact):
        yield paint(harmless(f"everything is owed: {ground}"), fg="yellow")
    for tier, groups in tiers.items():
        yield from ("", paint(f"{tier.value} ({count(groups)})", bold=True))
        for group in groups:
            yield from ("", *_group(group, paint))
    for title, notes in summary.listings(impact):
        yield from ("", paint(f"{title} ({len(notes)})", bold=True))
        yield from (harmless(f"  {name}: {note}" if note else f"  {name}") for name, note in notes.items())


def why(impact: Impact, scenario: str, paint: Paint = unpainted) -> Iterator[str]:
    """One scenario in full, one hop a line."""
    yield paint(harmless(f"{scenario}: {_standing(impact, scenario)}"), bold=True)
    if scenario in impact.suite.scenarios:
        yield harmless(f"  {impact.suite.scenarios[scenario].purpose}")
    changes = {change.id: change for change in impact.delta}
    for bundle in bundles(impact.owed.get(scenario, ())):
        yield ""
        if bundle[0].reach is Reach.EVERYTHING:
            yield from (harmless(f"  everything is owed: {ground}") for ground in summary.grounds(impact))
            continue
        for reason in bundle:
            change = changes.get(reason.change)
            yield from delta_text.change_lines(change, paint) if change else [f"  {_NO_CHANGE_NAMED}"]
        yield from (f"    {line}" for line in _way(bundle[0], in_full=True))


def _standing(impact: Impact, scenario: str) -> str:
    if scenario in impact.owed:
        return "owed again"
    if scenario in impact.suite.scenarios:
        return "not reached by any change, which is not a pass"
    return "new, so it has never run" if scenario in impact.new else "obliged, and not in the suite"


def _group(group: Group, paint: Paint) -> Iterator[str]:
    yield from (f"  {paint(harmless(scenario), fg='yellow')}" for scenario in group.scenarios)
    for number, changes, reason in group.fresh:
        yield from _hanging(
            f"    [{number}] ", [*map(harmless, changes or [_NO_CHANGE_NAMED]), *_way(reason)]
        )
    if group.repeated:
        yield paint(f"    as above: {' '.join(f'[{trail.number}]' for trail in group.repeated)}", dim=True)


def _way(reason: Reason, *, in_full: bool = False) -> Iterator[str]:
    yield from (harmless(f"-> {hop}") for hop in summary.hops(reason, in_full=in_full))
    if in_full:
        yield harmless(f"-> {summary.arrival(reason)}")
    yield from map(harmless, summary.moved(reason))


def _hanging(label: str, body: Sequence[str]) -> Iterator[str]:
    yield label + body[0]
    yield from (" " * len(label) + line for line in body[1:])
