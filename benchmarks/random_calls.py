"""Random sequences of calls, sent to two revisions side by side. It shares no code with the search."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

from attrs import evolve

from ess.logic import NoValueError
from ess.logic.choices import Choices
from ess.model.commands import Outcome
from ess.model.data import OPEN, Value, is_determined
from ess.model.members import Entity
from ess.model.system import Model
from ess.model.types import Field, ListOf, OptionalOf, Struct
from ess.model.wiring import Binding
from ess.semantics import (
    Call,
    NoAnswer,
    Page,
    Program,
    Reading,
    Result,
    Rows,
    System,
    readers,
    row_key,
    senders,
)
from ess.semantics.values import broken
from ess.testing.dice import Dice
from ess.testing.sampling import Landmarks, Sampler

CALLERS, READERS, APART = "callers", "readers", "apart"
SEQUENCES, CALLS = 6, 14
NOW = "2030-01-01T00:00:00Z"
_ONLY_REFUSED = (NoAnswer.REJECTED, NoAnswer.WRONG_STATE, NoAnswer.UNKNOWN_INSTANCE)
"""The language says that such a call is not carried out, and not how it is answered."""


def harmed(before: Model, after: Model, dice: Dice) -> set[str]:
    """The parties that get something else from calls that the old revision declares."""
    return _found(before, after, dice) - {APART}


def are_told_apart(before: Model, after: Model, dice: Dice) -> bool:
    """Whether the old revision does what the new one rules out, on calls that the new one declares."""
    return APART in _found(after, before, dice)


def _found(own: Model, other: Model, dice: Dice) -> set[str]:
    sampler, programs, choices = (
        Sampler(own, Landmarks(own, other)),
        (Program(own), Program(other)),
        Choices(own),
    )
    found: set[str] = set()
    for _ in range(SEQUENCES if own.commands else 0):
        with suppress(NoValueError):
            found.update(_Sequence(programs, choices, sampler, dice).differences())
    return found


class _Numbering(Reading):
    """Leaves values open, and notes when a test turns on one: what follows is then anyone's guess."""

    def __init__(self, choices: Choices, model: Model) -> None:
        super().__init__()
        self.entities = model.entities
        self.choices, self.taken = choices, defaultdict[str, dict[str, Value]](dict)
        self.has_guessed = False

    def new_identity(self, entity: Entity, rows: Rows) -> Value:
        identity = self.choices.identity(self.entities.get(entity.name, entity), self.taken[entity.name])
        self.taken[entity.name][row_key(identity)] = identity
        return identity

    def settled(self, value: Value, wish: bool | None = None) -> Value:
        self.has_guessed |= value is OPEN
        return value


