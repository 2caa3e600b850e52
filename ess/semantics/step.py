"""One call of a command: the next rows, what is observed, and, through the reading, what was touched."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import reduce

from attrs import define, field

from ess.model.commands import Origin, Outcome
from ess.model.data import OPEN, Value, is_determined
from ess.model.members import Entity
from ess.model.refs import Kind
from ess.model.types import Field
from ess.semantics.consequences import Consequence, Emit, Write
from ess.semantics.evaluation import NO_ROWS, Evaluator, Names, Row, Rows, row_key
from ess.semantics.expressions import LEFT_OPEN, ROWS, TRUE, Expr, Operation, Part, Variable, walk
from ess.semantics.rules import Answer, CommandRules, NoAnswer, Rule
from ess.semantics.sources import ACTOR, FORCED, NEW_IDENTITY, NOW, ROWS_CHANGED

Fields = Mapping[str, Value]

UNDECIDED = Rule(TRUE, NoAnswer.UNDECIDED)


@define
class Call:
    """Of a command, or of a view, whose params are then the `input`."""

    name: str
    input: Fields | None = field(factory=dict)
    """`None` is a request with no body at all."""
    actor: str | None = None
    caller: Fields = field(factory=dict)
    now: Value = OPEN
    forced: str | None = None
    """The external outcome whose outside cause holds."""
    is_trusted: bool = False
    """Neither its grant nor its types are checked, as for a binding's call."""
    forcing: Mapping[str, tuple[str, int]] = field(factory=dict)
    """As `System.forced`, for the commands that it sets off."""


@define
class Result:
    rule: Rule
    rows: Rows
    """After the call."""
    events: tuple[tuple[str, Fields], ...] = ()
    error_fields: Fields = field(factory=dict)
    response: Fields = field(factory=dict)
    identity: Value = None
    """Of the row that the outcome created or addressed."""
    changed: tuple[tuple[str, str], ...] = ()
    """The entity and `row_key` of each row that was written or deleted."""
    is_certain: bool = True
    """False when an open value leaves it unknown which of many rows change."""

    answer: Answer = field(init=False, eq=False, repr=False)
    """The rule's."""

    def __attrs_post_init__(self) -> None:
        self.answer = self.rule.answer

    @property
    def is_accepted(self) -> bool:
        return isinstance(self.answer, Outcome) and self.answer.error is None


class Reading(Evaluator):
    """An evaluator, and what becomes of the values that the specification leaves open. Here they stay so."""

    _serial = 0

    def settled(self, value: Value, wish: bool | None = None) -> Value:
        """A value that the step must know to go on. A symbolic reading assumes `wish` of it, or a guess."""
        return value

    def selects(self, test: Expr, names: Names) -> Value:
        """Whether a row is shown or changed. Only true selects, but an open value leaves that unknown too."""
        truth = self.value(test, names)
        if truth is True or truth is False:
            return truth
        if truth is None and any(not is_determined(self.value(each, names)) for each in _reads(test, names)):
            return None
        return self.apply(Operation.HOLDS, [truth])

    def key_among(self, stored: Mapping[str, Row], name: str, identity: Value) -> str:
        """The `row_key` of the row whose field `name` is `identity`, or of a new one."""
        return row_key(identity)

    def new_identity(self, entity: Entity, rows: Rows) -> Value:
        """One that no row has had. It takes a search to find one of a type, so clients give their own."""
        self._serial += 1
        return f"{entity.name} {self._serial}"

    def completed(self, holder: str, fields: tuple[Field, ...], values: Fields) -> Fields:
        """The fields of an event, an error, a response or a binding's call, as they are seen."""
        return values

    def written(self, entity: Entity, key: str, row: Row, sets: Collection[str]) -> Row:
        """The row as it is stored."""
        return row


def _reads(test: Expr, names: Names) -> Iterator[Expr]:
    """The values that a test reads, outside its quantifiers' binders."""
    return (
        each
        for each in walk(test)
        if isinstance(each, Part) or (isinstance(each, Variable) and each.name in names)
    )


def command_names(rules: CommandRules, call: Call, rows: Rows) -> dict[str, Value]:
    """What the variables of a command's expressions stand for."""
    names, is_absent = call_names(call, rows), call.input is None and rules.takes_absent_input
    names[Origin.INPUT] = None if is_absent else {**rules.no_input, **(call.input or {})}
    return names


