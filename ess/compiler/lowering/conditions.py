"""What selects an outcome."""

from __future__ import annotations

from attrs import evolve

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest, Unreadable, listed
from ess.compiler.lowering.entities import is_state
from ess.compiler.lowering.sources import Invocation
from ess.compiler.nodes import describe
from ess.compiler.places import Place
from ess.compiler.predicates import COMPARISONS
from ess.compiler.structuring import keys_of
from ess.model.commands import DEFAULT, Condition, EveryRow, Marker, Related, RowByIdentity, RowCount
from ess.model.evaluation import TEXT_TESTS
from ess.model.members import Entity
from ess.model.predicates import ALWAYS, Op, Predicate
from ess.model.refs import Kind
from ess.model.scopes import row_scope

_MARKERS = tuple((marker, marker.value) for marker in Marker if marker is not Marker.INPUT_ABSENT)
_SELECTING_KEYS = ("when", "unless", "external", "before_row", "input_absent", "replays", *Marker)
"""A carried key that starts with one of these has a say in whether the outcome is taken."""
_SELECTING = frozenset(
    key.attribute for key in keys_of(syntax.Outcome) if key.name.startswith(_SELECTING_KEYS)
)
_MARKED_ONLY = {marker: Condition(marker=marker) for marker in Marker}


def condition(call: Invocation, written: syntax.Outcome, subject: Entity | None, at: Place) -> Condition:
    if not at.carried and _SELECTING.isdisjoint(vars(written)):
        return DEFAULT
    when = None if written.when is None else call.index.predicate(written.when, call.scope, at, "when")
    markers = [marker for marker, key in _MARKERS if getattr(written, key)]
    found = Condition(
        None if when == ALWAYS else when,
        written.external,
        written.before_row,
        markers[0] if markers else None,
        _subject_states(call, written, subject, at) if written.when_subject_state is not None else (),
        _subject(call, written.when_subject, subject, at) if written.when_subject else None,
        _all_related(call, written.when_related, subject, at.below("when_related"))
        if written.when_related
        else (),
        always_spelled_out=when == ALWAYS,
    )
    if markers and (len(markers) > 1 or found != _MARKED_ONLY[markers[0]]):
        message = f"`{written.name}` has `{markers[-1]}` beside another condition"
        at.set_aside(Code.CONFLICTING_DECLARATION, message, markers[-1].value)
    if found.before_row and (found.external is None or written.error is None):
        at.set_aside(
            Code.CONFLICTING_DECLARATION, "`before_row` is only for an `external` refusal", "before_row"
        )
    if found.external is not None and not found.external.strip():
        at.doubt(Code.EMPTY_DECLARATION, "`external` names the cause in words", "external")
    if any(key.startswith(_SELECTING_KEYS) for key in at.carried):
        return evolve(found, understood=False)
    return found


def _has_subject(subject: Entity | None, call: Invocation, key: str, at: Place) -> bool:
    if subject is None:
        at.carry(key)
        if not any(outcome.instance for outcome in call.written.outcomes) or call.entities:
            at.doubt(
                Code.MISSING_DECLARATION, f"`{key}` reads a stored row, and no outcome addresses one", key
            )
    return subject is not None


def _subject_states(
    call: Invocation, written: syntax.Outcome, subject: Entity | None, at: Place
) -> tuple[str, ...]:
    key, node = "when_subject_state", written.when_subject_state
    names = node if isinstance(node, list) else [node]
    if not names or not all(isinstance(name, str) for name in names):
        at.set_aside(
            Code.INVALID_VALUE, f"expected a state or a list of states, and found {describe(node)}", key
        )
        return ()
    if not _has_subject(subject, call, key, at):
        return ()
    assert subject is not None
    states = call.index.model.states(subject)
    known = {str(name) for name in names if is_state(name, states, subject.name, at, key, name)}
    if len(known) < len(set(names)):
        at.carry(key)
    move = subject.transitions.get((written.moves or "").rpartition(".")[2])
    if move is not None and (stuck := sorted(known - set(move.sources))):
        at.doubt(Code.CONFLICTING_DECLARATION, f"`{move.name}` cannot start from {listed(stuck, 'or')}", key)
    return tuple(sorted(known))


def _subject(
    call: Invocation, guard: syntax.SubjectGuard, subject: Entity | None, at: Place
) -> Predicate | None:
    if not _has_subject(subject, call, "when_subject", at):
        return None
    assert subject is not None
    scope = row_scope(call.index.model, call.command, subject)
    match guard.field, guard.equals, guard.predicate:
        case None, None, predicate if predicate is not None:
            return call.index.predicate(predicate, scope, at, "when_subject", "predicate")
        case str(name), str(value), None:
            return call.index.predicate({name: value}, scope, at, "when_subject")
    if not at.holds("when_subject"):
        at.doubt(
            Code.INVALID_VALUE, "`when_subject` has a `predicate`, or `field` and `equals`", "when_subject"
        )
    return at.carry("when_subject")


def _all_related(
    call: Invocation, guard: syntax.RelatedGuard, subject: Entity | None, at: Place
) -> tuple[Related, ...]:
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
        return RowByIdentity(via, entity.name, index.predicate(guard.predicate, scope, at, "predicate"))
    if guard.entity is None or guard.where is None or len(keys) != 3 or keys & {"via", "predicate", "all"}:
        hint = "give `via` an `exists` or a `predicate`, or give `entity` a `where` and one test"
        raise Unreadable(Code.INVALID_VALUE, "this is none of the forms of `when_related`", hint)
    if not index.resolves(Kind.ENTITY, guard.entity, at, "entity"):
        raise Unreadable
    scope = row_scope(index.model, call.command, index.model.entities[guard.entity], subject)
    where = index.predicate(guard.where, scope, at, "where")
    if guard.forall is not None:
        return EveryRow(guard.entity, where, index.predicate(guard.forall, scope, at, "forall"))
    if guard.count is None:
        return RowCount(guard.entity, where, *((Op.GE, 1) if guard.exists else (Op.EQ, 0)))
    name = next(iter(guard.count), "")
    if len(guard.count) != 1 or name not in COMPARISONS or COMPARISONS[name] in TEXT_TESTS:
        raise Unreadable(
            Code.INVALID_VALUE, "`count` takes one comparison, as in `{gte: 3}`", Nearest(name, COMPARISONS)
        )
    return RowCount(guard.entity, where, COMPARISONS[name], guard.count[name])
