"""A chain: everything that one artifact is generated from, in order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from attrs import field, frozen

from ess.regen.text import digest, raw_digest

if TYPE_CHECKING:
    from ess.regen.typed import Specification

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


def chain_hash(links: Sequence[Link], *, empty_input: bool) -> str:
    pieces = [b"I" * link.label.startswith(INPUT) + raw_digest(link.digest) for link in links]
    return digest(b"".join(pieces) + b"I" * empty_input)
