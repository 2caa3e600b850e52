"""The edges to bindings that change stored state behind a scenario's back."""

from __future__ import annotations

from collections.abc import Iterator

import networkx as nx

from ess.closure.edges import Edge, Verb
from ess.model.commands import Outcome
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.model.wiring import Binding


def reaction_edges(model: Model) -> Iterator[Edge]:
    chains = _chains(model)
    writers = [binding.name for binding in model.bindings.values() if _may_write(model, binding)]
    effectful = {name for layer in nx.bfs_layers(chains.reverse(copy=False), writers) for name in layer}
    for first, second in chains.edges:
        if second in effectful:
            yield Edge(Ref(Kind.BINDING, first), Verb.SETS_OFF, Ref(Kind.BINDING, second))
    for command in model.commands.values():
        for outcome in command.outcomes:
            for binding in _reacting(model, outcome.emits):
                if binding.name in effectful:
                    branch = Ref(Kind.OUTCOME, command.name, outcome.name)
                    yield Edge(branch, Verb.SETS_OFF, Ref(Kind.BINDING, binding.name))
    yield from _unprompted(model, chains)


def _chains(model: Model) -> nx.DiGraph[str]:
    """From each binding to those that its command, or its escalation, sets off."""
    chains: nx.DiGraph[str] = nx.DiGraph()
    chains.add_nodes_from(model.bindings)
    for binding in model.bindings.values():
        events = [event for outcome in _outcomes(model, binding) for event in outcome.emits]
        policies = (binding.failure, *binding.refusal_policies.values())
        events += [each.escalation for each in policies if each and each.escalation]
        chains.add_edges_from((binding.name, each.name) for each in _reacting(model, tuple(events)))
    return chains


def _unprompted(model: Model, chains: nx.DiGraph[str]) -> Iterator[Edge]:
    """A component's step, a timer, or a trigger that is not modelled needs no outcome to set it off."""
    for component in model.components.values():
        for step in component.steps:
            outcomes = model.commands[step.command].outcomes
            yield from _driven(outcomes, Ref(Kind.COMPONENT, component.name))
            for binding in _reacting(model, tuple(event for each in outcomes for event in each.emits)):
                yield Edge(
                    Ref(Kind.COMPONENT, component.name), Verb.SETS_OFF, Ref(Kind.BINDING, binding.name)
                )
                for name in nx.dfs_preorder_nodes(chains, binding.name):
                    yield from _driven(
                        _outcomes(model, model.bindings[name]), Ref(Kind.COMPONENT, component.name)
                    )
    for binding in model.bindings.values():
        if binding.event is not None:
            continue
        for name in nx.dfs_preorder_nodes(chains, binding.name):
            yield from _driven(_outcomes(model, model.bindings[name]), Ref(Kind.BINDING, binding.name))


def _driven(outcomes: tuple[Outcome, ...], driver: Ref) -> Iterator[Edge]:
    for outcome in outcomes:
        for effect in filter(None, (outcome.effect, *outcome.rows_effects)):
            yield Edge(Ref(Kind.ENTITY, effect.entity), Verb.DRIVEN_BY, driver)


def _may_write(model: Model, binding: Binding) -> bool:
    """What is not modelled may be an effect too."""
    return binding.command is None or any(
        each.effect or each.rows_effects or each.carried for each in _outcomes(model, binding)
    )


def _outcomes(model: Model, binding: Binding) -> tuple[Outcome, ...]:
    return model.commands[binding.command].outcomes if binding.command else ()


def _reacting(model: Model, events: tuple[str, ...]) -> list[Binding]:
    return [binding for event in events for binding in model.reactions.get(event, ())]
