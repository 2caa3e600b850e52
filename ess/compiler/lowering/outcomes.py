"""One outcome: its condition, its effect and its result."""

from __future__ import annotations

from ess.compiler import syntax
from ess.compiler.diagnostics import Code, Nearest
from ess.compiler.lowering.conditions import condition
from ess.compiler.lowering.effects import check_instance
from ess.compiler.lowering.sources import Invocation, Sources
from ess.compiler.names import KEBAB, references
from ess.compiler.nodes import describe
from ess.compiler.places import Place
from ess.model.commands import Act, Effect, Marker, Outcome, Source
from ess.model.refs import Kind


def outcome(call: Invocation, written: syntax.Outcome, effect: Effect | None, at: Place) -> Outcome:
    index = call.index
    KEBAB.check(written.name, at, "name")
    entity = index.model.entities[effect.entity] if effect else None
    subject = entity if effect and effect.addresses_row else call.subject
    selects = condition(call, written, subject, at)
    emits = _emits(call, written, at)
    error = (
        written.error if written.error and index.resolves(Kind.ERROR, written.error, at, "error") else None
    )
    sources = Sources(call, None if effect and not effect.addresses_row else subject)
    sets: dict[str, Source] = {}
    if written.sets and entity is not None:
        sets = sources.assignments(written.sets, entity.fields, entity.name, at.below("sets"))
    found = Outcome(
        written.name,
        selects,
        effect,
        emits,
        error,
        _payload(sources, written, (*emits, *([error] if error else [])), at) if written.payload else {},
        sets,
        written.refuses,
        written.accepts is not None,
        written.returns,
        written.summary,
        references(written.refs, at),
        at.all_carried(),
    )
    if problem := _conflict(call, found):
        at.doubt(Code.CONFLICTING_DECLARATION, f"the outcome `{found.name}` {problem}")
    elif not at.carried and (problem := _lack(found)):
        at.doubt(Code.EMPTY_CHANGE, f"the outcome `{found.name}` {problem}")
    else:
        check_instance(call, found, at)
    return found


def _emits(call: Invocation, written: syntax.Outcome, at: Place) -> tuple[str, ...]:
    names = []
    for number, node in enumerate(written.emits):
        if isinstance(node, str):
            names.append(str(node))
        elif isinstance(node, dict) and "event" in node:
            at.carry("emits")
        else:
            at.doubt(Code.INVALID_VALUE, f"expected an event, and found {describe(node)}", "emits", number)
            at.carry("emits")
    return call.index.declared(Kind.EVENT, names, at, "emits")


def _payload(
    sources: Sources, written: syntax.Outcome, results: tuple[str, ...], at: Place
) -> dict[str, dict[str, Source]]:
    model, found = sources.model, {}
    for name, filling in (written.payload or {}).items():
        if name in results:
            message = model.events[name] if name in model.events else model.errors[name]
            if filled := sources.assignments(filling, message.fields, name, at.below("payload", name)):
                found[name] = filled
        elif at.holds("emits", "error"):
            at.carry("payload", name)
        else:
            problem = f"`{written.name}` does not emit `{name}`"
            at.set_aside(Code.UNDECLARED_REFERENCE, problem, "payload", name, hint=Nearest(name, results))
    return found


def _conflict(call: Invocation, found: Outcome) -> str | None:
    act, marker = found.effect and found.effect.act, found.condition.marker
    if found.error and (found.emits or act) and not found.carried:
        return f"has an `error`, and so cannot {'emit' if found.emits else 'have an effect'}"
    if not found.refuses and (found.error or marker not in (Marker.WRONG_STATE, Marker.UNKNOWN_INSTANCE)):
        return "has `refuses: false`, which is for `wrong_state` or `unknown_instance` without an `error`"
    if marker and (act or found.emits) and (marker, act) != (Marker.UNKNOWN_INSTANCE, Act.CREATES):
        return f"is `{marker}`, and so cannot have an effect or emit"
    if act in (Act.PRESERVES, Act.DELETES) and found.sets:
        return f"{act} its row, and so cannot have `sets`"
    if act is Act.PRESERVES and found.emits:
        return "preserves its row, and so cannot emit"
    if found.accepts_nothing and (act or found.emits or found.error or found.returns):
        return "has `accepts: nothing` beside an effect or a result"
    if found.returns and (found.error or not call.command.response):
        return "has `returns`, which needs a `response` on the command and no `error`"
    return None


def _lack(found: Outcome) -> str | None:
    if found.error or found.emits or not found.refuses:
        return None
    if found.condition.marker is not None and found.effect is None:
        return f"is `{found.condition.marker}`, and has no `error`"
    is_silent = found.effect is not None and found.effect.act in (Act.PRESERVES, Act.DELETES)
    return None if is_silent or found.accepts_nothing or found.returns else "has neither `emits` nor `error`"