def call_names(call: Call, rows: Rows) -> dict[str, Value]:
    return {
        ROWS: rows,
        Origin.CALLER: call.caller,
        NOW: call.now,
        ACTOR: call.actor or "",
        FORCED: call.forced or "",
    }


def first_rule(rules: Iterable[Rule], names: Names, reading: Reading, aim: Rule | None = None) -> Rule | None:
    for rule in rules:
        truth = reading.settled(reading.value(rule.guard, names), None if aim is None else rule is aim)
        if truth is not False:
            return rule if truth is True else UNDECIDED
    return None


def answering(rules: CommandRules, call: Call, rows: Rows, reading: Reading) -> Rule:
    """The rule that `step` would take, and no more."""
    return _answering(rules, call, command_names(rules, call, rows), reading, None)


def _answering(rules: CommandRules, call: Call, names: Names, reading: Reading, aim: Rule | None) -> Rule:
    if reading.touched is not None:
        reading.touch(Kind.COMMAND, call.name)
    if call.is_trusted:
        return first_rule(rules.rules, names, reading, aim) or UNDECIDED
    reading.touch(Kind.GRANT, call.actor or "", call.name)
    return first_rule((*rules.gate, *rules.rules), names, reading, aim) or UNDECIDED


def step(rules: CommandRules, call: Call, rows: Rows, reading: Reading, aim: Rule | None = None) -> Result:
    """`aim` is the rule that a symbolic reading is to assume. The result tells whether it could."""
    names = command_names(rules, call, rows)
    return perform(rules, _answering(rules, call, names, reading, aim), names, reading)


def perform(rules: CommandRules, rule: Rule, names: Names, reading: Reading) -> Result:
    """What a rule does, whether or not it is the one that answers."""
    if not isinstance(rule.answer, Outcome):
        return Result(rule, names[ROWS])
    reading.touch(Kind.OUTCOME, rules.command.name, rule.answer.name)
    return _Doing(rules, {**names}, reading).done(rule, rule.answer, rule.consequence)


@define
class _Target:
    """A row that a write may change."""

    write: Write
    identity: Value
    names: Names
    """`row` as it was, and `element`."""
    is_chosen: Value


