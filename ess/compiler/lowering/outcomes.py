"""One outcome: its condition, its effect and its result."""

from __future__ import annotations

from attrs import evolve

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest, listed
from ess.compiler.lowering import effects
from ess.compiler.lowering.conditions import condition, states_named
from ess.compiler.lowering.invocation import Invocation
from ess.compiler.lowering.sources import Sources
from ess.compiler.names import KEBAB, references
from ess.compiler.places import Place
from ess.compiler.structuring import structure
from ess.model.commands import DEFAULT, Act, Effect, Marker, Outcome, RowsEffect, Source
from ess.model.members import Entity
from ess.model.predicates import facts_read
from ess.model.refs import Kind
from ess.model.scopes import fields_scope, is_required, unwrap
from ess.model.types import Primitive

_COMPLETE_PAYLOADS = 4


def outcome(call: Invocation, written: syntax.Outcome, effect: Effect | None, at: Place) -> Outcome:
    index = call.index
    KEBAB.check(written.name, at, "name")
    many = effects.instances(call, written, effect, at) if effect and written.instances else None
    effect = None if many else effect
    entity = index.model.entities[effect.entity] if effect else None
    subject = entity if effect and effect.addresses_row else call.subject
    emits, emits_each = _emits(call, written, many, at)
    has_error = written.error and index.resolves(Kind.ERROR, written.error, at, "error")
    # These are filled in last, since their sources are checked against the rest. `sets` can read `payload`.
    payload: dict[str, dict[str, Source]] = {}
    sets: dict[str, Source] = {}
    found = Outcome(
        written.name,
        condition(call, written, subject, at),
        effect,
        emits,
        written.error if has_error else None,
        payload,
        sets,
        refuses=written.refuses,
        accepts_nothing=written.accepts is not None,
        returns=written.returns,
        summary=written.summary,
        refs=references(written.refs, at),
        instances=many,
        affects=effects.affects(call, written, effect, at) if effect and written.affects else (),
        emits_each=emits_each,
        replays=written.replays,
        one_time_response=_one_time(call, written, at) if written.one_time_response else (),
    )
    if written.payload or written.sets or at.carried:
        read = None if many or (effect and not effect.addresses_row) else subject
        payload |= _payload(call, read, written, found, at)
        sets |= _sets(Sources(call, read), written, found, entity, at) if entity and written.sets else {}
        found = evolve(found, carried=at.all_carried()) if at.carried else found
    return _checked(call, written, found, at)


def _emits(
    call: Invocation, written: syntax.Outcome, many: RowsEffect | None, at: Place
) -> tuple[tuple[str, ...], dict[str, tuple[str, ...]]]:
    """The events, and those that come for each changed row."""
    names, for_each = [], {}
    for number, node in enumerate(written.emits):
        if isinstance(node, str):
            names.append(str(node))
        elif found := _for_each(call, node, many, at.below("emits", number)):
            names.append(found[0])
            for_each[found[0]] = found[1]
        else:
            at.carry("emits")
    if for_each and (repeated := [name for name in for_each if names.count(name) > 1]):
        at.set_aside(
            Code.DUPLICATE_DECLARATION, f"`{repeated[0]}` has `each`, and so is listed once", "emits"
        )
    emits = call.index.declared(Kind.EVENT, names, at, "emits")
    return emits, for_each and {name: states for name, states in for_each.items() if name in emits}


def _for_each(
    call: Invocation, node: object, many: RowsEffect | None, at: Place
) -> tuple[str, tuple[str, ...]] | None:
    written, oddities = structure(node, syntax.EmittedForEach, mend=not at.log.lenient)
    at.absorb(oddities)
    if written is None:
        return None
    at.needs(25, "`each: changed`")
    if many is None:
        at.mistake(Code.CONFLICTING_DECLARATION, "`each: changed` goes only with `instances`")
        return None
    entity = call.index.model.entities[many.entity]
    states = (
        ()
        if written.when_state is None
        else states_named(call, written.when_state, entity, at.below("when_state"))
    )
    if many.transition and (stuck := sorted(set(states) - set(entity.transitions[many.transition].sources))):
        message = f"`{many.transition}` cannot start from {listed(stuck, 'or')}"
        at.mistake(Code.CONFLICTING_DECLARATION, message, "when_state")
    return written.event, states


def _one_time(call: Invocation, written: syntax.Outcome, at: Place) -> tuple[str, ...]:
    shapes = {each.name: unwrap(call.index.model, each.type) for each in call.command.response}
    texts = [
        name for name, (shape, optional, _) in shapes.items() if shape is Primitive.STRING and not optional
    ]
    for name in written.one_time_response:
        if name not in texts:
            message = f"the response has no required `String` called `{name}`"
            at.set_aside(Code.UNKNOWN_FIELD, message, "one_time_response", hint=Nearest(name, texts))
    return tuple(sorted(set(written.one_time_response) & set(texts)))


def _payload(
    call: Invocation, subject: Entity | None, written: syntax.Outcome, found: Outcome, at: Place
) -> dict[str, dict[str, Source]]:
    model, filled = call.index.model, {}
    many = model.entities[found.instances.entity] if found.instances else None
    for name, filling in (written.payload or {}).items():
        if name in found.emits:
            changed = many if name in found.emits_each else None
            here, message = (
                Sources(call, subject, is_stored=False, counts_rows=bool(many), changed=changed),
                model.events[name],
            )
        elif name == found.error:
            at.needs(19, "an error's payload", "payload", name)
            here = Sources(call, subject, is_stored=False, refused_on=found.condition)
            message = model.errors[name]
        elif at.holds("emits", "error"):
            at.carry("payload", name)
            continue
        else:
            hint = Nearest(
                name, filter(None, (*found.emits, found.error)), "a payload goes under its event's name"
            )
            at.set_aside(
                Code.UNDECLARED_REFERENCE,
                f"`{found.name}` does not emit `{name}`",
                "payload",
                name,
                hint=hint,
            )
            continue
        filled[name] = here.assignments(filling, message.fields, name, at.below("payload", name))
    return {name: each for name, each in filled.items() if each}


