"""A target held to the protocol: it answers in time, and in the JSON-shaped values that the runner judges."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, Self, TypeVar

import msgspec
from attrs import evolve

from ess import exact_json
from ess.conform.target import (
    Awaited,
    AwaitRequest,
    CommandRequest,
    CommandResult,
    Elapsed,
    Event,
    Exchange,
    Fields,
    FixturesRequest,
    Implementation,
    Scan,
    Target,
    Unavailable,
    ViewRequest,
    ViewResult,
)
from ess.model.data import Value, shortest

MAX_NESTING = 128
MAX_EXPONENT = 512
_REPEAT_SECONDS = 0.5
_GRACE_SECONDS = 5.0
_ENDED_IN_ERROR = 3

_Answer = TypeVar("_Answer")


class _Overdue(BaseException):
    """Not an `Exception`, which a target's own handlers would swallow."""


class TimeLimit:
    """For a target in this process. A signal interrupts it, so it stays in the thread that made it.

    If that does not bring it back, the process ends. Use it in a `with` block, in the main thread.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = self._allowed = seconds
        self._due, self._closed = math.inf, threading.Event()

    def __enter__(self) -> Self:
        self._previous = signal.signal(signal.SIGALRM, self._interrupt)
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        signal.signal(signal.SIGALRM, self._previous)

    @contextlib.contextmanager
    def answering(self, extra: float = 0) -> Iterator[None]:
        """Raises `Unavailable` if the block overruns, whatever the target made of the interruption."""
        self._allowed = self._seconds + extra
        due = self._due = time.monotonic() + self._allowed
        try:
            try:
                signal.setitimer(signal.ITIMER_REAL, self._allowed or _REPEAT_SECONDS, _REPEAT_SECONDS)
                yield
            finally:
                self._due = math.inf
                signal.setitimer(signal.ITIMER_REAL, 0)
        except (_Overdue, Exception):
            if time.monotonic() < due:
                raise
        if time.monotonic() >= due:
            raise Unavailable(self._complaint)

    @property
    def _complaint(self) -> str:
        return f"the target gave no answer within {self._allowed:g} s"

    def _interrupt(self, *_: object) -> None:
        if time.monotonic() >= self._due:
            raise _Overdue

    def _watch(self) -> None:
        while not self._closed.wait(_REPEAT_SECONDS):
            if time.monotonic() > self._due + _GRACE_SECONDS:
                os.write(2, f"Error: {self._complaint}, and could not be interrupted\n".encode())
                os._exit(_ENDED_IN_ERROR)


class Checked(Target):
    """The same target. A method that it lacks has the protocol's default."""

    def __init__(self, target: Target, limit: TimeLimit | None = None) -> None:
        missing = [name for name in ("begin_scenario", "execute_command") if not hasattr(target, name)]
        if missing:
            raise Unavailable(f"a {type(target).__name__} is no target: it has no `{missing[0]}`")
        identity = getattr(target, "implementation", None)
        if not isinstance(identity, Implementation):
            raise Unavailable("a target needs the attribute `implementation = Implementation(name, version)`")
        self._target, self._limit = target, limit
        self.implementation = Implementation(_whole(identity.name), _whole(identity.version))

    def begin_scenario(self, scenario: str) -> None:
        self._ask("begin_scenario", scenario)

    def end_scenario(self, scenario: str) -> None:
        self._ask("end_scenario", scenario)

    def execute_command(self, request: CommandRequest) -> CommandResult:
        return _result(self._ask("execute_command", request))

    def query_view(self, request: ViewRequest) -> ViewResult:
        result = _typed(self._ask("query_view", request), ViewResult)
        return evolve(result, rows=[_fields(row) for row in result.rows])

    def observe_events(self, event: str) -> Sequence[Fields]:
        return [_fields(payload) for payload in self._ask("observe_events", event)]

    def force_outcome(self, command: str, outcome: str, times: int) -> None:
        self._ask("force_outcome", command, outcome, times)

    def redeliver_event(self, event: str) -> None:
        self._ask("redeliver_event", event)

    def observe_invocations(self, binding: str, command: str) -> Sequence[Fields]:
        return [_fields(given) for given in self._ask("observe_invocations", binding, command)]

    def deliver_event(self, event: str, authority: str, payload: Fields, context: Fields) -> None:
        self._ask("deliver_event", event, authority, payload, context)

    def establish_entity(self, entity: str, identity: Value, fields: Fields, state: str) -> None:
        self._ask("establish_entity", entity, identity, fields, state)

    def fixture_values(self, request: FixturesRequest) -> Fields:
        return _fields(self._ask("fixture_values", request))

    def mark_instant(self, instant: str) -> None:
        self._ask("mark_instant", instant)

    def observe_elapsed(self, instant: str, hold: int, watching: str | None) -> Elapsed:
        return _typed(self._ask("observe_elapsed", instant, hold, watching, waiting=hold), Elapsed)

    def scan_view(self, request: ViewRequest, stop_after: int) -> Scan:
        return _typed(self._ask("scan_view", request, stop_after), Scan)

    def await_outcome(self, request: AwaitRequest) -> Awaited:
        answer = _typed(self._ask("await_outcome", request, waiting=request.within or 0), Awaited)
        result = None if answer.result is None else _result(answer.result)
        return Awaited(result, _fields(answer.input), answer.milliseconds)

    def checks_grants(self) -> bool:
        return self._ask("checks_grants") is True

    def parses_input(self) -> bool:
        return self._ask("parses_input") is True

    def is_settled(self) -> bool:
        return self._ask("is_settled") is True

    def last_exchange(self) -> Exchange | None:
        exchange = self._ask("last_exchange")
        return exchange if isinstance(exchange, Exchange) else None

    def redacted(self, text: str) -> str:
        return str(self._ask("redacted", text))

    def _ask(self, method: str, *arguments: object, waiting: int = 0) -> Any:
        if hasattr(self._target, method):
            with self._limit.answering(waiting) if self._limit else contextlib.nullcontext():
                return getattr(self._target, method)(*arguments)
        return getattr(Target, method)(self, *arguments)


