"""What selects an outcome."""

from __future__ import annotations

from attrs import evolve

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.lowering.entities import is_state
from ess.compiler.lowering.invocation import Invocation
from ess.compiler.nodes import Node, describe
from ess.compiler.places import Place
from ess.compiler.predicates import COMPARISONS, IN_GUARDS, IN_QUERIES
from ess.compiler.structuring import keys_of
from ess.model.commands import DEFAULT, Condition, EveryRow, Marker, Related, RowByIdentity, RowCount
from ess.model.data import Unmodelled
from ess.model.members import Entity, Transition
from ess.model.predicates import ALWAYS, TEXT_OPS, Op, Predicate
from ess.model.refs import Kind
from ess.model.scopes import fields_scope, row_scope, unwrap
from ess.model.types import Enumeration

_MARKERS = tuple((marker, marker.value) for marker in Marker)
_SELECTING_KEYS = ("when", "unless", "external", "before_row", *Marker)
"""A carried key that starts with one of these has a say in whether the outcome is taken."""
_SELECTING = frozenset(
    key.attribute for key in keys_of(syntax.Outcome) if key.name.startswith(_SELECTING_KEYS)
)
_ALWAYS_REFUSES = 25
_MARKED_ONLY = {marker: Condition(marker=marker) for marker in Marker}


def condition(call: Invocation, written: syntax.Outcome, subject: Entity | None, at: Place) -> Condition:
    if not at.carried and _SELECTING.isdisjoint(vars(written)):
        return DEFAULT
    when = (
        None
        if written.when is None
        else call.index.predicate(written.when, call.scope, at, "when", forms=IN_GUARDS)
    )
    markers = [marker for marker, key in _MARKERS if getattr(written, key)]
    is_default = when == ALWAYS and not _always_refuses(written, at)
    found = Condition(
        None if is_default else when,
        written.external,
        written.before_row,
        markers[0] if markers else None,
        _subject_states(call, written, subject, at),
        _subject(call, written.when_subject, subject, at) if written.when_subject else None,
        _all_related(call, written.when_related, subject, at.below("when_related"))
        if written.when_related
        else (),
        always_spelled_out=is_default,
    )
    if markers and (len(markers) > 1 or found != _MARKED_ONLY[markers[0]]):
        message = f"`{written.name}` has `{markers[-1]}` beside another condition"
        at.set_aside(Code.CONFLICTING_DECLARATION, message, markers[-1].value)
    if found.before_row and (found.external is None or written.error is None):
        at.set_aside(
            Code.CONFLICTING_DECLARATION, "`before_row` is only for an `external` refusal", "before_row"
        )
    if found.external is not None and not found.external.strip():
        at.breach(Code.EMPTY_DECLARATION, "`external` names the cause in words", "external")
    if any(key.startswith(_SELECTING_KEYS) for key in at.carried):
        return evolve(found, understood=False)
    return found


def _always_refuses(written: syntax.Outcome, at: Place) -> bool:
    """Whether `when: always` is a guard in its own right, and not a way to spell the default."""
    is_alone = _SELECTING & vars(written).keys() == {"when"}
    return is_alone and written.error is not None and at.log.format >= _ALWAYS_REFUSES


def _has_subject(subject: Entity | None, call: Invocation, key: str, at: Place) -> bool:
    if subject is None:
        at.carry(key)
        if not any(outcome.instance for outcome in call.written.outcomes) or call.entities:
            at.mistake(
                Code.MISSING_DECLARATION, f"`{key}` reads a stored row, and no outcome addresses one", key
            )
    return subject is not None


def states_named(call: Invocation, node: Node, entity: Entity, at: Place) -> tuple[str, ...]:
    """One state or a list of them, sorted."""
    names = node if isinstance(node, list) else [node]
    if not names or not all(isinstance(name, str) for name in names):
        at.set_aside(Code.INVALID_VALUE, f"expected a state or a list of states, and found {describe(node)}")
        return ()
    states = call.index.model.states(entity)
    known = {str(name) for name in names if is_state(name, states, entity.name, at, name)}
    if len(known) < len(set(names)):
        at.carry()
    return tuple(sorted(known))


def _subject_states(
    call: Invocation, written: syntax.Outcome, subject: Entity | None, at: Place
) -> tuple[str, ...]:
    key = "when_subject_state" if written.when_state_changes is None else "when_state_changes"
    if getattr(written, key) is None or not _has_subject(subject, call, key, at):
        return ()
    assert subject is not None
    move = subject.transitions.get((written.moves or "").rpartition(".")[2])
    if written.when_state_changes is not None:
        return _states_by_change(written, move, at.below(key))
    known = states_named(call, written.when_subject_state, subject, at.below(key))
    if move is not None and (stuck := sorted(set(known) - set(move.sources))):
        at.breach(Code.CONFLICTING_DECLARATION, f"`{move.name}` cannot start from {listed(stuck, 'or')}", key)
    return known