def _sets(
    sources: Sources,
    written: syntax.Outcome,
    found: Outcome,
    entity: Entity,
    at: Place,
) -> dict[str, Source]:
    published = {name: found.payload[name] for name in found.emits if name in found.payload}
    targets = (entity.identity, *entity.fields) if written.updates else entity.fields
    return evolve(sources, published=published).assignments(
        written.sets or {}, targets, entity.name, at.below("sets")
    )


def _checked(call: Invocation, written: syntax.Outcome, found: Outcome, at: Place) -> Outcome:
    subject = f"the outcome `{found.name}`"
    if problem := _refusal_conflict(written, found) or _conflict(call, found):
        at.mistake(Code.CONFLICTING_DECLARATION, f"{subject} {problem}")
        if found.compensates and not written.compensates:
            # The model cannot tell this from a refusal that compensates, so what was written must.
            at.carry("error")
        return evolve(found, carried=at.all_carried())
    if at.carried:
        return effects.with_instance(call, found, at)
    if found.refuses and found.condition.marker and not (found.error or found.effect):
        at.mistake(Code.EMPTY_CHANGE, f"{subject} is `{found.condition.marker}`, and has no `error`")
    elif not _does_something(found):
        at.breach(
            Code.EMPTY_CHANGE, f"{subject} does nothing", hint="write `accepts: nothing`, if that is meant"
        )
    if at.log.format >= _COMPLETE_PAYLOADS:
        _check_payloads_are_complete(call, found, at)
    if at.log.format > 1:
        _check_invariants_can_hold(call, found, at)
    return effects.with_instance(call, found, at)


def _refusal_conflict(written: syntax.Outcome, found: Outcome) -> str | None:
    act = found.effect and found.effect.act
    if written.compensates:
        is_plain = (
            found.condition.external and found.error and not (found.emits or found.condition.before_row)
        )
        if (is_plain and act in (Act.MOVES, Act.UPDATES, Act.DELETES)) or found.carried:
            return None
        return "has `compensates`, which is for an `external` refusal that changes its row and emits nothing"
    if found.error and (found.emits or act) and not found.carried:
        return "has an `error`, and so cannot " + (
            "emit" if found.emits else "have an effect, unless it is `external` and `compensates`"
        )
    if not found.refuses and (
        found.error or found.condition.marker not in (Marker.WRONG_STATE, Marker.UNKNOWN_INSTANCE)
    ):
        return "has `refuses: false`, which is for `wrong_state` or `unknown_instance` without an `error`"
    return None


def _conflict(call: Invocation, found: Outcome) -> str | None:
    done, marker = found.effect or found.instances, found.condition.marker
    act = done and done.act
    if marker and (act or found.emits) and (marker, act) != (Marker.UNKNOWN_INSTANCE, Act.CREATES):
        return f"is `{marker}`, and so cannot have an effect or emit"
    if act in (Act.PRESERVES, Act.DELETES) and (found.sets or (found.instances and found.instances.sets)):
        return f"{act} its row, and so cannot have `sets`"
    if act is Act.PRESERVES and found.emits:
        return "preserves its row, and so cannot emit"
    if found.instances and evolve(found.condition, when=None, understood=True) != DEFAULT:
        return "has `instances`, and so no condition but `when`"
    if found.accepts_nothing and (act or found.emits or found.error or found.returns):
        return "has `accepts: nothing` beside an effect or a result"
    if found.returns and (found.error or found.replays or not call.command.response):
        return "has `returns`, which needs a `response` on the command, and neither `error` nor `replays`"
    if found.replays and (act or found.emits or found.error or found.accepts_nothing):
        return "replays another, and so has no effect or result of its own"
    if found.one_time_response and not found.returns:
        return "has `one_time_response`, which needs `returns: true`"
    return None


def _does_something(found: Outcome) -> bool:
    is_answer = found.error or found.emits or found.returns or found.replays or found.accepts_nothing
    return bool(is_answer or found.effect or found.instances or not found.refuses)


def _check_payloads_are_complete(call: Invocation, found: Outcome, at: Place) -> None:
    for event in found.emits:
        filled = found.payload.get(event, {})
        if missing := [
            each.name for each in call.index.model.events[event].fields if each.name not in filled
        ]:
            hint = "give each a source under `payload`; `{generated: true}` leaves one to the implementation"
            at.warn(
                Code.UNMAPPED_FIELD,
                f"nothing fills {listed(missing)} of `{event}`",
                "emits",
                event,
                hint=hint,
            )


def _check_invariants_can_hold(call: Invocation, found: Outcome, at: Place) -> None:
    creations = [(each.entity, each.sets) for each in found.affects if each.each and each.act is Act.UPDATES]
    if found.effect and not found.effect.addresses_row:
        creations.append((found.effect.entity, found.sets))
    model = call.index.model
    for name, sets in creations:
        entity = model.entities[name]
        read = {fact.path[0] for each in entity.invariants for fact in facts_read(each.predicate)}
        types = fields_scope(entity.fields)
        if unset := [
            field for field in types if field in read - sets.keys() and is_required(model, types[field])
        ]:
            message = f"a new `{name}` has no {listed(unset, 'or')}, which an invariant reads"
            at.mistake(Code.UNMAPPED_FIELD, message, "sets", hint="give it a value under `sets`")
