"""An impact as a person reads it: the order, the groups and the phrases that every such format shares."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from itertools import groupby, takewhile

from attrs import frozen

from ess.closure import (
    Cause,
    Everything,
    Exercise,
    Ground,
    Impact,
    Involvement,
    MovedStep,
    Reach,
    Reason,
    Witness,
)
from ess.closure.edges import describe
from ess.conform.suite import Refusal
from ess.model.refs import Kind, Ref

_HOPS_AT_EACH_END = 5
_CONTEXT = 40
"""Characters kept on each side of what differs in a long step."""
_OPENING_WORDS = 3
NO_CHANGE_NAMED = "no single change accounts for it"
_EVALUATES = {
    Kind.CONDITION: "tests the condition of",
    Kind.OUTCOME: "takes outcome",
    Kind.TRANSITION: "tries transition",
    Kind.COMMAND: "sends",
    Kind.INPUT: "sends input",
    Kind.FIELD: "handles field",
    Kind.FILTER: "applies the filter of",
    Kind.INITIAL: "gives the initial state to",
    Kind.GRANT: "uses grant",
    Kind.VIEW: "reads view",
    Kind.BINDING: "sets off binding",
}
_GROUNDS = {
    Ground.SYSTEM_CHANGED: "the system's header changed",
    Ground.CONVERSION_CHANGED: "a conversion changed",
    Ground.TOPOLOGY_CHANGED: "the topology changed",
    Ground.UNMODELLED_CHANGED: "a key whose meaning is not modelled changed",
    Ground.UNMODELLED_DEPENDENCY: "{construct} holds a key that is not modelled, and names what changed",
    Ground.UNGRAPHED_DEPENDENCY: "a scenario depends on {construct}, which neither revision has",
}


@frozen
class Listing:
    title: str
    notes: Mapping[str, str]
    """By scenario or change id. A note may be empty."""


def headline(impact: Impact) -> str:
    return f"{len(impact.exercised)} of {len(impact.suite.scenarios)} scenario(s) exercised"


def counts(impact: Impact) -> Iterator[str]:
    total, rest = len(impact.suite.scenarios), len(impact.owed.keys() - impact.exercised.keys())
    yield f"{len(impact.owed)} of {total} scenario(s) owed again" + (
        f"; {rest} of them evaluate nothing that changed" if rest else ""
    )
    yield f"{len(impact.new)} new, {len(impact.dropped)} dropped"
    if impact.delta:
        untested = len(untested_changes(impact))
        harmless = len(impact.unwitnessed) - untested
        yield (
            f"{len(impact.witnessed)} change(s) with a witness, "
            f"{untested} that nothing will test, {harmless} harmless"
        )
    if impact.code:
        yield f"{len(impact.code)} changed file(s) of the implementation"
    if unreached := total - len(impact.exercised) - rest:
        yield f"{unreached} not reached, which is not a pass"


def untested_changes(impact: Impact) -> dict[str, str]:
    """Why each change that may matter has no witness."""
    return {change: each.detail for change, each in impact.unwitnessed.items() if not each.is_harmless}


def by_witness(impact: Impact) -> list[tuple[list[str], Witness]]:
    """Each witness once, with the changes that it shows."""
    shown: dict[str, tuple[list[str], Witness]] = {}
    for change, witness in impact.witnessed.items():
        shown.setdefault(witness.id, ([], witness))[0].append(change)
    return list(shown.values())


def telling(witness: Witness) -> list[str]:
    return [*witness.calls, f"  was: {witness.was}", f"  is:  {witness.now}"]


def by_cause(impact: Impact) -> dict[str, dict[str, Exercise]]:
    """What is exercised, under the change or the file behind it, in the order of the delta."""
    groups: dict[str, dict[str, Exercise]] = {change.id: {} for change in impact.delta}
    for name, exercises in impact.exercised.items():
        for exercise in exercises:
            groups.setdefault(cause_of(exercise), {})[name] = exercise
    return {cause: group for cause, group in groups.items() if group}


def by_command(impact: Impact) -> dict[str, list[str]]:
    """What is exercised, under the command, view or binding that it tests."""
    groups: dict[str, list[str]] = {}
    for name in impact.exercised:
        tested = name.partition("/")[0]
        if tested in impact.delta.before.entities:
            refs = (ref for step in impact.suite.scenarios[name].steps[::-1] for ref in step.refs)
            tested = next((ref.name for ref in refs if ref.kind is Kind.COMMAND), tested)
        groups.setdefault(tested, []).append(name)
    return dict(sorted(groups.items()))


def cause_of(exercise: Exercise) -> str:
    return f"file {exercise.file}" if exercise.file else exercise.change or NO_CHANGE_NAMED


def involvement(exercise: Exercise) -> str:
    """The step and the member, to be read after the scenario's name."""
    if exercise.how is Involvement.EVERYTHING:
        return "no construct claims the file" if exercise.file else "what changed is not understood"
    if exercise.step is None:
        return "the new revision does not write it"
    step = f"step {exercise.step}"
    if exercise.how is Involvement.UNPLAYABLE:
        return f"{step} is not met by the old revision, so the rest is unknown"
    if exercise.how is Involvement.DIVERTED:
        return f"{step} takes another course" + (f", at {exercise.member}" if exercise.member else "")
    if exercise.how is Involvement.REWRITTEN or exercise.member is None:
        return f"{step} is rewritten"
    return f"{step} {_evaluates(exercise.member)}"


