"""Changes to who and what may act. They often break nobody, and still need a reviewer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ess.delta.changes import Change, Reconstrained, Relation, Removed, Retyped
from ess.delta.differ import Delta
from ess.delta.wording import quoted
from ess.model.access import is_closed
from ess.model.commands import DEFAULT, Outcome
from ess.model.refs import Kind

_NEW_REACTION = ("added", "event-changed", "command-changed")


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
    if _refuses_less(delta, change):
        return "refuses less"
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
    return change.subject.kind is Kind.BINDING and change.kind in _NEW_REACTION


def _was_last_grant(delta: Delta, change: Change) -> bool:
    return change.kind == "grant-removed" and change.member not in delta.after.grantees


def _refuses_less(delta: Delta, change: Change) -> bool:
    """A proof speaks of a guard, and the narrower a refusal's guard, the more the command accepts."""
    if isinstance(change, Removed):
        return isinstance(change.before, Outcome) and _is_guarded_refusal(change.before)
    if change.kind != "outcome-condition-changed" or change.proof is None or change.proof.lost is None:
        return False
    outcome = delta.before.commands[change.subject.name].outcome(change.member)
    return outcome is not None and _is_guarded_refusal(outcome)


def _is_guarded_refusal(outcome: Outcome) -> bool:
    condition = outcome.condition
    is_guard = condition != DEFAULT and condition.marker is None and condition.external is None
    return is_guard and outcome.error is not None
