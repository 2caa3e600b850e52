"""An edge of the graph, and a path of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple, overload

from ess.model.refs import Kind, Ref


class Verb(StrEnum):
    """How a dependent stands to its dependency. The value is the word in JSON."""

    wording: str

    def __new__(cls, value: str, wording: str = "") -> Verb:
        verb = str.__new__(cls, value)
        verb._value_, verb.wording = value, wording
        return verb

    DECLARED_IN = "declared-in", "is declared in"
    WRAPS = "wraps", "wraps"
    FIELD_TYPE = "field-type", "has a field of"
    VARIANT_TYPE = "variant-type", "has a variant carrying"
    STATE_TYPE = "state-type", "takes its state from"
    RELATES_TO = "relates-to", "has a relation with"
    MOVES = "moves", "is a move of"
    BRANCH_OF = "branch-of", "is a branch of"
    EMITS = "emits", "emits"
    REFUSES_WITH = "refuses-with", "refuses with"
    ACTS_ON = "acts-on", "acts on"
    TAKES = "takes", "takes"
    READS = "reads", "reads rows of"
    SETS_OFF = "sets-off", "sets off"
    PROJECTS = "projects", "projects"
    SHAPED_BY = "shaped-by", "takes its fields from"
    MAY_INVOKE = "may-invoke", "may invoke"
    MAY_READ = "may-read", "may read"
    REACTS_TO = "reacts-to", "reacts to"
    INVOKES = "invokes", "invokes"
    ACTS_AS = "acts-as", "acts as"
    ESCALATES_TO = "escalates-to", "escalates into"
    STOPS_AT = "stops-at", "stops retrying at"
    MAPS = "maps", "maps a value of"
    DRIVEN_BY = "driven-by", "may at any time be changed by"
    OWNS = "owns", "owns"
    ACCEPTS = "accepts", "accepts"
    PUBLISHES = "publishes", "publishes"
    MAY_USE = "may-use", "holds keys that are not modelled, and so may use"
    INCLUDES = "includes", "includes"


_WHOLE = "*"


def whole_domain(name: str) -> Ref:
    """The node for everything in a domain, which saves an edge from each dependent to each member."""
    return Ref(Kind.DOMAIN, name, _WHOLE)


def describe(ref: Ref) -> str:
    return f"all of domain {ref.name}" if ref.member == _WHOLE else str(ref)


class Edge(NamedTuple):
    dependent: Ref
    verb: Verb
    dependency: Ref

    def __str__(self) -> str:
        return f"{describe(self.dependent)} {self.verb.wording} {describe(self.dependency)}"


class Path(Sequence[Edge]):
    """The edges from a changed construct out to one that depends on it.

    Paths share their beginnings, so a chain of n types costs n and not n squared.
    """

    __slots__ = ("_last", "_length", "_start")

    def __init__(self, start: Path | None = None, last: Edge | None = None) -> None:
        self._start, self._last = start, last
        self._length: int = 0 if start is None else len(start) + 1

    def then(self, edge: Edge) -> Path:
        return Path(self, edge)

    def __len__(self) -> int:
        return self._length

    def __reversed__(self) -> Iterator[Edge]:
        path = self
        while path._start is not None and path._last is not None:
            yield path._last
            path = path._start

    def __iter__(self) -> Iterator[Edge]:
        return reversed(list(reversed(self)))

    @overload
    def __getitem__(self, index: int) -> Edge: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Edge]: ...
    def __getitem__(self, index: int | slice) -> Edge | Sequence[Edge]:
        return tuple(self)[index]

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Path) and tuple(self) == tuple(other))

    def __lt__(self, other: Path) -> bool:
        return tuple(self) < tuple(other)

    def __hash__(self) -> int:
        return hash((self._length, self._last))

    def __repr__(self) -> str:
        return f"Path({'; '.join(map(str, self))})"

    def __str__(self) -> str:
        return "; ".join(map(str, self)) or "directly changed"
