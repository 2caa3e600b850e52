"""Scenarios that the new revision writes differently, or not at all, and the change behind each."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import zip_longest

import msgspec
from attrs import frozen

from ess import exact_json
from ess.closure.graph import Path, Spread
from ess.closure.lattice import MovedStep, Narrowed, Reach, Reason
from ess.conform.steps import ExecuteCommand, Step
from ess.conform.suite import Scenario, Suite
from ess.conform.terms import Given
from ess.delta import Change
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.model.types import names_in
from ess.semantics.values import misfit

_AFTER_EVERY_CHANGE = sys.maxsize


@frozen
class Rewrite:
    step: MovedStep | None
    suspects: tuple[Mapping[Ref, None], ...]
    """Constructs whose change may be behind it, in ranks from the likeliest down."""
    is_edit: bool = False
    """A person has edited the scenario, so no change of the specification is to blame."""


def named_by(scenario: Scenario) -> dict[Ref, None]:
    """Its source, and all that its steps name besides, in order."""
    return dict.fromkeys([*scenario.source, *(ref for step in scenario.steps for ref in step.refs)])


def rewrites(old: Suite, new: Suite, of: Suite, models: tuple[Model, Model]) -> dict[str, Rewrite]:
    """Among the scenarios `of` a suite that stands for `old`."""
    found = {}
    for name, given in of.scenarios.items():
        before, after = old.scenarios.get(name), new.scenarios.get(name)
        if after is not None and given.digest != after.digest:
            found[name] = _edited(given, after)
        elif before is None:
            continue
        elif after is None:
            found[name] = Rewrite(None, (named_by(before),))
        elif before is not after and before.steps != after.steps:
            found[name] = _first_difference(before, after, models)
    return found


def _edited(before: Scenario, after: Scenario) -> Rewrite:
    """Its own file has changed, which voids its evidence even if its steps are the same."""
    if before.steps != after.steps:
        number, was, now = _first_moved(before, after)
        step = MovedStep(number, *_worded(was, now))
    else:
        step = MovedStep(
            1, *(f"{each.steps[0]} (file digest {each.digest or '':.12})" for each in (before, after))
        )
    return Rewrite(step, (named_by(before),), is_edit=True)


def _first_moved(before: Scenario, after: Scenario) -> tuple[int, Step | None, Step | None]:
    pairs = enumerate(zip_longest(before.steps, after.steps), start=1)
    return next((number, was, now) for number, (was, now) in pairs if was != now)


def _first_difference(before: Scenario, after: Scenario, models: tuple[Model, Model]) -> Rewrite:
    number, was, now = _first_moved(before, after)
    named = {**_refs(was), **_refs(now)}
    on_one_side = {ref: None for ref in named if ref not in _refs(was) or ref not in _refs(now)}
    step = MovedStep(number, *_worded(was, now))
    likeliest = on_one_side | dict.fromkeys([*_outgrown(was, models[1]), *_outgrown(now, models[0])])
    return Rewrite(step, (likeliest, named, named_by(before) | named_by(after) | likeliest))


def _worded(was: Step | None, now: Step | None) -> tuple[str, str]:
    """A step's wording leaves out shapes, so where nothing else differs they are spelled out."""
    words = str(was or ""), str(now or "")
    if words[0] != words[1]:
        return words
    old, new = (dict(_leaves(msgspec.to_builtins(step, builtin_types=[Decimal]))) for step in (was, now))
    paths = [path for path in old | new if old.get(path) != new.get(path)]
    told = (", ".join(f"{path}: {side.get(path, 'none')}" for path in paths) for side in (old, new))
    return f"{words[0]} ({next(told)})", f"{words[1]} ({next(told)})"


def _leaves(data: object, path: str = "") -> Iterator[tuple[str, str]]:
    if not isinstance(data, dict):
        yield path, exact_json.one_line(data)
        return
    for key, inner in data.items():
        yield from _leaves(inner, f"{path}.{key}" if path else key)


def _outgrown(step: Step | None, other: Model) -> Iterator[Ref]:
    """The types that, in the other revision, do not admit what the step sends."""
    if isinstance(step, ExecuteCommand) and step.command in other.commands:
        for field in other.commands[step.command].input:
            sent = step.input.get(field.name)
            if isinstance(sent, Given) and misfit(other, field.type, sent.value):
                yield from (Ref(Kind.TYPE, name) for name in names_in(field.type))


def _refs(step: Step | None) -> dict[Ref, None]:
    return dict.fromkeys(step.refs if step else ())


def explained(found: Mapping[str, Rewrite], spreads: Iterable[Spread]) -> Narrowed:
    reaching: dict[Ref, list[Spread]] = {}
    for spread in spreads:
        for ref in spread.paths:
            reaching.setdefault(ref, []).append(spread)
    return Narrowed({name: (_blame(rewrite, reaching),) for name, rewrite in found.items()})


@frozen(order=True)
class _Lead:
    """The least of these is the best explanation."""

    is_documentation: bool
    rank: int
    hops: int
    is_about_something_else: bool
    place: int
    target: Ref


def _blame(rewrite: Rewrite, reaching: Mapping[Ref, list[Spread]]) -> Reason:
    best = min(_leads(rewrite, reaching), key=lambda found: found[0], default=None)
    if best is None or rewrite.is_edit:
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
