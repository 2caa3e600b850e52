"""A specification, run as its own implementation."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from copy import deepcopy
from typing import Any

from ess.conform.target import (
    CommandRequest,
    CommandResult,
    Event,
    Fields,
    Implementation,
    NotGranted,
    Rejected,
    Target,
    ViewRequest,
    ViewResult,
)
from ess.logic.choices import Choices, open_paths
from ess.model.commands import Outcome
from ess.model.data import OPEN, Value
from ess.model.instants import format_instant
from ess.model.members import Entity
from ess.model.refs import Kind, Ref
from ess.model.system import Model
from ess.model.types import Field, Struct
from ess.semantics import Call, NoAnswer, Path, Program, Reading, Row, Rows, System, misfit, row_key

INTERPRETER = "ess-interpreter"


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

    def _reset(self) -> None:
        self._reading = _Choosing(self.model, self._choices, self._touched, keep_open=self._keep_open)
        self._system = System(self._program, self._reading)

    def execute_command(self, request: CommandRequest) -> CommandResult:
        command = self._declared(Kind.COMMAND, request.command)
        given = None if request.without_input else request.input
        result = self._system.execute(self._call(command.name, given, request.actor, request.caller))
        self._raise_if_refused(result.answer, request.actor, command.input, request.input, "input")
        outcome = result.answer
        if not isinstance(outcome, Outcome):
            return CommandResult(None, note=outcome.value)
        if outcome.error is not None:
            return CommandResult(outcome.name, error=outcome.error, error_fields=result.error_fields)
        events = tuple(Event(name, payload) for name, payload in result.events)
        return CommandResult(outcome.name, events, response=result.response or None)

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
        return self._now or format_instant(int(time.time()))

    def _declared(self, kind: Kind, name: str) -> Any:
        declaration = self.model.family(kind).get(name)
        if declaration is None:
            raise Rejected(f"the specification has no {kind} `{name}`")
        return declaration
