"""The edits that authors make, each tried at a random place of any specification.

Each public function of `behaviour`, `declarations` and `details` is one kind of edit.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ess.compiler import SpecificationError
from ess.testing.dice import Dice, NoChoice
from ess.testing.editing import behaviour, declarations, details
from ess.testing.specification import MEMBERS, Document, Draft, Revision, Specification

EDITS: Mapping[str, Callable[[Draft], object]] = {
    name.replace("_", "-"): edit
    for module in (behaviour, declarations, details)
    for name, edit in inspect.getmembers(module, inspect.isfunction)
    if edit.__module__ == module.__name__ and not name.startswith("_")
}
_TRIES = 30
_UNORDERED = (*MEMBERS, "components", "bindings", "conversions", "outcome_groups")
_HEADER = "system.yaml"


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


def rearranged(specification: Specification, dice: Dice) -> Specification:
    """Declarations are dealt out afresh to files with new names, and whatever is a set is shuffled."""
    draft = Draft(specification.files, dice)
    for holder, key in _sets(draft):
        holder[key] = dice.shuffled(holder[key])
    documents = [part for document in draft.files.values() for part in _split(document, dice)]
    paths = (
        f"{dice.pick(('', 'more/'))}part{index}.{dice.pick(('yaml', 'yml'))}"
        for index in range(len(documents))
    )
    return Specification(
        {
            _HEADER if "system" in document else path: dict(dice.shuffled(document.items()))
            for path, document in zip(paths, dice.shuffled(documents), strict=True)
        }
    )


def _sets(draft: Draft) -> list[tuple[Any, str]]:
    lifecycles = [entity["lifecycle"] for entity in draft.every("entities")]
    places = [
        *((document, family) for document in draft.files.values() for family in _UNORDERED),
        *((actor, "may") for actor in draft.every("actors")),
        *((each, key) for each in lifecycles for key in ("states", "terminal")),
        *((move, "from") for each in lifecycles for move in each.get("transitions", ())),
        *((each.get("accepts", {}), "commands") for each in draft.every("components")),
        *((each.get("publishes", {}), "events") for each in draft.every("components")),
    ]
    return [(holder, key) for holder, key in places if key in holder]


def _split(document: Document, dice: Dice) -> list[Document]:
    if "system" in document or "domain" not in document:
        return [document]
    moved = dice.some((family for family in MEMBERS if family in document), 30)
    parts = [{"domain": document["domain"], family: document.pop(family)} for family in moved]
    return [document, *parts]
