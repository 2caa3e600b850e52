"""Changes to the header, components and bindings."""

from __future__ import annotations

from attrs import evolve

from ess.delta.changes import Change
from ess.delta.compatibility.uses import Revisions
from ess.delta.compatibility.verdicts import CALLERS, READERS, breaks, combined, fine, unknown
from ess.delta.findings import Compatibility, Dimension
from ess.delta.wording import quoted
from ess.model.precedence import precedence
from ess.model.system import Model
from ess.model.wiring import Binding, Component, Failure, Policy


def judge_header(revisions: Revisions, change: Change) -> Compatibility | None:
    before, after = revisions.before, revisions.after
    if change.kind == "version-changed":
        return fine("The version is a label.")
    if change.kind == "preconditions-changed":
        has_more = any(each not in before.preconditions for each in after.preconditions)
        return breaks(
            [CALLERS] if has_more else [],
            "Callers must do something else first.",
            "Callers need do no more first than they did.",
        )
    if change.kind != "format-changed":
        return None
    reformatted = evolve(before, format=after.format)
    findings = [
        unknown([CALLERS], f"The outcomes of {quoted(name)} are tried in another order.")
        for name in before.commands
        if name in after.commands and _tried(before, name) != _tried(reformatted, name)
    ]
    return combined(findings[:3], "Every command tries its outcomes in the order that it did.")


def _tried(model: Model, command: str) -> list[str]:
    return [each.name for each in precedence(model, model.commands[command]).in_order]


def judge_component(revisions: Revisions, change: Change) -> Compatibility | None:
    if change.kind == "accepts-removed":
        return breaks([CALLERS], "Callers can no longer send the command there.")
    if change.kind == "publishes-removed":
        return breaks([READERS], "Readers no longer get the event from there.")
    if change.kind in ("removed", "reach-changed", "wire-name-changed"):
        return breaks(
            _clients(revisions.before.components[change.subject.name]), "It is no longer reached as it was."
        )
    return fine("Everyone still reaches what they did.") if change.aspect in ("added", "removed") else None


def _clients(component: Component) -> list[Dimension]:
    return [
        whom for whom, offered in ((CALLERS, component.accepts), (READERS, component.publishes)) if offered
    ]


def judge_binding(revisions: Revisions, change: Change) -> Compatibility | None:
    old, new = (model.bindings.get(change.subject.name) for model in (revisions.before, revisions.after))
    if old is None:
        return _overtaking(revisions.after, new) or fine("It stores nothing, and only adds events.")
    if change.kind in ("removed", "event-changed", "command-changed"):
        gone = breaks([READERS], f"What {quoted(old.command)} does no longer follows {quoted(old.event)}.")
        return combined(filter(None, [gone, _overtaking(revisions.after, new)]), "")
    if change.part == "mapping":
        return breaks(
            [] if change.before is None else [READERS],
            f"{quoted(old.command)} no longer gets the value that it did.",
            "It only fills an input that was absent.",
        )
    if change.kind == "delivery-changed":
        return breaks([READERS], "What follows the event may now be lost, or come twice, where it could not.")
    if change.kind == "failure-changed" and old.failure and new and new.failure:
        return breaks(
            [READERS] if _promises_less(old.failure, new.failure) else [],
            "What followed a failure may no longer.",
            "All that followed a failure still does.",
        )
    return fine("Nobody addresses a binding.") if change.kind == "wire-name-changed" else None


def _overtaking(model: Model, binding: Binding | None) -> Compatibility | None:
    if binding is None or (
        binding.command and not any(each.effect for each in model.commands[binding.command].outcomes)
    ):
        return None
    return unknown(
        [CALLERS, READERS], "It changes stored rows by itself, which may get ahead of what callers do next."
    )


def _promises_less(old: Failure, new: Failure) -> bool:
    if old.policy is not Policy.RETRY:
        return old.escalation not in (None, new.escalation)
    gives_up_sooner = new.attempts is not None and (old.attempts is None or new.attempts < old.attempts)
    return new.policy is not Policy.RETRY or gives_up_sooner or not set(new.final) <= set(old.final)
