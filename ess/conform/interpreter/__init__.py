"""A specification, run as its own implementation."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from ess.conform.interpreter.bus import Bus
from ess.conform.interpreter.choices import Choices
from ess.conform.interpreter.world import World
from ess.conform.target import (
    CommandRequest,
    CommandResult,
    Fields,
    Implementation,
    NotGranted,
    Rejected,
    Target,
    ViewRequest,
    ViewResult,
)
from ess.model.access import may_invoke, may_read
from ess.model.calls import Rows
from ess.model.instants import format_instant
from ess.model.precedence import Precedence, precedence
from ess.model.projection import query
from ess.model.refs import Kind
from ess.model.system import Model
from ess.model.types import Field, Struct
from ess.model.values import misfit

INTERPRETER = "ess-interpreter"


class Interpreter(Target):
    """Does what the model says. Bindings have run by the time that a command returns.

    Where the model names no outcome, the result's is `None`, its `note` says why, and nothing changes.
    What the model leaves open gets a valid value or, with `keep_open`, stays `OPEN`, new identities aside.
    `now` is an RFC 3339 instant that stops the clock.
    """

    def __init__(self, model: Model, *, keep_open: bool = False, now: str | None = None) -> None:
        self.model, self._keep_open, self._now = model, keep_open, now
        self._choices = Choices(model)
        self._orders: dict[str, Precedence] = {}
        self._reset()

    @property
    def implementation(self) -> Implementation:  # type: ignore[override]
        return Implementation(INTERPRETER, self.model.digest)

    @property
    def rows(self) -> Rows:
        """What is stored: by entity, then by `row_key`."""
        return self._world.rows

    def begin_scenario(self, scenario: str) -> None:
        self._reset()

    def _reset(self) -> None:
        self._world = World(self.model, self._choices, keep_open=self._keep_open)
        self._bus = Bus(self._world, self._invoke)

    def execute_command(self, request: CommandRequest) -> CommandResult:
        command = self._declared(Kind.COMMAND, request.command)
        attributes = () if request.actor is None else self._declared(Kind.ACTOR, request.actor).attributes
        if not may_invoke(self.model, request.actor, command.name):
            raise NotGranted(request.actor)
        caller = request.caller or {}
        self._check(command.input, request.input, "input")
        self._check(tuple(each for each in attributes if each.name in caller), caller, "caller")
        result = self._invoke(command.name, deepcopy(dict(request.input)), caller)
        self._bus.publish(result.events)
        return result

    def query_view(self, request: ViewRequest) -> ViewResult:
        view = self._declared(Kind.VIEW, request.view)
        if request.reader is not None:
            self._declared(Kind.ACTOR, request.reader)
        if not may_read(self.model, request.reader, view.name):
            raise NotGranted(request.reader)
        # A read that names no page gets every row.
        paging = (view.paging.page, view.paging.size) if view.paging else ()
        params = tuple(each for each in view.params if each.name in request.params or each.name not in paging)
        self._check(params, request.params, "params")
        page = query(self.model, view, self.rows[view.source].values(), request.params, self._instant())
        rows = [self._world.filled(view.fields, row, view.name) for row in page.rows]
        return ViewResult(rows, page.total if view.paging and view.paging.total else None)

    def observe_events(self, event: str) -> Sequence[Fields]:
        self._declared(Kind.EVENT, event)
        return list(self._bus.published[event])

    def force_outcome(self, command: str, outcome: str, times: int = 1) -> None:
        declared = self._declared(Kind.COMMAND, command).outcome(outcome)
        if declared is None or declared.condition.external is None:
            raise Rejected(f"`{command}` has no external outcome `{outcome}`")
        self._world.forced[command] = outcome, times

    def redeliver_event(self, event: str) -> None:
        if not self.observe_events(event):
            raise Rejected(f"no `{event}` has been emitted")
        self._bus.redeliver(event)

    def observe_invocations(self, binding: str, command: str) -> Sequence[Fields]:
        invokes = self._declared(Kind.BINDING, binding).command
        return list(self._bus.invocations[binding]) if invokes == command else []

    def is_settled(self) -> bool:
        return True

    def _invoke(self, command: str, given: Fields, caller: Fields | None = None) -> CommandResult:
        if command not in self._orders:
            self._orders[command] = precedence(self.model, self.model.commands[command])
        return self._world.invoke(self._orders[command], given, caller or {}, self._instant())

    def _instant(self) -> str:
        return self._now or format_instant(int(time.time()))

    def _declared(self, kind: Kind, name: str) -> Any:
        declaration = self.model.family(kind).get(name)
        if declaration is None:
            raise Rejected(f"the specification has no {kind} `{name}`")
        return declaration

    def _check(self, fields: tuple[Field, ...], values: Mapping[str, Any], root: str) -> None:
        if problem := misfit(self.model, Struct(fields), dict(values), root):
            raise Rejected(problem)
