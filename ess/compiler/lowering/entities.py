"""Entities, with their lifecycles and relations."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sized

from attrs import evolve

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Gravity, Nearest
from ess.compiler.lowering.fields import check_wire_names, field, fields, variants
from ess.compiler.lowering.index import Entry, Index
from ess.compiler.names import STATE as STATE_NAME
from ess.compiler.names import naming
from ess.compiler.nodes import Step
from ess.compiler.places import Place
from ess.model.data import Unmodelled
from ess.model.members import STATE, Entity, Relation, Transition
from ess.model.refs import Kind
from ess.model.scopes import entity_scope, fields_scope
from ess.model.types import Enumeration, ListOf, OptionalOf, TypeDeclaration, TypeRef


def add_shapes(index: Index) -> None:
    """Without their invariants and relations, which read other declarations."""
    for entry in index.entries[Kind.ENTITY].values():
        entity, states = index.lowered(_shape, entry)
        index.add(Kind.ENTITY, entity)
        index.add(Kind.TYPE, states)


def _shape(index: Index, entry: Entry) -> tuple[Entity, TypeDeclaration]:
    """With the enum of its states."""
    (written, at, domain), name = entry, entry.written.name
    lifecycle, inside = written.lifecycle, at.below("lifecycle")
    declared = sorted(variants(lifecycle.states, "state", inside, "states"), key=lambda each: each.name)
    states = dict.fromkeys(each.name for each in declared)
    for state in states:
        STATE_NAME.check(state, inside, "states", state)
    for each in lifecycle.states:
        if each.attributes is not None:
            inside.set_aside(
                Code.UNKNOWN_KEY, "a state has no `attributes`", "states", each.name, "attributes"
            )
    if lifecycle.initial not in states:
        message, hint = (
            f"`{lifecycle.initial}` is not a state of `{name}`",
            Nearest(lifecycle.initial, states),
        )
        inside.error(
            Code.UNKNOWN_STATE, message, "initial", hint=hint, cause=f"state {name} {lifecycle.initial}"
        )
    terminal = {each for each in lifecycle.terminal if is_state(each, states, name, inside, "terminal", each)}
    if len(terminal) < len(set(lifecycle.terminal)):
        inside.carry("terminal")
    moves = transitions(lifecycle, states, name, inside)
    if lifecycle.initial in states and not _lifecycle_is_partial(written, moves, at):
        check_routes(lifecycle, states, moves, inside)
    entity = Entity(
        name,
        domain,
        field(index, written.identity, at, "identity"),
        fields(index, written.fields, at, "fields"),
        lifecycle.initial,
        tuple(sorted(terminal)),
        moves,
        naming=naming(written.naming, name),
        provided=written.provided,
        inert_keys=inside.as_written(
            *(("transitions", each.name, "summary") for each in moves.values() if each.summary is not None)
        ),
    )
    _check_field_names(entity, at)
    return entity, TypeDeclaration(entity.state_type, Enumeration(tuple(declared)), domain)


def add_rules(index: Index) -> None:
    relations = Relations(index)
    for name, entry in index.entries[Kind.ENTITY].items():
        related = relations.of(index.model.entities[name], entry.written.relations, entry.at)
        index.add(Kind.ENTITY, index.lowered(_with_rules, entry, related))


def _with_rules(index: Index, entry: Entry, related: tuple[Relation, ...]) -> Entity:
    written, at, _ = entry
    entity = index.model.entities[written.name]
    invariants = index.invariants(written.invariants, entity_scope(entity), at)
    return evolve(entity, invariants=invariants, relations=related, carried=at.all_carried())


def check_transitions_are_taken(index: Index) -> None:
    commands = index.model.commands.values()
    outcomes = [outcome for command in commands for outcome in command.outcomes]
    # A move that could not be read may be the one that takes it.
    carried = [*(each.carried for each in commands), *(each.carried for each in outcomes)]
    unread = [each.key.partition(".")[0] for held in carried for each in held]
    if not index.is_whole or index.unread or {"outcomes", "moves", "affects"} & set(unread):
        return
    taken = {
        (done.entity, done.transition)
        for each in outcomes
        for done in (each.effect, *each.rows_effects)
        if done
    }
    for name, entry in index.entries[Kind.ENTITY].items():
        for move in index.model.entities[name].transitions:
            if (name, move) not in taken:
                message, hint = (
                    f"no outcome takes the transition `{move}`",
                    f"give one `moves: {name}.{move}`",
                )
                entry.at.breach(Code.UNUSED_TRANSITION, message, "lifecycle", "transitions", move, hint=hint)


def _lifecycle_is_partial(written: syntax.Entity, moves: Sized, at: Place) -> bool:
    stated = written.node.get("lifecycle")
    listed = stated.get("transitions") if isinstance(stated, dict) else None
    return at.holds("lifecycle.terminal") or (listed is not None and len(listed) != len(moves))


def _check_field_names(entity: Entity, at: Place) -> None:
    identity, *stored, state = entity.readable
    if any(each.naming.wire is not None for each in entity.readable):
        check_wire_names((identity, state, *stored), at.below("fields"), Gravity.MISTAKE)
    for each in entity.fields:
        if each.name in (entity.identity.name, STATE):
            what = "its state" if each.name == STATE else "its identity"
            message = f"`{each.name}` is already the name of {what}"
            at.mistake(Code.DUPLICATE_DECLARATION, message, "fields", each.name)


def is_state(name: str, states: Collection[str], entity: str, at: Place, *steps: Step) -> bool:
    if name not in states:
        message = f"`{name}` is not a state of `{entity}`"
        at.mistake(
            Code.UNKNOWN_STATE, message, *steps, hint=Nearest(name, states), cause=f"state {entity} {name}"
        )
    return name in states


def transitions(
    written: syntax.Lifecycle, states: Collection[str], entity: str, at: Place
) -> dict[str, Transition]:
    """`at` is the lifecycle."""
    found = {}
    for move in at.distinct(((each.name, each) for each in written.transitions), "transition", "transitions"):
        here = at.below("transitions", move.name)
        here.check_format(move)
        known = [is_state(state, states, entity, here, "from", state) for state in move.from_]
        if not known:
            here.mistake(Code.EMPTY_DECLARATION, f"the transition `{move.name}` starts from no state", "from")
        if is_state(move.to, states, entity, here, "to") and known and all(known):
            found[move.name] = Transition(move.name, tuple(sorted(set(move.from_))), move.to, move.summary)
        else:
            here.carry()
    return found


def check_routes(
    written: syntax.Lifecycle, states: Collection[str], moves: Mapping[str, Transition], at: Place
) -> None:
    onward: dict[str, list[str]] = {}
    for move in moves.values():
        for source in move.sources:
            onward.setdefault(source, []).append(move.target)
    reached, pending = {written.initial}, [written.initial]
    while pending:
        fresh = set(onward.get(pending.pop(), ())) - reached
        reached |= fresh
        pending += fresh
    terminal = set(written.terminal)
    for state in states:
        if state not in reached:
            message = f"no transition leads from `{written.initial}` to `{state}`"
            at.breach(
                Code.UNREACHABLE_STATE, message, "states", state, cause=f"unreachable {at.log.file} {at.root}"
            )
        elif state not in onward and state not in terminal:
            message = f"`{state}` has no way out, and is not listed in `terminal`"
            at.breach(Code.DEAD_END_STATE, message, "states", state)


class Relations:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.owners: dict[str, str] = {}
        self.carriers: set[tuple[str, str]] = set()

    def of(self, source: Entity, written: Iterable[syntax.Relation], at: Place) -> tuple[Relation, ...]:
        found = []
        for each in at.distinct(((each.name, each) for each in written), "relation", "relations"):
            here = at.below("relations", each.name)
            if self.index.resolves(Kind.ENTITY, each.target, here, "target") and self._fits(
                source, each, here
            ):
                found.append(Relation(each.name, each.kind, each.target, each.cardinality, each.via))
            else:
                here.carry()
        return tuple(sorted(found, key=lambda relation: relation.name))

    def _fits(self, source: Entity, written: syntax.Relation, at: Place) -> bool:
        target = self.index.model.entities[written.target]
        carrier, identified = (target, source) if written.kind == "owns" else (source, target)
        stored = fields_scope((carrier.identity, *carrier.fields))
        if written.via not in stored:
            message = f"`{carrier.name}` has no field `{written.via}`"
            at.mistake(Code.MISSING_DECLARATION, message, "via", hint=Nearest(written.via, stored))
            return False
        identity, held = identified.identity.type, stored[written.via]
        wanted = _carrying_types(written, identity)
        if held not in wanted and not isinstance(held, Unmodelled) and not isinstance(identity, Unmodelled):
            at.mistake(Code.TYPE_MISMATCH, f"`{written.via}` is `{held}`, and must be `{wanted[0]}`", "via")
        if (
            written.kind == "owns"
            and (owner := self.owners.setdefault(target.name, source.name)) != source.name
        ):
            at.breach(
                Code.CONFLICTING_DECLARATION, f"`{target.name}` is already owned by `{owner}`", "target"
            )
        elif (carrier.name, written.via) in self.carriers:
            at.breach(Code.DUPLICATE_DECLARATION, f"`{written.via}` already carries a relation", "via")
        self.carriers.add((carrier.name, written.via))
        return True


def _carrying_types(written: syntax.Relation, identity: TypeRef) -> list[TypeRef]:
    if written.kind == "owns":
        return [identity]
    return [identity, OptionalOf(identity)] if written.cardinality == "one" else [ListOf(identity)]