def _whole(text: object) -> str:
    """Half a surrogate pair is written out, since evidence that held one could not be read."""
    return str(text).encode(errors="backslashreplace").decode()


def _typed(answer: object, wanted: type[_Answer]) -> _Answer:
    if not isinstance(answer, wanted):
        raise Unavailable(f"the target gave a {type(answer).__name__} in place of a {wanted.__name__}")
    return answer


def _result(answer: object) -> CommandResult:
    result = _typed(answer, CommandResult)
    events = [_typed(event, Event) for event in result.events]
    return evolve(
        result,
        events=[Event(event.name, _fields(event.payload)) for event in events],
        error_fields=_fields(result.error_fields),
        response=None if result.response is None else _fields(result.response),
    )


def _fields(answer: object) -> Fields:
    try:
        return _typed(as_value(answer), dict)
    except (TypeError, ValueError) as problem:
        raise Unavailable(f"the target gave a value that JSON cannot hold: {problem}") from problem


def as_value(given: object, depth: int = 0) -> Value:
    """A copy in the model's terms: a `UUID`, `datetime` or dataclass is as in JSON, and `1.0` is `1`."""
    if depth > MAX_NESTING:
        raise ValueError(f"it nests deeper than the limit of {MAX_NESTING}")
    if given is None or isinstance(given, bool):
        return given
    if type(given) is str:
        return given if given.isascii() else given.encode().decode()  # Refuses half a surrogate pair.
    if isinstance(given, Mapping):
        return {_key(key): as_value(member, depth + 1) for key, member in given.items()}
    if isinstance(given, list | tuple):
        return [as_value(item, depth + 1) for item in given]
    if type(given) is int or isinstance(given, Decimal | float):
        return _exact(Decimal(str(given) if isinstance(given, float) else given))
    return as_value(msgspec.to_builtins(given, builtin_types=(Decimal,)), depth + 1)


def _key(key: object) -> str:
    value = as_value(key)
    return value if isinstance(value, str) else exact_json.compact(value)


def _exact(number: Decimal) -> int | Decimal:
    if not number.is_finite() or abs(number.adjusted()) > MAX_EXPONENT:
        raise ValueError("a number is out of range")
    return shortest(number)
