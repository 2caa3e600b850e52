"""Predicates of three values, as formulas.

The encoding never loses a real solution: what it cannot express, it leaves free. So "unsatisfiable" is a
proof, unless a list needed more items than the solver tells apart.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ess.logic.answers import Path
from ess.logic.atoms import Atoms, Resolver
from ess.logic.question import Question
from ess.logic.terms import TRUE, Problem, Term, being, every, negated, some, truth
from ess.logic.unknowns import MAX_ITEMS, Unknown, World
from ess.model.data import is_determined
from ess.model.evaluation import evaluate
from ess.model.predicates import (
    AllOf,
    AnyOf,
    Compare,
    Constant,
    Defined,
    Not,
    OneOf,
    Op,
    Predicate,
    Quantified,
    Truthy,
    facts_read,
)
from ess.model.types import ListOf, MapOf, Struct
from ess.model.values import misfit

MAX_ATOMS = 20_000
_MAX_RECURSION = 2


class TooLargeError(Exception):
    pass


class _Claim(NamedTuple):
    """That a predicate comes to `value` or, when `denied`, that it does not: it may then be unknown."""

    value: bool
    denied: bool = False

    @property
    def leans_true(self) -> bool:
        """Whether it is met by a true predicate. It then asks the same of every part of an `all`."""
        return self.value != self.denied


def encode(question: Question) -> Encoding:
    """With enough items in each list for every `exists` to have its own."""
    slots: dict[Path, int] = {}
    while True:
        encoding = Encoding(question, slots)
        more = {path: min(needed, MAX_ITEMS) for path, needed in encoding.short_lists()}
        if all(slots.get(path, 0) >= needed for path, needed in more.items()):
            return encoding
        slots = {**slots, **more}


class Encoding:
    def __init__(self, question: Question, slots: Mapping[Path, int]) -> None:
        self.question, self.world = question, World(question, slots)
        self.atoms = Atoms(self.world)
        self._sought: Counter[Unknown] = Counter()
        self._applied: set[tuple[Path, int]] = set()
        self._size = 0
        require = self.world.script.require
        for predicate in question.holds:
            require(self._formula(predicate, _Claim(True), self.world.root))
        for predicate in question.fails:
            require(self._formula(predicate, _Claim(True, denied=True), self.world.root))
        for name in sorted(question.flawed):
            self._reach_flaws(self.world.root(name))
        while sum(self._constrain(unknown) for unknown in self.world.unknowns):
            pass
        self.world.texts.finish()

    @property
    def problem(self) -> Problem:
        world, script = self.world, self.world.script
        preferred = (*world.shapes_kept, *world.values_kept)
        return Problem(
            tuple(script.constants),
            tuple(script.functions),
            tuple(script.required),
            preferred,
            tuple(world.near),
        )

    def short_lists(self) -> Iterator[tuple[Path, int]]:
        """The collections that have too few items, with how many each needs."""
        for unknown, sought in self._sought.items():
            needed = sought + self.atoms.indexed.get(unknown, 0)
            if needed > unknown.slots and not unknown.is_fixed:
                yield unknown.path, needed

    def _formula(self, predicate: Predicate, claim: _Claim, resolve: Resolver) -> Term:
        match predicate:
            case Constant(holds):
                return truth(holds == claim.leans_true)
            case Not(part):
                return self._formula(part, _Claim(not claim.value, claim.denied), resolve)
            case AllOf(parts) | AnyOf(parts):
                join = every if isinstance(predicate, AllOf) == claim.leans_true else some
                return join([self._formula(part, claim, resolve) for part in parts])
            case OneOf(fact, values, is_negated):
                listed = AnyOf(tuple(Compare(fact, Op.EQ, value) for value in values))
                return self._formula(Not(listed) if is_negated else listed, claim, resolve)
            case Quantified():
                return self._quantified(predicate, claim, resolve)
            case Compare() | Truthy() | Defined():
                self._count_atom()
                known, holds_when_known = self.atoms.atom(predicate, resolve)
                return being(every([known, being(holds_when_known, claim.value)]), not claim.denied)
        return TRUE

    def _count_atom(self) -> None:
        self._size += 1
        if self._size > MAX_ATOMS:
            raise TooLargeError

    def _quantified(self, predicate: Quantified, claim: _Claim, resolve: Resolver) -> Term:
        over = self.atoms.unknown_at(predicate.over.path, resolve)
        if over is None or over.is_open:
            return truth(claim.denied)
        if not isinstance(over.shape, ListOf | MapOf):
            return TRUE
        self._count_atom()
        bodies = [
            (
                over.reaches(index),
                self._formula(predicate.of, claim, _binding(predicate.binder, over.item(index), resolve)),
            )
            for index in range(over.slots)
        ]
        if predicate.every == claim.leans_true:
            met = every(some([negated(exists), body]) for exists, body in bodies)
        else:
            self._sought[over] += 1
            met = some(every([exists, body]) for exists, body in bodies)
        return some([negated(over.present), met]) if claim.denied else every([over.present, met])

    def _reach_flaws(self, unknown: Unknown | None) -> None:
        """Makes the parts whose start is not of their type, so that they are mended too."""
        if unknown is None or not isinstance(unknown.start, Mapping) or not isinstance(unknown.shape, Struct):
            return
        for field in unknown.shape.fields:
            if misfit(self.question.model, field.type, unknown.start.get(field.name)):
                self._reach_flaws(unknown.part(field.name))

    def _constrain(self, unknown: Unknown) -> int:
        """Applies the invariants that bear on what is read of a value, and says how many were new."""
        if unknown.is_open or _is_deep_in_itself(unknown):
            return 0
        if unknown.was_made("count") and unknown.slots:
            unknown.item(0)
        if unknown.sort == "text" and unknown.newtypes:
            unknown.text  # noqa: B018
        applied = 0
        for predicate, resolve in _bearing_invariants(unknown):
            if (unknown.path, id(predicate)) not in self._applied:
                self._applied.add((unknown.path, id(predicate)))
                # As in `misfit`, an invariant has the benefit of the doubt about an open value.
                claim = _Claim(True) if is_determined(unknown.start) else _Claim(False, denied=True)
                formula = self._formula(predicate, claim, resolve)
                self.world.script.require(formula, given=unknown.present)
                applied += 1
        return applied


def _bearing_invariants(unknown: Unknown) -> Iterator[tuple[Predicate, Resolver]]:
    for newtype in unknown.newtypes:
        for invariant in newtype.invariants:
            yield invariant.predicate, _binding("value", unknown, lambda _: None)
    if isinstance(unknown.shape, Struct):
        for invariant in unknown.shape.invariants:
            if _bears(invariant.predicate, unknown):
                yield invariant.predicate, unknown.part


def _bears(invariant: Predicate, struct: Unknown) -> bool:
    if any(fact.path[0] in struct.parts for fact in facts_read(invariant)):
        return True
    return not isinstance(struct.base, Mapping) or not evaluate(invariant, struct.base)


def _is_deep_in_itself(unknown: Unknown) -> bool:
    """An invariant of a type that holds itself would otherwise be followed down for ever."""
    return sum(above.type == unknown.type for above in unknown.ancestors()) >= _MAX_RECURSION


def _binding(name: str, unknown: Unknown, outer: Resolver) -> Resolver:
    return lambda asked: unknown if asked == name else outer(asked)