def _evaluates(member: Ref) -> str:
    verb = _EVALUATES.get(member.kind, f"meets {member.kind}")
    return f"{verb} {'/'.join(filter(None, (member.name, member.member)))}"


def ways(exercises: Iterable[Exercise]) -> list[str]:
    """Each hop from a changed type to what holds a value of it, once."""
    return list(
        map(str, dict.fromkeys(edge for each in dict.fromkeys(it.path for it in exercises) for edge in each))
    )


def difference(step: MovedStep, *, in_full: bool = False) -> list[str]:
    """Of a long step, only what differs and what stands next to it."""
    sides = [step.before or "(none)", step.after or "(none)"]
    if not in_full:
        start = _shared(*sides)
        end = _shared(*(side[start:][::-1] for side in sides))
        sides = [_around(side, start, len(side) - end) for side in sides]
    return [f"step {step.number} was: {sides[0]}", f"step {step.number} is:  {sides[1]}"]


def _shared(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(bool, map(operator.eq, one, other)))


def _around(text: str, start: int, end: int) -> str:
    """The first words say what kind of step it is, so they always stay."""
    first, last = text.rfind(" ", 0, max(start - _CONTEXT, 0)), text.find(" ", end + _CONTEXT)
    opening = " ".join(text.split(" ", _OPENING_WORDS)[:_OPENING_WORDS])
    kept = text if last < 0 else f"{text[:last]} …"
    return f"{opening} …{kept[first:]}" if first > len(opening) + _CONTEXT else kept


def grounds(impact: Impact) -> list[str]:
    """Why everything is owed, if it is."""
    return list(map(_ground, impact.answer.because)) if isinstance(impact.answer, Everything) else []


def listings(impact: Impact) -> list[Listing]:
    every = (
        Listing("Unwitnessed: changes that nothing will test", untested_changes(impact)),
        Listing("New: only the new revision obliges them", dict.fromkeys(impact.new, "")),
        Listing(
            "Dropped: the new revision's suite lacks them",
            {name: _refused(refusal) for name, refusal in impact.dropped.items()},
        ),
        Listing(
            "Missing: both revisions oblige them, and the suite lacks them", dict.fromkeys(impact.missing, "")
        ),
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
    return difference(reason.step, in_full=True)


def arrival(reason: Reason) -> str:
    return f"the scenario depends on {describe(reason.target)}"


def _ground(cause: Cause) -> str:
    return f"{_GROUNDS[cause.ground].format(construct=cause.construct)} ({cause.change or cause.scenario})"


def _refused(refusal: Refusal | None) -> str:
    return f"it cannot be written: {refusal.cause}" if refusal else ""


class Tier(Enum):
    """From the most pressing down. The value is a heading."""

    REWRITTEN = "Rewritten: the new revision writes them differently, or not at all"
    REACHED = "Reached by a change"
    EVERYTHING = "Owed because everything is"
    DOCUMENTATION = "Reached only by a change of documentation"


@frozen
class Trail:
    """One way to a scenario, with all the changes that come along it. Trails count from 1."""

    number: int
    changes: tuple[str, ...]
    reason: Reason
    """That of the first change. The others differ only in their `change`."""


@frozen
class Group:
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
