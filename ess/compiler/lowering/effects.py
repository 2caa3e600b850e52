"""What an outcome does to a row."""

from __future__ import annotations

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest, listed
from ess.compiler.lowering.entities import is_state
from ess.compiler.lowering.index import Index
from ess.compiler.lowering.sources import Invocation
from ess.compiler.places import Place
from ess.model.commands import Act, Effect, Outcome
from ess.model.data import Unmodelled
from ess.model.predicates import facts_read
from ess.model.refs import Kind
from ess.model.types import TypeRef

_ACTS = tuple((act, act.value) for act in Act)


def effect(index: Index, written: syntax.Outcome, at: Place) -> Effect | None:
    acts = [act for act, key in _ACTS if getattr(written, key) is not None]
    found = _effect(index, written, acts, at) if acts else None
    if found is None:
        stray = [key for key in ("instance", "into", "sets") if getattr(written, key)]
        if stray and not acts and not at.carried:
            message = f"`{stray[0]}` needs an effect: {listed(Act, 'or')}"
            at.doubt(Code.MISSING_DECLARATION, message, stray[0])
        for key in (*acts, *stray):
            at.carry(str(key))
    return found


def _effect(index: Index, written: syntax.Outcome, acts: list[Act], at: Place) -> Effect | None:
    act = acts[0]
    if len(acts) > 1:
        at.doubt(
            Code.CONFLICTING_DECLARATION, f"`{written.name}` has two effects, {listed(acts)}", acts[1].value
        )
        return None
    entity, transition = getattr(written, act), None
    if act is Act.MOVES:
        if entity in index.entries[Kind.ENTITY]:
            at.doubt(
                Code.MISSING_DECLARATION,
                "`moves` names a transition",
                "moves",
                hint=f"write `{entity}.<transition>`",
            )
            return None
        entity, _, transition = entity.rpartition(".")
    if not index.resolves(Kind.ENTITY, entity, at, act.value):
        return None
    if transition is not None and not _is_transition(index, entity, transition, at):
        return None
    if written.instance is None:
        if not at.holds("instances", "instance"):
            at.doubt(
                Code.MISSING_KEY,
                f"`{written.name}` {act} a row, and has no `instance` to say which",
                act.value,
            )
        return None
    return Effect(act, entity, written.instance, transition, _into(index, written, entity, at))


def _is_transition(index: Index, entity: str, name: str, at: Place) -> bool:
    moves = index.model.entities[entity].transitions
    declaring = index.entries[Kind.ENTITY][entity].at
    if (
        name not in moves
        and not declaring.holds(f"lifecycle.transitions.{name}")
        and "lifecycle.transitions" not in declaring.carried
    ):
        at.doubt(
            Code.UNDECLARED_REFERENCE,
            f"`{entity}` has no transition `{name}`",
            "moves",
            hint=Nearest(name, moves),
        )
    return name in moves


def _into(index: Index, written: syntax.Outcome, entity: str, at: Place) -> str | None:
    if written.into is None:
        return None
    if written.creates is None:
        at.doubt(Code.CONFLICTING_DECLARATION, "`into` goes only with `creates`", "into")
    elif is_state(written.into, index.model.states(index.model.entities[entity]), entity, at, "into"):
        return written.into
    at.carry("into")
    return None


def check_instance(call: Invocation, outcome: Outcome, at: Place) -> None:
    effect, model = outcome.effect, call.index.model
    if effect is None:
        return
    name, holders = effect.instance, call.inputs
    if not effect.addresses_row:
        if at.holds("emits"):
            return
        holders = {
            each.name: each.type for event in reversed(outcome.emits) for each in model.events[event].fields
        }
    if name not in holders:
        where = "input" if effect.addresses_row else "field of an emitted event"
        at.doubt(
            Code.UNKNOWN_FIELD,
            f"`instance` names `{name}`, which is no {where}",
            "instance",
            hint=Nearest(name, holders),
        )
    elif _differ(holders[name], identity := model.entities[effect.entity].identity.type):
        message = f"`{name}` is `{holders[name]}`, and the identity of `{effect.entity}` is `{identity}`"
        at.doubt(Code.TYPE_MISMATCH, message, "instance")
    when = outcome.condition.when
    if effect.addresses_row and when is not None and any(fact.path[0] == name for fact in facts_read(when)):
        at.doubt(
            Code.CONFLICTING_DECLARATION, f"`when` may not read `{name}`, which names the instance", "when"
        )


def _differ(one: TypeRef, other: TypeRef) -> bool:
    return one != other and not isinstance(one, Unmodelled) and not isinstance(other, Unmodelled)
