"""The bindings that a command sets off. A scenario waits for those that store something, or never looks."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from ess.conform.matching import same
from ess.conform.steps import EventuallyEvent, Step
from ess.conform.synthesis.happening import decide, happen
from ess.conform.synthesis.stage import Stage
from ess.conform.synthesis.stand_ins import NOW, Names, term
from ess.conform.synthesis.story import Backlog, Happening, Story, Stuck
from ess.model.calls import Call, Rows
from ess.model.commands import Outcome
from ess.model.data import OPEN, Value, is_determined
from ess.model.effects import mapped
from ess.model.precedence import Answer, NoAnswer
from ess.model.types import OptionalOf
from ess.model.wiring import Binding
from ess.semantics import value_at

_MOST_DELIVERIES = 20
Payload = Mapping[str, Value]
Events = tuple[tuple[str, Payload], ...]


class Footprint(NamedTuple):
    """Of a binding, and of all that it sets off in turn."""

    commands: frozenset[str]
    writes: frozenset[str]
    touches: frozenset[str]
    events: frozenset[str]


class Settled(NamedTuple):
    happening: Happening
    waits: tuple[Step, ...]
    events: Events
    backlog: Backlog


class Reactions:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.model = stage, stage.model
        self.footprint = cache(self._footprint)

    def set_off_by(self, events: Iterable[str]) -> list[Binding]:
        return [
            binding for event in events for binding in self.model.reactions.get(event, ()) if binding.command
        ]

    def next_in_line(self, binding: Binding) -> list[Binding]:
        return self.set_off_by(self._events(binding))

    def _events(self, binding: Binding) -> list[str]:
        events = [
            event for each in self.model.commands[binding.command or ""].outcomes for event in each.emits
        ]
        escalation = binding.failure and binding.failure.escalation
        return [*events, escalation] if escalation else events

    def _footprint(self, name: str) -> Footprint:
        chain, pending = {name}, [self.model.bindings[name]]
        while pending:
            fresh = [each for each in self.next_in_line(pending.pop()) if each.name not in chain]
            chain.update(each.name for each in fresh)
            pending += fresh
        roles = [self.stage.roles[self.model.bindings[each].command or ""] for each in chain]
        return Footprint(
            frozenset(role.command.name for role in roles),
            frozenset(entity for role in roles for entity in role.writes),
            frozenset(entity for role in roles for entity in role.touches),
            frozenset(event for each in chain for event in self._events(self.model.bindings[each])),
        )

    def answer(
        self, binding: Binding, event: Payload, rows: Rows, names: Names, forced: str | None = None
    ) -> tuple[Answer, Call]:
        """What the binding's command answers to one delivery."""
        role = self.stage.roles[binding.command or ""]
        unmapped = {
            each.name: None if isinstance(each.type, OptionalOf) else OPEN for each in role.command.input
        }
        caller = {each.name: OPEN for each in role.attributes}
        call = Call(unmapped | mapped(self.model, binding, event), rows, caller, NOW, forced)
        if not all(is_determined(value_at(call.input, path)) for path in role.identifiers):
            return NoAnswer.UNDECIDED, call
        return decide(role, call, names), call

    def settle(self, before: Story, happening: Happening) -> Settled:
        settled = Settled(happening, (), (*before.events, *happening.events), before.backlog)
        if not happening.events:
            return settled
        queue = deque(self._deliveries(happening.events))
        for _ in range(_MOST_DELIVERIES):
            if not queue:
                break
            binding, event = queue.popleft()
            footprint = self.footprint(binding.name)
            if not footprint.writes:
                unawaited = (*settled.backlog.unawaited, (binding, event))
                settled = settled._replace(backlog=replace(settled.backlog, unawaited=unawaited))
            elif self._races(footprint, queue, settled.backlog):
                settled = self._unsettled(settled, binding)
            else:
                settled = self._delivered(settled, binding, event, queue)
        for binding, _ in queue:
            settled = self._unsettled(settled, binding)
        return settled

    def _deliveries(self, events: Iterable[tuple[str, Payload]]) -> list[tuple[Binding, Payload]]:
        return [(binding, payload) for name, payload in events for binding in self.set_off_by([name])]

    def _races(
        self, footprint: Footprint, queue: Iterable[tuple[Binding, Payload]], backlog: Backlog
    ) -> bool:
        others = [self.footprint(other.name) for other, _ in queue]
        return not footprint.touches.isdisjoint([*backlog.unsettled, *backlog.contested]) or any(
            other.writes & footprint.touches or (other.writes and other.touches & footprint.writes)
            for other in others
        )

    def _unsettled(self, settled: Settled, binding: Binding) -> Settled:
        unsettled = dict.fromkeys(sorted(self.footprint(binding.name).writes), binding.name) | {
            **settled.backlog.unsettled
        }
        unawaited = (*settled.backlog.unawaited, (binding, {}))
        return settled._replace(backlog=replace(settled.backlog, unsettled=unsettled, unawaited=unawaited))

    def _delivered(
        self, settled: Settled, binding: Binding, event: Payload, queue: deque[tuple[Binding, Payload]]
    ) -> Settled:
        now, backlog, role = settled.happening, settled.backlog, self.stage.roles[binding.command or ""]
        answer, call = self.answer(binding, event, now.rows, now.names)
        if not isinstance(answer, Outcome):
            return self._unsettled(settled, binding)
        if answer.error is not None:
            if binding.failure is None or binding.failure.escalation in self.model.reactions:
                return self._unsettled(settled, binding)
            contested = dict.fromkeys(role.touches, binding.name) | {**backlog.contested}
            return settled._replace(
                backlog=replace(backlog, contested=contested, unawaited=(*backlog.unawaited, (binding, {})))
            )
        try:
            then = happen(role, answer, call, now.names, captures=False)
        except Stuck:
            return self._unsettled(settled, binding)
        sign = self._sign(then, settled.events, [each for each, _ in (*backlog.unawaited, *queue)])
        if sign is None:
            return self._unsettled(settled, binding)
        queue += self._deliveries(then.events)
        rewritten = {**backlog.rewritten, **({answer.effect.entity: binding.name} if answer.effect else {})}
        return Settled(
            replace(now, rows=then.rows, names=then.names),
            (*settled.waits, sign),
            (*settled.events, *then.events),
            replace(backlog, rewritten=rewritten),
        )

    def _sign(self, delivery: Happening, earlier: Events, under_way: Iterable[Binding]) -> Step | None:
        """A wait that only this delivery can end: for an event, or values of one, that nothing else has."""
        busy = {event for each in under_way for event in self.footprint(each.name).events}
        for name, payload in delivery.events:
            others = [each for event, each in earlier if event == name]
            values = (
                {key: found for key, value in payload.items() if (found := term(value, delivery.names))}
                if others
                else {}
            )
            if name not in busy and all(
                any(_surely_differ(payload[key], other[key], delivery.names) for key in values)
                for other in others
            ):
                return EventuallyEvent(event=name, derived=values)
        return None

    def drained(self, story: Story, command: str) -> tuple[Step, ...]:
        """Steps that wait for earlier deliveries to `command`, which could use up a forced outcome."""
        waits: list[Step] = []
        seen = {name for name, _ in story.events}
        for binding, event in story.backlog.unawaited:
            if command not in self.footprint(binding.name).commands:
                continue
            is_direct = not any(
                command in self.footprint(each.name).commands for each in self.next_in_line(binding)
            )
            is_known = bool(event) or not binding.mapping
            answer = (
                self.answer(binding, event, story.rows, story.names)[0] if is_direct and is_known else None
            )
            signs = [name for name in answer.emits if name not in seen] if isinstance(answer, Outcome) else []
            if not signs or self.stage.roles[command].touches:
                cause = f"the binding `{binding.name}` may take the outcome that is forced on `{command}`"
                raise Stuck(cause, "give the set-up a way that does not set that binding off")
            seen.update(signs)
            waits.append(EventuallyEvent(event=signs[0]))
        return tuple(waits)


def check_is_settled(story: Story, entities: Iterable[str], *, to_write: bool) -> None:
    backlog = story.backlog
    for entity in entities:
        binding = backlog.unsettled.get(entity) or (backlog.contested.get(entity) if to_write else None)
        if binding:
            cause = f"the binding `{binding}` may change a `{entity}`, and nothing shows when it is done"
            raise Stuck(
                cause,
                "map its inputs from determined fields, and let its command emit an event of its own",
            )


def _surely_differ(one: Value, other: Value, names: Names) -> bool:
    return term(other, names) is not None and not same(one, other)
