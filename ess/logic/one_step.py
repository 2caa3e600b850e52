"""Whether a way is open: whether any call, on any valid rows, meets its test. `Impossible` is a proof."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, cast

from attrs import evolve

from ess.errors import LimitError
from ess.logic.choices import Choices
from ess.logic.differences import Differences
from ess.logic.questions import Answer, Impossible, Possible, Undecided
from ess.logic.rewriting import is_modelled
from ess.logic.search import NoValueError
from ess.logic.symbolic import ANY_ROWS, Symbolic
from ess.logic.ways import Hint, Side, Way, every
from ess.model.commands import Origin
from ess.model.data import OPEN, Literal, Value, is_determined
from ess.model.members import Entity
from ess.model.predicates import Defined, Fact, Invariant, OneOf, Op, any_of, negate
from ess.model.refs import Kind, Ref
from ess.model.scopes import caller_attributes, fields_scope, is_required
from ess.model.system import Model
from ess.model.types import Field, ListOf, Primitive, Struct
from ess.semantics import Expr, Row
from ess.semantics.consequences import Write
from ess.semantics.evaluation import EVALUATOR
from ess.semantics.expressions import (
    FALSE,
    ROWS,
    TRUE,
    Apply,
    Constant,
    Let,
    Operation,
    Some,
    Stored,
    Variable,
    apply,
    entities_read,
    variables_read,
)
from ess.semantics.sources import FORCED, NOW
from ess.semantics.views import PARAM

OLD, NEW = Side.OLD, Side.NEW
_NO_HINT = Hint()
_ROWS_OF, _HAS_BODY = "rows of ", "has a body"


class OneStep:
    """A question is about the calls that one revision declares, which are typed as it says."""

    def __init__(self, differences: Differences) -> None:
        self.differences, self.models = differences, differences.models
        self._typings: dict[Side, Choices] = {}
        self._merged: dict[Side, Model] = {}
        self._answers: dict[tuple[Ref, Side, int, int], tuple[Answer, object]] = {}

    def answer(self, way: Way, side: Side, hint: Hint = _NO_HINT) -> Answer:
        if way.only is side.other:
            return Impossible()
        side = OLD if self._is_typed_alike(way.subject) else side
        if way.premise is not TRUE and isinstance(
            self._asked(way.subject, side, way.premise, _NO_HINT), Impossible
        ):
            return Impossible()
        return self._asked(way.subject, side, way.test, hint)

    def _is_typed_alike(self, subject: Ref) -> bool:
        """Whether both revisions declare the same calls of a command or a view, on the same rows."""
        if subject.kind not in (Kind.COMMAND, Kind.VIEW) or not self._has_only_rules_moved:
            return False
        is_in_both = all(subject.name in each.family(subject.kind) for each in self.models.values())
        bodiless = (
            self._takes_absent_input(subject.name, side) for side in Side if subject.kind is Kind.COMMAND
        )
        return is_in_both and not any(bodiless)

    @cached_property
    def _has_only_rules_moved(self) -> bool:
        kinds = {each.kind for each in self.differences.moved}
        return kinds <= {Kind.COMMAND, Kind.VIEW} and not self.differences.have_inputs_moved

    def is_open(self, way: Way, *sides: Side) -> bool:
        return not all(isinstance(self.answer(way, side), Impossible) for side in sides)

    def typing(self, side: Side) -> Model:
        """The revision, with whatever else the other one reads.

        An old call lacks the new optional inputs. The new required ones may be anything: they break callers
        by themselves, and must not hide what else does.
        """
        if side not in self._merged:
            own, other = self.models[side], self.models[side.other]
            entities, commands, views = {**other.entities, **own.entities}, {**own.commands}, {**own.views}
            for ref in self.differences.moved:
                was, now = (
                    each.family(ref.kind).get(ref.name) if ref.kind in _WIDENED else None
                    for each in (own, other)
                )
                if was and now and ref.kind is Kind.ENTITY:
                    entities[ref.name] = evolve(
                        was, fields=(*was.fields, *_beyond(now.readable, was.readable))
                    )
                elif was and now and side is OLD and ref.kind is Kind.COMMAND:
                    commands[ref.name] = evolve(was, input=self._with_required(was.input, now.input))
                elif was and now and side is OLD:
                    views[ref.name] = evolve(was, params=self._with_required(was.params, now.params))
            types = {**other.types, **own.types}
            self._merged[side] = evolve(own, types=types, entities=entities, commands=commands, views=views)
            self._typings[side] = Choices(self._merged[side])
        return self._merged[side]

    def _with_required(self, old: tuple[Field, ...], new: tuple[Field, ...]) -> tuple[Field, ...]:
        return (*old, *(each for each in _beyond(new, old) if is_required(self.models[NEW], each.type)))

    def _asked(self, subject: Ref, side: Side, test: Expr, hint: Hint) -> Answer:
        key = subject, side, id(test), id(hint)
        if key not in self._answers:
            try:
                answer = self._solved(subject, side, every(test, hint.test), hint)
            except (NoValueError, LimitError) as error:
                answer = Undecided(str(error))
            # Held, so that no other test or hint gets the same `id`.
            self._answers[key] = answer, (test, hint)
        return self._answers[key][0]

    def _solved(self, subject: Ref, side: Side, test: Expr, hint: Hint) -> Answer:
        if test is FALSE:
            return Impossible()
        reading = Symbolic(self.typing(side), self._typings[side])
        for name in (each for each in entities_read(test) if each in reading.model.entities):
            reading.variable(_ROWS_OF + name, ListOf(cast(Any, self._any_row(name, side))), [])
            if side is OLD and self._is_never_created(name):
                reading.assume(reading.value(_is_empty(name), {ROWS: ANY_ROWS}))
        names: dict[str, Value] = {
            **dict.fromkeys((ROWS, OLD.value, NEW.value), ANY_ROWS),
            NOW: reading.variable(NOW, Primitive.TIMESTAMP),
            FORCED: reading.variable(FORCED, Primitive.STRING, ""),
        }
        for root, fields in self._roots(subject, side):
            names[root] = {each.name: reading.variable(f"{root} {each.name}", each.type) for each in fields}
            names[root] |= hint.given if root in (Origin.INPUT, PARAM) else {}
        if subject.kind is Kind.COMMAND and self._takes_absent_input(subject.name, side):
            has_input = reading.variable(_HAS_BODY, Primitive.BOOLEAN, True)
            names[Origin.INPUT] = reading.either(has_input, names[Origin.INPUT], None)
        rows: list[str] = []
        if side is NEW or not any(map(self._is_never_created, entities_read(test))):
            test = _with_rows_named(test, rows)
        for number, entity in enumerate(rows):
            name = f"{_ROWS_OF}{entity} {number}"
            names[name] = reading.variable(name, self._any_row(entity, side))
        return reading.solve([reading.value(test, names)])

    def _takes_absent_input(self, command: str, side: Side) -> bool:
        return self.differences.programs[side].command(command).takes_absent_input

    def _roots(self, subject: Ref, side: Side) -> Iterator[tuple[str, tuple[Field, ...]]]:
        model, name = self.typing(side), subject.name
        if subject.kind is Kind.COMMAND:
            yield Origin.INPUT, model.commands[name].input
        elif subject.kind is Kind.VIEW:
            yield PARAM, model.views[name].params
        yield Origin.CALLER, caller_attributes(self.models[side], name)
        if subject.kind is not Kind.BINDING:
            return
        # A binding gets what the system publishes, whichever revision the calls are of.
        stated = [(self.models[each], self.models[each].bindings.get(name)) for each in (side, side.other)]
        sources: dict[str, list[Field]] = {}
        for holder, binding in ((holder, each) for holder, each in stated if each):
            tick = binding.periodic
            for root, fields in (
                (Origin.EVENT, holder.events[binding.event].fields if binding.event else ()),
                (Origin.CONTEXT, binding.context_fields),
                (Origin.HOST_CONTEXT, tick.context_fields if tick else ()),
                (Origin.HOST_READ, tick.read_fields if tick else ()),
                (Origin.CALLER, caller_attributes(holder, binding.command or "")),
            ):
                sources.setdefault(root, []).extend(_beyond(fields, tuple(sources[root])))
        yield from ((root, tuple(fields)) for root, fields in sources.items())

    def _any_row(self, name: str, side: Side) -> Struct:
        merged, own = self.typing(side).entities[name], self.models[side].entities.get(name)
        facts = [each for each in merged.invariants if is_modelled(each.predicate)]
        for each in _beyond(merged.fields, own.readable) if own and side is OLD else ():
            if (values := self._written_by_old_calls(merged, each.name)) is not None:
                held = Fact((each.name,))
                present = tuple(Literal(value) for value in values if value is not None)
                ways = [negate(Defined(held))] * (None in values) + [OneOf(held, present)] * bool(present)
                facts += [Invariant(any_of(ways), "")] * bool(ways)
        return Struct(merged.readable, tuple(facts))

    def _old_calls_writes(self, entity: str) -> Iterator[tuple[str, Write]]:
        """What the new revision writes for the commands that the old one has, or that it sends itself."""
        program = self.differences.programs[NEW]
        for name in program.writers.get(entity, ()):
            if name in self.models[OLD].commands or name in program.invoked:
                writes = (write for rule in program.command(name).rules for write in rule.consequence.writes)
                yield from ((name, write) for write in writes if write.entity.name == entity)

    def _is_never_created(self, entity: str) -> bool:
        declared = self.models[NEW].entities.get(entity)
        is_new = declared is not None and entity not in self.models[OLD].entities and not declared.provided
        return is_new and all(write.if_missing is None for _, write in self._old_calls_writes(entity))

    def _written_by_old_calls(self, entity: Entity, field: str) -> list[Value] | None:
        """The values that they give a field which only the new revision has, or `None` for any."""
        values: list[Value] = []
        for command, write in self._old_calls_writes(entity.name):
            stated = {**(write.if_missing or {}), **(write.sets or {})}.get(field)
            if stated is None:
                continue
            if entities_read(stated) or any(each.name != Origin.INPUT for each in variables_read(stated)):
                return None
            sender = (
                self.models[NEW] if command in self.differences.programs[NEW].invoked else self.typing(OLD)
            )
            sent = dict.fromkeys(fields_scope(sender.commands[command].input), OPEN)
            values.append(EVALUATOR.value(stated, {Origin.INPUT: sent}))
        is_scalar = is_determined(values) and not any(isinstance(each, list | dict) for each in values)
        return values if is_scalar and not entity.provided else None


_WIDENED = (Kind.ENTITY, Kind.COMMAND, Kind.VIEW)


def lacks_a_body(answer: Answer) -> bool:
    return isinstance(answer, Possible) and answer.values.get(_HAS_BODY) is False


def rows_in(answer: Possible, entity: str) -> list[Row]:
    """The stored rows that an answer takes."""
    named = (row for name, row in answer.values.items() if name.startswith(f"{_ROWS_OF}{entity} "))
    return [*named, *answer.values[_ROWS_OF + entity]]


def _with_rows_named(test: Expr, rows: list[str]) -> Expr:
    """A variable for each row that must exist, whose entity is added to `rows`. That is far less to solve."""
    match test:
        case Some(over=Stored() | Let(within=Stored()), at_least=1):
            rows += entities_read(test.over)
            row = Variable(f"{_ROWS_OF}{rows[-1]} {len(rows) - 1}")
            return Let(test.binder, row, _with_rows_named(test.test, rows))
        case Apply(Operation.ALL | Operation.ANY):
            return Apply(test.operation, tuple(_with_rows_named(each, rows) for each in test.of))
        case Let():
            return evolve(test, within=_with_rows_named(test.within, rows))
    return test


def _is_empty(entity: str) -> Expr:
    return apply(Op.EQ, apply(Operation.COUNT, Stored(entity)), Constant(0))


def _beyond(fields: tuple[Field, ...], others: tuple[Field, ...]) -> list[Field]:
    known = fields_scope(others)
    return [each for each in fields if each.name not in known]
