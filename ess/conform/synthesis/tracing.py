"""A story's guards, as one question about the inputs of all its commands.

A stored field that was copied from an input is that input, so a guard on it can change the set-up.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ess.conform.synthesis.happening import is_decidable
from ess.conform.synthesis.stage import Stage
from ess.conform.synthesis.stand_ins import EARLIEST_RELATIVE, LATE, NOW, reads_clock
from ess.conform.synthesis.story import Aim
from ess.logic import Path, rebase, same
from ess.model.calls import Call, Row, row_key
from ess.model.commands import EveryRow, Members, Origin, Outcome, Read, Related, RowByIdentity, Source
from ess.model.data import OPEN, Literal, Value, fingerprint, is_determined
from ess.model.effects import row_after
from ess.model.members import STATE, Entity
from ess.model.precedence import supplied_identity
from ess.model.predicates import NEVER, Compare, Constant, Op, Predicate, all_of, any_of, atoms, negate
from ess.model.scopes import fields_scope
from ess.model.types import Primitive, TypeRef
from ess.semantics import value_at
from ess.semantics.operations import OPERATORS


class Attempt(NamedTuple):
    """One command of a story, with the values that it starts from."""

    aim: Aim
    call: Call
    identity: Value
    """Of the row that it has an effect on, where that is known yet."""


class Trace:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.model = stage, stage.model
        self.scope: dict[str, TypeRef] = {}
        self.start: dict[str, Value] = {}
        self.fixed: set[Path] = set()
        self.holds: list[Predicate] = []
        self.prefers: list[Predicate] = []
        """Met if they can be: the invariants of what is written."""
        self.variables: dict[str, tuple[int, Origin, str]] = {}
        """The free ones: which command's input or caller attribute each is."""
        self.attempts: list[Attempt] = []
        self.reads_rows = False
        self._copies: dict[tuple[str, str, Path], tuple[int, Origin, Path]] = {}
        self._clock = NOW
        self._constants: dict[tuple[str, str], str] = {}

    def add(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        aim, call = attempt.aim, attempt.call
        order = self.stage.roles[aim.command.name].order
        for clock in (NOW, LATE) if self.stage.roles[aim.command.name].reads_clock else (NOW,):
            self._clock = clock
            self.holds += self.condition(aim.branch, True)
            for rival in order.rivals(aim.branch):
                if rival.condition.external is None and rival.condition.marker is None:
                    self.holds.append(any_of(self.condition(rival, False)))
        self._clock = NOW
        if isinstance(aim.answer, Outcome) and aim.answer.effect is not None:
            self._write(aim.answer, attempt, order.subject_row(aim.answer, call))

    def condition(self, outcome: Outcome, wanted: bool) -> Iterator[Predicate]:
        """For each part of a condition of the latest command, what makes it true, or false."""
        aim, call, _ = self.attempts[-1]
        order, stated = self.stage.roles[aim.command.name].order, outcome.condition
        subject = order.subject_row(outcome, call)
        turned: Callable[[Predicate], Predicate] = (lambda test: test) if wanted else negate
        if stated.when is not None:
            yield turned(self.on_input(stated.when))
        if stated.reads_subject and subject is None:
            yield Constant(not wanted)
        elif subject is not None:
            if stated.subject_states:
                yield Constant((subject[STATE] in stated.subject_states) is wanted)
            if stated.subject is not None:
                yield turned(self.on_subject(stated.subject))
        for guard in stated.related:
            yield self._related(guard, subject, wanted)

    def on_input(self, predicate: Predicate) -> Predicate:
        inputs = fields_scope(self.attempts[-1].aim.command.input)
        return self._placed(
            predicate, lambda path: self._root(("input", *path) if path[0] in inputs else path)
        )

    def on_subject(self, predicate: Predicate) -> Predicate:
        aim, call, _ = self.attempts[-1]
        order = self.stage.roles[aim.command.name].order
        row = order.subject_row(None, call)
        if row is None or order.subject is None:
            return NEVER
        return self.on_row(predicate, self.model.entities[order.subject.entity], row)

    def on_row(
        self, predicate: Predicate, entity: Entity, row: Row, params: Mapping[str, Path] | None = None
    ) -> Predicate:
        def place(path: Path) -> Path:
            if path[0] in row:
                return self.stored(entity, row, path)
            return (*params[path[1]], *path[2:]) if params and path[0] == "param" else self._root(path)

        return self._placed(predicate, place)

    def throughout(
        self, predicate: Predicate, entity: Entity, row: Row, params: Mapping[str, Path]
    ) -> list[Predicate]:
        """Of a row, both now and at the end of a slow scenario."""
        tests = []
        for clock in (LATE, NOW) if reads_clock(predicate) else (NOW,):
            self._clock = clock
            tests.append(self.on_row(predicate, entity, row, params))
        return tests

    def stored(self, entity: Entity, row: Row, path: Path) -> Path:
        key, self.reads_rows = row_key(row[entity.identity.name]), True
        for length in range(len(path), 0, -1):
            if copied := self._copies.get((entity.name, key, path[:length])):
                number, origin, way = copied
                sent = self.attempts[number].call.read(Read(origin, way), None)
                # A binding, or a conversion, may have put something else there.
                if same(sent, value_at(row, path[:length])):
                    return (*self._variable(number, origin, way), *path[length:])
        return (*self.constant(fields_scope(entity.readable)[path[0]], row[path[0]]), *path[1:])

    def constant(self, type_ref: TypeRef, value: Value) -> Path:
        name = self._constants.setdefault(
            (str(type_ref), fingerprint(value)), f"known:{len(self._constants)}"
        )
        self.scope[name], self.start[name] = type_ref, value
        self.fixed.add((name,))
        return (name,)

    def _placed(self, predicate: Predicate, place: Callable[[Path], Path]) -> Predicate:
        for atom in atoms(predicate):
            if isinstance(atom, Compare) and atom.left.path != ("now",) and reads_clock(atom):
                self.prefers.append(rebase(Compare(atom.left, Op.GT, Literal(EARLIEST_RELATIVE)), place))
        return rebase(predicate, place)

    def _root(self, path: Path) -> Path:
        aim, call, _ = self.attempts[-1]
        role = self.stage.roles[aim.command.name]
        if path[0] == "now":
            return self.constant(Primitive.TIMESTAMP, self._clock)
        if path[0] in (Origin.INPUT, Origin.CALLER) and len(path) > 1:
            return self._variable(len(self.attempts) - 1, Origin(path[0]), path[1:])
        subject = role.order.subject_row(None, call)
        if path[0] == "subject" and len(path) > 1 and subject is not None and role.order.subject is not None:
            return self.stored(self.model.entities[role.order.subject.entity], subject, path[1:])
        return self.constant(Primitive.JSON, OPEN)

    def _variable(self, number: int, origin: Origin, path: Path) -> Path:
        aim, call, _ = self.attempts[number]
        name = f"{'caller-' if origin is Origin.CALLER else ''}{path[0]}{f'-{number}' if number else ''}"
        if name not in self.scope:
            fields = (
                self.stage.roles[aim.command.name].attributes
                if origin is Origin.CALLER
                else aim.command.input
            )
            self.scope[name], self.start[name] = (
                fields_scope(fields)[path[0]],
                call.read(Read(origin, path[:1]), None),
            )
            self.variables[name] = number, origin, path[0]
        if origin is Origin.INPUT:
            self.fixed.update((name, *way[1:]) for way in aim.wired if way[0] == path[0])
        return (name, *path[1:])

    def fix_identities(self) -> None:
        """Later commands name the rows that earlier ones made."""
        for name, (number, origin, field) in self.variables.items():
            aim = self.attempts[number].aim
            supplied = supplied_identity(aim.branch) if number < len(self.attempts) - 1 else None
            if supplied and origin is Origin.INPUT and supplied.path[0] == field:
                self.fixed.add((name, *supplied.path[1:]))

    def _related(self, guard: Related, subject: Row | None, wanted: bool) -> Predicate:
        call, entity = self.attempts[-1].call, self.model.entities[guard.entity]
        rows = list(call.rows.get(entity.name, {}).values())
        if isinstance(guard, RowByIdentity):
            via = call.read(guard.via, subject)
            if not is_determined(via):
                return NEVER
            named = [
                call.row(entity.name, each)
                for each in (via if isinstance(via, list) else [via] * (via is not None))
            ]
            if guard.predicate is None:
                return Constant((None in named) is wanted)
            holds = any_of(self.on_row(guard.predicate, entity, row) for row in named if row is not None)
        elif isinstance(guard, EveryRow):
            exempt = [negate(self.on_row(guard.where, entity, row)) for row in rows]
            holds = all_of(
                any_of([free, self.on_row(guard.predicate, entity, row)])
                for free, row in zip(exempt, rows, strict=True)
            )
        else:
            return _counted(
                [self.on_row(guard.where, entity, row) for row in rows], guard.op, guard.count, wanted
            )
        return holds if wanted else negate(holds)

    def _write(self, outcome: Outcome, attempt: Attempt, subject: Row | None) -> None:
        assert outcome.effect is not None
        entity, number = self.model.entities[outcome.effect.entity], len(self.attempts) - 1
        row = row_after(self.model, outcome, outcome.effect, attempt.call, subject, attempt.identity)
        if row is None:
            return
        key = row_key(row[entity.identity.name])
        supplied = supplied_identity(outcome)
        written: Mapping[str, Source] = {
            **outcome.sets,
            **({entity.identity.name: supplied} if supplied else {}),
        }
        for place in [
            each for each in self._copies if each[:2] == (entity.name, key) and each[2][0] in written
        ]:
            del self._copies[place]
        for path, read in _copied(written, ()):
            self._copies[entity.name, key, path] = number, read.origin, read.path
        if outcome.sets:
            # What is left open is the implementation's to get right.
            tests = [each.predicate for each in entity.invariants]
            self.prefers += [self.on_row(test, entity, row) for test in tests if is_decidable(test, row)]


def _copied(sources: Mapping[str, Source], below: Path) -> Iterator[tuple[Path, Read]]:
    for name, source in sources.items():
        if isinstance(source, Read) and source.origin in (Origin.INPUT, Origin.CALLER):
            yield (*below, name), source
        elif isinstance(source, Members):
            yield from _copied(source.sources, (*below, name))


def _counted(members: list[Predicate], op: Op, count: int, wanted: bool) -> Predicate:
    """For some total that will do, that many of the newest or oldest rows are members, and no others."""
    totals = [total for total in range(len(members) + 1) if OPERATORS[op](total, count) is wanted]
    if len(totals) > len(members):
        return Constant(True)
    return any_of(
        all_of([*order[:total], *map(negate, order[total:])])
        for total in totals
        for order in ([members[::-1], members] if 0 < total < len(members) else [members])
    )
