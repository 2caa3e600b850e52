"""A question, put to the solver: expressions of three values, as formulas.

The encoding never loses a real solution: what it cannot express, it leaves free. So "unsatisfiable" is a
proof, unless a list needed more items than the solver tells apart. A solution is only a proposal.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import combinations, permutations
from typing import assert_never

from attrs import evolve, frozen

from ess.logic.operands import (
    ABSENT,
    LEFT_OPEN,
    Cases,
    Operand,
    Operations,
    Sort,
    boolean,
    given,
    literal,
    only,
    operand_of,
)
from ess.logic.questions import Answer, Impossible, Possible, Question, Undecided
from ess.logic.solver import solve
from ess.logic.terms import (
    TRUE,
    Problem,
    Solution,
    Term,
    being,
    choice,
    equal,
    every,
    negated,
    number,
    related,
    some,
)
from ess.logic.unknowns import MAX_ITEMS, Unknown, World, solved_values
from ess.model.data import is_determined
from ess.model.predicates import Op, facts_read
from ess.model.types import ListOf, MapOf, Struct
from ess.semantics import Expr, Path, evaluate, misfit, value_at
from ess.semantics.expressions import (
    Apply,
    Choice,
    Constant,
    First,
    Fits,
    Let,
    Lookup,
    Noting,
    Operation,
    Part,
    Record,
    Some,
    Stored,
    Variable,
    children,
)
from ess.semantics.predicates import lowered

MAX_ATOMS = 20_000
_MAX_RECURSION = 2
_MOST_RELATED_COUNTS = 3
_ATTEMPTS = 6


class _TooLargeError(Exception):
    pass


def ask_solver(question: Question) -> Answer:
    try:
        encoding = _encode(question)
    except _TooLargeError:
        return Undecided(f"the question has more than {MAX_ATOMS:,} comparisons")
    problem = encoding.problem
    for attempt in range(_ATTEMPTS):
        solution = solve(problem)
        if isinstance(solution, Impossible):
            if attempt:
                break
            for path, _ in encoding.short_lists():
                return Undecided(f"it may take more than {MAX_ITEMS} different items in `{'.'.join(path)}`")
        if isinstance(solution, Impossible | Undecided):
            return solution
        if (values := solved_values(encoding.world, solution)) is not None and question.is_met_by(values):
            return Possible(values)
        problem = evolve(problem, required=(*problem.required, _another(encoding.world, solution)))
    return Undecided("it turns on what the solver does not model, and no value tried was confirmed")


def _another(world: World, solution: Solution) -> Term:
    """Rules out this choice of truths and sizes. That may lose real solutions, so no proof follows it."""
    truths = (being(name, bool(solution[name])) for name, sort in world.script.constants if sort == "Bool")
    sizes = (equal(size, number(solution[size])) for size in world.texts.sizes.values())
    return negated(every([*truths, *sizes]))


def _encode(question: Question) -> _Encoding:
    """With enough items in each list for every search of it to have its own."""
    slots: dict[Path, int] = {}
    while True:
        encoding = _Encoding(question, slots)
        more = {path: min(needed, MAX_ITEMS) for path, needed in encoding.short_lists()}
        if all(slots.get(path, 0) >= needed for path, needed in more.items()):
            return encoding
        slots = {**slots, **more}


@frozen
class _Claim:
    """That a test comes to `value` or, when `denied`, that it does not: it may then be unknown."""

    value: bool
    denied: bool = False

    @property
    def leans_true(self) -> bool:
        """Whether it is met by a true test. It then asks the same of every part of an `all`."""
        return self.value != self.denied


@frozen(cache_hash=True)
class _Names:
    """What variables stand for: binders, then the members of `holder` or else the question's scope."""

    holder: Unknown | None = None
    bound: tuple[tuple[str, Unknown], ...] = ()

    def binding(self, name: str, unknown: Unknown) -> _Names:
        return _Names(self.holder, ((name, unknown), *self.bound))


