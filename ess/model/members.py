"""A domain and its members, types and commands aside. Lists that are sets are sorted by name."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property

from attrs import field, frozen

from ess.model.data import Carried, Literal
from ess.model.predicates import Calculation, Invariant, Predicate
from ess.model.types import UNNAMED, Field, Named, Naming

STATE = "state"


@frozen
class Domain:
    name: str
    naming: Naming = UNNAMED
    carried: tuple[Carried, ...] = ()


@frozen
class Transition:
    name: str
    sources: tuple[str, ...]
    target: str
    summary: str | None = None


@frozen
class Relation:
    name: str
    kind: str
    """`owns` or `references`."""
    target: str
    cardinality: str
    """`one` or `many`."""
    via: str


@frozen
class Entity:
    """Its states are the variants of the enum `state_type`."""

    name: str
    domain: str
    identity: Field
    fields: tuple[Field, ...]
    initial: str
    terminal: tuple[str, ...] = ()
    transitions: Mapping[str, Transition] = field(factory=dict)
    """In written order, which the digest keeps and equality ignores."""
    invariants: tuple[Invariant, ...] = ()
    relations: tuple[Relation, ...] = ()
    naming: Naming = UNNAMED
    carried: tuple[Carried, ...] = ()
    provided: bool = False
    """The deployment supplies its rows."""
    inert_keys: tuple[Carried, ...] = field(default=(), eq=False)
    """Keys that no running system can observe, as they were written. Only the digest reads this."""

    @property
    def state_type(self) -> str:
        return f"{self.name}.State"

    @cached_property
    def readable(self) -> tuple[Field, ...]:
        """What a stored row holds: the identity, the fields and `state`."""
        return (self.identity, *self.fields, Field(STATE, Named(self.state_type)))


@frozen
class Message:
    """An event or an error. An error's `summary` is kept in its naming."""

    name: str
    domain: str
    fields: tuple[Field, ...] = ()
    naming: Naming = UNNAMED
    carried: tuple[Carried, ...] = ()


class Consistency(StrEnum):
    EVENTUAL = "eventual"
    READ_YOUR_WRITES = "read_your_writes"


@frozen
class Ranking:
    field: str
    descending: bool = False

    def __str__(self) -> str:
        return f"{self.field} desc" if self.descending else self.field


@frozen
class Aggregate:
    function: str
    """`count`, `count_distinct`, `sum`, `min`, `max` or `avg`."""
    of: str | None = None
    where: Predicate | None = None
    skip_absent: bool = False
    expr: Calculation | None = None
    """In place of `of`. Reads the row bare."""
    ranks: tuple[str, ...] = ()
    """For `min` and `max` of an enum: its variants, from the least."""


@frozen
class ReferencedField:
    """A field or the `state` of the `entity` row that the source's field `via` names, if there is one."""

    via: str
    entity: str
    field: str


@frozen
class Paging:
    page: str
    size: str
    first_page: int = 0
    total: bool = False


@frozen
class View:
    name: str
    domain: str
    source: str
    fields: tuple[Field, ...]
    """Those of `shape`, when the view has one."""
    filter: Predicate | None = None
    """Reads the row bare, `param.p`, `now`, `caller.a`, and `via.f` for each `via` of `references`."""
    consistency: Consistency = Consistency.EVENTUAL
    shape: str | None = None
    params: tuple[Field, ...] = ()
    order_by: tuple[Ranking, ...] = ()
    group_by: tuple[str, ...] = ()
    aggregates: Mapping[str, Aggregate] = field(factory=dict)
    """By the name of the field that each computes."""
    paging: Paging | None = None
    naming: Naming = UNNAMED
    carried: tuple[Carried, ...] = ()
    computed: Mapping[str, Calculation | ReferencedField] = field(factory=dict)
    """By the name of the field that each fills. A calculation reads the row bare."""
    references: Mapping[str, str] = field(factory=dict)
    """By each field of the source that the filter reads through: the entity whose row it names."""
    absent_row: Mapping[str, Literal] | None = None
    """What an unknown identity reads as, that identity aside. The filter is then `<identity> == param.p`."""

    @property
    def is_aggregate(self) -> bool:
        return bool(self.aggregates or self.group_by)


@frozen
class Actor:
    name: str
    domain: str
    may: tuple[str, ...] = ()
    """Commands and views."""
    attributes: tuple[Field, ...] = ()
    naming: Naming = UNNAMED
    carried: tuple[Carried, ...] = ()
    system: bool = False
    """The system itself: a command that only such actors hold is awaited, never sent."""
