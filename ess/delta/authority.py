"""Changes to who and what may act. They often break nobody, and still need a reviewer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ess.delta.access import closed_by
from ess.delta.changes import Change, Reconstrained, Relation, Retyped
from ess.delta.compatibility.commands import SELECTING
from ess.delta.compatibility.uses import Revisions
from ess.delta.differ import Delta
from ess.delta.findings import Verdict
from ess.delta.wording import quoted
from ess.model.refs import Kind
from ess.semantics import is_closed

_NEW_REACTION = ("added", "event-changed", "command-changed", "condition-changed", "period-changed")
_GAINS = {
    Verdict.BREAKING: "accepts calls that it did not",
    Verdict.UNKNOWN: "is not proved to accept nothing more",
}


class LastGrant(NamedTuple):
    """A command or view that some actor held and none does. `change` took the last grant away."""

    change: Change
    message: str


def is_authority(change: Change) -> bool:
    if change.subject.kind is Kind.ACTOR:
        return not change.is_documentation
    return _sets_off_more(change) or change.kind == "reach-changed"


def widening(delta: Delta, change: Change) -> str | None:
    """How the change lets the system do or admit more, if it does. One that is undecided may."""
    if change.relation is Relation.EXPANDED:
        return "widens"
    if _sets_off_more(change):
        return "sets off a command that it did not"
    if _was_last_grant(delta, change) and change.member in delta.after.views:
        return "opens a view to everyone"
    if opened := closed_by(change, delta.after, delta.before):
        return f"opens {quoted(opened)} to every caller"
    if binding := _newly_set_off(delta, change):
        return f"sets off the binding {quoted(binding)}"
    if gain := _accepts_more(delta, change):
        return gain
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


def _newly_set_off(delta: Delta, change: Change) -> str | None:
    """A binding that an outcome now sets off, whatever the grants of the command that it sends."""
    if change.kind not in ("outcome-added", "outcome-emits-changed"):
        return None
    old, new = (
        model.commands[change.subject.name].outcome(change.member) for model in (delta.before, delta.after)
    )
    events = (event for event in (new.emits if new else ()) if old is None or event not in old.emits)
    return next((binding.name for event in events for binding in delta.after.reactions.get(event, ())), None)


def _accepts_more(delta: Delta, change: Change) -> str | None:
    """Asked of the whole command, since the narrower a refusal's guard, the more it accepts."""
    if change.part != "outcome" or change.aspect not in SELECTING:
        return None
    from ess.delta.compatibility import acceptance

    backwards = Revisions(delta.after, delta.before, prove=True)
    return _GAINS.get(acceptance.lost(backwards, change.subject.name, change.member).callers)
