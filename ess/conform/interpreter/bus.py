"""Events, and the bindings that they set off, run until the system is at rest."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable

from ess.conform.interpreter.world import World
from ess.conform.target import CommandResult, Event, Fields
from ess.errors import EssError
from ess.model.effects import mapped
from ess.model.members import Message
from ess.model.types import OptionalOf
from ess.model.wiring import Binding, Delivery, Failure, Policy

MAX_DELIVERIES = 100
"""To one binding after one request. It ends a cycle, and is per binding so that no other is starved."""
MAX_ATTEMPTS = 1000

_DROP = Failure(Policy.DROP)


class Bus:
    def __init__(self, world: World, invoke: Callable[[str, Fields], CommandResult]) -> None:
        self._world, self._model, self._invoke = world, world.model, invoke
        self.published: dict[str, list[Fields]] = defaultdict(list)
        self.invocations: dict[str, list[Fields]] = defaultdict(list)
        """By binding."""
        self._pending: deque[tuple[Binding, Fields]] = deque()

    def publish(self, events: Iterable[Event]) -> None:
        self._enqueue(events)
        self._settle()

    def redeliver(self, event: str) -> None:
        for binding in self._model.reactions.get(event, ()):
            if binding.delivery is Delivery.AT_LEAST_ONCE:
                self._pending.append((binding, self.published[event][-1]))
        self._settle()

    def _enqueue(self, events: Iterable[Event]) -> None:
        for event in events:
            self.published[event.name].append(event.payload)
            self._pending += ((each, event.payload) for each in self._model.reactions.get(event.name, ()))

    def _settle(self) -> None:
        deliveries: Counter[str] = Counter()
        while self._pending:
            binding, payload = self._pending.popleft()
            deliveries[binding.name] += 1
            if binding.command is None or deliveries[binding.name] > MAX_DELIVERIES:
                continue
            try:
                self._enqueue(self._deliver(binding, binding.command, payload))
            except EssError:
                # A value that cannot exist loses this delivery. It is no fault of the command before it.
                continue

    def _deliver(self, binding: Binding, command: str, payload: Fields) -> Iterable[Event]:
        given, failure = self._mapped(binding, command, payload), binding.failure or _DROP
        attempts = min(failure.attempts or MAX_ATTEMPTS, MAX_ATTEMPTS)
        for _ in range(attempts if failure.policy is Policy.RETRY else 1):
            was_forced = command in self._world.forced
            self.invocations[binding.name].append(given)
            result = self._invoke(command, given)
            if result.outcome is not None and result.error is None:
                return result.events
            is_final = result.outcome in failure.final or result.error in failure.final
            # With no outside cause, an endless retry would get the same answer for ever.
            if is_final or (failure.attempts is None and not was_forced):
                break
        if failure.escalation is None:
            return ()
        return [Event(failure.escalation, self._world.completed(self._model.events[failure.escalation], {}))]

    def _mapped(self, binding: Binding, command: str, payload: Fields) -> Fields:
        fields = tuple(
            each
            for each in self._model.commands[command].input
            if each.name in binding.mapping or not isinstance(each.type, OptionalOf)
        )
        return self._world.completed(Message(binding.name, "", fields), mapped(self._model, binding, payload))
