"""The values worth trying beyond the starting ones: valid ones, as predicates, and forbidden ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial

from attrs import evolve, frozen

from ess.logic import Path, Possible, find, is_modelled, own_invariants, rebase
from ess.model import scopes
from ess.model.commands import EveryRow, Outcome, Related, RowByIdentity, RowCount
from ess.model.data import Literal, Value, is_number, shortest
from ess.model.instants import format_instant, parse_instant
from ess.model.predicates import (
    ORDERINGS,
    AllOf,
    AnyOf,
    Calculation,
    Compare,
    CompareCalculated,
    Defined,
    Fact,
    Function,
    Not,
    Offset,
    OneOf,
    Op,
    Predicate,
    Quantified,
    Reading,
    SomeRow,
    Window,
    all_of,
    atoms,
    facts_in,
    negate,
)
from ess.model.scopes import Scope, Unwrapped, input_scope, row_scope, unwrap
from ess.model.spelling import spell
from ess.model.system import Model
from ess.model.types import NUMBERS, Enumeration, Field, ListOf, Primitive, Struct, TaggedUnion, TypeRef
from ess.semantics import CommandRules, Expr, value_at
from ess.semantics import expressions as terms
from ess.semantics.operations import EXACT

LARGE = 1_000_000
MAX_PLACES = 1000
"""Fields of one command's input, at any depth, that are varied one by one."""
_FINE_STEP = Decimal("0.001")
_LONGEST_EDGE = 100_000
_DAY = 24 * 60
_NOT_OF_ITS_KIND = "no-such-value"


@frozen
class Probe:
    test: Predicate
    context: tuple[Predicate, ...] = ()
    """What makes the guard turn on this test alone."""

    @property
    def label(self) -> str:
        words = spell(self.test).replace("not ", "not-").replace(" in ", "-in-")
        return words.replace(" and ", "-and-").replace("exists ", "exists-").replace(" ", "")

    @property
    def whole(self) -> Predicate:
        return all_of([self.test, *self.context])


def of_guard(
    model: Model, scope: Scope, guard: Predicate, context: tuple[Predicate, ...] = ()
) -> Iterator[Probe]:
    """Each clause true and false, and each boundary from both sides."""
    for clause, rest in _clauses(guard, context):
        tests = (*_edges(model, scope, clause), clause, negate(clause), *_members(model, scope, clause))
        yield from (Probe(test, rest) for test in tests)


def of_bounds(guard: Predicate) -> Iterator[Probe]:
    """The value at which each `<` differs from `<=`."""
    for clause, rest in _clauses(guard, ()):
        if isinstance(clause, Compare) and clause.op in ORDERINGS:
            yield Probe(evolve(clause, op=Op.EQ), rest)


def beside_stored_bounds(rules: CommandRules, outcome: Outcome) -> Iterator[Expr]:
    """That a stored number or size is just on one side of its bound, in this guard and those before it."""
    model, tried = rules.model, rules.branches
    for each in reversed(tried[: tried.index(outcome) + 1] if outcome in tried else ()):
        stated, sources = each.condition, rules.sources(each)
        subject = sources.subject and sources.subject[0]
        if stated.subject is not None and sources.subject and subject:
            for test in _beside_bounds(model, row_scope(model, rules.command, subject), stated.subject):
                yield sources.on_row(test, *sources.subject)
        for guard in stated.related:
            if isinstance(guard, RowByIdentity) and guard.predicate is not None:
                scope = row_scope(model, rules.command, model.entities[guard.entity], subject)
                for test in _beside_bounds(model, scope, guard.predicate):
                    yield sources.related(evolve(guard, predicate=test))


def _beside_bounds(model: Model, scope: Scope, guard: Predicate) -> Iterator[Predicate]:
    for clause, rest in _clauses(guard, ()):
        if isinstance(clause, Compare) and clause.op in ORDERINGS:
            edges = [it for it in _edges(model, scope, clause) if isinstance(it, Compare) and it.op is Op.EQ]
            if len(edges) == 3:
                at, below, above = edges
                yield all_of([AnyOf((at, above if clause.op in (Op.LE, Op.GT) else below)), *rest])


