"""A specification, run as its own implementation."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

from attrs import evolve

from ess.compiler.type_expressions import parse_type
from ess.conform.target import (
    Awaited,
    AwaitRequest,
    CommandRequest,
    CommandResult,
    Elapsed,
    Event,
    Fields,
    FixturesRequest,
    Implementation,
    NotGranted,
    Rejected,
    Scan,
    Target,
    Unsupported,
    ViewRequest,
    ViewResult,
)
from ess.logic.choices import Choices, open_paths
from ess.logic.symbolic import Symbolic
from ess.model.commands import Outcome
from ess.model.data import OPEN, Value
from ess.model.instants import format_instant, parse_instant
from ess.model.members import STATE, Entity
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.model.types import Field, Struct
from ess.semantics import (
    Call,
    CommandRules,
    NoAnswer,
    Path,
    Program,
    Reading,
    Result,
    Row,
    Rows,
    System,
    answering,
    misfit,
    row_key,
)
from ess.semantics.rules import is_issued
from ess.semantics.step import command_names

INTERPRETER = "ess-interpreter"
MAX_TICKS = 10_000
"""Of all timers together, while the clock is moved on once."""


class _Choosing(Reading):
    """Gives each open value a valid one; with `keep_open`, only new identities get one."""

    def __init__(self, model: Model, choices: Choices, touched: set[Ref] | None, *, keep_open: bool) -> None:
        super().__init__(touched)
        self._model, self._choices, self._keep_open = model, choices, keep_open
        self._identities: dict[str, dict[str, Value]] = defaultdict(dict)
        self._chosen: dict[tuple[str, str], set[Path]] = {}
        """By row: the places whose value the specification never gave."""
        self._uses: Counter[str] = Counter()

    def new_identity(self, entity: Entity, rows: Rows) -> Value:
        identity = self._choices.identity(entity, self._identities[entity.name])
        self._identities[entity.name][row_key(identity)] = identity
        return identity

    def completed(self, holder: str, fields: tuple[Field, ...], values: Fields) -> Fields:
        """Each use of a message gets values of its own, as generated ones would be."""
        self._uses[holder] += 1
        return self.filled(fields, values, f"{holder}-{self._uses[holder]}")

    def written(self, entity: Entity, key: str, row: Row, sets: Collection[str]) -> Row:
        self._identities[entity.name][key] = row[entity.identity.name]
        if self._keep_open or entity.name not in self._model.entities:
            return row
        # An earlier choice may be made again, when the new state's invariants ask for another.
        earlier = {path for path in self._chosen.get((entity.name, key), ()) if path[0] not in sets}
        chosen = self._chosen[entity.name, key] = earlier | set(open_paths(row))
        row = self.filled(entity.readable, row, f"{entity.name}-{len(self._identities[entity.name])}")
        return (
            self._choices.mended(Struct(entity.readable, entity.invariants), row, chosen)
            if entity.invariants
            else row
        )

    def filled(self, fields: tuple[Field, ...], values: Fields, label: str) -> Fields:
        return values if self._keep_open else dict(self._choices.filled(Struct(fields), dict(values), label))


class Interpreter(Target):
    """Does what the model says. Bindings have run by the time that a command returns.

    Where the model names no outcome, the result's is `None`, its `note` says why, and nothing changes.
    What the model leaves open gets a valid value or, with `keep_open`, stays `OPEN`, new identities aside.
    `now` is an RFC 3339 instant that stops the clock. Each member that is evaluated is added to `touched`.
    It never sleeps: to let time pass it moves its clock on, and runs the timers that fall due.
    """

    def __init__(
        self,
        model: Model,
        *,
        keep_open: bool = False,
        now: str | None = None,
        touched: set[Ref] | None = None,
    ) -> None:
        self.model, self._keep_open, self._now, self._touched = model, keep_open, now, touched
        self._program, self._choices = Program(model), Choices(model)
        self._provided: tuple[str, list[tuple[Entity, Row]]] = "", []
        """The rows that fixtures name, and the scenario that is to begin with them."""
        self._reset()

    @property
    def implementation(self) -> Implementation:  # type: ignore[override]
        return Implementation(INTERPRETER, self.model.digest)

    @property
    def rows(self) -> Rows:
        """What is stored: by entity, then by `row_key`."""
        return defaultdict(dict, self._system.rows)

    def begin_scenario(self, scenario: str) -> None:
        self._reset()
        (asker, rows), self._provided = self._provided, ("", [])
        for entity, row in rows if asker == scenario else ():
            self._store(entity, row)

    def _reset(self) -> None:
        self._reading = _Choosing(self.model, self._choices, self._touched, keep_open=self._keep_open)
        self._system = System(self._program, self._reading)
        self._passed = 0
        self._marks: dict[str, tuple[int, int]] = {}
        """The seconds that had been let pass, and the length of the event log."""

    def execute_command(self, request: CommandRequest) -> CommandResult:
        command = self._declared(Kind.COMMAND, request.command)
        given = None if request.without_input else request.input
        result = self._system.execute(self._call(command.name, given, request.actor, request.caller))
        self._raise_if_refused(result.answer, request.actor, command.input, request.input, "input")
        return _reported(result)

    def query_view(self, request: ViewRequest) -> ViewResult:
        view = self._declared(Kind.VIEW, request.view)
        if unknown := request.params.keys() - {each.name for each in view.params}:
            raise Rejected(f"`params` has no member `{min(unknown)}`")
        page = self._system.query(self._call(view.name, request.params, request.reader, request.caller))
        if isinstance(page, NoAnswer):
            self._raise_if_refused(page, request.reader, view.params, request.params, "params")
            raise Rejected(page.value)
        rows = [self._reading.filled(view.fields, row, view.name) for row in page.rows]
        return ViewResult(rows, page.total if view.paging and view.paging.total else None)

    def observe_events(self, event: str) -> Sequence[Fields]:
        self._declared(Kind.EVENT, event)
        return [payload for name, payload in self._system.published if name == event]

    def force_outcome(self, command: str, outcome: str, times: int = 1) -> None:
        declared = self._declared(Kind.COMMAND, command).outcome(outcome)
        if declared is None or declared.condition.external is None:
            raise Rejected(f"`{command}` has no external outcome `{outcome}`")
        self._system.forced[command] = outcome, times

    def redeliver_event(self, event: str) -> None:
        if not self.observe_events(event):
            raise Rejected(f"no `{event}` has been emitted")
        self._system.redeliver(event, self._instant())

    def observe_invocations(self, binding: str, command: str) -> Sequence[Fields]:
        self._declared(Kind.BINDING, binding)
        made = self._system.invocations
        return [each.call.input or {} for each in made if (each.by, each.call.name) == (binding, command)]

    def deliver_event(self, event: str, authority: str, payload: Fields, context: Fields) -> None:
        if problem := misfit(
            self.model, Struct(self._declared(Kind.EVENT, event).fields), dict(payload), "payload"
        ):
            raise Rejected(problem)
        self._system.deliver(
            event, authority, deepcopy(dict(payload)), deepcopy(dict(context)), self._instant()
        )

    def establish_entity(self, entity: str, identity: Value, fields: Fields, state: str) -> None:
        declared: Entity = self._declared(Kind.ENTITY, entity)
        row = {**{each.name: None for each in declared.fields}, **deepcopy(dict(fields))}
        row |= {declared.identity.name: identity, STATE: state}
        if problem := misfit(self.model, Struct(declared.readable, declared.invariants), row):
            raise Rejected(f"this is no row of `{entity}`: {problem}")
        for name in row:
            self._reading.touch(Kind.FIELD, entity, name)
        self._store(declared, row)

    def _store(self, entity: Entity, row: Row) -> None:
        self._reading.touch(Kind.ENTITY, entity.name)
        key, rows = row_key(row[entity.identity.name]), self._system.rows
        stored = {**rows.get(entity.name, {}), key: self._reading.written(entity, key, row, ())}
        self._system.rows = {**rows, entity.name: stored}

    def fixture_values(self, request: FixturesRequest) -> Fields:
        values, rows = {}, list[tuple[Entity, Row]]()
        for each in request.fixtures:
            if each.entity is None:
                values[each.name] = self._choices.valid(parse_type(each.type), each.name)
                continue
            entity: Entity = self._declared(Kind.ENTITY, each.entity)
            taken = (row[entity.identity.name] for other, row in rows if other is entity)
            values[each.name] = self._choices.identity(entity, {row_key(one): one for one in taken})
            known = {entity.identity.name: values[each.name], STATE: each.state or entity.initial}
            rows.append((entity, {**{field.name: OPEN for field in entity.fields}, **known}))
            self._store(*rows[-1])
        self._provided = request.scenario, rows
        return values

    def mark_instant(self, instant: str) -> None:
        self._marks[instant] = self._passed, len(self._system.published)

    def observe_elapsed(self, instant: str, hold: int, watching: str | None) -> Elapsed:
        if instant not in self._marks:
            raise Rejected(f"no moment has been marked `{instant}`")
        then, logged = self._marks[instant]
        self._pass_until(then + hold)
        published = sum(name == watching for name, _ in self._system.published[logged:])
        return Elapsed((self._passed - then) * 1000, published)

    def _pass_until(self, end: int) -> None:
        due = [
            (range(self._passed // every * every + every, end + 1, every), run)
            for every, run in self._timers()
        ]
        if sum(len(moments) for moments, _ in due) > MAX_TICKS:
            raise Unsupported(f"timers would fire more than the limit of {MAX_TICKS:,} times meanwhile")
        ticks = [(moment, run) for moments, run in due for moment in moments]
        for moment, run in sorted(ticks, key=lambda tick: tick[0]):
            self._passed = moment
            run(self._instant())
        self._passed = max(self._passed, end)

    def _timers(self) -> Iterator[tuple[int, Callable[[Value], None]]]:
        for binding in self.model.bindings.values():
            if (periodic := binding.periodic) and binding.command:
                facts = (
                    {each.name: OPEN for each in fields}
                    for fields in (periodic.context_fields, periodic.read_fields)
                )
                yield periodic.every, partial(self._system.tick, binding.name, next(facts), next(facts))
        for component in self.model.components.values():
            for step in component.steps:
                if step.every:
                    yield step.every, partial(self._system.run_timer, component.name, step.command)

    def scan_view(self, request: ViewRequest, stop_after: int) -> Scan:
        count = len(self.query_view(request).rows)
        return Scan(min(count, stop_after), count >= stop_after)

    def await_outcome(self, request: AwaitRequest) -> Awaited:
        rules = self._program.command(self._declared(Kind.COMMAND, request.command).name)
        if rules.subject is None or not self.model.is_system_issued(request.command):
            raise Rejected(f"`{request.command}` is no command that the system issues on a row")
        stated, began = {**request.compared, rules.subject.instance: request.instance}, self._passed
        call = self._issuable(rules, stated)
        if call is None:
            # A guard on the clock may hold by then. Timers are held back, as the system's commands are.
            self._passed += request.within or 0
            call = self._issuable(rules, stated) if request.within else None
        took = (self._passed - began) * 1000
        if call is None:
            return Awaited(None, milliseconds=took)
        return Awaited(_reported(self._system.execute(call)), call.input or {}, took)

    def _issuable(self, rules: CommandRules, stated: Fields) -> Call | None:
        """One that the system would make, with its own choice of the other inputs."""
        name, rows, reading = rules.command.name, self._system.rows, Symbolic(self.model, self._choices)
        given = {
            each.name: reading.variable(each.name, each.type, self._choices.valid(each.type, each.name))
            for each in rules.command.input
            if each.name not in stated
        }
        forced = self._system.forced.get(name, (None, 0))[0]
        call = Call(
            name, {**given, **stated}, self.model.grantees[name][0].name, now=self._instant(), forced=forced
        )
        reading.solve([reading.value(rules.issuing(forced), command_names(rules, call, rows))])
        call = evolve(call, input={**{key: reading.guessed(each) for key, each in given.items()}, **stated})
        return call if is_issued(answering(rules, call, rows, self._reading).answer, forced) else None

    def checks_grants(self) -> bool:
        return True

    def parses_input(self) -> bool:
        return True

    def is_settled(self) -> bool:
        return True

    def _call(self, name: str, given: Fields | None, actor: str | None, caller: Fields | None) -> Call:
        attributes = () if actor is None else self._declared(Kind.ACTOR, actor).attributes
        stated = dict(caller or {})
        if problem := misfit(
            self.model, Struct(tuple(each for each in attributes if each.name in stated)), stated, "caller"
        ):
            raise Rejected(problem)
        credential = {each.name: stated.get(each.name, OPEN) for each in attributes}
        sent = None if given is None else deepcopy(dict(given))
        return Call(
            name, sent, actor, self._reading.filled(attributes, credential, "caller"), self._instant()
        )

    def _raise_if_refused(
        self, answer: object, actor: str | None, fields: tuple[Field, ...], given: Fields | None, root: str
    ) -> None:
        if answer is NoAnswer.DENIED:
            raise NotGranted(actor)
        if answer is NoAnswer.REJECTED:
            raise Rejected(
                misfit(self.model, Struct(fields), dict(given or {}), root) or NoAnswer.REJECTED.value
            )

    def _instant(self) -> str:
        stopped = parse_instant(self._now) if self._now else None
        return format_instant((int(time.time()) if stopped is None else stopped) + self._passed)

    def _declared(self, kind: Kind, name: str) -> Any:
        declaration = self.model.family(kind).get(name)
        if declaration is None:
            raise Rejected(f"the specification has no {kind} `{name}`")
        return declaration


def _reported(result: Result) -> CommandResult:
    outcome = result.answer
    if not isinstance(outcome, Outcome):
        return CommandResult(None, note=outcome.value)
    if outcome.error is not None:
        return CommandResult(outcome.name, error=outcome.error, error_fields=result.error_fields)
    events = tuple(Event(name, payload) for name, payload in result.events)
    return CommandResult(outcome.name, events, response=result.response or None)
