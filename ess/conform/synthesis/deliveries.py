"""The bindings that a call sets off. A scenario waits for those that store something, or never looks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from attrs import evolve, frozen

from ess.conform.matching import same
from ess.conform.steps import EventuallyEvent, Step
from ess.conform.synthesis.history import Backlog, Delivery, Events, History, Untestable
from ess.conform.synthesis.values import Names, term
from ess.model.commands import Origin, Outcome
from ess.model.data import Value
from ess.model.system import Model
from ess.model.wiring import Binding
from ess.model.wiring import Step as ComponentStep
from ess.semantics import Program, Reading, Rows, System
from ess.semantics.program import Reaction
from ess.semantics.step import Fields

MAX_DELIVERIES = 20
"""After one call. A scenario does not wait for more."""


class WatchedSystem(System):
    """Keeps apart what each delivery did. A round of a component's step counts as one."""

    def __init__(self, program: Program, reading: Reading, rows: Rows | None = None) -> None:
        super().__init__(program, reading, rows)
        self.deliveries: list[Delivery] = []

    def react(self, reaction: Reaction, names: Fields, now: Value) -> None:
        start, is_certain = self._mark(), self.reading.selects(reaction.guard, names) is not None
        super().react(reaction, names, now)
        self._note(reaction.binding, names[Origin.EVENT], start, is_certain)

    def run_step(self, component: str, level: ComponentStep, now: Value) -> bool:
        start, has_changed = self._mark(), super().run_step(component, level, now)
        if has_changed:
            self._note(Binding(component, None, level.command, {}, None), {}, start, False)
        return has_changed

    def _mark(self) -> tuple[int, int, tuple[Binding, ...]]:
        return len(self.invocations), len(self.published), tuple(each.binding for each, _ in self.pending)

    def _note(
        self, binding: Binding, payload: Fields, start: tuple[int, int, tuple[Binding, ...]], is_certain: bool
    ) -> None:
        invocations, events = tuple(self.invocations[start[0] :]), tuple(self.published[start[1] :])
        is_answered = all(
            isinstance(each.result.answer, Outcome) and each.result.is_certain for each in invocations
        )
        self.deliveries.append(
            Delivery(binding, payload, start[2], invocations, events, is_certain and is_answered)
        )


class _Touching(Protocol):
    @property
    def writes(self) -> tuple[str, ...]: ...
    @property
    def touches(self) -> tuple[str, ...]: ...


@frozen
class Footprint:
    """Of a command, and of all that it sets off in turn."""

    commands: frozenset[str]
    writes: frozenset[str]
    touches: frozenset[str]
    events: frozenset[str]


