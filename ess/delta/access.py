"""Commands that nobody holds, which a change elsewhere closes to every caller or opens to all."""

from __future__ import annotations

from collections.abc import Iterable

from ess.delta.changes import Change
from ess.model.refs import Kind
from ess.model.system import Model
from ess.semantics import is_closed


def closed_by(change: Change, before: Model, after: Model) -> str | None:
    """One that anybody could send in `before`, and nobody can in `after`. Swap the two for the reverse."""
    for name in _concerned(change, before, after):
        was_open = name in before.commands and name not in before.grantees and not is_closed(before, name)
        if was_open and name in after.commands and is_closed(after, name):
            return name
    return None


def _concerned(change: Change, before: Model, after: Model) -> Iterable[str]:
    kind, comes_or_goes = change.subject.kind, change.kind in ("added", "removed")
    is_first_or_last_actor = kind is Kind.ACTOR and comes_or_goes and not (before.actors and after.actors)
    if is_first_or_last_actor or change.kind == "format-changed":
        return before.commands
    if kind is Kind.COMPONENT and change.part == "accepts":
        return [change.member]
    if kind is Kind.COMPONENT and (comes_or_goes or change.kind == "reach-changed"):
        sides = (model.components.get(change.subject.name) for model in (before, after))
        return [name for component in sides if component for name in component.accepts]
    return ()
