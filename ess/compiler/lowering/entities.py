"""Entities."""

from __future__ import annotations

from collections.abc import Sized

from attrs import evolve

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest
from ess.compiler.lowering import lifecycles
from ess.compiler.lowering.fields import field, fields, variants
from ess.compiler.lowering.index import Index
from ess.compiler.lowering.relations import Relations
from ess.compiler.names import STATE as STATE_NAME
from ess.compiler.names import naming
from ess.compiler.places import Place
from ess.model.members import STATE, Entity
from ess.model.refs import Kind
from ess.model.scopes import entity_scope
from ess.model.types import Enumeration, TypeDeclaration


def add_shapes(index: Index) -> None:
    """Without their invariants and relations, which read other declarations."""
    for name, (written, at, domain) in index.entries[Kind.ENTITY].items():
        lifecycle, inside = written.lifecycle, at.below("lifecycle")
        declared = sorted(variants(lifecycle.states, "state", inside, "states"), key=lambda each: each.name)
        states = dict.fromkeys(each.name for each in declared)
        for state in states:
            STATE_NAME.check(state, inside, "states", state)
        if lifecycle.initial not in states:
            message, hint = (
                f"`{lifecycle.initial}` is not a state of `{name}`",
                Nearest(lifecycle.initial, states),
            )
            inside.error(
                Code.UNKNOWN_STATE, message, "initial", hint=hint, cause=f"state {name} {lifecycle.initial}"
            )
        terminal = {
            each
            for each in lifecycle.terminal
            if lifecycles.is_state(each, states, name, inside, "terminal", each)
        }
        if len(terminal) < len(set(lifecycle.terminal)):
            inside.carry("terminal")
        moves = lifecycles.transitions(lifecycle, states, name, inside)
        if lifecycle.initial in states and not _lifecycle_is_partial(written, moves, at):
            lifecycles.check_routes(lifecycle, states, moves, inside)
        entity = Entity(
            name,
            domain,
            field(index, written.identity, at, "identity"),
            fields(index, written.fields, at, "fields"),
            lifecycle.initial,
            tuple(sorted(terminal)),
            moves,
            naming=naming(written.naming, name),
        )
        _check_field_names(entity, at)
        index.add(Kind.ENTITY, entity)
        index.add(Kind.TYPE, TypeDeclaration(entity.state_type, Enumeration(tuple(declared)), domain))


def add_rules(index: Index) -> None:
    relations = Relations(index)
    for name, (written, at, _) in index.entries[Kind.ENTITY].items():
        entity = index.model.entities[name]
        invariants = index.invariants(written.invariants, entity_scope(entity), at)
        related = relations.of(entity, written.relations, at)
        index.add(
            Kind.ENTITY, evolve(entity, invariants=invariants, relations=related, carried=at.all_carried())
        )


def check_transitions_are_taken(index: Index) -> None:
    commands = index.model.commands.values()
    outcomes = [outcome for command in commands for outcome in command.outcomes]
    # A move that could not be read may be the one that takes it.
    carried = [*(each.carried for each in commands), *(each.carried for each in outcomes)]
    unread = [each.key.partition(".")[0] for held in carried for each in held]
    if not index.is_whole or index.unread or {"outcomes", "moves", "affects"} & set(unread):
        return
    taken = {(each.effect.entity, each.effect.transition) for each in outcomes if each.effect}
    for name, entry in index.entries[Kind.ENTITY].items():
        for move in index.model.entities[name].transitions:
            if (name, move) not in taken:
                message, hint = (
                    f"no outcome takes the transition `{move}`",
                    f"give one `moves: {name}.{move}`",
                )
                entry.at.doubt(Code.UNUSED_TRANSITION, message, "lifecycle", "transitions", move, hint=hint)


def _lifecycle_is_partial(written: syntax.Entity, moves: Sized, at: Place) -> bool:
    stated = written.node.get("lifecycle")
    listed = stated.get("transitions") if isinstance(stated, dict) else None
    return at.holds("lifecycle.terminal") or (listed is not None and len(listed) != len(moves))


def _check_field_names(entity: Entity, at: Place) -> None:
    for each in entity.fields:
        if each.name in (entity.identity.name, STATE):
            what = "its state" if each.name == STATE else "its identity"
            message = f"`{each.name}` is already the name of {what}"
            at.doubt(Code.DUPLICATE_DECLARATION, message, "fields", each.name)
