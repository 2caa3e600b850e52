"""A command's outcomes, taken together: one answers every call, and each has the siblings that it needs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from math import prod

from ess.compiler.diagnostics import Code, Gravity, Nearest, listed
from ess.compiler.lowering.index import Index
from ess.compiler.lowering.invocation import Invocation
from ess.compiler.places import Place
from ess.model.commands import (
    Act,
    Command,
    Condition,
    Marker,
    Origin,
    Outcome,
    Read,
    RowByIdentity,
    RowCount,
    Source,
    Unwritten,
    tests_of,
)
from ess.model.data import Value
from ess.model.members import STATE
from ess.model.predicates import (
    ALWAYS,
    Compare,
    Defined,
    Distinct,
    Fact,
    OneOf,
    Op,
    Predicate,
    Truthy,
    all_of,
    atoms,
    facts_read,
)
from ess.model.refs import Kind
from ess.model.scopes import Found, fields_scope, find, row_scope, unwrap
from ess.model.system import Model
from ess.model.types import Enumeration, Primitive, Struct
from ess.semantics import evaluate

_MOST_CASES = 64
_DECIDED_GUARDS = 38
_Path = tuple[str, ...]


def check(call: Invocation, outcomes: tuple[Outcome, ...], at: Place) -> None:
    if at.holds("outcomes") or not all(each.condition.understood for each in outcomes):
        return
    name = call.command.name
    defaults = [each.name for each in outcomes if each.condition.is_default]
    if not outcomes:
        at.mistake(Code.EMPTY_DECLARATION, f"`{name}` has no outcomes", "outcomes")
    elif len(defaults) > 1:
        message, hint = f"`{name}` has more than one default: {listed(defaults)}", "give all but one a `when`"
        at.mistake(Code.CONFLICTING_DECLARATION, message, "outcomes", defaults[1], hint=hint)
    elif not defaults and not _is_exhaustive(call, outcomes):
        hint = "leave one outcome without a condition"
        at.mistake(Code.NON_EXHAUSTIVE_BRANCHES, f"`{name}` has no default outcome", "outcomes", hint=hint)
    if any(each.carried for each in outcomes):
        return
    for number, each in enumerate(outcomes):
        here = at.below("outcomes", each.name)
        if each.condition.marker:
            _check_marker(call, each.condition.marker, number, outcomes, here)
        if each.replays is not None:
            _check_replay(call, each, outcomes[:number], here)
        if each.effect and each.sets:
            _check_new_identity(call, each, outcomes, here)
        if each.affects:
            _check_items_differ(each, outcomes, here)
        if each.condition.related:
            _check_missing_rows_are_answered(each, outcomes, here)


def _check_marker(
    call: Invocation, marker: Marker, number: int, outcomes: tuple[Outcome, ...], at: Place
) -> None:
    if any(each.condition.marker is marker for each in outcomes[:number]):
        at.mistake(Code.CONFLICTING_DECLARATION, f"`{call.command.name}` has `{marker}` twice")
    elif why := _unreachable(call, marker, outcomes):
        at.breach(Code.UNREACHABLE_BRANCH, f"`{outcomes[number].name}` can never answer: {why}")


def _check_replay(call: Invocation, outcome: Outcome, earlier: tuple[Outcome, ...], at: Place) -> None:
    acts = {
        each.name: each.effect.act
        for each in earlier
        if each.effect and not (each.error or each.one_time_response)
    }
    if acts.get(outcome.replays or "") not in (Act.CREATES, Act.MOVES):
        message = f"`{outcome.replays}` is no earlier success that creates or moves, and may answer twice"
        at.mistake(Code.UNDECLARED_REFERENCE, message, "replays", hint=Nearest(outcome.replays or "", acts))
    elif not call.command.response:
        at.mistake(Code.MISSING_KEY, "`replays` needs a `response` on the command", "replays")
    elif not outcome.condition.reads_subject and outcome.condition.external is None:
        at.mistake(Code.MISSING_KEY, "`replays` needs `when_subject_state` or `external`", "replays")


def _check_new_identity(call: Invocation, outcome: Outcome, outcomes: tuple[Outcome, ...], at: Place) -> None:
    assert outcome.effect is not None
    model = call.index.model
    entity = model.entities[outcome.effect.entity]
    name, source = entity.identity.name, outcome.sets.get(entity.identity.name)
    if source is None or outcome.effect.act is not Act.UPDATES:
        return
    at.needs(23, "a change of identity", "sets", name)
    is_carried = any(
        entity.name == (each.name if relation.kind == "owns" else relation.target)
        for each in model.entities.values()
        for relation in each.relations
    )
    collision = RowCount(
        entity.name, Compare(Fact((name,)), Op.EQ, Fact(tuple(str(source).split(".")))), Op.GE, 1
    )
    if not (isinstance(source, Read) and source.origin is Origin.INPUT and source.otherwise is None):
        why = "it can only come from an input"
    elif is_carried or isinstance(unwrap(model, entity.identity.type).shape, Struct):
        why = "a relation carries it" if is_carried else "it is a struct"
    elif outcome.error or any(each.effect and each.condition.marker for each in outcomes):
        why = "the command compensates or upserts"
    elif not any(each.error and each.condition == Condition(related=(collision,)) for each in outcomes):
        guard = f"{{entity: {entity.name}, where: {name} == {source}, exists: true}}"
        why = f"no refusal has `when_related: {guard}`"
    else:
        return
    at.mistake(Code.CONFLICTING_DECLARATION, f"the identity cannot be changed here: {why}", "sets", name)


def _check_items_differ(outcome: Outcome, outcomes: tuple[Outcome, ...], at: Place) -> None:
    guards = [each.condition.when for each in outcomes if each.condition.when is not None]
    tested = [each for guard in guards for each in atoms(guard) if isinstance(each, Distinct)]
    distinct = {(str(each.over).removeprefix("input."), each.key.path[1:]) for each in tested}
    for number, each in enumerate(rows.each for rows in outcome.affects):
        if (
            each
            and not each.last_wins
            and (over := ".".join(each.over.path), (each.instance,)) not in distinct
        ):
            guard = f"{{not: {{distinct: {{in: {over}, as: x, by: x.{each.instance}}}}}}}"
            hint = f"refuse that with `when: {guard}`, or write `repeated: last_wins`"
            at.mistake(
                Code.CONFLICTING_DECLARATION,
                "two items may name one row",
                "affects",
                number,
                "each",
                hint=hint,
            )


def _check_missing_rows_are_answered(outcome: Outcome, outcomes: tuple[Outcome, ...], at: Place) -> None:
    lookups = [
        guard for each in outcomes for guard in each.condition.related if isinstance(guard, RowByIdentity)
    ]
    answered = {guard.via for guard in lookups if guard.predicate is None}
    for guard in outcome.condition.related:
        if (
            isinstance(guard, RowByIdentity)
            and guard.via.origin is Origin.INPUT
            and guard.via not in answered
        ):
            hint = f"add one with `when_related: {{via: {guard.via}, exists: false}}`"
            at.warn(
                Code.NON_EXHAUSTIVE_BRANCHES,
                f"no outcome is for a `{guard.via}` that names no row",
                "when_related",
                hint=hint,
            )


def check_guards_are_decided(index: Index) -> None:
    """A comparison with a stored field that is absent is neither true nor false."""
    tests = [
        (command.name, outcome.name, *found)
        for command in index.model.commands.values()
        for outcome in command.outcomes
        for found in _tests_of_rows(command, outcome)
    ]
    absent = _may_be_absent(index.model) if tests else {}
    gravity = Gravity.MISTAKE if index.model.format >= _DECIDED_GUARDS else Gravity.REMARK
    for command, outcome, key, entity, test in tests:
        at = index.entries[Kind.COMMAND][command].at
        for name in sorted(_compared_unguarded(test) & absent.get(entity, set())):
            message = f"`{name}` may be absent, and this comparison is then neither true nor false"
            hint = f"write `all: [defined({name}), ...]`"
            at.report(gravity, Code.UNDECIDED_GUARD, message, "outcomes", outcome, key, hint=hint)


def _may_be_absent(model: Model) -> dict[str, set[str]]:
    """By entity: the optional fields that some row may lack."""
    optional = {
        name: {each.name for each in entity.fields if unwrap(model, each.type).optional}
        for name, entity in model.entities.items()
    }
    found: dict[str, set[str]] = {name: set() for name in optional}
    created = set()
    for command in model.commands.values():
        for outcome in command.outcomes:
            writes = [
                (each.entity, each.sets, bool(each.each and each.act is Act.UPDATES))
                for each in outcome.rows_effects
            ]
            if outcome.effect:
                writes.append((outcome.effect.entity, outcome.sets, not outcome.effect.addresses_row))
            for entity, sets, creates in writes:
                if creates:
                    created.add(entity)
                found[entity] |= {
                    name
                    for name in optional[entity]
                    if (_can_leave_absent(model, command, sets[name]) if name in sets else creates)
                }
    return {name: found[name] if name in created else fields for name, fields in optional.items() if fields}


def _can_leave_absent(model: Model, command: Command, source: Source) -> bool:
    if isinstance(source, Read) and source.origin is Origin.INPUT and source.otherwise is None:
        found = find(model, fields_scope(command.input), source.path)
        return isinstance(found, Found) and found.optional
    return source is Unwritten.CLEARED


def _tests_of_rows(command: Command, outcome: Outcome) -> Iterator[tuple[str, str, Predicate]]:
    """Each with its key, and the entity whose row it reads."""
    if outcome.condition.subject is not None:
        effects = [
            each.effect for each in (outcome, *command.outcomes) if each.effect and each.effect.addresses_row
        ]
        yield from (("when_subject", each.entity, outcome.condition.subject) for each in effects[:1])
    for guard in outcome.condition.related:
        yield "when_related", guard.entity, all_of(tests_of(guard))
    yield from (
        ("affects", each.entity, each.where) for each in outcome.affects if each.where and not each.each
    )


def _compared_unguarded(test: Predicate) -> set[str]:
    parts = list(atoms(test))
    compared = {
        fact.path[0]
        for each in parts
        if isinstance(each, Compare | OneOf | Truthy)
        for fact in facts_read(each)
    }
    return compared - {each.fact.path[0] for each in parts if isinstance(each, Defined)}


def _unreachable(call: Invocation, marker: Marker, outcomes: tuple[Outcome, ...]) -> str | None:
    if marker is Marker.UNKNOWN_INSTANCE:
        return None if call.subject else "no outcome addresses a stored row"
    if marker is Marker.EXISTING_INSTANCE:
        is_supplied = any(each.supplied_identity for each in outcomes)
        return None if is_supplied else "no outcome creates with the caller's identity"
    if marker is Marker.INPUT_ABSENT:
        return None if call.inputs else "the command has no input"
    model = call.index.model
    moves = [
        (each.effect.entity, each.effect.transition)
        for each in outcomes
        if each.effect and each.effect.transition
    ]
    starts: dict[str, set[str]] = {}
    for entity, name in moves:
        starts.setdefault(entity, set()).update(model.entities[entity].transitions[name].sources)
    if any(set(model.states(model.entities[entity])) - states for entity, states in starts.items()):
        return None
    return "a move starts from every state" if moves else "no outcome moves"


def _is_exhaustive(call: Invocation, outcomes: tuple[Outcome, ...]) -> bool:
    """Whether the guards read only a few enums and booleans, and exactly one holds in each case."""
    guarded = [each for each in outcomes if each.condition.marker is None and each.condition.external is None]
    if any(each.condition.when == ALWAYS for each in guarded):
        return True
    if not guarded or any(each.condition.related for each in guarded):
        return False
    paths = sorted({path for each in guarded for path in _paths(call, each)})
    ranges = [_range(call, path) for path in paths]
    if not 0 < prod(map(len, ranges)) <= _MOST_CASES:
        return False
    may_be_stuck = any(each.condition.marker is Marker.WRONG_STATE for each in outcomes) and (STATE,) in paths
    for case in product(*ranges):
        facts: dict[str, Value] = {"input": {}}
        for (*way, last), value in zip(paths, case, strict=True):
            holder = facts
            for segment in way:
                holder = holder.setdefault(segment, {})
            holder[last] = value
        chosen = sum(_holds(each.condition, facts) for each in guarded)
        if chosen > 1 or not (chosen or may_be_stuck):
            return False
    return True


def _holds(condition: Condition, facts: dict[str, Value]) -> bool:
    tests = [(condition.when, {**facts, **facts["input"]}), (condition.subject, facts)]
    is_in_state = not condition.subject_states or facts[STATE] in condition.subject_states
    return is_in_state and all(evaluate(test, names) for test, names in tests if test is not None)


def _paths(call: Invocation, outcome: Outcome) -> Iterator[_Path]:
    """As a guard on the subject would write them: inputs under `input`, and stored fields bare."""
    condition = outcome.condition
    if condition.subject_states:
        yield (STATE,)
    if condition.subject is not None:
        yield from (fact.path for fact in facts_read(condition.subject))
    if condition.when is not None:
        for fact in facts_read(condition.when):
            yield ("input", *fact.path) if fact.path[0] in call.inputs else fact.path


def _range(call: Invocation, path: _Path) -> list[Value]:
    model = call.index.model
    found = find(model, row_scope(model, call.command, call.subject) if call.subject else call.scope, path)
    if isinstance(found, int) or found.optional or path[0] == "caller":
        return []
    shape = unwrap(model, found.type).shape
    return (
        shape.names if isinstance(shape, Enumeration) else [False, True] if shape is Primitive.BOOLEAN else []
    )