def _states_by_change(written: syntax.Outcome, move: Transition | None, at: Place) -> tuple[str, ...]:
    if move is None or written.when_subject_state is not None or written.external is not None:
        message = "`when_state_changes` goes with `moves`, and not with `when_subject_state` or `external`"
        at.set_aside(Code.CONFLICTING_DECLARATION, message)
        return ()
    states = tuple(each for each in move.sources if (each != move.target) == written.when_state_changes)
    if not states:
        at.set_aside(Code.UNREACHABLE_BRANCH, f"this holds in no state from which `{move.name}` starts")
    return states


def _subject(
    call: Invocation, guard: syntax.SubjectGuard, subject: Entity | None, at: Place
) -> Predicate | None:
    if not _has_subject(subject, call, "when_subject", at):
        return None
    assert subject is not None
    at.check_format(guard, "when_subject")
    scope = row_scope(call.index.model, call.command, subject)
    match guard.field, guard.equals, guard.predicate:
        case None, None, predicate if predicate is not None:
            return call.index.predicate(predicate, scope, at, "when_subject", "predicate", forms=IN_GUARDS)
        case str(name), str(value), None:
            held = fields_scope(subject.readable).get(name)
            if held and not isinstance(unwrap(call.index.model, held).shape, Enumeration | Unmodelled):
                hint = f"write `predicate: {name} == {value}`"
                at.breach(
                    Code.TYPE_MISMATCH, "`field` and `equals` are for an enum", "when_subject", hint=hint
                )
            return call.index.predicate({name: value}, scope, at, "when_subject")
    if not at.holds("when_subject"):
        at.mistake(
            Code.INVALID_VALUE, "`when_subject` has a `predicate`, or `field` and `equals`", "when_subject"
        )
    return at.carry("when_subject")


def _all_related(
    call: Invocation, guard: syntax.RelatedGuard, subject: Entity | None, at: Place
) -> tuple[Related, ...]:
    at.check_format(guard)
    try:
        if guard.all and not _stated(guard):
            return tuple(
                _related(call, each, subject, at.below("all", number))
                for number, each in enumerate(guard.all)
            )
        return (_related(call, guard, subject, at),)
    except Unreadable as problem:
        at.give_up(Unreadable() if at.holds() else problem)
        return ()


def _stated(guard: syntax.RowGuard) -> set[str]:
    keys = ("via", "exists", "predicate", "entity", "where", "count", "forall")
    return {key for key in keys if getattr(guard, key) is not None}


def _related(call: Invocation, guard: syntax.RowGuard, subject: Entity | None, at: Place) -> Related:
    index, keys = call.index, _stated(guard) | ({"all"} if getattr(guard, "all", ()) else set())
    if guard.via is not None and (keys == {"via", "predicate"} or (keys == {"via", "exists"})):
        via, entity = call.via(guard.via, subject)
        if guard.predicate is None:
            return RowByIdentity(via, entity.name, ALWAYS if guard.exists else None)
        scope = row_scope(index.model, call.command, entity, subject)
        return RowByIdentity(
            via, entity.name, index.predicate(guard.predicate, scope, at, "predicate", forms=IN_GUARDS)
        )
    if guard.entity is None or guard.where is None or len(keys) != 3 or keys & {"via", "predicate", "all"}:
        hint = "give `via` an `exists` or a `predicate`, or give `entity` a `where` and one test"
        raise Unreadable(Code.INVALID_VALUE, "this is none of the forms of `when_related`", hint)
    if not index.resolves(Kind.ENTITY, guard.entity, at, "entity"):
        raise Unreadable
    scope = row_scope(index.model, call.command, index.model.entities[guard.entity], subject)
    where = index.predicate(guard.where, scope, at, "where", forms=IN_QUERIES)
    if guard.forall is not None:
        return EveryRow(
            guard.entity, where, index.predicate(guard.forall, scope, at, "forall", forms=IN_QUERIES)
        )
    if guard.count is None:
        return RowCount(guard.entity, where, *((Op.GE, 1) if guard.exists else (Op.EQ, 0)))
    name = next(iter(guard.count), "")
    if len(guard.count) != 1 or name not in COMPARISONS or COMPARISONS[name] in TEXT_OPS:
        raise Unreadable(
            Code.INVALID_VALUE, "`count` takes one comparison, as in `{gte: 3}`", Nearest(name, COMPARISONS)
        )
    return RowCount(guard.entity, where, COMPARISONS[name], guard.count[name])
