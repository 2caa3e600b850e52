"""A scenario in the making: its steps so far, and what the specification says is then stored."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct, field

from ess.conform.steps import Step
from ess.conform.terms import Term
from ess.model.calls import Call, Row, Rows, row_key
from ess.model.commands import Command, Outcome
from ess.model.data import Value
from ess.model.precedence import Answer
from ess.model.refs import Ref
from ess.model.wiring import Binding


class Stuck(Exception):
    """The scenario cannot be written. It becomes a refusal."""

    def __init__(self, cause: str, mend: str) -> None:
        self.cause, self.mend = cause, mend


class Move(NamedTuple):
    command: Command
    outcome: Outcome

    def __str__(self) -> str:
        return f"{self.command.name}/{self.outcome.name}"


class Aim(NamedTuple):
    """The condition of `branch` is to hold, and none that wins over it. Then `answer` is expected.

    The two differ where something stands in the branch's way: a wrong state, or a missing row.
    """

    command: Command
    branch: Outcome
    answer: Answer
    wired: Mapping[tuple[str, ...], Value]
    """The inputs that name a stored row, by path."""


class Happening(Struct, frozen=True, eq=False, gc=False):
    """What one invocation did, before any binding reacted."""

    rows: Rows
    names: Mapping[str, Term | None]
    subject: Row | None = None
    identity: Value = None
    """Of the row that it had an effect on."""
    events: tuple[tuple[str, Mapping[str, Value]], ...] = ()


class Scene(Struct, frozen=True, eq=False, gc=False):
    """One command of a story. A scenario that tests it asserts between `sending` and `closing`."""

    before: Story
    aim: Aim
    call: Call
    happening: Happening
    sending: tuple[Step, ...] = ()
    closing: tuple[Step, ...] = ()

    def written(self, entity: str) -> Row | None:
        """The row as the command itself left it."""
        return self.happening.rows.get(entity, {}).get(row_key(self.happening.identity))


class Backlog(Struct, frozen=True, eq=False, gc=False):
    """What the bindings that a story has set off may have done, or may yet do. Each maps to the binding."""

    unsettled: Mapping[str, str] = field(default_factory=dict)
    """Entities whose rows can no longer be known."""
    contested: Mapping[str, str] = field(default_factory=dict)
    """Entities on which a refused delivery could still succeed, if their rows changed."""
    rewritten: Mapping[str, str] = field(default_factory=dict)
    """Entities that a binding wrote, so that no consistency token covers them."""
    unawaited: tuple[tuple[Binding, Mapping[str, Value]], ...] = ()
    """Deliveries that store nothing, each with its event's payload."""


class Story(Struct, frozen=True, eq=False, gc=False):
    steps: tuple[Step, ...] = ()
    source: tuple[Ref, ...] = ()
    rows: Rows = field(default_factory=dict)
    names: Mapping[str, Term | None] = field(default_factory=dict)
    """The stand-ins for identities that the implementation chooses, by `row_key`. `None` was not captured."""
    events: tuple[tuple[str, Mapping[str, Value]], ...] = ()
    backlog: Backlog = field(default_factory=Backlog)
    last: Scene | None = None
    """`None` while only preconditions have run."""
    setup: int = 0

    @property
    def scene(self) -> Scene:
        assert self.last is not None
        return self.last

    def scenes(self) -> list[Scene]:
        found, scene = [], self.last
        while scene is not None:
            found.append(scene)
            scene = scene.before.last
        return found[::-1]

    def row(self, entity: str, identity: Value) -> Row | None:
        return self.rows.get(entity, {}).get(row_key(identity))

    def addressable(self, entity: str) -> Iterator[Row]:
        """The rows whose identity a step can name, the newest first."""
        stored = self.rows.get(entity, {})
        return (stored[key] for key in reversed(list(stored)) if self.names.get(key, True) is not None)
