"""A command's outcomes, taken together: one answers every call, and each marker can be reached."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from math import prod

from ess.compiler.diagnostics import Code, listed
from ess.compiler.lowering.sources import Invocation
from ess.compiler.places import Place
from ess.model.calls import Call
from ess.model.commands import DEFAULT, Marker, Outcome
from ess.model.data import Value
from ess.model.guards import holds
from ess.model.members import STATE
from ess.model.precedence import supplied_identity
from ess.model.predicates import facts_read
from ess.model.scopes import find, row_scope, unwrap
from ess.model.types import Enumeration, Primitive

_MOST_CASES = 64
_Path = tuple[str, ...]


def check(call: Invocation, outcomes: tuple[Outcome, ...], at: Place) -> None:
    if at.holds("outcomes") or not all(each.condition.understood for each in outcomes):
        return
    name = call.command.name
    defaults = [each.name for each in outcomes if each.condition == DEFAULT]
    if not outcomes:
        at.doubt(Code.EMPTY_DECLARATION, f"`{name}` has no outcomes", "outcomes")
    elif len(defaults) > 1:
        message, hint = f"`{name}` has more than one default: {listed(defaults)}", "give all but one a `when`"
        at.doubt(Code.CONFLICTING_DECLARATION, message, "outcomes", defaults[1], hint=hint)
    elif not defaults and not _is_exhaustive(call, outcomes):
        hint = "leave one outcome without a condition"
        at.doubt(Code.NON_EXHAUSTIVE_BRANCHES, f"`{name}` has no default outcome", "outcomes", hint=hint)
    if any(each.carried for each in outcomes):
        return
    seen: set[Marker] = set()
    for each in outcomes:
        if (marker := each.condition.marker) is None:
            continue
        if marker in seen:
            at.doubt(Code.CONFLICTING_DECLARATION, f"`{name}` has `{marker}` twice", "outcomes", each.name)
        elif why := _unreachable(call, marker, outcomes):
            at.doubt(Code.UNREACHABLE_BRANCH, f"`{each.name}` can never answer: {why}", "outcomes", each.name)
        seen.add(marker)


def _unreachable(call: Invocation, marker: Marker, outcomes: tuple[Outcome, ...]) -> str | None:
    if marker is Marker.UNKNOWN_INSTANCE:
        return None if call.subject else "no outcome addresses a stored row"
    if marker is Marker.EXISTING_INSTANCE:
        return (
            None if any(map(supplied_identity, outcomes)) else "no outcome creates with the caller's identity"
        )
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
        invoked = Call(facts.pop("input"))
        chosen = sum(holds(call.command, each, invoked, facts) is True for each in guarded)
        if chosen > 1 or not (chosen or may_be_stuck):
            return False
    return True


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