def _clauses(
    guard: Predicate, context: tuple[Predicate, ...]
) -> Iterator[tuple[Predicate, tuple[Predicate, ...]]]:
    """Each with what makes the guard turn on it alone."""
    if isinstance(guard, Not):
        yield from _clauses(guard.of, context)
    elif isinstance(guard, AllOf | AnyOf):
        for number, part in enumerate(guard.of):
            others = (*guard.of[:number], *guard.of[number + 1 :])
            rest = others if isinstance(guard, AllOf) else tuple(map(negate, others))
            yield from _clauses(part, (*context, *rest))
    elif is_modelled(guard):
        yield guard, context


def of_condition(rules: CommandRules, outcome: Outcome) -> Iterator[tuple[Probe, Expr, str]]:
    """Each with its goal, in which the rest of the condition holds, and the entity that it reads."""
    stated, sources, command = outcome.condition, rules.sources(outcome), rules.command
    subject = sources.subject and sources.subject[0]
    parts: list[tuple[Expr, list[tuple[Probe, Expr]], str]] = []
    if stated.when is not None:
        found = of_guard(rules.model, input_scope(rules.model, command), stated.when)
        parts.append(
            (sources.on_input(stated.when), [(each, sources.on_input(each.whole)) for each in found], "")
        )
    if stated.subject is not None and sources.subject and subject:
        on_subject = partial(sources.on_row, entity=subject, row=sources.subject[1])
        found = of_guard(rules.model, row_scope(rules.model, command, subject), stated.subject)
        parts.append(
            (on_subject(stated.subject), [(each, on_subject(each.whole)) for each in found], subject.name)
        )
    for guard in stated.related:
        scope = row_scope(rules.model, command, rules.model.entities[guard.entity], subject)
        related = _of_related(guard, partial(of_guard, rules.model, scope))
        goals = [(probe, terms.all_of(map(sources.related, guards))) for probe, guards in related]
        parts.append((sources.related(guard), goals, guard.entity))
    for test, goals, entity in parts:
        others = [each for each, _, _ in parts if each is not test]
        yield from ((probe, terms.all_of([goal, *others]), entity) for probe, goal in goals)


def _of_related(
    guard: Related, probes_of: Callable[[Predicate], Iterator[Probe]]
) -> Iterator[tuple[Probe, Sequence[Related]]]:
    """With the guards that put a row at the probe, and make the answer turn on that row."""
    if isinstance(guard, RowByIdentity):
        for probe in probes_of(guard.predicate) if guard.predicate else ():
            yield probe, [evolve(guard, predicate=probe.whole)]
        return
    entity = guard.entity
    chosen: Predicate
    if isinstance(guard, EveryRow):
        chosen, enough = AllOf((guard.where, negate(guard.predicate))), 1
    else:
        chosen, enough = guard.where, max(guard.count + (guard.op in (Op.GT, Op.LE)), 1)
        for count in (enough - 1, enough, enough + 1):
            yield Probe(_rows_counted(count)), [RowCount(entity, chosen, Op.EQ, count)]
    for probe in probes_of(chosen):
        others = RowCount(entity, AllOf((chosen, negate(probe.whole))), Op.LT, enough)
        short = RowCount(entity, AnyOf((chosen, probe.whole)), Op.EQ, enough)
        yield probe, [RowCount(entity, probe.whole, Op.GE, 1), others, short]


def _rows_counted(count: int) -> Predicate:
    return Compare(Fact(("rows",)), Op.EQ, Literal(count))


def _members(model: Model, scope: Scope, guard: Predicate) -> Iterator[Predicate]:
    """Of a quantifier: no member, members of both kinds in both orders, and all members at each probe."""
    if isinstance(guard, SomeRow):
        inner = {**scope, guard.binder: Struct(model.entities[guard.entity].readable)}
        for probe in of_guard(model, inner, guard.of):
            yield AllOf(
                (evolve(guard, of=probe.whole), Not(evolve(guard, of=AllOf((guard.of, negate(probe.whole))))))
            )
    if not isinstance(guard, Quantified) or isinstance(
        found := scopes.find(model, scope, guard.over.path), int
    ):
        return
    over, shape = guard.over.path, unwrap(model, found.type).shape
    size = Fact((*over, Reading.COUNT), Reading.COUNT)
    yield Compare(size, Op.EQ, Literal(0))
    if isinstance(shape, ListOf):
        one, two = (_placed(guard.of, guard.binder, (*over, at)) for at in "01")
        yield from (AllOf((one, negate(two))), AllOf((negate(one), two)))
    inner = {**scope, guard.binder: getattr(shape, "of", Primitive.JSON)}
    for probe in of_guard(model, inner, guard.of):
        yield AllOf((Compare(size, Op.GE, Literal(1)), evolve(guard, every=True, of=probe.whole)))