class Deliveries:
    def __init__(self, model: Model, command: Callable[[str], _Touching]) -> None:
        self.model, self._command = model, command
        self._footprints: dict[str, Footprint] = {}

    def footprint(self, binding: Binding) -> Footprint:
        if binding.name not in self.model.bindings:
            return self._footprint(binding)
        if binding.name not in self._footprints:
            self._footprints[binding.name] = self._footprint(binding)
        return self._footprints[binding.name]

    def _footprint(self, first: Binding) -> Footprint:
        chain, names, events = [first], {first.name}, set[str]()
        for binding in chain:
            events.update(emitted := self._events(binding))
            fresh = [each for each in self._set_off_by(emitted) if each.name not in names]
            names.update(each.name for each in fresh)
            chain += fresh
        commands = {each.command or "": self._command(each.command or "") for each in chain}
        return Footprint(
            frozenset(commands),
            frozenset(entity for each in commands.values() for entity in each.writes),
            frozenset(entity for each in commands.values() for entity in each.touches),
            frozenset(events),
        )

    def _set_off_by(self, events: Iterable[str]) -> list[Binding]:
        return [each for event in events for each in self.model.reactions.get(event, ()) if each.command]

    def _events(self, binding: Binding) -> list[str]:
        outcomes = self.model.commands[binding.command or ""].outcomes
        failures = (binding.failure, *binding.refusal_policies.values())
        escalations = [each.escalation for each in failures if each and each.escalation]
        return list(dict.fromkeys([*(event for each in outcomes for event in each.emits), *escalations]))

    def settle(
        self, deliveries: Sequence[Delivery], events: Events, backlog: Backlog, names: Names
    ) -> tuple[list[Step], Backlog]:
        """The steps that wait for the rows that the deliveries leave, and what no step can wait for."""
        waits: list[Step] = []
        for number, delivery in enumerate(deliveries):
            events, footprint = (*events, *delivery.events), self.footprint(delivery.binding)
            is_sure = delivery.is_certain and number < MAX_DELIVERIES and not self.races(delivery, backlog)
            results = [each.result for each in delivery.invocations]
            if delivery.is_certain and not results:
                continue
            if not footprint.writes:
                backlog = evolve(backlog, unawaited=(*backlog.unawaited, delivery))
            elif is_sure and not any(each.is_accepted or each.changed for each in results):
                backlog = self._refused(delivery, backlog)
            elif is_sure and (sign := self._sign(delivery, events, backlog, names)):
                waits.append(sign)
                written = (entity for each in results for entity, _ in each.changed)
                backlog = evolve(backlog, rewritten=backlog.rewritten.union(written))
            else:
                backlog = self._unsettled(delivery, backlog)
        return waits, backlog

    def races(self, delivery: Delivery, backlog: Backlog) -> bool:
        own, others = self.footprint(delivery.binding), map(self.footprint, delivery.waiting)
        return not own.touches.isdisjoint([*backlog.unsettled, *backlog.contested]) or any(
            other.writes & own.touches or (other.writes and other.touches & own.writes) for other in others
        )

    def _refused(self, delivery: Delivery, backlog: Backlog) -> Backlog:
        binding = delivery.binding
        if binding.failure is None or self._set_off_by(name for name, _ in delivery.events):
            return self._unsettled(delivery, backlog)
        contested = dict.fromkeys(self._command(binding.command or "").touches, binding.name)
        return evolve(
            backlog, contested={**contested, **backlog.contested}, unawaited=(*backlog.unawaited, delivery)
        )

    def _unsettled(self, delivery: Delivery, backlog: Backlog) -> Backlog:
        unsettled = dict.fromkeys(sorted(self.footprint(delivery.binding).writes), delivery.binding.name)
        unawaited = (*backlog.unawaited, evolve(delivery, is_certain=False))
        return evolve(backlog, unsettled={**unsettled, **backlog.unsettled}, unawaited=unawaited)

    def _sign(self, delivery: Delivery, events: Events, backlog: Backlog, names: Names) -> Step | None:
        """A wait that only this delivery can end: for an event, or values of one, that nothing else has."""
        unsure = [each.binding for each in backlog.unawaited if not self._is_foreseen(each)]
        busy = {event for each in (*delivery.waiting, *unsure) for event in self.footprint(each).events}
        for name, payload in delivery.events:
            others = [each for event, each in events if event == name and each is not payload]
            terms = {key: term(value, names) for key, value in payload.items()} if others else {}
            values = {key: each for key, each in terms.items() if each is not None}
            if name not in busy and all(
                any(term(other[key], names) and not same(payload[key], other[key]) for key in values)
                for other in others
            ):
                return EventuallyEvent(event=name, derived=values)
        return None

    def _is_foreseen(self, delivery: Delivery) -> bool:
        """Whether it does the same whenever it comes."""
        return delivery.is_certain and not self.footprint(delivery.binding).touches

    def drained(self, history: History, command: str) -> list[Step]:
        """Steps that wait for earlier deliveries to `command`, which could use up a forced outcome."""
        waits = []
        for each in history.backlog.unawaited:
            if command not in self.footprint(each.binding).commands:
                continue
            is_sure = self._is_foreseen(each)
            if is_sure and each.binding.command != command:
                continue
            alone = evolve(each, waiting=())
            if not (sign := is_sure and self._sign(alone, history.events, history.backlog, history.names)):
                cause = (
                    f"the binding `{each.binding.name}` may take the outcome that is forced on `{command}`"
                )
                raise Untestable(cause, "give the set-up a way that does not set that binding off")
            waits.append(sign)
        return waits
