"""An entity's states, and the moves between them."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest
from ess.compiler.nodes import Step
from ess.compiler.places import Place
from ess.model.members import Transition


def is_state(name: str, states: Collection[str], entity: str, at: Place, *steps: Step) -> bool:
    if name not in states:
        message = f"`{name}` is not a state of `{entity}`"
        at.doubt(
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
        known = [is_state(state, states, entity, here, "from", state) for state in move.from_]
        if not known:
            here.doubt(Code.EMPTY_DECLARATION, f"the transition `{move.name}` starts from no state", "from")
        if is_state(move.to, states, entity, here, "to") and known and all(known):
            found[move.name] = Transition(move.name, tuple(sorted(set(move.from_))), move.to)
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
            at.doubt(
                Code.UNREACHABLE_STATE, message, "states", state, cause=f"unreachable {at.log.file} {at.root}"
            )
        elif state not in onward and state not in terminal:
            message = f"`{state}` has no way out, and is not listed in `terminal`"
            at.doubt(Code.DEAD_END_STATE, message, "states", state)
