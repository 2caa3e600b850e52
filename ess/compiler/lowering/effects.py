"""What an outcome does to its row, and to many rows."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import evolve

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Hint, Nearest, Unreadable, listed
from ess.compiler.lowering.entities import is_state
from ess.compiler.lowering.index import Index
from ess.compiler.lowering.invocation import Invocation, type_at
from ess.compiler.lowering.sources import Sources
from ess.compiler.places import Place
from ess.model.commands import Act, Each, Effect, Origin, Outcome, RowsEffect
from ess.model.data import Unmodelled
from ess.model.members import Entity
from ess.model.predicates import Predicate, facts_read
from ess.model.refs import Kind
from ess.model.scopes import Scope, fields_scope, row_scope, unwrap
from ess.model.types import ListOf, Struct, TypeRef

_ACTS = tuple((act, act.value) for act in Act)
_ON_MANY_ROWS = (Act.MOVES, Act.UPDATES, Act.DELETES)


def effect(index: Index, written: syntax.Outcome, at: Place) -> Effect | None:
    """With `instances`, it has no `instance`, and only says what is done to the rows."""
    acts = [act for act, key in _ACTS if getattr(written, key) is not None]
    found = _effect(index, written, acts, at) if acts else None
    if found is None:
        stray = [key for key in ("instance", "instances", "into", "sets", "affects") if getattr(written, key)]
        if stray and not acts and not at.carried:
            at.mistake(
                Code.MISSING_DECLARATION, f"`{stray[0]}` needs an effect: {listed(Act, 'or')}", stray[0]
            )
        for key in (*acts, *stray):
            at.carry(str(key))
    return found


def _effect(index: Index, written: syntax.Outcome, acts: list[Act], at: Place) -> Effect | None:
    act = acts[0]
    if len(acts) > 1:
        message, hint = f"`{written.name}` has two effects, {listed(acts)}", "further rows go under `affects`"
        at.mistake(Code.CONFLICTING_DECLARATION, message, acts[1].value, hint=hint)
        return None
    entity, transition = getattr(written, act), None
    if act is Act.MOVES:
        if index.declares(Kind.ENTITY, entity):
            hint = f"write `{entity}.<transition>`"
            at.mistake(Code.MISSING_DECLARATION, "`moves` names a transition", "moves", hint=hint)
            return None
        entity, _, transition = entity.rpartition(".")
    if not index.resolves(Kind.ENTITY, entity, at, act.value):
        return None
    if transition is not None and not _is_transition(index, entity, transition, at):
        return None
    if not _says_which_rows(written, act, at):
        return None
    return Effect(act, entity, written.instance or "", transition, _into(index, written, entity, at))


def _says_which_rows(written: syntax.Outcome, act: Act, at: Place) -> bool:
    if written.instances is None:
        if written.instance is None and not at.holds("instances", "instance"):
            at.mistake(
                Code.MISSING_KEY,
                f"`{written.name}` {act} a row, and has no `instance` to say which",
                act.value,
            )
        return written.instance is not None
    beside = [key for key in ("instance", "affects", "error") if getattr(written, key)]
    if act not in _ON_MANY_ROWS:
        beside.append(act)
    if beside:
        hint = "to change one row and others with it, write `instance` and `affects`"
        at.mistake(
            Code.CONFLICTING_DECLARATION, f"`instances` cannot go with `{beside[0]}`", "instances", hint=hint
        )
    return not beside


def _is_transition(index: Index, entity: str, name: str, at: Place) -> bool:
    moves = index.model.entities[entity].transitions
    if name in moves:
        return True
    declaring = index.entries[Kind.ENTITY][entity].at
    is_unread = (
        declaring.holds(f"lifecycle.transitions.{name}") or "lifecycle.transitions" in declaring.carried
    )
    if not is_unread:
        message = f"`{entity}` has no transition `{name}`"
        at.mistake(Code.UNDECLARED_REFERENCE, message, "moves", hint=Nearest(name, moves))
    return False


def _into(index: Index, written: syntax.Outcome, entity: str, at: Place) -> str | None:
    if written.into is None:
        return None
    if written.creates is None:
        at.mistake(Code.CONFLICTING_DECLARATION, "`into` goes only with `creates`", "into")
    elif is_state(written.into, index.model.states(index.model.entities[entity]), entity, at, "into"):
        return written.into
    at.carry("into")
    return None


def with_instance(call: Invocation, outcome: Outcome, at: Place) -> Outcome:
    """The outcome, once the field that its `instance` names has been found and checked."""
    effect, model = outcome.effect, call.index.model
    if effect is None or (at.holds("emits") and not effect.addresses_row):
        return outcome
    name, places = effect.instance, {Origin.INPUT: call.inputs}
    if not effect.addresses_row:
        published = (each for event in reversed(outcome.emits) for each in model.events[event].fields)
        places = {
            Origin.EVENT: fields_scope(published),
            **places,
            Origin.RESPONSE: fields_scope(call.command.response),
        }
    origin = next((each for each, held in places.items() if name in held), None)
    if origin is None:
        where = "input" if effect.addresses_row else "field of an emitted event, the input or the response"
        hint = Nearest(name, [each for held in places.values() for each in held])
        at.mistake(
            Code.UNKNOWN_FIELD, f"`instance` names `{name}`, which is no {where}", "instance", hint=hint
        )
        return outcome
    if _differ(held := places[origin][name], identity := model.entities[effect.entity].identity.type):
        message = f"`{name}` is `{held}`, and the identity of `{effect.entity}` is `{identity}`"
        at.mistake(Code.TYPE_MISMATCH, message, "instance")
    if origin is Origin.RESPONSE and not outcome.returns:
        at.mistake(Code.MISSING_KEY, f"`{name}` is in the response, and so needs `returns: true`", "instance")
    if not effect.addresses_row:
        return (
            outcome if origin is Origin.EVENT else evolve(outcome, effect=evolve(effect, identity_in=origin))
        )
    when = outcome.condition.when
    if when is not None and any(fact.path[0] == name for fact in facts_read(when)):
        at.breach(
            Code.CONFLICTING_DECLARATION, f"`when` may not read `{name}`, which names the instance", "when"
        )
    return outcome


def _differ(one: TypeRef, other: TypeRef) -> bool:
    return one != other and not isinstance(one, Unmodelled) and not isinstance(other, Unmodelled)


def instances(call: Invocation, written: syntax.Outcome, done: Effect, at: Place) -> RowsEffect:
    assert written.instances is not None
    entity = call.index.model.entities[done.entity]
    where = call.index.predicate(
        written.instances.where, _scope(call, entity, None), at, "instances", "where"
    )
    sets = Sources(call, None, row=entity).assignments(
        written.sets or {}, entity.fields, entity.name, at.below("sets")
    )
    if done.act is Act.DELETES:
        at.needs(23, "`deletes` with `instances`", "instances")
    return RowsEffect(done.act, done.entity, where, sets, done.transition)


def _scope(call: Invocation, entity: Entity, subject: Entity | None) -> Scope:
    return {"row": Struct(entity.readable), **row_scope(call.index.model, call.command, entity, subject)}


def affects(call: Invocation, written: syntax.Outcome, own: Effect, at: Place) -> tuple[RowsEffect, ...]:
    subject = call.index.model.entities[own.entity] if own.addresses_row else None
    found: list[RowsEffect] = []
    try:
        if at.holds("affects"):
            raise Unreadable
        if own.act is Act.PRESERVES or written.error:
            raise _conflict(f"`affects` cannot go with `{'error' if written.error else own.act}`")
        for number, entry in enumerate(written.affects):
            try:
                found.append(_affected(call, entry, subject, at.below("affects", number)))
                _check_against(found[-1], found[:-1])
            except Unreadable as problem:
                problem.steps = (number, *problem.steps)
                raise
    except Unreadable as problem:
        at.give_up(problem, "affects")
        return ()
    return tuple(found)


def _conflict(message: str, hint: Hint = None) -> Unreadable:
    return Unreadable(Code.CONFLICTING_DECLARATION, message, hint)


def _affected(call: Invocation, written: syntax.Affected, subject: Entity | None, at: Place) -> RowsEffect:
    at.check_format(written)
    entity = call.index.model.entities[call.index.require(Kind.ENTITY, written.entity, "entity")]
    act, transition = _act_on(call, written, entity, at)
    if (written.where is None) == (written.each is None) or (written.each is None) != (
        written.instance is None
    ):
        raise Unreadable(
            Code.MISSING_KEY, "an entry of `affects` has a `where`, or else `each` and `instance`"
        )
    sources, each = Sources(call, subject, row=entity), None
    where: Predicate | None
    if written.each is None:
        where = call.index.predicate(written.where, _scope(call, entity, subject), at, "where")
    else:
        at.check_format(written.each, "each")
        each, item = _each(call, written.each, written.instance or "", entity)
        sources, stated = evolve(sources, element=(each.binder, item)), written.each.where
        readable = {
            root: held
            for root, held in _scope(call, entity, subject).items()
            if root in ("input", "caller", "subject", "now")
        }
        scope = {**readable, each.binder: item}
        where = None if stated is None else call.index.predicate(stated, scope, at, "each", "where")
    sets = sources.assignments(written.sets or {}, entity.fields, entity.name, at.below("sets"))
    return RowsEffect(act, entity.name, where, sets, transition, each)


def _act_on(call: Invocation, written: syntax.Affected, entity: Entity, at: Place) -> tuple[Act, str | None]:
    if written.deletes is not None:
        if written.deletes != entity.name or written.sets or written.moves:
            raise _conflict(f"`deletes` names `{entity.name}`, and takes no `sets` or `moves`")
        if entity.domain != call.command.domain:
            raise _conflict(f"`{entity.name}` is of another domain", "delete its rows through a binding")
        return Act.DELETES, None
    if written.moves is None:
        if not written.sets and written.each is None:
            raise Unreadable(Code.EMPTY_CHANGE, "this entry has no `sets`, `moves` or `deletes`")
        return Act.UPDATES, None
    owner, _, name = written.moves.rpartition(".")
    if owner != entity.name:
        raise Unreadable(
            Code.CONFLICTING_DECLARATION, f"`moves` is `{entity.name}.<transition>`", steps=("moves",)
        )
    if not _is_transition(call.index, owner, name, at):
        raise Unreadable
    return Act.MOVES, name


def _each(call: Invocation, written: syntax.Each, instance: str, entity: Entity) -> tuple[Each, TypeRef]:
    """With the type of the items."""
    model, binder = call.index.model, written.as_
    over, held = call.read(Origin.INPUT, written.in_.removeprefix("input."), None)
    shape = unwrap(model, held).shape
    if not (isinstance(shape, ListOf) and isinstance(unwrap(model, shape.of).shape, Struct)):
        raise Unreadable(Code.TYPE_MISMATCH, f"`{over}` is no list of structs", steps=("each", "in"))
    if not binder.isidentifier() or binder in ("input", "subject", "caller", "row", "now"):
        raise Unreadable(Code.INVALID_NAME, f"`{binder}` cannot name the items", steps=("each", "as"))
    root, _, member = instance.partition(".")
    if root != binder or "." in member:
        raise Unreadable(Code.INVALID_VALUE, f"`instance` is `{binder}.<member>`", steps=("instance",))
    if _differ(found := type_at(model, binder, shape.of, (member,)), entity.identity.type):
        message = (
            f"`{instance}` is `{found}`, and the identity of `{entity.name}` is `{entity.identity.type}`"
        )
        raise Unreadable(Code.TYPE_MISMATCH, message, steps=("instance",))
    return Each(over, binder, member, written.repeated is not None), shape.of


def _check_against(entry: RowsEffect, earlier: Iterable[RowsEffect]) -> None:
    for other in earlier:
        acts = {entry.act, other.act}
        if other.entity == entry.entity and (Act.DELETES in acts or acts == {Act.MOVES}):
            raise _conflict(f"another entry already {other.act} rows of `{entry.entity}`")
