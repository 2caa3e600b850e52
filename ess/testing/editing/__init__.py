"""The kinds of edit that authors make, each tried at a random place of any specification."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from ess.compiler import SpecificationError
from ess.testing.dice import Dice, NoChoice
from ess.testing.drafting.draft import Draft
from ess.testing.editing import commands, members, predicates, wiring
from ess.testing.specification import Revision, Specification

EDITS: Mapping[str, Callable[[Draft], object]] = {
    edit.__name__.replace("_", "-"): edit
    for module in (predicates, commands, members, wiring)
    for edit in module.EDITS
}
_TRIES = 30


def edited(before: Specification, kind: str, dice: Dice) -> Specification | None:
    """`None` when the edit has no place, changes nothing, or leaves the specification invalid."""
    draft = Draft(before.files, dice)
    try:
        EDITS[kind](draft)
        after = draft.finished()
        return None if after.model == before.model else after
    except (NoChoice, SpecificationError):
        return None


def revision(before: Specification, dice: Dice, kinds: Collection[str], max_edits: int) -> Revision:
    """Raises `NoChoice` if no edit of these kinds finds a place."""
    after, made, wanted = before, [], dice.between(1, max_edits)
    for _ in range(_TRIES):
        kind = dice.pick(kinds)
        if (result := edited(after, kind, dice)) is not None:
            after = result
            made.append(kind)
        if len(made) == wanted:
            break
    if not made:
        raise NoChoice
    return Revision(before, after, tuple(made))