class _Encoding:
    def __init__(self, question: Question, slots: Mapping[Path, int]) -> None:
        self.question, self.world = question, World(question, slots)
        self.script, self.operations = self.world.script, Operations(self.world)
        self._indexed: dict[Unknown, int] = {}
        """For each list, how many of its first items are spoken for by an index."""
        self._sought: dict[Unknown, set[object]] = defaultdict(set)
        self._counts: dict[Unknown, dict[tuple[Term, ...], Term]] = defaultdict(dict)
        self._applied: set[tuple[Path, int]] = set()
        self._cases: dict[tuple[Expr, _Names], Cases] = {}
        for test in question.holds:
            self.script.require(self._formula(test, _Claim(True), _Names()))
        for test in question.fails:
            self.script.require(self._formula(test, _Claim(True, denied=True), _Names()))
        for name in sorted(question.flawed):
            self._reach_flaws(self.world.root(name))
        while sum(self._constrain(unknown) for unknown in self.world.unknowns):
            pass
        self._relate_counts()
        self.world.texts.finish()

    @property
    def problem(self) -> Problem:
        world, script = self.world, self.script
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
            needed = len(sought) + self._indexed.get(unknown, 0)
            if needed > unknown.slots and not unknown.is_fixed:
                yield unknown.path, needed

    def _formula(self, test: Expr, claim: _Claim, names: _Names) -> Term:
        operation = test.operation if isinstance(test, Apply) else None
        if operation is Operation.NOT:
            return self._formula(children(test)[0], _Claim(not claim.value, claim.denied), names)
        if operation is Operation.HOLDS:
            return self._formula(children(test)[0], _Claim(True, denied=not claim.leans_true), names)
        if operation is Operation.ALL or operation is Operation.ANY:
            join = every if (operation is Operation.ALL) == claim.leans_true else some
            return join([self._formula(part, claim, names) for part in children(test)])
        if isinstance(test, Apply) and operation is Operation.AT_LEAST and isinstance(test.of[0], Constant):
            counted = _Claim(claim.value, denied=not claim.value)
            total = _total([self._formula(part, counted, names) for part in test.of[1:]])
            return being(related(total, Op.GE, number(test.of[0].value)), claim.leans_true)
        if isinstance(test, Some):
            cases = self._value(test.over, names)
            return some([every([case, self._some(test, over, claim, names)]) for case, over in cases])
        return being(self.operations.is_(self._value(test, names), claim.value), not claim.denied)

    def _some(self, test: Some, over: Operand, claim: _Claim, names: _Names) -> Term:
        if over.sort in (Sort.ABSENT, Sort.OPEN):
            return being(TRUE, claim.denied)
        if (unknown := _collection(over)) is None:
            opaque = only(self.operations.opaque(over, test, names))
            return being(self.operations.is_(opaque, claim.value), not claim.denied)
        # To be true it takes items that are true; not to be false, items that are not false.
        counted = _Claim(claim.value, denied=not claim.value)
        key = (test.binder, test.test, names, counted)

        def items(asked: _Claim) -> list[tuple[Term, Term]]:
            bound = (names.binding(test.binder, unknown.item(index)) for index in range(unknown.slots))
            return [
                (unknown.reaches(at), self._formula(test.test, asked, each)) for at, each in enumerate(bound)
            ]

        if test.at_least != 1:
            self._sought[unknown].add(key)
            count = self._count(unknown, tuple(map(every, items(counted))))
            met = being(related(count, Op.GE, number(test.at_least)), claim.leans_true)
        elif claim.leans_true:
            self._sought[unknown].add(key)
            met = some(map(every, items(claim)))
        else:
            met = every(some([negated(exists), body]) for exists, body in items(claim))
        return some([negated(over.present), met]) if claim.denied else every([over.present, met])

    def _count(self, over: Unknown, passing: tuple[Term, ...]) -> Term:
        """Of the items that the solver tells apart, and of any number more that are like one of them."""
        if passing not in self._counts[over]:
            more = self._counts[over][passing] = self.script.constant("Int")
            past = f"(- {over.count} {over.slots})"
            self.script.require(some([equal(more, "0"), every([some(passing), f"(<= 0 {more} {past})"])]))
            self.world.shapes_kept.append(
                equal(more, choice(every([passing[0], over.reaches(over.slots)]), past, "0"))
            )
        return f"(+ {_total(list(passing))} {self._counts[over][passing]})"

    def _relate_counts(self) -> None:
        """One count passes another only if some item passes the one test and not the other."""
        for over, counts in self._counts.items():
            for one, other in permutations(counts, 2) if len(counts) <= _MOST_RELATED_COUNTS else ():
                self._sought[over].add((counts[one], counts[other]))
                parts = some(every([mine, negated(theirs)]) for mine, theirs in zip(one, other, strict=True))
                self.script.require(parts, given=related(counts[one], Op.GT, counts[other]))

    def _value(self, expr: Expr, names: _Names) -> Cases:
        if (expr, names) not in self._cases:
            if len(self._cases) > 3 * MAX_ATOMS:
                raise _TooLargeError
            self._cases[expr, names] = self._encoded(expr, names)
        return self._cases[expr, names]

    def _encoded(self, expr: Expr, names: _Names) -> Cases:
        match expr:
            case Constant():
                return only(literal(expr.value))
            case Variable():
                return only(self._below(self._root(expr.name, names), expr.path))
            case Part():
                path = expr.path
                return self.operations.each_case(
                    self._value(expr.of, names), lambda whole: only(self._part(whole, path))
                )
            case Some() | Apply(
                Operation.ALL | Operation.ANY | Operation.NOT | Operation.HOLDS | Operation.AT_LEAST
            ):
                return only(boolean(*self._truths(expr, names)))
            case Apply(Operation.DISTINCT):
                return self._each_list(expr, expr.of[0], names, self._distinct)
            case Apply():
                return self.operations.apply(expr.operation, [self._value(each, names) for each in expr.of])
            case Choice():
                return self._choice(
                    expr.test, names, self._value(expr.then, names), self._value(expr.otherwise, names)
                )
            case First():
                return self._each_list(expr, expr.over, names, self._first)
            case Noting():
                return self._value(expr.of, names)
            case Fits():
                return only(Operand(Sort.BOOLEAN, TRUE, self.operations.free("Bool", expr, names)))
            case Record() | Let() | Stored() | Lookup():
                return only(self.operations.opaque(expr, names))
            case _:
                assert_never(expr)

    def _truths(self, test: Expr, names: _Names) -> tuple[Term, Term]:
        is_true, is_false = (
            self.script.short(self._formula(test, _Claim(each), names), "Bool") for each in (True, False)
        )
        return is_true, is_false

    def _choice(self, test: Expr, names: _Names, then: Cases, otherwise: Cases) -> Cases:
        is_true, is_false = self._truths(test, names)
        neither = every([negated(is_true), negated(is_false)])
        return self.operations.merged(
            [*given(is_true, then), *given(is_false, otherwise), *given(neither, only(LEFT_OPEN))]
        )

    def _each_list(
        self, expr: Expr, over: Expr, names: _Names, encode: Callable[[Expr, Unknown, _Names], Cases]
    ) -> Cases:
        def encoded(operand: Operand) -> Cases:
            if (unknown := _collection(operand)) is not None:
                return [
                    *given(operand.present, encode(expr, unknown, names)),
                    *given(negated(operand.present), only(ABSENT)),
                ]
            return only(
                operand
                if operand.sort in (Sort.ABSENT, Sort.OPEN)
                else self.operations.opaque(operand, expr, names)
            )

        return self.operations.each_case(self._value(over, names), encoded)

    def _first(self, expr: Expr, over: Unknown, names: _Names) -> Cases:
        assert isinstance(expr, First)
        self._sought[over].add((expr, names))
        found = only(ABSENT)
        for index in reversed(range(over.slots)):
            item, exists = over.item(index), over.reaches(index)
            here = self._choice(expr.test, names.binding(expr.binder, item), only(operand_of(item)), found)
            found = self.operations.merged([*given(exists, here), (negated(exists), ABSENT)])
        return [(self.script.short(case, "Bool"), operand) for case, operand in found]

    def _distinct(self, expr: Expr, over: Unknown, names: _Names) -> Cases:
        path = children(expr)[1]
        assert isinstance(path, Constant)
        self._sought[over].update([(expr, "one"), (expr, "its twin")])
        keys = [self._below(over.item(index), path.value) for index in range(over.slots)]
        repeats = some(
            every(self.operations.compare(one, Op.EQ, other)) for one, other in combinations(keys, 2)
        )
        are_known = every(
            some([negated(over.reaches(max(at, 1))), key.present]) for at, key in enumerate(keys)
        )
        self.world.shapes_kept.append(negated(over.reaches(over.slots)))
        return only(Operand(Sort.BOOLEAN, some([repeats, are_known]), negated(repeats)))

    def _root(self, name: str, names: _Names) -> Unknown | None:
        bound = next((unknown for binder, unknown in names.bound if binder == name), None)
        return bound or (names.holder.part(name) if names.holder else self.world.root(name))

    def _below(self, here: Unknown | None, path: Path) -> Operand:
        for index, key in enumerate(path):
            if here is None or here.is_open:
                break
            if here.sort == "opaque":
                return Operand(Sort.OPAQUE, here.present, repr((here.path, path[index:])), here)
            if isinstance(here.shape, ListOf) and key.isdecimal():
                self._indexed[here] = max(self._indexed.get(here, 0), int(key) + 1)
            here = here.part(key)
        return operand_of(here)

    def _part(self, whole: Operand, path: Path) -> Operand:
        if whole.unknown is not None and whole.sort is Sort.COMPOSITE:
            return self._below(whole.unknown, path)
        if whole.sort is Sort.OPAQUE:
            return self.operations.opaque(whole, path)
        return whole if whole.sort is Sort.OPEN else literal(value_at(whole.literal, path))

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
        for key, test, names in _bearing_invariants(unknown):
            if (unknown.path, key) not in self._applied:
                self._applied.add((unknown.path, key))
                # As in `misfit`, an invariant has the benefit of the doubt about an open value.
                claim = _Claim(True) if is_determined(unknown.start) else _Claim(False, denied=True)
                self.script.require(self._formula(test, claim, names), given=unknown.present)
                applied += 1
        return applied


def _total(truths: list[Term]) -> Term:
    return f"(+ 0 0 {' '.join(choice(each, '1', '0') for each in truths)})"


def _collection(operand: Operand) -> Unknown | None:
    unknown = operand.unknown
    return unknown if unknown and isinstance(unknown.shape, ListOf | MapOf) else None


def _bearing_invariants(unknown: Unknown) -> Iterator[tuple[int, Expr, _Names]]:
    for newtype in unknown.newtypes:
        for invariant in newtype.invariants:
            yield id(invariant), lowered(invariant.predicate), _Names(unknown, (("value", unknown),))
    for invariant in unknown.shape.invariants if isinstance(unknown.shape, Struct) else ():
        is_read = any(fact.path[0] in unknown.parts for fact in facts_read(invariant.predicate))
        if (
            is_read
            or not isinstance(unknown.base, Mapping)
            or not evaluate(invariant.predicate, unknown.base)
        ):
            yield id(invariant), lowered(invariant.predicate), _Names(unknown)


def _is_deep_in_itself(unknown: Unknown) -> bool:
    """An invariant of a type that holds itself would otherwise be followed down for ever."""
    return sum(above.type == unknown.type for above in unknown.ancestors()) >= _MAX_RECURSION
