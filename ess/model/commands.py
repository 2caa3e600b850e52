"""Commands: their outcomes, the conditions that select one, and where its values come from."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import TypeAlias

from attrs import field, frozen

from ess.model.data import Carried, Literal, Unmodelled
from ess.model.members import Ranking
from ess.model.predicates import Calculation, Op, Predicate
from ess.model.types import UNNAMED, Field, Naming


class Origin(StrEnum):
    INPUT = "input"
    SUBJECT = "subject"
    CALLER = "caller"
    RESPONSE = "response"
    EVENT = "event"
    ROW = "row"
    """One of many changed rows, as it was before: `{changed: f}`."""
    ELEMENT = "element"
    """The item of the list that an `each` entry is at. The path leaves out the binder."""
    PAYLOAD = "payload"
    """What this outcome publishes. The path is the event's qualified name, then the field."""
    CONTEXT = "context"
    HOST_CONTEXT = "host_context"
    HOST_READ = "host_read"
    SELECTION = "selection"
    """The item that a binding's selection found, if any. The path starts with the selection's name."""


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
    PRESENT = "present"
    """Generated, and never absent."""
    CLEARED = "cleared"
    ROWS_CHANGED = "rows changed"
    """`{count: changed}`: how many rows the outcome's `instances` changed or removed."""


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


@frozen
class QueriedField:
    """A field of the only row that satisfies `where` or, with `order_by`, of the first.

    `where` reads what that of a `RowCount` does.
    """

    entity: str
    where: Predicate
    field: str
    order_by: tuple[Ranking, ...] = ()


@frozen
class FirstMissing:
    """The first item of the list `via` that identifies no row of `entity`."""

    via: Read
    entity: str


@frozen
class Append:
    """The list that the subject holds, empty if absent, and then `item`."""

    item: Read


Source: TypeAlias = (
    Read
    | Literal
    | Unwritten
    | Increment
    | Append
    | Members
    | RelatedField
    | QueriedField
    | FirstMissing
    | Calculation
    | Unmodelled
)
"""A calculation reads `input.x`, `caller.a`, `subject.f` and, in an effect on many rows, `row.f` and the
binder of its `each`. Rows are read as they were before the outcome. `[]` is a literal."""


@frozen
class RowByIdentity:
    """The `entity` row that `via` identifies satisfies `predicate` or, without one, is missing.

    Where `via` is a list, there is no predicate, and the guard holds when some item's row is missing.
    """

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
    INPUT_ABSENT = "input_absent"


@frozen
class Condition:
    """What selects an outcome. Every part that is present must hold; with none, it is the default."""

    when: Predicate | None = None
    """`ALWAYS` only on a refusal under `when: always` from `ess/25`, which answers right after existence."""
    external: str | None = None
    before_row: bool = False
    marker: Marker | None = None
    subject_states: tuple[str, ...] = ()
    """`when_subject_state`, or the states in which `when_state_changes` holds. Sorted."""
    subject: Predicate | None = None
    """`when_subject`, in either of its forms."""
    related: tuple[Related, ...] = ()
    understood: bool = True
    """False when a part of the condition is only carried."""
    always_spelled_out: bool = field(default=False, eq=False)
    """The default, written as `when: always`. Only the digest reads this."""

    @property
    def is_default(self) -> bool:
        return self is DEFAULT or (self.when is None and self.marker is None and self == DEFAULT)

    @property
    def reads_subject(self) -> bool:
        return bool(self.subject_states) or self.subject is not None

    @property
    def predicates(self) -> list[Predicate]:
        found = [] if self.when is None else [self.when]
        found += () if self.subject is None else (self.subject,)
        for guard in self.related:
            found += tests_of(guard)
        return found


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
    """For `creates`, the field of `identity_in` that carries the identity; else the input that does."""
    transition: str | None = None
    into: str | None = None
    identity_in: Origin = Origin.EVENT
    """For `creates`: an emitted event, else the input, else the response."""

    @property
    def addresses_row(self) -> bool:
        return self.act is not Act.CREATES


@frozen
class Each:
    """The rows that the items of an input list name. Under `updates`, a missing one is created."""

    over: Read
    binder: str
    instance: str
    """The member of an item that holds the identity."""
    last_wins: bool = False
    """Items may repeat an identity, and apply in the list's order."""


@frozen
class RowsEffect:
    """An effect on every row that `where` is true of, or that `each` names. The subject is never one."""

    act: Act
    """`UPDATES`, `MOVES` or `DELETES`."""
    entity: str
    where: Predicate | None = None
    """Reads the row bare and as `row.f`, `input.x`, `caller.a` and `subject.f`.

    Beside `each` it is optional, chooses among the items, and reads the binder in place of the row."""
    sets: Mapping[str, Source] = field(factory=dict)
    transition: str | None = None
    each: Each | None = None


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
    """Of the row that `effect` names. Under `updates`, an entry for the identity moves the row to it."""
    refuses: bool = True
    """False on a `wrong_state` or `unknown_instance` outcome that succeeds and changes nothing."""
    accepts_nothing: bool = False
    returns: bool = False
    summary: str | None = None
    refs: tuple[str, ...] = ()
    carried: tuple[Carried, ...] = ()
    instances: RowsEffect | None = None
    """In place of `effect` and `sets`."""
    affects: tuple[RowsEffect, ...] = ()
    """Beside `effect`, in written order. Beside `creates` they have no `subject` to read."""
    emits_each: Mapping[str, tuple[str, ...]] = field(factory=dict)
    """Those of `emits` that come once for each row that `instances` changed, by ascending identity, with the
    sorted states that the row must have been in; none for any state."""
    replays: str | None = None
    """The earlier outcome whose response this one gives again."""
    one_time_response: tuple[str, ...] = ()
    """Response fields whose values are never shown again. Sorted."""

    @property
    def compensates(self) -> bool:
        """A refusal that still has its effect."""
        return self.error is not None and self.effect is not None

    @property
    def supplied_identity(self) -> Read | None:
        """The input that gives a new row its identity, when the caller chooses it."""
        if self.effect is None or self.effect.addresses_row:
            return None
        if self.effect.identity_in is Origin.INPUT:
            return Read(Origin.INPUT, (self.effect.instance,))
        sources = (self.payload.get(event, {}).get(self.effect.instance) for event in self.emits)
        return next(
            (each for each in sources if isinstance(each, Read) and each.origin is Origin.INPUT), None
        )

    @property
    def rows_effects(self) -> tuple[RowsEffect, ...]:
        return (self.instances, *self.affects) if self.instances else self.affects


def sources_in(outcome: Outcome) -> list[Source]:
    """Every source of its `sets` and `payload`, the nested ones too."""
    found = list(outcome.sets.values())
    for filled in outcome.payload.values():
        found += filled.values()
    for rows in outcome.rows_effects:
        found += rows.sets.values()
    for source in found:
        if isinstance(source, Members):
            found += source.sources.values()
        elif isinstance(source, Read) and source.otherwise is not None:
            found.append(source.otherwise)
        elif isinstance(source, Append):
            found.append(source.item)
    return found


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
    fixture_inputs: Mapping[str, str] = field(factory=dict)
    """By input: the fixture that scenarios take its value from."""
    open_response: bool = False
    """`undeclared_fields: ignored`: further members of the response are no fault."""
    await_within: int | None = None
    """Seconds, on a command that only system actors hold."""

    def outcome(self, name: str) -> Outcome | None:
        return next((outcome for outcome in self.outcomes if outcome.name == name), None)
