"""A chain: everything that one artifact is generated from, in order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from attrs import frozen

from ess.regen.text import digest, raw_digest

AGENT = "AGENT["
INPUT = "INPUT["


class Link(NamedTuple):
    """A position as the cache lists it."""

    label: str
    digest: str


@frozen
class Position:
    label: str
    content: str
    digest: str

    @classmethod
    def of(cls, label: str, content: str) -> Position:
        return cls(label, content, digest(content.encode()))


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


def chain_hash(links: Sequence[Link], *, empty_input: bool) -> str:
    pieces = [b"I" * link.label.startswith(INPUT) + raw_digest(link.digest) for link in links]
    return digest(b"".join(pieces) + b"I" * empty_input)