def places(model: Model, inputs: tuple[Field, ...]) -> Iterator[tuple[Path, Unwrapped]]:
    """The inputs, the members of their structs and the first items of their lists, the shallowest first."""
    pending: list[tuple[Path, TypeRef, tuple[int, ...]]] = [((each.name,), each.type, ()) for each in inputs]
    for path, type_ref, inside in pending:
        place = unwrap(model, type_ref)
        yield path, place
        if len(pending) <= MAX_PLACES and id(place.shape) not in inside:
            parts = (
                [(each.name, each.type) for each in place.shape.fields]
                if isinstance(place.shape, Struct)
                else []
            )
            parts += [("0", place.shape.of)] if isinstance(place.shape, ListOf) else []
            pending += [((*path, name), each, (*inside, id(place.shape))) for name, each in parts]


def of_inputs(model: Model, inputs: tuple[Field, ...]) -> Iterator[Probe]:
    """Every variant, large and small numbers, absence, and the edges of invariants."""
    scope = scopes.fields_scope(inputs)
    for path, place in places(model, inputs):
        fact, shape = Fact(path), place.shape
        tests: list[Predicate] = [Not(Defined(fact))] if place.optional else []
        if isinstance(shape, Enumeration) or shape is Primitive.BOOLEAN:
            variants = shape.names if isinstance(shape, Enumeration) else (True, False)
            tests += [Compare(fact, Op.EQ, Literal(each)) for each in variants]
        elif isinstance(shape, Primitive) and shape in NUMBERS:
            bounds = ((Op.GE, LARGE), (Op.EQ, 0), (Op.LE, -LARGE))
            tests += [Compare(fact, op, Literal(bound)) for op, bound in bounds]
        for invariant in filter(is_modelled, own_invariants(place, "it")):
            placed = _placed(invariant, "it", path)
            tests += [edge for atom in atoms(placed) for edge in _edges(model, scope, atom)]
        yield from map(Probe, tests)


def _edges(model: Model, scope: Scope, atom: Predicate) -> Iterator[Predicate]:
    if isinstance(atom, OneOf):
        yield from (Compare(atom.fact, Op.EQ, each) for each in atom.values)
    elif isinstance(atom, Window):
        yield from _edges_of_window(atom)
    elif isinstance(atom, CompareCalculated):
        yield from _edges_of_calculation(atom)
    if not isinstance(atom, Compare) or isinstance(found := scopes.find(model, scope, atom.left.path), int):
        return
    shape, right = unwrap(model, found.type).shape, atom.right
    if isinstance(shape, Enumeration):
        yield from (Compare(atom.left, Op.EQ, Literal(each)) for each in shape.names)
    elif not isinstance(right, Literal):
        if isinstance(shape, Primitive) and shape in NUMBERS:
            # A stored count often starts at 0, where a test of that alone would do as well.
            yield AllOf((atom, Compare(atom.left, Op.GE, Literal(2))))
        base, by = (right.fact, right.by) if isinstance(right, Offset) else (right, 0)
        if base.path != ("now",) and (
            shape is Primitive.TIMESTAMP or (isinstance(shape, Primitive) and shape in NUMBERS)
        ):
            yield from (
                Compare(atom.left, Op.EQ, Offset(base, by + each) if by + each else base)
                for each in (0, -1, 1)
            )
    elif is_number(right.value) and (atom.left.reads is Reading.VALUE or right.value <= _LONGEST_EDGE):
        step = 1 if shape is Primitive.INTEGER else _FINE_STEP
        if atom.left.reads is Reading.UTF8_BYTES:
            characters = Fact((*atom.left.path[:-1], Reading.COUNT), Reading.COUNT)
            yield AllOf((Compare(atom.left, Op.GT, right), Compare(characters, Op.LT, right)))
        middle = int(right.value) if shape is Primitive.INTEGER else right.value
        yield from (
            Compare(atom.left, Op.EQ, Literal(shortest(EXACT.add(middle, each * step))))
            for each in (0, -1, 1)
            if atom.left.reads is Reading.VALUE or middle + each >= 0
        )
    elif shape is Primitive.TIMESTAMP and (instant := parse_instant(right.value)) and 0 < instant < 10**11:
        yield from (Compare(atom.left, Op.EQ, Literal(format_instant(instant + each))) for each in (0, -1, 1))
    elif shape is Primitive.STRING and isinstance(text := right.value, str):
        near = [text, text.swapcase(), f"x{text}", f"{text}x", text[:-1]]
        yield from (Compare(atom.left, Op.EQ, Literal(each)) for each in dict.fromkeys(near) if each)
    if found.optional:
        yield Not(Defined(atom.left))


