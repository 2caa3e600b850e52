"""Which positions moved between the chain that an artifact was generated from and the current one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from attrs import frozen

from ess.regen import names
from ess.regen.chain import AGENT, INPUT, Chain, Link

Disposition = Literal["changed", "added", "removed"]
Origin = Literal["own", "inherited", "dependency", "input"]
Cause = Literal["own", "cascade", "unknown"]


@frozen
class Move:
    label: str
    disposition: Disposition
    origin: Origin
    old: str | None
    """The hash of the content before."""
    changes: str = ""
    """For a typed position: its specification's changes, each with its path."""


def compare(old: Sequence[Link], chain: Chain) -> tuple[Move, ...]:
    """What moved, in the current chain's order, and then what was removed."""
    before = {_slot(link.label): link for link in old}
    after = {_slot(link.label): link for link in chain.links}
    _follow_renames(before, after)
    moves = []
    for slot, link in after.items():
        was = before[slot].digest if slot in before else None
        if was != link.digest:
            moves.append(Move(link.label, "changed" if was else "added", _origin(link, chain.name), was))
    gone = [link for slot, link in before.items() if slot not in after]
    return (*moves, *(Move(link.label, "removed", _origin(link, chain.name), link.digest) for link in gone))


def cause_of(moves: Sequence[Move] | None) -> Cause:
    """`own` covers what the node inherits, which is as much its specification as its own text."""
    if moves is None:
        return "unknown"
    return "own" if any(move.origin in ("own", "inherited") for move in moves) else "cascade"


def _slot(label: str) -> str:
    """A chain has one set of instructions and one input, whatever they are called."""
    return next((prefix for prefix in (AGENT, INPUT) if label.startswith(prefix)), label)


def _follow_renames(before: dict[str, Link], after: dict[str, Link]) -> None:
    """Labels are not hashed, so the same text under a new label has not moved."""
    left = {link.digest: slot for slot, link in before.items() if slot == link.label and slot not in after}
    for slot, link in after.items():
        if slot == link.label and slot not in before and link.digest in left:
            before[slot] = before.pop(left.pop(link.digest))


def _origin(link: Link, name: str) -> Origin:
    if link.label == name or link.label.startswith(AGENT):
        return "own"
    if link.label.startswith(INPUT):
        return "input"
    return "inherited" if names.is_below(name, link.label) else "dependency"
