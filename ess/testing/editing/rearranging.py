"""Rewriting a specification's text so that it says the same."""

from __future__ import annotations

from typing import Any

from ess.testing.dice import Dice
from ess.testing.drafting.draft import MEMBERS, Draft
from ess.testing.specification import Document, Specification

_UNORDERED = (*MEMBERS, "components", "bindings", "conversions", "outcome_groups")
_HEADER = "system.yaml"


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
