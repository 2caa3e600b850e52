"""An impact as text: for a terminal, as a pull-request comment, and as GitHub workflow commands.

Each leads with what is exercised. The rest of what is owed is counted, unless it is asked for in full.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ess.closure import Exercise, Impact, Reach, Reason, Witness
from ess.delta.gate import Ruling
from ess.report import delta_text, pull_request
from ess.report import impact_summary as summary
from ess.report.impact_summary import NO_CHANGE_NAMED, Group, Trail, bundles, count, triage
from ess.report.pull_request import Section, code, comment, prose
from ess.report.terminal import Paint, harmless, unpainted

_MOST_LINES = 10
_MOST_SCENARIOS = 15
_MOST_REWRITES = 2
_MOST_REPEATED = 3


def lines(impact: Impact, paint: Paint = unpainted, *, in_full: bool = False) -> Iterator[str]:
    yield from delta_text.lines(impact.delta, paint)
    yield ""
    yield paint(summary.headline(impact), bold=True)
    yield from summary.counts(impact)
    for ground in summary.grounds(impact):
        yield paint(harmless(f"everything is owed: {ground}"), fg="yellow")
    witnesses = summary.by_witness(impact)
    for changes, witness in witnesses[: None if in_full else _MOST_LINES]:
        yield from ("", *_witness(changes, witness, paint))
    if not in_full and len(witnesses) > _MOST_LINES:
        yield from ("", f"and {len(witnesses) - _MOST_LINES} more witness(es)")
    first_causes: dict[frozenset[str], str] = {}
    for cause, exercises in summary.by_cause(impact).items():
        yield from ("", paint(harmless(f"Exercised by {cause} ({len(exercises)})"), bold=True))
        first = first_causes.setdefault(frozenset(exercises), cause)
        if in_full or first == cause or len(exercises) <= _MOST_REPEATED:
            yield from _exercised(exercises, paint, in_full)
        else:
            yield harmless(f"  the same scenarios as {first}")
    for listing in summary.listings(impact):
        yield from ("", paint(f"{listing.title} ({len(listing.notes)})", bold=True))
        noted = [harmless(f"{name}: {note}" if note else name) for name, note in listing.notes.items()]
        yield from (f"  {line}" for line in (noted if in_full else _clipped(noted, _MOST_SCENARIOS)))
    for tier, groups in triage(impact).items() if in_full else ():
        yield from ("", paint(f"{tier.value} ({count(groups)})", bold=True))
        for group in groups:
            yield from ("", *_group(group, paint))
    if not in_full and (impact.owed or impact.exercised):
        yield from ("", paint("--all lists all that is owed, and --why explains one scenario", dim=True))


def _witness(changes: Sequence[str], witness: Witness, paint: Paint) -> Iterator[str]:
    first, *others = _clipped(changes)
    yield paint(harmless(f"Witness of {first}"), bold=True)
    yield from (paint(harmless(f"       and {change}"), bold=True) for change in others)
    yield from (harmless(f"  {line}") for line in summary.telling(witness))


def _exercised(exercises: Mapping[str, Exercise], paint: Paint, in_full: bool) -> Iterator[str]:
    """What many scenarios have in common is said once, above them."""
    hops = [f"-> {hop}" for hop in summary.ways(exercises.values())]
    yield from (harmless(f"  {hop}") for hop in (hops if in_full else _clipped(hops)))
    alike: dict[str, list[str]] = {}
    for name, exercise in list(exercises.items())[: None if in_full else _MOST_SCENARIOS]:
        alike.setdefault(summary.involvement(exercise), []).append(name)
    shown: list[list[str]] = []
    for involvement, names in alike.items():
        yield harmless(f"  {involvement}")
        for name in names:
            yield f"    {paint(harmless(name), fg='yellow')}"
            step = exercises[name].rewrite
            if step and not in_full and len(shown) < _MOST_REWRITES and summary.difference(step) not in shown:
                shown.append(summary.difference(step))
                yield from (harmless(f"      {line}") for line in shown[-1])
    if not in_full and len(exercises) > _MOST_SCENARIOS:
        yield f"  and {len(exercises) - _MOST_SCENARIOS} more"


def why(impact: Impact, scenario: str, paint: Paint = unpainted) -> Iterator[str]:
    """One scenario in full, one hop a line."""
    for shown, witness in summary.by_witness(impact):
        if witness.id == scenario:
            yield from _witness(shown, witness, paint)
            return
    yield paint(harmless(f"{scenario}: {_standing(impact, scenario)}"), bold=True)
    if scenario in impact.suite.scenarios:
        yield harmless(f"  {impact.suite.scenarios[scenario].purpose}")
    for exercise in impact.exercised.get(scenario, ()):
        yield harmless(f"  {summary.involvement(exercise)} ({summary.cause_of(exercise)})")
    changes = {change.id: change for change in impact.delta}
    for bundle in bundles(impact.owed.get(scenario, ())):
        yield ""
        if bundle[0].reach is Reach.EVERYTHING:
            yield from (harmless(f"  everything is owed: {ground}") for ground in summary.grounds(impact))
            continue
        for reason in bundle:
            change = changes.get(reason.change)
            yield from delta_text.change_lines(change, paint) if change else [f"  {NO_CHANGE_NAMED}"]
        yield from (f"    {line}" for line in _way(bundle[0], in_full=True))


def _standing(impact: Impact, scenario: str) -> str:
    if scenario in impact.exercised:
        return "owed again, and exercised"
    if scenario in impact.owed:
        return "owed again, though it evaluates nothing that changed"
    if scenario in impact.suite.scenarios:
        return "not reached by any change, which is not a pass"
    return "new, so it has never run" if scenario in impact.new else "obliged, and not in the suite"


def _group(group: Group, paint: Paint) -> Iterator[str]:
    yield from (f"  {paint(harmless(scenario), fg='yellow')}" for scenario in group.scenarios)
    for trail in group.fresh:
        changes = map(harmless, trail.changes or [NO_CHANGE_NAMED])
        yield from _hanging(f"    [{trail.number}] ", [*changes, *_way(trail.reason)])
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


def markdown(impact: Impact, ruling: Ruling | None = None, *, in_full: bool = False) -> str:
    """The changes come first, so they are the last to be cut."""
    head = [
        *pull_request.head(impact.delta, ruling),
        " · ".join([f"**{summary.headline(impact)}**", *summary.counts(impact)]),
        *(f"Everything is owed: {prose(ground)}." for ground in _clipped(summary.grounds(impact))),
    ]
    witnesses = ["\n".join(_witness_item(*each)) for each in summary.by_witness(impact)]
    exercised = ["\n".join(_exercised_item(*each)) for each in impact.exercised.items()]
    listed = [
        Section(each.title, [f"- {code(name)} {prose(note)}".rstrip() for name, note in each.notes.items()])
        for each in summary.listings(impact)
    ]
    owed = [
        Section(tier.value, [item for group in groups for item in _owed_items(group)], shown=0)
        for tier, groups in (triage(impact).items() if in_full else ())
    ]
    changes = pull_request.sections(impact.delta, ruling)
    return comment(
        head, [*changes, Section("Witnesses", witnesses), Section("Exercised", exercised), *listed, *owed]
    )


def _witness_item(changes: Sequence[str], witness: Witness) -> Iterator[str]:
    yield f"- {', '.join(_clipped(list(map(code, changes))))}"
    yield from (f"  - {code(call)}" for call in witness.calls)
    yield from (f"  - **was** {code(witness.was)}", f"  - **is** {code(witness.now)}")


def _exercised_item(name: str, exercises: Sequence[Exercise]) -> Iterator[str]:
    yield f"- {code(name)}"
    for exercise in exercises[:_MOST_LINES]:
        yield f"  - {prose(summary.involvement(exercise))} <sub>{code(summary.cause_of(exercise))}</sub>"
        if exercise.rewrite:
            yield from (f"  - {code(line)}" for line in summary.difference(exercise.rewrite))
    if len(exercises) > _MOST_LINES:
        yield f"  - and {len(exercises) - _MOST_LINES} more"


def _owed_items(group: Group) -> Iterator[str]:
    """One for each scenario. The first spells out the paths that it is the first to need."""
    numbers = sorted(trail.number for trail in (*group.fresh, *group.repeated))
    cited = f" by path {', '.join(_clipped(list(map(str, numbers))))}" if numbers else ""
    first, *others = (f"- {code(scenario)}{cited}" for scenario in group.scenarios)
    yield "\n".join([first, *(line for trail in group.fresh for line in _trail_items(trail))])
    yield from others


def _trail_items(trail: Trail) -> Iterator[str]:
    yield f"  - Path {trail.number}: {', '.join(_clipped(list(map(code, trail.changes))))}"
    yield from (f"    - → {prose(hop)}" for hop in summary.hops(trail.reason))
    yield from (f"    - {code(line)}" for line in summary.moved(trail.reason))


def github_commands(impact: Impact, ruling: Ruling | None = None, root: str = "") -> Iterator[str]:
    # GitHub keeps only a step's first few annotations of a level, so the summary leads.
    details = [
        *summary.counts(impact),
        *(f"everything is owed: {ground}" for ground in summary.grounds(impact)),
    ]
    yield pull_request.command("notice", summary.headline(impact), details)
    yield from pull_request.commands(impact.delta, ruling, root)
    if untested := summary.untested_changes(impact):
        notes = [f"{change}: {why}" for change, why in untested.items()]
        yield pull_request.command("warning", f"{len(untested)} change(s) that nothing will test", notes)
    if impact.dropped:
        has_failed = ruling is not None and any(offence.id in impact.dropped for offence in ruling.failed)
        title = f"{len(impact.dropped)} scenario(s) dropped"
        yield pull_request.command("error" if has_failed else "warning", title, list(impact.dropped))


def _clipped(items: Sequence[str], most: int = _MOST_LINES) -> Sequence[str]:
    return items if len(items) <= most else [*items[:most], f"{len(items) - most} more"]
