"""Commands: their outcomes, the conditions that select one, and where its values come from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import TypeAlias

from attrs import field, frozen

from ess.model.data import Carried, Literal, Unmodelled
from ess.model.predicates import Op, Predicate
from ess.model.types import UNNAMED, Field, Naming


class Origin(StrEnum):
    INPUT = "input"
    SUBJECT = "subject"
    CALLER = "caller"
    RESPONSE = "response"
    EVENT = "event"


@frozen
class Read:
    """A copy of `input.x.y`, `{subject: f}`, `{caller: a}`, `{response: f}` or `event.f`.

    `otherwise` is the `else` of `{input: x, else: …}`.
    """

    origin: Origin
    path: tuple[str, ...]
    otherwise: Source | None = None

    def __str__(self) -> str:
        return ".".join((self.origin, *self.path))


class Unwritten(StrEnum):
    GENERATED = "generated"
    CLEARED = "cleared"


@frozen
class Increment:
    by: Literal


@frozen
class Members:
    """A struct, built member by member."""

    sources: Mapping[str, Source]


@frozen
class RelatedField:
    """A field of the `entity` row that `via` identifies."""

    via: Read
    entity: str
    field: str


Source: TypeAlias = Read | Literal | Unwritten | Increment | Members | RelatedField | Unmodelled


@frozen
class RowByIdentity:
    """The `entity` row that `via` identifies satisfies `predicate` or, without one, is missing."""

    via: Read
    entity: str
    predicate: Predicate | None


@frozen
class RowCount:
    """How many rows satisfy `where`. `exists: true` is `>= 1`, and `exists: false` is `== 0`."""

    entity: str
    where: Predicate
    op: Op
    count: int


@frozen
class EveryRow:
    entity: str
    where: Predicate
    predicate: Predicate


Related: TypeAlias = RowByIdentity | RowCount | EveryRow


def tests_of(guard: Related) -> list[Predicate]:
    """What the guard asks of a row."""
    if isinstance(guard, RowByIdentity):
        return [] if guard.predicate is None else [guard.predicate]
    return [guard.where, guard.predicate] if isinstance(guard, EveryRow) else [guard.where]


class Marker(StrEnum):
    WRONG_STATE = "wrong_state"
    UNKNOWN_INSTANCE = "unknown_instance"
    EXISTING_INSTANCE = "existing_instance"


@frozen
class Condition:
    """What selects an outcome. Every part that is present must hold; with none, it is the default."""

    when: Predicate | None = None
    external: str | None = None
    before_row: bool = False
    marker: Marker | None = None
    subject_states: tuple[str, ...] = ()
    """`when_subject_state`, sorted."""
    subject: Predicate | None = None
    """`when_subject`, in either of its forms."""
    related: tuple[Related, ...] = ()
    understood: bool = True
    """False when a part of the condition is only carried."""
    always_spelled_out: bool = field(default=False, eq=False)
    """The default, written as `when: always`. Only the digest reads this."""

    @property
    def reads_subject(self) -> bool:
        return bool(self.subject_states) or self.subject is not None

    @property
    def predicates(self) -> list[Predicate]:
        own = [test for test in (self.when, self.subject) if test is not None]
        return own + [test for guard in self.related for test in tests_of(guard)]


DEFAULT = Condition()


class Act(StrEnum):
    CREATES = "creates"
    MOVES = "moves"
    UPDATES = "updates"
    PRESERVES = "preserves"
    DELETES = "deletes"


@frozen
class Effect:
    act: Act
    entity: str
    instance: str
    """For `creates`, the field of an emitted event that carries the identity; else the input that does."""
    transition: str | None = None
    into: str | None = None

    @property
    def addresses_row(self) -> bool:
        return self.act is not Act.CREATES


@frozen
class Outcome:
    name: str
    condition: Condition = DEFAULT
    effect: Effect | None = None
    emits: tuple[str, ...] = ()
    error: str | None = None
    payload: Mapping[str, Mapping[str, Source]] = field(factory=dict)
    """By emitted event, or by the outcome's error, and then by field. No entry is empty."""
    sets: Mapping[str, Source] = field(factory=dict)
    refuses: bool = True
    """False on a `wrong_state` or `unknown_instance` outcome that succeeds and changes nothing."""
    accepts_nothing: bool = False
    returns: bool = False
    summary: str | None = None
    refs: tuple[str, ...] = ()
    carried: tuple[Carried, ...] = ()


def sources_in(outcome: Outcome) -> Iterator[Source]:
    """Every source of its `sets` and `payload`, the nested ones too."""
    pending = [source for filled in (outcome.sets, *outcome.payload.values()) for source in filled.values()]
    for source in pending:
        yield source
        if isinstance(source, Members):
            pending += source.sources.values()
        elif isinstance(source, Read) and source.otherwise is not None:
            pending.append(source.otherwise)


@frozen
class Command:
    """`outcomes` are in written order, followed by those of its outcome groups."""

    name: str
    domain: str
    input: tuple[Field, ...]
    outcomes: tuple[Outcome, ...]
    response: tuple[Field, ...] = ()
    naming: Naming = UNNAMED
    refs: tuple[str, ...] = ()
    carried: tuple[Carried, ...] = ()

    def outcome(self, name: str) -> Outcome | None:
        return next((outcome for outcome in self.outcomes if outcome.name == name), None)
