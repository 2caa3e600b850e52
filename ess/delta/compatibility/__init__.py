"""Whom each change breaks: those who send commands, those who read, or what is already stored."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from ess.delta.access import closed_by
from ess.delta.changes import Change
from ess.delta.compatibility import commands, members, rarer, values, wiring
from ess.delta.compatibility.uses import PUBLISHED, SENT, SHOWN, Revisions
from ess.delta.compatibility.verdicts import CALLERS, HISTORY, READERS, breaks, combined, fine, unknown
from ess.delta.findings import Compatibility, Dimension
from ess.delta.wording import quoted
from ess.model.refs import Kind
from ess.model.system import Model

_Rule = Callable[[Revisions, Change], Compatibility | None]

_REMOVALS: Mapping[Kind, Compatibility] = {
    Kind.TYPE: fine("Each place that used it is judged apart."),
    Kind.DOMAIN: fine("Each of its members is judged apart."),
    Kind.ERROR: fine("Each outcome that gave it is judged apart."),
    Kind.ENTITY: breaks([HISTORY], "Its stored rows have no place any more."),
    Kind.COMMAND: breaks([CALLERS], "Callers can no longer send it."),
    Kind.EVENT: breaks(
        [READERS, HISTORY], "Readers no longer get it, and those that are stored have no place."
    ),
    Kind.VIEW: breaks([READERS], "Readers can no longer read it."),
    Kind.ACTOR: breaks([CALLERS], "Callers can no longer act as it."),
}


def judge(before: Model, after: Model, changes: Iterable[Change], *, prove: bool) -> Iterator[Compatibility]:
    """One for each change, which already holds its proof. Without `prove`, the solver is not asked."""
    revisions = Revisions(before, after, prove)
    for change in changes:
        found = _judged(revisions, change) or unknown(tuple(Dimension), "There is no rule for such a change.")
        if closed := closed_by(change, before, after):
            found = combined(
                [breaks([CALLERS], f"Every caller of {quoted(closed)} is now refused."), found], ""
            )
        yield found


def _judged(revisions: Revisions, change: Change) -> Compatibility | None:
    kind = change.subject.kind
    if change.is_documentation:
        return fine("Documentation breaks nobody.")
    if change.is_unmodelled:
        return unknown(tuple(Dimension), "The meaning of this key is not modelled.")
    if change.kind == "added" and kind is not Kind.BINDING:
        return fine("Nothing that exists today uses it.")
    if change.kind == "removed" and kind in _REMOVALS:
        return _REMOVALS[kind]
    return rarer.judge(change) or _RULES[kind](revisions, change)


def _type(revisions: Revisions, change: Change) -> Compatibility | None:
    use = revisions.use_of(change.subject.name)
    if change.kind == "variant-order-changed" and revisions.before.types[change.subject.name].carried:
        return unknown(use.everyone, "A key that is not modelled may give the order a meaning.")
    return values.judge(revisions, change, use)


def _command(revisions: Revisions, change: Change) -> Compatibility | None:
    if change.part == "outcome":
        return commands.judge_outcome(revisions, change)
    if change.kind == "response-changed":
        return values.field_list(revisions, change, SHOWN)
    return values.judge(revisions, change, SENT)


_RULES: Mapping[Kind, _Rule] = {
    Kind.SYSTEM: wiring.judge_header,
    Kind.TYPE: _type,
    Kind.ENTITY: members.judge_entity,
    Kind.COMMAND: _command,
    Kind.EVENT: lambda revisions, change: values.judge(revisions, change, PUBLISHED),
    Kind.ERROR: lambda revisions, change: values.judge(revisions, change, SHOWN),
    Kind.VIEW: members.judge_view,
    Kind.ACTOR: members.judge_actor,
    Kind.COMPONENT: wiring.judge_component,
    Kind.BINDING: wiring.judge_binding,
    Kind.DOMAIN: lambda *_: breaks([CALLERS, READERS], "Its members are addressed differently on the wire."),
    Kind.CONVERSION: lambda *_: fine("Each value that crossed it is judged apart."),
    Kind.TOPOLOGY: lambda *_: fine("How components are run is not seen from outside."),
}
