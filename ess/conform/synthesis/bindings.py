"""Scenarios for each binding: its flow, redelivery, mapping and failure policy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from ess.conform import steps
from ess.conform.steps import OutcomeName, Step
from ess.conform.synthesis.book import Book, Draft
from ess.conform.synthesis.happening import happen
from ess.conform.synthesis.reactions import check_is_settled
from ess.conform.synthesis.routes import first
from ess.conform.synthesis.story import Stuck
from ess.conform.terms import Given, Observed, Term
from ess.model.commands import Outcome, Read
from ess.model.data import Literal, Value, is_determined
from ess.model.effects import mapped
from ess.model.precedence import Answer
from ess.model.refs import Kind, Ref
from ess.model.scopes import fields_scope
from ess.model.types import fills
from ess.model.wiring import Binding, Delivery, Policy


def write(book: Book, binding: Binding) -> None:
    def add(aspect: str, purpose: str, draft: Callable[[_Triggered], Draft]) -> None:
        name, construct = f"{binding.name}/binding/{aspect}", Ref(Kind.BINDING, binding.name)
        book.write(name, purpose, construct, lambda: draft(_Triggered(book, binding)))

    event, command, failure = binding.event, binding.command, binding.failure
    add("flow", f"`{event}` sets off `{command}`", _Triggered.flow)
    if binding.delivery is Delivery.AT_LEAST_ONCE:
        add(
            "delivery",
            f"`{event}`, delivered twice, still sets off `{command}`",
            partial(_Triggered.flow, again=True),
        )
    if binding.mapping:
        add("mapping", f"`{binding.name}` fills the input of `{command}` as it is mapped", _Triggered.mapping)
    outcomes = book.model.commands[command].outcomes if command else ()
    failures = [each for each in outcomes if each.condition.external is not None and each.error is not None]
    if failure is None or failure.policy is Policy.DROP:
        return
    final = [each for each in failures if each.name in failure.final or each.error in failure.final]
    if passing := [each for each in failures if each not in final]:
        add(
            "on-failure",
            f"`{binding.name}` must {failure.policy} when `{command}` fails",
            partial(_Triggered.failing, refusal=passing[0]),
        )
    for each in final:
        add(
            f"final/{each.name}",
            f"`{binding.name}` does not retry after `{each.name}`",
            partial(_Triggered.counted, refusal=each, times=1),
        )


class _Triggered:
    """The story of the first outcome that emits the binding's event."""

    def __init__(self, book: Book, binding: Binding) -> None:
        if binding.event is None or binding.command is None:
            raise Stuck(
                "its trigger or its command is not modelled",
                "write it with `when.event` and `invoke.command`",
            )
        story = first(book.stories.of, book.stage.emitters.get(binding.event, ()))
        if story is None:
            cause = f"no outcome emits `{binding.event}`, and only a command can start a scenario"
            raise Stuck(cause, "emit it from a command")
        self.book, self.binding, self.story = book, binding, story
        self.event, self.command = binding.event, book.model.commands[binding.command]
        self.reactions, self.scene = book.sender.reactions, story.scene
        self.payload: Mapping[str, Value] = dict(self.scene.happening.events)[self.event]

    def flow(self, again: bool = False) -> Draft:
        outcome = self._accepted()
        redelivery = [steps.RedeliverEvent(self.event)] if again else []
        return self._draft([*redelivery, *self._awaiting(outcome.emits)], self._depends_on(outcome))

    def mapping(self) -> Draft:
        model = self.book.model
        inputs, offered = fields_scope(self.command.input), fields_scope(model.events[self.event].fields)
        values = mapped(model, self.binding, self.payload)
        expected: dict[str, Term] = {}
        for name, source in self.binding.mapping.items():
            if isinstance(source, Literal):
                expected[name] = Given(source.value)
            elif isinstance(source, Read) and (
                is_determined(values[name]) or fills(offered[source.path[0]], inputs[name])
            ):
                expected[name] = Observed(self.event, ".".join(source.path))
        invocation = steps.ExpectInvocation(self.binding.name, self.command.name, expected)
        return self._draft([invocation], self.book.types_in(self.command.input))

    def failing(self, refusal: Outcome) -> Draft:
        failure = self.binding.failure
        assert failure is not None
        if failure.attempts is not None:
            return self.counted(refusal, failure.attempts)
        if failure.escalation is not None:
            awaited, source = self._awaiting([failure.escalation]), [Ref(Kind.EVENT, failure.escalation)]
        else:
            outcome = self._accepted()
            awaited, source = self._awaiting(outcome.emits), self._depends_on(outcome)
        return self._draft(awaited, [*source, *self._depends_on(refusal)], self._forcing(refusal, 1))

    def counted(self, refusal: Outcome, times: int) -> Draft:
        emitted = [name for name, _ in (*self.scene.before.events, *self.scene.happening.events)]
        chained = any(
            self.binding in self.reactions.next_in_line(each)
            for each in self.book.model.bindings.values()
            if each.command
        )
        if emitted.count(self.event) > 1 or chained:
            raise Stuck(
                f"`{self.event}` may be emitted more than once, so invocations cannot be counted",
                "emit it from a command that needs no such set-up",
            )
        invocations = steps.ExpectInvocation(self.binding.name, self.command.name, count=times)
        return self._draft([invocations], self._depends_on(refusal), self._forcing(refusal, times))

    def _answer(self, forced: str | None = None) -> Answer:
        touches = set(self.book.stage.roles[self.command.name].touches)
        check_is_settled(self.scene.before, sorted(touches), to_write=True)
        for other in self._others():
            if self.reactions.footprint(other.name).writes & touches:
                raise Stuck(
                    f"the binding `{other.name}` races it for the same rows", "chain the two through an event"
                )
        now = self.scene.happening
        answer, call = self.reactions.answer(self.binding, self.payload, now.rows, now.names, forced)
        if isinstance(answer, Outcome):
            happen(self.book.stage.roles[self.command.name], answer, call, now.names, captures=False)
        return answer

    def _accepted(self) -> Outcome:
        answer = self._answer()
        if not isinstance(answer, Outcome) or not answer.emits:
            cause = f"the mapped values do not select an outcome of `{self.command.name}` that emits an event"
            raise Stuck(cause, f"determine the mapped fields of `{self.event}` with `payload`")
        return answer

    def _others(self) -> list[Binding]:
        set_off = self.reactions.set_off_by(name for name, _ in self.scene.happening.events)
        return [each for each in set_off if each is not self.binding]

    def _forcing(self, refusal: Outcome, times: int) -> list[Step]:
        name = self.command.name
        rivals = [
            each.name for each in self._others() if name in self.reactions.footprint(each.name).commands
        ]
        if rivals or self.scene.aim.command is self.command:
            who = f"the binding `{rivals[0]}`" if rivals else "the command that triggers it"
            raise Stuck(
                f"{who} would take the outcome that is forced on `{name}`",
                "let the binding invoke a command of its own",
            )
        if self._answer(refusal.name) is not refusal:
            raise Stuck(
                f"the mapped values do not let `{refusal.name}` be the answer",
                f"determine the mapped fields of `{self.event}` with `payload`",
            )
        return [
            *self.reactions.drained(self.scene.before, name),
            steps.ConfigureExternalOutcome(OutcomeName(name, refusal.name), times),
        ]

    def _awaiting(self, events: Iterable[str]) -> list[Step]:
        shape, declared = self.book.results.shape, self.book.model.events
        return [
            steps.EventuallyEvent(event=name, shape=shape(declared[name].fields))
            for name in dict.fromkeys(events)
        ]

    def _depends_on(self, outcome: Outcome) -> list[Ref]:
        said = self.book.said_by(outcome) if outcome.error is None else ()
        return [
            Ref(Kind.OUTCOME, self.command.name, outcome.name),
            *said,
            *self._components(self.command.name),
        ]

    def _components(self, command: str) -> list[Ref]:
        return [Ref(Kind.COMPONENT, each.name) for each in self.book.model.acceptors.get(command, ())]

    def _draft(self, closing: Sequence[Step], source: Iterable[Ref], forcing: Sequence[Step] = ()) -> Draft:
        scene = self.scene
        own = [
            Ref(Kind.BINDING, self.binding.name),
            Ref(Kind.EVENT, self.event),
            Ref(Kind.COMMAND, self.command.name),
        ]
        return Draft(
            (*scene.before.steps, *forcing, *scene.sending, steps.ExpectEvent(event=self.event), *closing),
            [*self.book.under_test(self.story), *own, *self._components(scene.aim.command.name), *source],
            self.story.setup,
        )