class _Doing:
    def __init__(self, rules: CommandRules, names: dict[str, Value], reading: Reading) -> None:
        self.model, self.command, self.names, self.reading = rules.model, rules.command, names, reading
        self.before: Rows = names[ROWS]

    def done(self, rule: Rule, outcome: Outcome, doing: Consequence) -> Result:
        names, identity = self.names, self._identity(doing)
        names[NEW_IDENTITY] = identity
        targets: list[_Target] = []
        counted: list[_Target] = []
        for write in doing.writes:
            targets += self._targets(write)
        if outcome.instances is not None:
            counted = [target for target in targets if target.write.is_counted]
            ones = (self.reading.either(target.is_chosen, 1, 0) for target in counted)
            names[ROWS_CHANGED] = reduce(lambda *two: self.reading.apply(Operation.ADD, list(two)), ones, 0)
        error: Fields = {}
        if outcome.error is not None:
            self.reading.touch(Kind.ERROR, outcome.error)
            error = self._message(
                outcome.error, self.model.errors[outcome.error].fields, doing.error_fields, names
            )
        response = (
            self._message(self.command.name, self.command.response, doing.response, names)
            if doing.response
            else {}
        )
        names[Origin.RESPONSE] = response
        events: tuple[tuple[str, Fields], ...] = ()
        for emit in doing.emits:
            events += tuple(self._events(emit, counted))
        if not targets:
            return Result(rule, self.before, events, error, response, identity)
        names[Origin.PAYLOAD] = dict(events)
        rows, changed = self._stored(targets)
        is_certain = all(target.is_chosen is not None for target in targets)
        return Result(rule, rows, events, error, response, identity, changed, is_certain)

    def _identity(self, doing: Consequence) -> Value:
        if doing.creates is None:
            return doing.subject and self.reading.value(doing.subject, self.names)
        entity, stated = doing.creates
        given = self.reading.value(stated, self.names)
        if self.reading.settled(self.reading.apply(Operation.DEFINED, [given])) is True:
            return given
        return self.reading.new_identity(self.model.entities[entity], self.before)

    def _message(
        self, holder: str, fields: tuple[Field, ...], stated: Mapping[str, Expr], names: Names
    ) -> Fields:
        for name in stated if self.reading.touched is not None else ():
            self.reading.touch(Kind.FIELD, holder, name)
        return self.reading.completed(holder, fields, self._values(stated, names))

    def _values(self, stated: Mapping[str, Expr], names: Names) -> dict[str, Value]:
        # Most values of a message or a new row are left open, and need no call.
        value = self.reading.value
        return {name: OPEN if each is LEFT_OPEN else value(each, names) for name, each in stated.items()}

    def _events(self, emit: Emit, counted: list[_Target]) -> Iterator[tuple[str, Fields]]:
        places: list[Names] = [self.names]
        if emit.each is not None:
            chosen = [target for target in counted if self.reading.settled(target.is_chosen) is True]
            chosen.sort(key=lambda target: ranked(self.reading.settled(target.identity)))
            places = [{**self.names, **target.names} for target in chosen]
            places = [names for names in places if self.reading.settled(self.reading.value(emit.each, names))]
        for names in places:
            self.reading.touch(Kind.EVENT, emit.event)
            yield (
                emit.event,
                self._message(emit.event, self.model.events[emit.event].fields, emit.payload, names),
            )

    def _targets(self, write: Write) -> Iterator[_Target]:
        reading, key = self.reading, write.entity.identity.name
        stored = self.before.get(write.entity.name, NO_ROWS)
        reading.touch(Kind.ENTITY, write.entity.name)
        if write.identity is None:
            yield from (self._target(write, row[key], {Origin.ROW: row}) for row in stored.values())
            return
        items = [None] if write.each is None else reading.settled(reading.value(write.each, self.names))
        for item in items if isinstance(items, list) else ():
            identity = reading.value(write.identity, {**self.names, Origin.ELEMENT: item})
            row = stored.get(reading.key_among(stored, key, identity))
            if row is not None or write.if_missing is not None:
                yield self._target(write, identity, {Origin.ROW: row, Origin.ELEMENT: item})

    def _target(self, write: Write, identity: Value, own: Names) -> _Target:
        if write.where is TRUE:
            return _Target(write, identity, own, True)
        return _Target(write, identity, own, self.reading.selects(write.where, {**self.names, **own}))

    def _stored(self, targets: list[_Target]) -> tuple[Rows, tuple[tuple[str, str], ...]]:
        tables: dict[str, dict[str, Row]] = {}
        changed = []
        for target in targets:
            if (name := target.write.entity.name) not in tables:
                tables[name] = dict(self.before.get(name, NO_ROWS))
            for key in self._write(target, tables[name]) if target.is_chosen is not False else ():
                changed.append((name, key))  # noqa: PERF401
        return {**self.before, **tables}, tuple(changed)

    def _write(self, target: _Target, stored: dict[str, Row]) -> list[str]:
        write, reading, names = target.write, self.reading, {**self.names, **target.names}
        entity, is_chosen = write.entity, target.is_chosen
        key = reading.key_among(stored, entity.identity.name, target.identity)
        row = stored.get(key)
        if row is None or write.sets is None:
            if reading.settled(is_chosen) is not True or (row is None and write.if_missing is None):
                return []
            is_chosen = True
        if write.sets is None:
            del stored[key]
            return [key]
        if row is None:
            row = {entity.identity.name: target.identity, **self._values(write.if_missing or {}, names)}
        sets = self._values(write.sets, names)
        for name in sets if reading.touched is not None else ():
            reading.touch(Kind.FIELD, entity.name, name)
        if is_chosen is not True:
            sets = {name: reading.either(is_chosen, value, row[name]) for name, value in sets.items()}
        keys = [key]
        if entity.identity.name in sets:
            del stored[key]
            keys.append(reading.key_among(stored, entity.identity.name, sets[entity.identity.name]))
        stored[keys[-1]] = reading.written(entity, keys[-1], {**row, **sets}, write.sets)
        return keys


def ranked(value: Value) -> tuple[bool, Value]:
    """A key to sort known values of one type by. Absent and open ones come first."""
    if value is None or value is OPEN:
        return False, 0
    return True, row_key(value) if isinstance(value, list | dict) else value
