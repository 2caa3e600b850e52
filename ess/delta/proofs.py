"""Which way a changed predicate or type goes, with a value for each side that has one of its own."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import evolve

from ess.delta.changes import Change, Reconstrained, Retyped
from ess.delta.findings import Example, Proof, Unproved
from ess.delta.predicate_proofs import Side, compare_predicates
from ess.delta.type_proofs import compare_types
from ess.logic import rebase
from ess.model.commands import Command, Condition, RowByIdentity
from ess.model.data import Literal
from ess.model.members import STATE, Transition
from ess.model.predicates import ALWAYS, Fact, Invariant, OneOf, Predicate, all_of
from ess.model.refs import Kind
from ess.model.scopes import entity_scope, fields_scope, input_scope, row_scope, type_scope, view_scope
from ess.model.system import Model
from ess.model.types import Named, Newtype, Struct

_WHOLE_TYPE = ("kind-changed", "representation-changed", "alphabet-changed", "prefix-changed")


def prove(before: Model, after: Model, change: Change) -> Proof | Unproved | None:
    """`None` for a change that has no direction."""
    name = change.subject.name
    if change.kind in _WHOLE_TYPE or (isinstance(change, Retyped) and None in (change.before, change.after)):
        return compare_types(before, Named(name), after, Named(name), "value", by_name=False)
    if isinstance(change, Retyped) and change.before is not None and change.after is not None:
        return compare_types(before, change.before, after, change.after, change.member or change.part)
    if not isinstance(change, Reconstrained):
        return None
    old, new = change.before, change.after
    if isinstance(old, Transition) and isinstance(new, Transition):
        return None if old.sources == new.sources else Proof(_state_beyond(new, old), _state_beyond(old, new))
    if isinstance(old, Condition) and isinstance(new, Condition):
        return _guards(before, after, name, old, new)
    side = _filter if change.subject.kind is Kind.VIEW else _invariants
    return compare_predicates(side(before, change), side(after, change))


def _state_beyond(move: Transition, other: Transition) -> Example | None:
    return next(({STATE: state} for state in move.sources if state not in other.sources), None)


def _invariants(model: Model, change: Change) -> Side:
    if change.subject.kind is Kind.ENTITY:
        entity = model.entities[change.subject.name]
        return Side(model, entity_scope(entity), _all(entity.invariants))
    body = model.types[change.subject.name].body
    assert isinstance(body, Newtype | Struct)
    # A newtype's own prefix and alphabet hold of `value` too.
    bare = evolve(model.types[change.subject.name], body=evolve(body, invariants=()))
    scope = {"value": Named(bare.name)} if isinstance(body, Newtype) else type_scope(body)
    return Side(
        model, scope, _all(body.invariants), types={bare.name: bare} if isinstance(body, Newtype) else {}
    )


def _filter(model: Model, change: Change) -> Side:
    view = model.views[change.subject.name]
    source = model.entities[view.source]
    return Side(
        model,
        view_scope(model, view),
        view.filter or ALWAYS,
        tuple(each.predicate for each in source.invariants),
    )


def _all(invariants: Iterable[Invariant]) -> Predicate:
    return all_of(each.predicate for each in invariants)


def _guards(
    before: Model, after: Model, command: str, old: Condition, new: Condition
) -> Proof | Unproved | None:
    if not (old.understood and new.understood):
        return Unproved("the condition is not modelled")
    if (old.marker, old.external is None) != (new.marker, new.external is None):
        return Unproved("the two conditions are of different kinds")
    is_same_guard = (old.when, old.subject_states, old.subject) == (new.when, new.subject_states, new.subject)
    if old.related == new.related:
        on_row = old.reads_subject or new.reads_subject
        sides = (
            _guard(before, before.commands[command], old, on_row),
            _guard(after, after.commands[command], new, on_row),
        )
        return None if is_same_guard else compare_predicates(*sides)
    match old.related, new.related:
        case [RowByIdentity() as was], [RowByIdentity() as now] if (
            is_same_guard and evolve(was, predicate=now.predicate) == now and was.predicate and now.predicate
        ):
            return compare_predicates(_related(before, command, was), _related(after, command, now))
    return Unproved("the two conditions ask different things of other rows")


def _guard(model: Model, command: Command, condition: Condition, on_row: bool) -> Side:
    subject = next(
        (
            model.entities[each.effect.entity]
            for each in command.outcomes
            if each.effect and each.effect.addresses_row
        ),
        None,
    )
    if not on_row:
        return Side(model, input_scope(model, command), condition.when or ALWAYS)
    inputs = fields_scope(command.input)
    parts = (
        [rebase(condition.when, lambda path: ("input", *path) if path[0] in inputs else path)]
        if condition.when
        else []
    )
    if condition.subject_states:
        parts.append(OneOf(Fact((STATE,)), tuple(map(Literal, condition.subject_states))))
    scope = row_scope(model, command, subject) if subject else {"input": Struct(command.input)}
    return Side(model, scope, all_of([*parts, *filter(None, [condition.subject])]))


def _related(model: Model, command: str, guard: RowByIdentity) -> Side:
    return Side(
        model,
        row_scope(model, model.commands[command], model.entities[guard.entity]),
        guard.predicate or ALWAYS,
    )
