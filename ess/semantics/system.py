"""A whole system: a call, then the bindings and the steps that it sets off, until all is at rest."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Mapping
from typing import Self

from attrs import evolve, frozen

from ess.model.commands import Origin, Outcome
from ess.model.data import OPEN, Value
from ess.model.refs import Kind
from ess.model.scopes import caller_attributes
from ess.model.wiring import Delivery, Failure, Policy, Step
from ess.semantics.evaluation import Rows
from ess.semantics.program import Program, Reaction
from ess.semantics.query import Page, query
from ess.semantics.rules import NoAnswer, Rule
from ess.semantics.step import Call, Fields, Reading, Result, step

MAX_DELIVERIES = 100
"""To one binding after one request. It ends a cycle, and is per binding so that no other is starved."""
MAX_ATTEMPTS = 1000
MAX_ROUNDS = 64

_DROP = Failure(Policy.DROP)


@frozen
class Invocation:
    """A call that the system made itself."""

    by: str
    """A binding, or the component of a step."""
    call: Call
    result: Result


class System:
    """Its state is `rows`, `forced` and the two logs. `copy` is cheap: no row changes in place."""

    def __init__(self, program: Program, reading: Reading, rows: Rows | None = None) -> None:
        self.program, self.model, self.reading = program, program.model, reading
        self.rows: Rows = rows or {}
        self.forced: dict[str, tuple[str, int]] = {}
        """By command: the external outcome, and for how many more invocations."""
        self.published: list[tuple[str, Fields]] = []
        self.invocations: list[Invocation] = []
        self.pending: deque[tuple[Reaction, Fields]] = deque()

    def copy(self, reading: Reading) -> Self:
        twin = type(self)(self.program, reading, self.rows)
        twin.forced, twin.published, twin.invocations = (
            {**self.forced},
            [*self.published],
            [*self.invocations],
        )
        return twin

    def execute(self, call: Call, aim: Rule | None = None) -> Result:
        """The result is the command's own. By the time that it returns, all that it set off has run."""
        self.forced |= call.forcing
        result = self._invoke(call, aim)
        self._publish(result.events)
        self._settle(call.now)
        return result

    def query(self, call: Call) -> Page | NoAnswer:
        return query(self.program.view(call.name), call, self.rows, self.reading)

    def deliver(self, event: str, authority: str, payload: Fields, context: Fields, now: Value) -> None:
        """An event from outside, with the facts of the channel that brought it."""
        self.pending += (
            (each, {Origin.EVENT: payload, Origin.CONTEXT: context})
            for each in self.program.reactions(event)
            if each.binding.context_authority in (None, authority)
        )
        self._settle(now)

    def redeliver(self, event: str, now: Value) -> None:
        """The latest such event, to the bindings that may get one twice."""
        payload = next(payload for name, payload in reversed(self.published) if name == event)
        again = (
            each for each in self.program.reactions(event) if each.binding.delivery is Delivery.AT_LEAST_ONCE
        )
        self.pending += ((each, _from_inside(payload)) for each in again)
        self._settle(now)

    def tick(self, binding: str, context: Fields, read: Fields, now: Value) -> None:
        """One period of a periodic binding."""
        self.pending.append(
            (self.program.reaction(binding), {Origin.HOST_CONTEXT: context, Origin.HOST_READ: read})
        )
        self._settle(now)

    def run_timer(self, component: str, command: str, now: Value) -> None:
        """One period of a component's `time` step."""
        self.reading.touch(Kind.COMPONENT, component)
        inputs = self.model.commands[command].input
        self._send(
            component,
            command,
            self.reading.completed(command, inputs, {each.name: OPEN for each in inputs}),
            now,
        )
        self._settle(now)

    def _invoke(self, call: Call, aim: Rule | None = None) -> Result:
        outcome, times = self.forced.get(call.name, (call.forced, 0))
        forced = evolve(call, forced=outcome) if times else call
        result = step(self.program.command(call.name), forced, self.rows, self.reading, aim)
        if times and result.answer not in (NoAnswer.DENIED, NoAnswer.REJECTED):
            del self.forced[call.name]
            self.forced |= {call.name: (outcome, times - 1)} if outcome and times > 1 else {}
        self.rows = result.rows
        return result

    def _publish(self, events: Iterable[tuple[str, Fields]]) -> None:
        for name, payload in events:
            self.published.append((name, payload))
            if name in self.model.reactions:
                self.pending += ((each, _from_inside(payload)) for each in self.program.reactions(name))

    def _settle(self, now: Value) -> None:
        if not self.pending and not self.program.level_steps:
            return
        deliveries: Counter[str] = Counter()
        for _ in range(MAX_ROUNDS):
            while self.pending:
                reaction, names = self.pending.popleft()
                deliveries[reaction.binding.name] += 1
                if deliveries[reaction.binding.name] <= MAX_DELIVERIES:
                    self.react(reaction, names, now)
            # A list, so that every step runs in each round.
            if not any([self.run_step(component, each, now) for component, each in self.program.level_steps]):  # noqa: C419
                return

    def react(self, reaction: Reaction, names: Fields, now: Value) -> None:
        binding, reading = reaction.binding, self.reading
        reading.touch(Kind.BINDING, binding.name)
        if reading.settled(reading.value(reaction.guard, names)) is not True:
            return
        given = reading.completed(binding.name, reaction.fields, reading.value(reaction.input, names))
        for attempt in range(1, MAX_ATTEMPTS + 1):
            was_forced = reaction.command in self.forced
            result = self._send(binding.name, reaction.command, given, now)
            if result.is_accepted:
                return
            refusal = result.answer if isinstance(result.answer, Outcome) else Outcome("")
            failure = binding.refusal_policies.get(refusal.name) or binding.failure or _DROP
            is_final = refusal.name in failure.final or refusal.error in failure.final
            # With no outside cause, an endless retry would get the same answer for ever.
            may_go_on = was_forced if failure.attempts is None else attempt < failure.attempts
            if failure.policy is not Policy.RETRY or is_final or not may_go_on:
                break
        if failure.escalation is not None:
            fields = self.model.events[failure.escalation].fields
            reading.touch(Kind.EVENT, failure.escalation)
            payload = reading.completed(failure.escalation, fields, {each.name: OPEN for each in fields})
            self._publish([(failure.escalation, payload)])

    def _send(self, sender: str, command: str, given: Fields, now: Value) -> Result:
        attributes = caller_attributes(self.model, command)
        caller = self.reading.completed(Origin.CALLER, attributes, {each.name: OPEN for each in attributes})
        call = Call(command, given, None, caller, now, is_trusted=True)
        result = self._invoke(call)
        self.invocations.append(Invocation(sender, call, result))
        self._publish(result.events)
        return result

    def run_step(self, component: str, level: Step, now: Value) -> bool:
        """Whether it changed anything, or emitted an event that a binding has yet to see."""
        before, page = self.rows, self.query(Call(level.view or "", now=now, is_trusted=True))
        inputs = [each.name for each in self.model.commands[level.command].input]
        for row in page.rows if isinstance(page, Page) else ():
            self.reading.touch(Kind.COMPONENT, component)
            self._send(component, level.command, {name: row[name] for name in inputs if name in row}, now)
        return self.rows != before or bool(self.pending)


def _from_inside(payload: Fields) -> Mapping[str, Value]:
    return {Origin.EVENT: payload, Origin.CONTEXT: OPEN}
