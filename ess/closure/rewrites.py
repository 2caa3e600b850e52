"""Scenarios that the new revision writes differently, or not at all, and the change behind each."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

from ess.closure.edges import Path
from ess.closure.lattice import MovedStep, Narrowed, Reach, Reason
from ess.closure.spread import Spread
from ess.conform.steps import Step
from ess.conform.suite import Scenario, Suite
from ess.delta import Change
from ess.model.refs import Ref

_AFTER_EVERY_CHANGE = sys.maxsize


class Rewrite(NamedTuple):
    step: MovedStep | None
    suspects: tuple[Mapping[Ref, None], ...]
    """Constructs whose change may be behind it, in ranks from the likeliest down."""


def named_by(scenario: Scenario) -> dict[Ref, None]:
    """Its source, and all that its steps name besides, in order."""
    return dict.fromkeys([*scenario.source, *(ref for step in scenario.steps for ref in step.refs)])


def rewrites(old: Suite, new: Suite, names: Iterable[str]) -> dict[str, Rewrite]:
    found = {}
    for name in names:
        before, after = old.scenarios.get(name), new.scenarios.get(name)
        if before is None:
            continue
        if after is None:
            found[name] = Rewrite(None, (named_by(before),))
        elif before.steps != after.steps:
            found[name] = _first_difference(before, after)
    return found


def _first_difference(before: Scenario, after: Scenario) -> Rewrite:
    pairs = enumerate(zip_longest(before.steps, after.steps), start=1)
    number, (was, now) = next(pair for pair in pairs if pair[1][0] != pair[1][1])
    named = {**_refs(was), **_refs(now)}
    on_one_side = {ref: None for ref in named if ref not in _refs(was) or ref not in _refs(now)}
    step = MovedStep(number, str(was or ""), str(now or ""))
    return Rewrite(step, (on_one_side, named, named_by(before) | named_by(after)))


def _refs(step: Step | None) -> dict[Ref, None]:
    return dict.fromkeys(step.refs if step else ())


def explained(found: Mapping[str, Rewrite], spreads: Iterable[Spread]) -> Narrowed:
    reaching: dict[Ref, list[Spread]] = {}
    for spread in spreads:
        for ref in spread.paths:
            reaching.setdefault(ref, []).append(spread)
    return Narrowed({name: (_blame(rewrite, reaching),) for name, rewrite in found.items()})


class _Lead(NamedTuple):
    """The least of these is the best explanation."""

    is_documentation: bool
    rank: int
    hops: int
    is_about_something_else: bool
    place: int
    target: Ref


def _blame(rewrite: Rewrite, reaching: Mapping[Ref, list[Spread]]) -> Reason:
    best = min(_leads(rewrite, reaching), key=lambda found: found[0], default=None)
    if best is None:
        target = next(iter(rewrite.suspects[-1]))
        return Reason(_AFTER_EVERY_CHANGE, "", Reach.REWRITTEN, target, step=rewrite.step)
    lead, change, path = best
    return Reason(_AFTER_EVERY_CHANGE, change.id, Reach.REWRITTEN, lead.target, path, rewrite.step)


def _leads(rewrite: Rewrite, reaching: Mapping[Ref, list[Spread]]) -> Iterator[tuple[_Lead, Change, Path]]:
    nearby = rewrite.suspects[-2:][0]
    names = {name for ref in nearby for name in (ref.name, ref.member) if name}
    for rank, suspects in enumerate(rewrite.suspects):
        for ref in suspects:
            for spread in reaching.get(ref, ()):
                path = spread.paths[ref]
                for place, change in spread.changes:
                    elsewhere = change.member not in names
                    yield _Lead(change.is_documentation, rank, len(path), elsewhere, place, ref), change, path
