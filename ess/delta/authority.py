"""Changes to who and what may act. They often break nobody, and still need a reviewer."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import frozen

from ess.delta.changes import Change, Reconstrained, Relation, Retyped
from ess.delta.differ import Delta
from ess.delta.wording import quoted
from ess.model.refs import Kind
from ess.semantics import is_closed

_NEW_REACTION = ("added", "event-changed", "command-changed", "condition-changed", "period-changed")
_DECIDED_BY_BEHAVIOUR = ("outcome-condition-changed", "transition-route-changed")
"""Which way their rule goes says nothing: the narrower a refusal's guard, the more a command accepts."""


@frozen
class LastGrant:
    """A command or view that some actor held and none does. `change` took the last grant away."""

    change: Change
    message: str


def is_authority(change: Change) -> bool:
    if change.subject.kind is Kind.ACTOR:
        return not change.is_documentation
    return _sets_off_more(change) or change.kind == "reach-changed"


def widening(delta: Delta, change: Change) -> str | None:
    """How the change lets the system do or admit more, if it does. One that is undecided may."""
    return next(filter(None, (_widening(*each) for each in delta.as_sent(change))), None)


def _widening(delta: Delta, change: Change) -> str | None:
    if change.relation is Relation.EXPANDED:
        return "widens"
    if gain := delta.behaviour.gain(change):
        return gain
    if change.kind in _DECIDED_BY_BEHAVIOUR:
        return None
    if change.kind == "period-changed":
        return "sets off a command at other times"
    if change.kind == "system-changed" and not change.after:
        return "lets callers send what only the system did"
    if change.kind == "openness-changed" and change.after and change.subject.kind is Kind.TYPE:
        return "admits members that are not declared"
    if change.proof is not None:
        return None if change.proof.gained is None else "is proved to admit more"
    if change.is_unmodelled or change.unproved or isinstance(change, Reconstrained | Retyped):
        return "is not proved to admit nothing more"
    return None


def last_grants(delta: Delta) -> Iterator[LastGrant]:
    for name, change in {each.member: each for each in delta if _was_last_grant(delta, each)}.items():
        if name in delta.after.views:
            yield LastGrant(change, f"view {quoted(name)} lost its last grant, so everyone may read it")
        elif name in delta.after.commands:
            effect = "every caller is refused" if is_closed(delta.after, name) else "no actor may invoke it"
            yield LastGrant(change, f"command {quoted(name)} lost its last grant, so {effect}")


def _sets_off_more(change: Change) -> bool:
    if change.kind == "steps-changed":
        return bool(change.after)
    return change.subject.kind is Kind.BINDING and change.kind in _NEW_REACTION


def _was_last_grant(delta: Delta, change: Change) -> bool:
    return change.kind == "grant-removed" and change.member not in delta.after.grantees
