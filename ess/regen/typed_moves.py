"""What moved inside a typed position, as the typed changes of its specification."""

from __future__ import annotations

from ess.errors import EssError
from ess.regen.cache import Cache
from ess.regen.chain import INPUT, Chain
from ess.regen.moves import Move
from ess.regen.names import Reference


def explain(move: Move, chain: Chain, cache: Cache) -> str:
    """Empty for any other position, or when the cache no longer has the old specification."""
    position = next((each for each in chain.positions if each.label == move.label), None)
    if (
        position is None
        or position.specification is None
        or not move.old
        or not (packed := cache.origin(move.old))
    ):
        return ""
    from ess.regen.typed import Specification, typed_changes

    label = move.label[len(INPUT) : -1] if move.label.startswith(INPUT) else move.label
    construct = Reference.parse(label).qualifier
    try:
        before = Specification.unpacked(packed)
        is_its_origin = before.text(construct) == cache.content(move.old)
        return typed_changes(before, position.specification, construct) if is_its_origin else ""
    except (EssError, ValueError):
        return ""
