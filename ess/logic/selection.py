"""Which outcome a command selects, as a predicate over its input and the rows that it may read.

It follows `Precedence.decide` step by step, and a test holds the two together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import permutations

from ess.logic.questions import Impossible
from ess.logic.rewriting import rebase
from ess.logic.search import find
from ess.model.commands import Command, EveryRow, Marker, Origin, Outcome, Related, RowByIdentity
from ess.model.data import Literal
from ess.model.members import STATE, Entity
from ess.model.precedence import Precedence
from ess.model.predicates import (
    ALWAYS,
    NEVER,
    Compare,
    Constant,
    Defined,
    Fact,
    OneOf,
    Op,
    Predicate,
    Truthy,
    all_of,
    any_of,
    facts_read,
    negate,
)
from ess.model.refs import local_name
from ess.model.scopes import caller_attributes, fields_scope
from ess.model.system import Model
from ess.model.types import Primitive, Struct, TypeRef
from ess.semantics import Path
from ess.semantics.operations import OPERATORS

MOST_OUTCOMES = 60
Wanted = Callable[[Outcome | None], bool]
"""Of an answer, where `None` is no answer."""


class Situation:
    """The unknowns of one call, which two revisions of a command may share. The first to name one types it.

    Rows that a query counts are `exact`: some number of copies of one row, so that a witness is a real one.
    Otherwise each count is an unknown of its own, so that a refutation holds for all rows.
    """

    def __init__(self, model: Model, *, exact: bool) -> None:
        self.model, self.exact = model, exact
        self.scope: dict[str, TypeRef | Struct] = {}
        self.given: list[Predicate] = []
        self.has_queries = False
        self._counts: dict[Predicate, Fact] = {}

    def root(self, name: str, type_ref: TypeRef | Struct) -> str:
        self.scope.setdefault(name, type_ref)
        return name

    def flag(self, name: str) -> Predicate:
        return Truthy(Fact((self.root(name, Primitive.BOOLEAN),)))

    def amount(self, name: str) -> Fact:
        fact = Fact((name,))
        if name not in self.scope:
            self.given.append(Compare(Fact((self.root(name, Primitive.INTEGER),)), Op.GE, Literal(0)))
        return fact

    def counted(self, entity: Entity, members: Predicate, op: Op, count: int) -> Predicate:
        self.has_queries = True
        if self.exact:
            copies = Compare(self.amount(f"rows of {local_name(entity.name)}"), op, Literal(count))
            return either(members, copies, Constant(OPERATORS[op](0, count)))
        if members not in self._counts:
            self._counts[members] = self.amount(f"count {len(self._counts)} of {entity.name}")
        return Compare(self._counts[members], op, Literal(count))

    def assumptions(self) -> Iterator[Predicate]:
        yield from self.given
        for (some, fewer), (others, more) in permutations(self._counts.items(), 2):
            is_same_entity = fewer.path[0].split()[-1] == more.path[0].split()[-1]
            if is_same_entity and isinstance(
                find(self.model, self.read_by([some, others]), [some], fails=[others]),
                Impossible,
            ):
                yield Compare(fewer, Op.LE, more)

    def read_by(self, predicates: Iterable[Predicate]) -> dict[str, TypeRef | Struct]:
        read = {fact.path[0] for each in predicates for fact in facts_read(each)}
        return {name: each for name, each in self.scope.items() if name in read}


class Selection:
    """`forced` is the external outcome whose outside cause holds."""

    def __init__(self, situation: Situation, order: Precedence, forced: Outcome | None = None) -> None:
        self.situation, self.order, self.forced = situation, order, forced
        self.command: Command = order.command
        self.inputs = fields_scope(order.command.input)
        self.subject = order.model.entities[order.subject.entity] if order.subject else None

    def answers(self, wanted: Wanted) -> Predicate:
        """True of the calls whose answer is one of those wanted."""
        order = self.order

        def met(outcome: Outcome) -> Predicate:
            return self._unless_obstructed(outcome, wanted, Constant(wanted(outcome)))

        def after_related(outcome: Outcome) -> Predicate:
            return self._unless_obstructed(outcome, wanted, self._first(order.on_related, met, met(outcome)))

        no_branch = self._first(order.on_related, met, Constant(wanted(None)))
        held = self._first(order.on_subject, met, self._first(order.branches, after_related, no_branch))
        if order.needs_subject and order.subject is not None:
            unknown: Predicate = Constant(wanted(order.unknown_instance))
            missing = self._first(order.on_related, met, unknown) if order.late_upsert else unknown
            held = either(self._exists(), held, missing)
        return self._first(order.before_subject, met, held)

    def condition(self, outcome: Outcome) -> Predicate:
        stated, parts = outcome.condition, []
        if stated.marker is Marker.EXISTING_INSTANCE:
            return self.situation.flag("the identity is taken")
        if stated.external is not None and outcome is not self.forced:
            return NEVER
        if stated.when is not None:
            parts.append(
                rebase(
                    stated.when, lambda path: self._root(("input", *path) if path[0] in self.inputs else path)
                )
            )
        if stated.subject_states:
            parts.append(self._in_states(stated.subject_states))
        if stated.subject is not None and self.subject is not None:
            parts.append(self._on_row(stated.subject, self.subject, "subject"))
        return all_of([*parts, *map(self._related, stated.related)])

    def _first(
        self, outcomes: Iterable[Outcome], met: Callable[[Outcome], Predicate], otherwise: Predicate
    ) -> Predicate:
        for outcome in reversed(list(outcomes)):
            otherwise = either(self.condition(outcome), met(outcome), otherwise)
        return otherwise

    def _unless_obstructed(self, outcome: Outcome, wanted: Wanted, otherwise: Predicate) -> Predicate:
        effect, order = outcome.effect, self.order
        if effect is None or not effect.addresses_row:
            return otherwise
        if effect.transition is not None:
            sources = order.model.entities[effect.entity].transitions[effect.transition].sources
            otherwise = either(self._in_states(sources), otherwise, Constant(wanted(order.wrong_state)))
        return either(self._exists(), otherwise, Constant(wanted(order.unknown_instance)))

    def _exists(self) -> Predicate:
        return self.situation.flag("the subject exists")

    def _in_states(self, states: Iterable[str]) -> Predicate:
        assert self.subject is not None
        return self._on_row(OneOf(Fact((STATE,)), tuple(map(Literal, states))), self.subject, "subject")

    def _on_row(self, predicate: Predicate, entity: Entity, row: str) -> Predicate:
        stored = fields_scope(entity.readable)

        def place(path: Path) -> Path:
            return (
                (self.situation.root(f"{row}.{path[0]}", stored[path[0]]), *path[1:])
                if path[0] in stored
                else self._root(path)
            )

        return rebase(predicate, place)

    def _root(self, path: Path) -> Path:
        if len(path) > 1 and path[0] in ("input", "caller", "subject"):
            fields = {
                "input": self.command.input,
                "caller": caller_attributes(self.order.model, self.command.name),
                "subject": self.subject.readable if self.subject else (),
            }[path[0]]
            name = path[1] if path[0] == "input" else f"{path[0]}.{path[1]}"
            return (self.situation.root(name, fields_scope(fields)[path[1]]), *path[2:])
        return (
            self.situation.root(
                f"the {path[0]}", Primitive.TIMESTAMP if path[0] == "now" else Primitive.JSON
            ),
        )

    def _related(self, guard: Related) -> Predicate:
        entity = self.order.model.entities[guard.entity]
        if isinstance(guard, RowByIdentity):
            row = f"{local_name(entity.name)} at {guard.via}"
            is_named = Defined(Fact(self._root((Origin(guard.via.origin), *guard.via.path))))
            exists = self.situation.flag(f"{row} exists")
            found = (
                [negate(exists)]
                if guard.predicate is None
                else [exists, self._on_row(guard.predicate, entity, row)]
            )
            return all_of([is_named, *found])
        row = f"each {local_name(entity.name)}"
        members = self._on_row(guard.where, entity, row)
        if isinstance(guard, EveryRow):
            return self.situation.counted(
                entity, all_of([members, negate(self._on_row(guard.predicate, entity, row))]), Op.EQ, 0
            )
        return self.situation.counted(entity, members, guard.op, guard.count)


def either(test: Predicate, then: Predicate, otherwise: Predicate) -> Predicate:
    """Neither, when the test is unknown."""
    if isinstance(test, Constant):
        return then if test.holds else otherwise
    sides = [(test, then), (negate(test), otherwise)]
    return any_of(
        guard if side == ALWAYS else all_of([guard, side]) for guard, side in sides if side != NEVER
    )


def is_encodable(order: Precedence) -> bool:
    """Whether every condition is modelled, and all the outcomes address one row."""
    outcomes = order.command.outcomes
    rows = {
        (each.effect.entity, each.effect.instance)
        for each in outcomes
        if each.effect and each.effect.addresses_row
    }
    return (
        len(outcomes) <= MOST_OUTCOMES
        and len(rows) <= 1
        and all(each.condition.understood for each in outcomes)
    )
