"""Changes to the language's rarer keys, which are judged from the change alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ess.delta.changes import Change
from ess.delta.compatibility.verdicts import CALLERS, HISTORY, READERS, breaks, fine, unknown
from ess.delta.findings import Compatibility
from ess.model.refs import Kind
from ess.model.types import OptionalOf
from ess.model.wiring import CommandGroup, Setting

_Rule = Callable[[Any, Any], Compatibility]


def judge(change: Change) -> Compatibility | None:
    rule = _RULES.get((change.subject.kind, change.kind))
    return None if rule is None else rule(change.before, change.after)


def _always(verdict: Compatibility) -> _Rule:
    return lambda _old, _new: verdict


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


def _no_longer(promise: str) -> _Rule:
    """For a key that only promises: whoever relied on its old value is broken."""

    def rule(old: Any, new: Any) -> Compatibility:
        is_kept = set(old) <= set(new) if isinstance(old, tuple) else old is None
        return breaks([] if is_kept else [READERS], promise, "It only promises more.")

    return rule


_READ_ELSEWHERE = _always(fine("Whatever reads it is judged apart."))
_FOR_SCENARIOS = _always(fine("It only says how scenarios are set up."))
_OTHER_ROWS = _always(unknown([CALLERS, READERS], "Other rows may be changed, or changed otherwise."))
_OTHER_CALLS = _always(unknown([CALLERS, READERS], "The system may send other commands by itself."))
_OTHER_CHANNEL = _always(breaks([CALLERS], "The event must be delivered otherwise."))
_RULES: Mapping[tuple[Kind, str], _Rule] = {
    (Kind.TYPE, "attributes-changed"): _READ_ELSEWHERE,
    (Kind.TYPE, "variant-attributes-changed"): _READ_ELSEWHERE,
    (Kind.TYPE, "ordered-changed"): _READ_ELSEWHERE,
    (Kind.TYPE, "openness-changed"): _openness,
    (Kind.TYPE, "reading-changed"): _always(unknown([READERS, HISTORY], "A time may mean something else.")),
    (Kind.TYPE, "shorthand-changed"): lambda old, _: breaks(
        [] if old is None else [CALLERS], "A bare value no longer means what it did.", "It only admits more."
    ),
    (Kind.ENTITY, "provided-changed"): _FOR_SCENARIOS,
    (Kind.COMMAND, "fixtures-changed"): _FOR_SCENARIOS,
    (Kind.COMMAND, "openness-changed"): lambda _, is_open: breaks(
        [READERS] if is_open else [],
        "The response may now have members that are not declared.",
        "It only promises more.",
    ),
    (Kind.COMMAND, "wait-changed"): _wait,
    (Kind.COMMAND, "outcome-instances-changed"): _OTHER_ROWS,
    (Kind.COMMAND, "outcome-affects-changed"): _OTHER_ROWS,
    (Kind.COMMAND, "outcome-emits-each-changed"): _always(
        unknown([READERS], "The event may come for other rows.")
    ),
    (Kind.COMMAND, "outcome-replays-changed"): _no_longer("A retry no longer gets the response that it did."),
    (Kind.COMMAND, "outcome-one-time-response-changed"): _no_longer("A value may now be shown again."),
    (Kind.VIEW, "field-value-changed"): _always(breaks([READERS], "The field means something else.")),
    (Kind.VIEW, "references-changed"): _always(fine("The filter is judged apart.")),
    (Kind.VIEW, "absent-row-changed"): _always(breaks([READERS], "An unknown identity reads otherwise.")),
    (Kind.ACTOR, "system-changed"): _always(breaks([CALLERS], "Someone else must now send its commands.")),
    (Kind.COMPONENT, "cli-changed"): _cli,
    (Kind.COMPONENT, "settings-changed"): _settings,
    (Kind.COMPONENT, "steps-changed"): _OTHER_CALLS,
    (Kind.BINDING, "condition-changed"): _OTHER_CALLS,
    (Kind.BINDING, "period-changed"): _OTHER_CALLS,
    (Kind.BINDING, "selections-changed"): _OTHER_CALLS,
    (Kind.BINDING, "refusal-policies-changed"): _OTHER_CALLS,
    (Kind.BINDING, "context-changed"): _OTHER_CHANNEL,
    (Kind.BINDING, "authority-changed"): _OTHER_CHANNEL,
}
