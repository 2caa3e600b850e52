"""A scenario in the making: the calls so far, their steps, and what the specification says is then stored."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from attrs import define, field, frozen

from ess.conform.steps import Step
from ess.conform.suite import Obstacle
from ess.conform.synthesis.values import Names, name_key
from ess.errors import EssError
from ess.model.commands import Outcome
from ess.model.data import Value
from ess.model.refs import Ref
from ess.model.wiring import Binding
from ess.semantics import Call, NoAnswer, Result, Row, Rows, row_key
from ess.semantics.step import Fields
from ess.semantics.system import Invocation

Events = tuple[tuple[str, Fields], ...]


class Untestable(EssError):
    """The scenario cannot be written. In a suite it becomes a refusal."""

    def __init__(self, cause: str, mend: str, obstacle: Obstacle = Obstacle.UNDETERMINED) -> None:
        super().__init__(cause)
        self.cause, self.mend, self.obstacle = cause, mend, obstacle


@frozen(eq=False)
class Delivery:
    """One event, handed to one binding."""

    binding: Binding
    payload: Fields
    waiting: tuple[Binding, ...]
    """Those whose deliveries were due too, and may come first in a real system."""
    invocations: tuple[Invocation, ...]
    events: Events
    is_certain: bool
    """False when what the binding does turns on a value that is left open."""


@frozen(eq=False)
class Backlog:
    """What the bindings that a scenario has set off may have done, or may yet do."""

    unsettled: Mapping[str, str] = field(factory=dict)
    """Entities whose rows can no longer be known, each with the binding to blame."""
    contested: Mapping[str, str] = field(factory=dict)
    """The same, of those on which a refused delivery could still succeed if their rows changed."""
    rewritten: frozenset[str] = frozenset()
    """Entities that a binding wrote, so that no consistency token covers them."""
    unawaited: tuple[Delivery, ...] = ()

    def blocks(self, entities: tuple[str, ...]) -> bool:
        """Whether no further call can touch one of them."""
        return any(each in self.unsettled or each in self.contested for each in entities)

    def check(self, entities: tuple[str, ...], *, to_write: bool) -> None:
        for entity in entities:
            if binding := self.unsettled.get(entity) or (self.contested.get(entity) if to_write else None):
                raise Untestable(
                    f"the binding `{binding}` may change a `{entity}`, and nothing shows when it is done",
                    "map its inputs from determined fields, and let its command emit an event of its own",
                )


@define(eq=False)
class SentCall:
    """A scenario that tests the call asserts between `sending` and `closing`."""

    before: History
    call: Call
    result: Result
    """The command's own, before any binding reacted."""
    names: Names
    """With the stand-ins that the call drew."""
    sending: tuple[Step, ...]
    closing: tuple[Step, ...]
    deliveries: tuple[Delivery, ...]


@define(eq=False)
class History:
    steps: tuple[Step, ...] = ()
    source: tuple[Ref, ...] = ()
    rows: Rows = field(factory=dict)
    names: Names = field(factory=dict)
    identities: Mapping[str, dict[str, Value]] = field(factory=dict)
    """By entity, then `row_key`: the stand-ins that have been drawn."""
    events: Events = ()
    backlog: Backlog = field(factory=Backlog)
    latest: SentCall | None = None
    """`None` while only preconditions have run."""
    length: int = 0
    """How many calls there are, preconditions aside."""
    setup: int = 0
    """How many of the steps are the preconditions'."""

    @property
    def last(self) -> SentCall:
        assert self.latest is not None
        return self.latest

    @property
    def is_specified(self) -> bool:
        """Whether the last call got an outcome or, for a wrong state or a missing row, must do nothing."""
        answer = self.last.result.answer
        return isinstance(answer, Outcome) or answer in (NoAnswer.WRONG_STATE, NoAnswer.UNKNOWN_INSTANCE)

    def calls(self) -> list[SentCall]:
        found, sent = [], self.latest
        while sent is not None:
            found.append(sent)
            sent = sent.before.latest
        return found[::-1]

    def row(self, entity: str, identity: Value) -> Row | None:
        return self.rows.get(entity, {}).get(row_key(identity))

    def stored(self, entity: str) -> list[Row]:
        """The oldest first."""
        return list(self.rows.get(entity, {}).values())

    def row_keys(self) -> set[str]:
        """Of every entity's rows."""
        return {key for rows in self.rows.values() for key in rows}

    def addressable(self, entity: str, key: str) -> Iterator[Value]:
        """The identities, in the field `key`, that a step can name. The newest come first."""
        identities = (row[key] for row in reversed(self.stored(entity)))
        return (each for each in identities if self.names.get(name_key(each), True) is not None)


@define(eq=False)
class Subject:
    """A history, and the row that it is about."""

    history: History
    entity: str = ""
    identity: Value = None

    @property
    def row(self) -> Row | None:
        return self.history.row(self.entity, self.identity)
