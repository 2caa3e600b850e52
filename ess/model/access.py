"""Who may send a command, and who may read a view."""

from __future__ import annotations

from ess.model.system import Model
from ess.model.wiring import NETWORK


def is_closed(model: Model, command: str) -> bool:
    """Whether every caller is refused: actors exist, none holds the command, and a network serves it."""
    return (
        model.format > 1
        and bool(model.actors)
        and command not in model.grantees
        and any(component.reached_by == NETWORK for component in model.acceptors.get(command, ()))
    )


def may_invoke(model: Model, actor: str | None, command: str) -> bool:
    if actor is None:
        return command not in model.grantees and not is_closed(model, command)
    return any(holder.name == actor for holder in model.grantees.get(command, ()))


def may_read(model: Model, actor: str | None, view: str) -> bool:
    """A view that nobody lists is open to all."""
    return view not in model.grantees or any(holder.name == actor for holder in model.grantees[view])
