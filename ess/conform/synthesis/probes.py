"""The values worth trying beyond the plain ones, each as a predicate that picks it out."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from ess.logic import Path, is_modelled, own_invariants, rebase
from ess.model.data import Literal, is_number, shortest
from ess.model.effects import EXACT
from ess.model.instants import format_instant, parse_instant
from ess.model.predicates import (
    AllOf,
    AnyOf,
    Compare,
    Defined,
    Fact,
    Not,
    Offset,
    OneOf,
    Op,
    Predicate,
    Reading,
    atoms,
    negate,
)
from ess.model.scopes import Scope, find, unwrap
from ess.model.spelling import spell
from ess.model.system import Model
from ess.model.types import NUMBERS, Enumeration, Field, ListOf, Primitive, Struct, TypeRef

LARGE = 1_000_000
_MOST_PLACES = 64
"""Of one command's input."""
_FINE_STEP = Decimal("0.001")
_LONGEST_EDGE = 100_000


class Probe(NamedTuple):
    test: Predicate
    context: tuple[Predicate, ...] = ()
    """What makes the guard turn on this test alone."""

    @property
    def label(self) -> str:
        return spell(self.test).replace("not ", "not-").replace(" in ", "-in-").replace(" ", "")


def of_guard(
    model: Model, scope: Scope, guard: Predicate, context: tuple[Predicate, ...] = ()
) -> Iterator[Probe]:
    """Each clause true and false, and each boundary from both sides."""
    if isinstance(guard, Not):
        yield from of_guard(model, scope, guard.of, context)
    elif isinstance(guard, AllOf | AnyOf):
        for number, part in enumerate(guard.of):
            others = (*guard.of[:number], *guard.of[number + 1 :])
            yield from of_guard(
                model, scope, part, (*context, *(others if isinstance(guard, AllOf) else map(negate, others)))
            )
    else:
        for test in (*_edges(model, scope, guard), guard, negate(guard)):
            yield Probe(test, context)


def of_inputs(model: Model, inputs: tuple[Field, ...]) -> Iterator[Probe]:
    """Every variant, large and small numbers, absence, a filled list, and the edges of invariants."""
    scope = {each.name: each.type for each in inputs}
    pending: list[tuple[Path, TypeRef]] = [((each.name,), each.type) for each in inputs]
    for path, type_ref in pending:
        place, fact = unwrap(model, type_ref), Fact(path)
        shape = place.shape
        tests: list[Predicate] = [Not(Defined(fact))] if place.optional else []
        if isinstance(shape, Enumeration) or shape is Primitive.BOOLEAN:
            tests += [
                Compare(fact, Op.EQ, Literal(each))
                for each in (shape.names if isinstance(shape, Enumeration) else (True, False))
            ]
        elif isinstance(shape, Primitive) and shape in NUMBERS:
            tests += [
                Compare(fact, op, Literal(bound))
                for op, bound in ((Op.GE, LARGE), (Op.EQ, 0), (Op.LE, -LARGE))
            ]
        elif isinstance(shape, ListOf):
            tests.append(Compare(Fact((*path, "count"), Reading.COUNT), Op.GE, Literal(1)))
        elif isinstance(shape, Struct) and len(pending) + len(shape.fields) <= _MOST_PLACES:
            pending += [((*path, each.name), each.type) for each in shape.fields]
        for invariant in filter(is_modelled, own_invariants(place, "it")):
            placed = rebase(invariant, lambda way, path=path: (*path, *way[1:]))  # type: ignore[misc]
            tests += [edge for atom in atoms(placed) for edge in _edges(model, scope, atom)]
        yield from map(Probe, tests)


def _edges(model: Model, scope: Scope, atom: Predicate) -> Iterator[Predicate]:
    if isinstance(atom, OneOf):
        yield from (Compare(atom.fact, Op.EQ, each) for each in atom.values[:_MOST_PLACES])
    if not isinstance(atom, Compare) or isinstance(found := find(model, scope, atom.left.path), int):
        return
    shape, right = unwrap(model, found.type).shape, atom.right
    if not isinstance(right, Literal):
        base, by = (right.fact, right.by) if isinstance(right, Offset) else (right, 0)
        if base.path != ("now",) and (shape is Primitive.INTEGER or shape is Primitive.TIMESTAMP):
            yield from (
                Compare(atom.left, Op.EQ, Offset(base, by + step) if by + step else base)
                for step in (-1, 0, 1)
            )
    elif is_number(right.value) and (atom.left.reads is Reading.VALUE or right.value <= _LONGEST_EDGE):
        step = 1 if shape is Primitive.INTEGER else _FINE_STEP
        middle = int(right.value) if shape is Primitive.INTEGER else right.value
        yield from (
            Compare(atom.left, Op.EQ, Literal(shortest(EXACT.add(middle, each * step))))
            for each in (-1, 0, 1)
        )
    elif (
        shape is Primitive.TIMESTAMP
        and (instant := parse_instant(right.value)) is not None
        and 0 < instant < 10**11
    ):
        yield from (Compare(atom.left, Op.EQ, Literal(format_instant(instant + each))) for each in (-1, 0, 1))
