"""A target's answers, checked and turned into the JSON-shaped values that the runner judges."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

import msgspec
from attrs import evolve

from ess import exact_json
from ess.conform.target import (
    CommandRequest,
    CommandResult,
    Event,
    Exchange,
    Fields,
    Implementation,
    Target,
    Unavailable,
    ViewRequest,
    ViewResult,
)
from ess.model.data import Value, shortest

MAX_NESTING = 128
MAX_EXPONENT = 512

_Answer = TypeVar("_Answer")


class Checked(Target):
    """The same target. A method that it lacks has the protocol's default."""

    def __init__(self, target: Target) -> None:
        missing = [name for name in ("begin_scenario", "execute_command") if not hasattr(target, name)]
        if missing:
            raise Unavailable(f"a {type(target).__name__} is no target: it has no `{missing[0]}`")
        identity = getattr(target, "implementation", None)
        if not isinstance(identity, Implementation):
            raise Unavailable("a target needs the attribute `implementation = Implementation(name, version)`")
        self._target, self.implementation = target, Implementation(str(identity.name), str(identity.version))

    def begin_scenario(self, scenario: str) -> None:
        self._ask("begin_scenario", scenario)

    def end_scenario(self, scenario: str) -> None:
        self._ask("end_scenario", scenario)

    def execute_command(self, request: CommandRequest) -> CommandResult:
        result = _typed(self._ask("execute_command", request), CommandResult)
        events = [_typed(event, Event) for event in result.events]
        return evolve(
            result,
            events=[Event(event.name, _fields(event.payload)) for event in events],
            error_fields=_fields(result.error_fields),
            response=None if result.response is None else _fields(result.response),
        )

    def query_view(self, request: ViewRequest) -> ViewResult:
        result = _typed(self._ask("query_view", request), ViewResult)
        return ViewResult([_fields(row) for row in result.rows], result.total)

    def observe_events(self, event: str) -> Sequence[Fields]:
        return [_fields(payload) for payload in self._ask("observe_events", event)]

    def force_outcome(self, command: str, outcome: str, times: int) -> None:
        self._ask("force_outcome", command, outcome, times)

    def redeliver_event(self, event: str) -> None:
        self._ask("redeliver_event", event)

    def observe_invocations(self, binding: str, command: str) -> Sequence[Fields]:
        return [_fields(given) for given in self._ask("observe_invocations", binding, command)]

    def is_settled(self) -> bool:
        return self._ask("is_settled") is True

    def last_exchange(self) -> Exchange | None:
        exchange = self._ask("last_exchange")
        return exchange if isinstance(exchange, Exchange) else None

    def redacted(self, text: str) -> str:
        return str(self._ask("redacted", text))

    def _ask(self, method: str, *arguments: object) -> Any:
        if hasattr(self._target, method):
            return getattr(self._target, method)(*arguments)
        return getattr(Target, method)(self, *arguments)


def _typed(answer: object, wanted: type[_Answer]) -> _Answer:
    if not isinstance(answer, wanted):
        raise Unavailable(f"the target gave a {type(answer).__name__} in place of a {wanted.__name__}")
    return answer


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
