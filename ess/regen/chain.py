"""A chain: all that one artifact is generated from, its hash, and what moved since an earlier chain."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from attrs import field, frozen

from ess.regen import names

if TYPE_CHECKING:
    from ess.regen.typed import Specification

AGENT = "AGENT["
INPUT = "INPUT["

Disposition = Literal["changed", "added", "removed"]
Origin = Literal["own", "inherited", "dependency", "input"]
Cause = Literal["own", "cascade", "unknown"]


@frozen
class Link:
    """A position as the cache lists it."""

    label: str
    digest: str


@frozen
class Position:
    label: str
    content: str
    digest: str
    specification: Specification | None = field(default=None, eq=False)
    """What a typed position was taken from."""

    @classmethod
    def of(cls, label: str, content: str, specification: Specification | None = None) -> Position:
        return cls(label, content, digest(content.encode()), specification)


@frozen
class Chain:
    name: str
    constraints: tuple[Position, ...]
    instructions: Position | None
    input: Position | None

    @property
    def positions(self) -> list[Position]:
        """Those with content, which alone are hashed and cached."""
        return [each for each in (*self.constraints, self.instructions, self.input) if each and each.content]

    @property
    def links(self) -> list[Link]:
        return [Link(position.label, position.digest) for position in self.positions]

    @property
    def hash(self) -> str:
        return chain_hash(self.links, empty_input=self.input is not None and not self.input.content)


@frozen
class Move:
    label: str
    disposition: Disposition
    origin: Origin
    old: str | None
    """The hash of the content before."""
    changes: str = ""
    """For a typed position: its specification's changes, each with its path."""


def with_lf(content: bytes) -> bytes:
    """A file as the format reads it: every line ends in LF, the last one too."""
    return (content.removesuffix(b"\n") + b"\n").replace(b"\r\n", b"\n")


def digest(content: bytes) -> str:
    raw = hashlib.sha1(content, usedforsecurity=False).digest()
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def checksum(content: bytes) -> str:
    return digest(with_lf(content))


def chain_hash(links: Sequence[Link], *, empty_input: bool) -> str:
    pieces = [
        b"I" * link.label.startswith(INPUT) + base64.urlsafe_b64decode(link.digest + "=") for link in links
    ]
    return digest(b"".join(pieces) + b"I" * empty_input)


def moves_between(old: Sequence[Link], chain: Chain) -> tuple[Move, ...]:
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