class _Sequence:
    """`own` makes the promises, and `other` is held to them."""

    def __init__(
        self, programs: tuple[Program, Program], choices: Choices, sampler: Sampler, dice: Dice
    ) -> None:
        self.readings = [_Numbering(choices, programs[0].model) for _ in programs]
        self.own, self.other = map(System, programs, self.readings)
        self.model, self.sampler, self.dice = self.own.model, sampler, dice
        self.has_raced = False

    def differences(self) -> Iterator[str]:
        """Once bindings race, a real system may end up elsewhere, so no test could tell the two apart."""
        return (each for each in self._differences() if not (each == APART and self.has_raced))

    def _sets_off_a_race(self, result: Result) -> bool:
        due = (each for name, _ in result.events for each in self.model.reactions.get(name, ()))
        return any(one & other for one, other in combinations(map(self._written_after, due), 2))

    def _written_after(self, first: Binding) -> set[str]:
        """The entities that it, or a binding which it sets off, may write."""
        chain, written = [first], set[str]()
        for binding in chain:
            outcomes = self.model.commands[binding.command].outcomes if binding.command else ()
            written |= {each.entity for it in outcomes for each in (it.effect, *it.rows_effects) if each}
            events = [name for each in outcomes for name in each.emits]
            events += [binding.failure.escalation or ""] if binding.failure else []
            chain += (
                each for name in events for each in self.model.reactions.get(name, ()) if each not in chain
            )
        return written

    def _differences(self) -> Iterator[str]:
        for _ in range(CALLS):
            call = self._command()
            if call.name not in self.other.model.commands:
                if self.own.execute(call).is_accepted:
                    yield from (CALLERS, APART)
                    return
                continue
            published = len(self.own.published), len(self.other.published)
            promised, given = self.own.execute(call), self.other.execute(call)
            if self._is_unspecified(promised, given):
                return
            if _label(promised) != _label(given):
                yield from self._other_answer(promised, given)
                return
            results = [promised, *(each.result for each in self.own.invocations)]
            self.has_raced = self.has_raced or any(map(self._sets_off_a_race, results))
            events = self.own.published[published[0] :], self.other.published[published[1] :]
            yield from self._told(promised, given, *events)
            yield from self._views()

    def _is_unspecified(self, *results: Result) -> bool:
        systems = self.own, self.other
        made = [*results, *(each.result for system in systems for each in system.invocations)]
        rows = [(each, row) for each in self.model.entities.values() for row in self._rows(each)]
        return (
            any(each.answer is NoAnswer.UNDECIDED or not each.is_certain for each in made)
            or any(each.has_guessed for each in self.readings)
            or any(broken(entity.invariants, row) for entity, row in rows)
        )

    def _other_answer(self, promised: Result, given: Result) -> Iterator[str]:
        if promised.is_accepted:
            yield CALLERS
        elif isinstance(promised.answer, Outcome) and not given.is_accepted:
            yield READERS if given.answer not in (NoAnswer.DENIED, NoAnswer.REJECTED) else CALLERS
        if promised.answer in _ONLY_REFUSED:
            yield from [APART] * given.is_accepted
        elif isinstance(promised.answer, Outcome) or promised.answer is NoAnswer.DENIED:
            yield APART

    def _told(
        self, promised: Result, given: Result, due: list[Value], published: list[Value]
    ) -> Iterator[str]:
        if Counter(name for name, _ in promised.events) != Counter(name for name, _ in given.events):
            yield APART
        for name in dict(due):
            own, other = ([fields for each, fields in side if each == name] for side in (due, published))
            yield from _missing(own, other)
        yield from _missing([promised.error_fields], [given.error_fields])
        yield from _missing([promised.response], [given.response])

    def _views(self) -> Iterator[str]:
        for name, view in self.model.views.items():
            if name not in self.other.model.views:
                yield from (READERS, APART)
                continue
            paging = (view.paging.page, view.paging.size) if view.paging else ()
            params = self._values(tuple(each for each in view.params if each.name not in paging))
            actor = self.dice.pick(readers(self.model, name))
            call = Call(name, params, actor, self._caller(actor), NOW)
            # A view ignores a param that it does not declare.
            known = {each.name: params.get(each.name) for each in self.other.model.views[name].params}
            promised, given = self.own.query(call), self.other.query(evolve(call, input=known))
            if isinstance(promised, Page) and not isinstance(given, Page):
                yield from (READERS, APART)
            elif isinstance(promised, Page) and isinstance(given, Page):
                # Any row at all may be one that the deployment provides.
                is_moved = view.source != self.other.model.views[name].source
                is_open = is_moved and self.model.entities[view.source].provided
                yield from (each for each in _other_page(promised, given) if not (is_open and each == APART))
        for each in self.readings:
            each.has_guessed = False

    def _command(self) -> Call:
        command = self.dice.pick(self.model.commands.values())
        anyone = [None, *self.model.actors]
        actor = self.dice.pick(anyone if self.dice.chance(8) else senders(self.model, command.name) or anyone)
        outside = [each.name for each in command.outcomes if each.condition.external is not None]
        forced = self.dice.pick(outside) if outside and self.dice.chance(15) else None
        return Call(command.name, self._values(command.input), actor, self._caller(actor), NOW, forced)

    def _caller(self, actor: str | None) -> Value:
        return self._values(self.model.actors[actor].attributes) if actor else {}

    def _values(self, fields: tuple[Field, ...]) -> Value:
        values = self.sampler.value(self.dice, Struct(fields))
        for field in fields:
            for entity in self.model.entities.values():
                held, key = [row[entity.identity.name] for row in self._rows(entity)], entity.identity.type
                if held and field.type in (key, OptionalOf(key), ListOf(key)) and self.dice.chance(85):
                    identity = self.dice.pick(held)
                    values[field.name] = [identity] if field.type == ListOf(key) else identity
        return values

    def _rows(self, entity: Entity) -> list[Value]:
        return list(self.own.rows.get(entity.name, {}).values())


def _label(result: Result) -> tuple[str, str | None]:
    return result.answer.name, result.answer.error if isinstance(result.answer, Outcome) else None


def _other_page(promised: Page, given: Page) -> Iterator[str]:
    if not (promised.is_certain and given.is_certain):
        return
    if len(promised.rows) != len(given.rows):
        yield from (READERS, APART)
    elif promised.is_ranked and given.is_ranked:
        for one, other in zip(promised.rows, given.rows, strict=True):
            yield from _missing([one], [other])
    else:
        yield from _missing(promised.rows, given.rows)


def _missing(promised: list[Value], given: list[Value]) -> Iterator[str]:
    if len(given) < len(promised) or not all(any(_may_be(one, other) for other in given) for one in promised):
        yield from (READERS, APART)


def _may_be(promised: Value, given: Value) -> bool:
    """Further members of a record are no fault."""
    if isinstance(promised, dict) and isinstance(given, dict):
        return all(_may_be(value, given.get(name)) for name, value in promised.items())
    return not (is_determined(promised) and is_determined(given)) or bool(promised == given)
