"""The part of a system whose scenarios a change can have a bearing on. Only it is redone."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, product
from operator import attrgetter, itemgetter

import msgspec
from attrs import frozen

from ess.closure.edges import Verb
from ess.closure.graph import Dependents, dependents_in
from ess.conform.suite import Suite
from ess.conform.synthesis import owner, synthesize
from ess.conform.synthesis.grants import actors_tried_in
from ess.conform.synthesis.sweeps import texts_in
from ess.conform.synthesis.variations import has_few_entities
from ess.delta import Delta
from ess.model.progress import Progress
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.model.types import names_in

_BEARING_ON_ALL = {Kind.SYSTEM, Kind.CONVERSION, Kind.TOPOLOGY, Kind.ACTOR, Kind.COMPONENT}
_LISTING = {Verb.MAY_INVOKE, Verb.MAY_READ, Verb.OWNS, Verb.ACCEPTS, Verb.PUBLISHES}
"""An actor or a component only lists what it names by these."""


@frozen
class Surroundings:
    graph: Dependents
    refs: set[Ref] | None
    """`None` if they may be anything."""
    anew: Suite
    """Their scenarios in the new revision."""

    @staticmethod
    def of(delta: Delta, *, thorough: bool, progress: Progress | None = None) -> Surroundings:
        graph = dependents_in(delta.before, delta.after)
        refs = _bearing(delta, graph, thorough=thorough)
        return Surroundings(
            graph, refs, synthesize(delta.after, thorough=thorough, only=refs, progress=progress)
        )

    def spliced(self, fresh: Suite, old: Suite, before: Model) -> Suite:
        """The `fresh` scenarios of the surroundings, with those of the old suite that lie beyond them."""
        if (refs := self.refs) is None:
            return fresh
        kept = {name: each for name, each in old.scenarios.items() if owner(before, name) not in refs}
        refusals = [each for each in old.refusals if owner(before, each.scenario) not in refs]
        return msgspec.structs.replace(
            fresh,
            scenarios=dict(sorted({**kept, **fresh.scenarios}.items(), key=itemgetter(0))),
            refusals=tuple(sorted([*refusals, *fresh.refusals], key=attrgetter("scenario"))),
        )


def _bearing(delta: Delta, dependents: Dependents, *, thorough: bool) -> set[Ref] | None:
    """All whose scenarios the changes can have a bearing on, or `None` if that may be anything.

    It is more than what depends on them, since a scenario sets its rows up with other commands and reads them
    through views. Yet it does not pass through an actor, whose grants each stand alone.
    """
    revisions = delta.before, delta.after
    pending = [change.subject for change in delta if change.part != "grant"]
    pending += _regranted({change.member for change in delta if change.part == "grant"}, revisions)
    pending += _with_other_texts(revisions) if thorough else ()
    found = set(pending)
    for ref in pending:
        if ref.kind in _BEARING_ON_ALL:
            return None
        users = [edge.dependent for edge in dependents.get(ref, {}).values() if edge.verb not in _LISTING]
        users += _neighbours(ref, dependents, revisions) if thorough else ()
        for each in chain(users, *(_used_to_test(model, ref) for model in revisions)):
            if each not in found:
                found.add(each)
                pending.append(each)
    return found if all(found.isdisjoint(_in_every_scenario(model)) for model in revisions) else None


def _neighbours(ref: Ref, dependents: Dependents, revisions: tuple[Model, Model]) -> Iterator[Ref]:
    """A thorough suite shows that each command leaves the other entities nearby alone."""
    if ref.kind is Kind.ENTITY and any(map(has_few_entities, revisions)):
        yield from (Ref(Kind.COMMAND, name) for model in revisions for name in model.commands)
    declared = (model.entities.get(ref.name) for model in revisions if ref.kind is Kind.ENTITY)
    for entity in filter(None, declared):
        yield from (each for each in dependents[Ref(Kind.DOMAIN, entity.domain)] if each.kind is Kind.COMMAND)


def _with_other_texts(revisions: tuple[Model, Model]) -> Iterator[Ref]:
    """A thorough suite sends each command texts that others mention."""
    was, now = map(texts_in, revisions)
    yield from (Ref(Kind.DOMAIN, each) for each in sorted({*was, *now}) if was.get(each) != now.get(each))


def _regranted(names: set[str], revisions: tuple[Model, Model]) -> Iterator[Ref]:
    """One of many actors is also tried on all of a domain in which it holds any grant."""
    domains = set()
    for model, kind in product(revisions, (Kind.COMMAND, Kind.VIEW)):
        for name in names & model.family(kind).keys():
            domains.add(model.family(kind)[name].domain)
            yield Ref(kind, name)
    for domain in domains:
        was, now = ([actor.name for actor in actors_tried_in(model, domain)] for model in revisions)
        if was != now:
            yield Ref(Kind.DOMAIN, domain)


def _in_every_scenario(model: Model) -> Iterator[Ref]:
    yield from (Ref(Kind.COMMAND, each.command) for each in model.preconditions)
    yield from (Ref(Kind.VIEW, step.view or "") for each in model.components.values() for step in each.steps)


def _used_to_test(model: Model, ref: Ref) -> Iterator[Ref]:
    """What, beside its dependents, has scenarios that may bring the construct into play."""
    if ref.kind is Kind.OUTCOME:
        yield Ref(Kind.COMMAND, ref.name)
    elif ref.kind is Kind.COMMAND and ref.name in model.commands:
        for outcome in model.commands[ref.name].outcomes:
            yield from (
                Ref(Kind.ENTITY, each.entity) for each in (outcome.effect, *outcome.rows_effects) if each
            )
            yield from (
                Ref(Kind.BINDING, it.name) for name in outcome.emits for it in model.reactions.get(name, ())
            )
    elif ref.kind is Kind.VIEW and ref.name in model.views:
        yield Ref(Kind.ENTITY, model.views[ref.name].source)
    elif ref.kind is Kind.ENTITY and ref.name in model.entities:
        yield from (Ref(Kind.TYPE, name) for name in names_in(model.entities[ref.name].identity.type))
    elif ref.kind is Kind.BINDING and ref.name in model.bindings:
        binding = model.bindings[ref.name]
        yield from (Ref(Kind.EVENT, binding.event or ""), Ref(Kind.COMMAND, binding.command or ""))
        policies = (binding.failure, *binding.refusal_policies.values())
        yield from (Ref(Kind.EVENT, each.escalation) for each in policies if each and each.escalation)