def _edges_of_window(window: Window) -> Iterator[Predicate]:
    """The minutes on both sides of where it opens and closes, and its first minute on every day."""
    length = (window.closes - window.opens) % _DAY or _DAY
    starts = [window.days[0] * _DAY + window.opens + each for each in (-1, length - 1, length)]
    for start in (*starts, *(day * _DAY + window.opens for day in range(7))):
        yield evolve(window, days=(start // _DAY % 7,), opens=start % _DAY, closes=start % _DAY + 1)


def _edges_of_calculation(atom: CompareCalculated) -> Iterator[Predicate]:
    """A text in another case or with blanks around it, and an absent value that has a default."""
    fact, right = next(facts_in(atom.left), None), atom.right
    if fact and isinstance(atom.left, Calculation) and atom.left.function is Function.COALESCE:
        yield Not(Defined(fact))
    if fact and isinstance(right, Literal) and isinstance(text := right.value, str):
        yield from (Compare(fact, Op.EQ, Literal(each)) for each in (text.upper(), f" {text} "))
    elif isinstance(right, Literal) and type(right.value) is int:
        yield from (evolve(atom, op=Op.EQ, right=Literal(right.value + each)) for each in (0, -1, 1))


def _placed(predicate: Predicate, root: str, path: Path) -> Predicate:
    return rebase(predicate, lambda way: (*path, *way[1:]) if way[0] == root else way)


def replaced(whole: Value, path: Path, value: Value) -> Value:
    """With the value at one of `places`."""
    if not path:
        return value
    if isinstance(whole, list):
        return [replaced(whole[0], path[1:], value), *whole[1:]]
    return {**whole, path[0]: replaced(whole[path[0]], path[1:], value)}


def forbidden(model: Model, inputs: tuple[Field, ...], given: Value) -> Iterator[tuple[str, Path, Value]]:
    """What is wrong, where, and the value there: the nearest to break each rule, and a malformed one."""
    for path, place in places(model, inputs):
        held, name, shape = value_at(given, path), ".".join(path), place.shape
        if held is None:
            continue
        if (
            not place.optional
            and isinstance(shape, Primitive | Enumeration | Struct | TaggedUnion)
            and path[-1] != "0"
        ):
            yield f"no-{name}", path, None
        if isinstance(shape, Enumeration | Primitive) and shape not in (Primitive.STRING, Primitive.JSON):
            yield f"malformed-{name}", path, _NOT_OF_ITS_KIND
        if isinstance(shape, TaggedUnion):
            yield f"malformed-{name}", path, {**held, shape.tag: _NOT_OF_ITS_KIND}
        if shape is Primitive.INTEGER:
            yield f"fractional-{name}", path, held + Decimal("0.5")
        if any(each.prefix for each in place.newtypes):
            yield f"unprefixed-{name}", path, held[1:]
        if any(each.alphabet is not None for each in place.newtypes):
            letters = {letter for each in place.newtypes for letter in each.alphabet or ""}
            yield from [
                (f"misspelt-{name}", path, held[:-1] + each) for each in "zZ9_~" if each not in letters
            ][:1]
        yield from _against_invariants(model, path, place, held)


def _against_invariants(
    model: Model, path: Path, place: Unwrapped, held: Value
) -> Iterator[tuple[str, Path, Value]]:
    bare = Struct(place.shape.fields) if isinstance(place.shape, Struct) else place.shape
    if not isinstance(bare, Primitive | ListOf | Struct):
        return
    rules = list(filter(is_modelled, own_invariants(place, "value")))
    clauses = [each for rule in rules for each in (rule.of if isinstance(rule, AllOf) else [rule])]
    for clause in clauses:
        others = [each for each in clauses if each is not clause]
        nearest = [edge for atom in atoms(clause) for edge in _edges(model, {"value": bare}, atom)]
        for edge in (*nearest, negate(clause)):
            answer = find(model, {"value": bare}, [edge, negate(clause), *others], start={"value": held})
            if isinstance(answer, Possible):
                broken = _placed(negate(clause), "value", path)
                yield Probe(broken).label, path, answer.values["value"]
                break
