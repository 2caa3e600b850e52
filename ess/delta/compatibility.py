"""Whom each change breaks: those who send commands, those who read, or what is already stored.

What calls and reads get is decided from behaviour. The rules here are for what no run of the two revisions
shows: spellings, stored history, promises of timing, and how a system is reached.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ess.delta import values
from ess.delta.behaviour import Behaviour
from ess.delta.causes import is_all_behaviour
from ess.delta.changes import Change
from ess.delta.findings import (
    CALLERS,
    HISTORY,
    READERS,
    Compatibility,
    Dimension,
    breaks,
    combined,
    fine,
    unknown,
)
from ess.delta.values import ASKED, PUBLISHED, SENT, SHOWN, STORED, Revisions, Use
from ess.model.members import Consistency
from ess.model.predicates import facts_read
from ess.model.refs import Kind
from ess.model.types import OptionalOf
from ess.model.wiring import CommandGroup, Setting

_Rule = Callable[[Revisions, Change], Compatibility | None]
_UNCHANGED = fine("No call or read that worked gets anything else.")


def judge(behaviour: Behaviour, changes: Iterable[Change], *, prove: bool) -> Iterator[Compatibility]:
    """One for each change, which already holds its proof. Without `prove`, the solver is not asked."""
    revisions = Revisions(behaviour.before, behaviour.after, prove)
    for change in changes:
        ruled = _ruled(revisions, change) or unknown(tuple(Dimension), "There is no rule for such a change.")
        yield combined([*behaviour.harms(change, prove=prove), ruled], ruled.because)


def of_all(changes: Iterable[Change]) -> Compatibility:
    """Of what is left of a change once a rename is taken out of it."""
    verdicts = [each.compatibility for each in changes]
    return combined(
        verdicts, verdicts[0].because if verdicts else "Only a name differs, and not on the wire."
    )


def _ruled(revisions: Revisions, change: Change) -> Compatibility | None:
    kind = change.subject.kind
    if change.is_documentation:
        return fine("Documentation breaks nobody.")
    if change.is_unmodelled:
        return unknown(tuple(Dimension), "The meaning of this key is not modelled.")
    if (rule := _BY_KIND.get((kind, change.kind))) is not None:
        return rule if isinstance(rule, Compatibility) else rule(revisions, change)
    if change.kind == "added" and kind is not Kind.BINDING:
        return fine("Nothing that exists today uses it.")
    return (
        _UNCHANGED
        if is_all_behaviour(change) and not _is_about_values(change)
        else _BY_FAMILY[kind](revisions, change)
    )


def _is_about_values(change: Change) -> bool:
    is_computed = change.aspect in ("aggregate-changed", "value-changed")
    return change.part in ("field", "input", "variant", "identity") and not is_computed


def _as(use: Use) -> _Rule:
    return lambda revisions, change: values.judge(revisions, change, use)


def _listed_as(use: Use) -> _Rule:
    return lambda revisions, change: values.field_list(revisions, change, use)


def _type(revisions: Revisions, change: Change) -> Compatibility | None:
    use = revisions.use_of(change.subject.name)
    if change.kind == "variant-order-changed" and revisions.before.types[change.subject.name].carried:
        return unknown(use.everyone, "A key that is not modelled may give the order a meaning.")
    return values.judge(revisions, change, use)


def _entity_invariants(revisions: Revisions, change: Change) -> Compatibility | None:
    entity = revisions.before.entities[change.subject.name]
    read = {fact.path[0] for each in entity.invariants for fact in facts_read(each.predicate)}
    return values.judge(revisions, change, PUBLISHED if revisions.shows(entity.name, read) else STORED)


def _preconditions(revisions: Revisions, _: Change) -> Compatibility:
    has_more = any(each not in revisions.before.preconditions for each in revisions.after.preconditions)
    return breaks(
        [CALLERS] * has_more,
        "Callers must do something else first.",
        "Callers need do no more first than they did.",
    )


def _component(revisions: Revisions, change: Change) -> Compatibility | None:
    if change.kind in ("removed", "reach-changed", "wire-name-changed"):
        was = revisions.before.components[change.subject.name]
        clients = [CALLERS] * bool(was.accepts) + [READERS] * bool(was.publishes)
        return breaks(clients, "It is no longer reached as it was.")
    return fine("Everyone still reaches what they did.") if change.aspect in ("added", "removed") else None


def _of_values(rule: Callable[[Any, Any], Compatibility]) -> _Rule:
    return lambda _, change: rule(change.before, change.after)


def _consistency(_: Consistency, new: Consistency) -> Compatibility:
    return breaks(
        [READERS] * (new is Consistency.EVENTUAL),
        "Readers may no longer see their own writes at once.",
        "Readers see their writes sooner.",
    )


def _command_lines(top: CommandGroup | None) -> set[tuple[str, ...]]:
    if top is None:
        return set()
    own = {(top.name, name) for name in (*top.commands, *top.views)}
    return {*own, *((top.name, *line) for group in top.groups for line in _command_lines(group))}


def _cli(old: CommandGroup | None, new: CommandGroup | None) -> Compatibility:
    whom = [CALLERS] if _command_lines(old) - _command_lines(new) else []
    return breaks(whom, "A command line that worked no longer does.", "Every command line still works.")


def _settings(old: tuple[Setting, ...], new: tuple[Setting, ...]) -> Compatibility:
    kept = {(each.name, each.type, each.value) for each in old}
    stated = {(each.name, each.type, each.value) for each in new}
    needs_more = any(value is None and not isinstance(held, OptionalOf) for _, held, value in stated - kept)
    return breaks(
        [CALLERS] if needs_more or kept - stated else [],
        "A configuration that worked may be refused, or mean something else.",
        "Every configuration still means what it did.",
    )


def _openness(_: bool, is_open: bool) -> Compatibility:
    if is_open:
        return breaks([READERS], "Readers may now get members that are not declared.")
    return breaks([CALLERS], "Members that are not declared are now refused.")


def _wait(old: int | None, new: int | None) -> Compatibility:
    is_longer = old is not None and (new is None or new > old)
    return breaks([READERS] if is_longer else [], "It may now come later.", "It comes no later than it did.")


def _promising(because: str, keeps: Callable[[Any, Any], bool]) -> _Rule:
    """For a key that only promises readers something."""
    return _of_values(
        lambda old, new: breaks([] if keeps(old, new) else [READERS], because, "It only promises more.")
    )


_READ_ELSEWHERE = fine("Whatever reads it is judged apart.")
_FOR_SCENARIOS = fine("It only says how scenarios are set up.")
_OTHER_CHANNEL = breaks([CALLERS], "The event must be delivered otherwise.")
_BY_KIND: Mapping[tuple[Kind, str], Compatibility | _Rule] = {
    (Kind.SYSTEM, "version-changed"): fine("The version is a label."),
    (Kind.SYSTEM, "preconditions-changed"): _preconditions,
    (Kind.DOMAIN, "removed"): fine("Each of its members is judged apart."),
    (Kind.TYPE, "removed"): fine("Each place that used it is judged apart."),
    (Kind.TYPE, "attributes-changed"): _READ_ELSEWHERE,
    (Kind.TYPE, "variant-attributes-changed"): _READ_ELSEWHERE,
    (Kind.TYPE, "ordered-changed"): _READ_ELSEWHERE,
    (Kind.TYPE, "openness-changed"): _of_values(_openness),
    (Kind.TYPE, "reading-changed"): unknown([READERS, HISTORY], "A time may mean something else."),
    (Kind.TYPE, "shorthand-changed"): _of_values(
        lambda old, _: breaks(
            [CALLERS] * bool(old), "A bare value no longer means what it did.", "It only admits more."
        )
    ),
    (Kind.ENTITY, "removed"): breaks([HISTORY], "Its stored rows have no place any more."),
    (Kind.ENTITY, "invariants-changed"): _entity_invariants,
    (Kind.ENTITY, "relations-changed"): fine("A relation is neither checked nor cascaded at run time."),
    (Kind.ENTITY, "provided-changed"): _FOR_SCENARIOS,
    (Kind.COMMAND, "removed"): breaks([CALLERS], "Callers can no longer send it."),
    (Kind.COMMAND, "response-changed"): _listed_as(SHOWN),
    (Kind.COMMAND, "fixtures-changed"): _FOR_SCENARIOS,
    (Kind.COMMAND, "wait-changed"): _of_values(_wait),
    (Kind.COMMAND, "openness-changed"): _promising(
        "The response may now have members that are not declared.", lambda _, is_open: not is_open
    ),
    (Kind.COMMAND, "outcome-returns-changed"): _promising(
        "The outcome no longer returns its response.", lambda _, returns: returns
    ),
    (Kind.COMMAND, "outcome-replays-changed"): _promising(
        "A retry no longer gets the response that it did.", lambda old, _: old is None
    ),
    (Kind.COMMAND, "outcome-one-time-response-changed"): _promising(
        "A value may now be shown again.", lambda old, new: set(old) <= set(new)
    ),
    (Kind.EVENT, "removed"): breaks(
        [READERS, HISTORY], "Readers no longer get it, and those that are stored have no place."
    ),
    (Kind.ERROR, "removed"): fine("Each outcome that gave it is judged apart."),
    (Kind.VIEW, "removed"): breaks([READERS], "Readers can no longer read it."),
    (Kind.VIEW, "consistency-changed"): _of_values(_consistency),
    (Kind.VIEW, "params-changed"): _listed_as(ASKED),
    (Kind.ACTOR, "removed"): breaks([CALLERS], "Callers can no longer act as it."),
    (Kind.ACTOR, "attributes-changed"): _listed_as(SENT),
    (Kind.ACTOR, "system-changed"): breaks([CALLERS], "Someone else must now send its commands."),
    (Kind.COMPONENT, "accepts-removed"): breaks([CALLERS], "Callers can no longer send the command there."),
    (Kind.COMPONENT, "publishes-removed"): breaks([READERS], "Readers no longer get the event from there."),
    (Kind.COMPONENT, "cli-changed"): _of_values(_cli),
    (Kind.COMPONENT, "settings-changed"): _of_values(_settings),
    (Kind.BINDING, "wire-name-changed"): fine("Nobody addresses a binding."),
    (Kind.BINDING, "delivery-changed"): breaks(
        [READERS], "What follows the event may now be lost, or come twice, where it could not."
    ),
    (Kind.BINDING, "period-changed"): unknown([CALLERS, READERS], "Its command comes at other times."),
    (Kind.BINDING, "context-changed"): _OTHER_CHANNEL,
    (Kind.BINDING, "authority-changed"): _OTHER_CHANNEL,
}
_BY_FAMILY: Mapping[Kind, _Rule] = {
    Kind.SYSTEM: lambda *_: None,
    Kind.TYPE: _type,
    Kind.ENTITY: _as(STORED),
    Kind.COMMAND: _as(SENT),
    Kind.EVENT: _as(PUBLISHED),
    Kind.ERROR: _as(SHOWN),
    Kind.VIEW: _as(SHOWN),
    Kind.ACTOR: _as(SENT),
    Kind.COMPONENT: _component,
    Kind.BINDING: lambda *_: None,
    Kind.DOMAIN: lambda *_: breaks([CALLERS, READERS], "Its members are addressed differently on the wire."),
    Kind.CONVERSION: lambda *_: fine("Each value that crossed it is judged apart."),
    Kind.TOPOLOGY: lambda *_: fine("How components are run is not seen from outside."),
}
