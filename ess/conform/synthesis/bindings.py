"""A binding's scenarios: that an event sets its command off, with which input, and what follows a failure."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial

from attrs import evolve

from ess.conform import steps
from ess.conform.steps import Step
from ess.conform.suite import Obstacle
from ess.conform.synthesis.arranging import Case, first
from ess.conform.synthesis.deliveries import WatchedSystem
from ess.conform.synthesis.drafts import Draft, Drafter, SuiteWriter
from ess.conform.synthesis.history import Delivery, History, Untestable
from ess.conform.synthesis.sending import sent_terms
from ess.conform.synthesis.steering import afterwards
from ess.conform.synthesis.values import NOW, Style, known
from ess.conform.terms import Observed, Term
from ess.logic.symbolic import Symbolic
from ess.model.commands import Origin, Outcome, Read
from ess.model.data import OPEN, is_determined
from ess.model.plain import labelled
from ess.model.predicates import facts_read
from ess.model.refs import Kind, Ref
from ess.model.scopes import fields_scope
from ess.model.types import Field, fills
from ess.model.wiring import Binding, Failure, Policy
from ess.model.wiring import Delivery as Guarantee
from ess.semantics import Call, Expr
from ess.semantics.expressions import TRUE, Constant, Let, Variable, all_of, any_of, defined, holds, negate
from ess.semantics.program import Reaction
from ess.semantics.sources import FORCED
from ess.semantics.step import Fields, call_names

Forcing = Mapping[str, tuple[str, int]]
"""By command: an external outcome, and for how many invocations."""


class BindingScenarios:
    def __init__(self, writer: SuiteWriter, binding: Binding) -> None:
        self.writer, self.model, self.binding = writer, writer.model, binding
        self.event, self.command = binding.event or "", binding.command or ""

    def write(self) -> None:
        binding, event, command = self.binding, self.binding.event, self.binding.command
        self._add("flow", f"`{event}` sets off `{command}`", self._flow)
        if binding.delivery is Guarantee.AT_LEAST_ONCE:
            purpose = f"`{event}`, delivered twice, still sets off `{command}`"
            self._add("delivery", purpose, partial(self._flow, again=True))
        if binding.mapping:
            self._add(
                "mapping", f"`{binding.name}` fills the input of `{command}` as it is mapped", self._mapping
            )
        if binding.where is not None and command:
            self._write_conditions()
        self._write_failures()

    def _add(self, aspect: str, purpose: str, draft: Callable[[], Draft]) -> None:
        name = self.binding.name
        self.writer.write(f"{name}/binding/{aspect}", purpose, Ref(Kind.BINDING, name), draft)

    def _write_conditions(self) -> None:
        name, guard = self.binding.name, self.writer.sender.program.reaction(self.binding.name).guard
        purpose = f"`{name}` skips an event that its condition is"
        self._add("condition-false", f"{purpose} false of", partial(self._skipping, negate(guard)))
        facts = facts_read(self.binding.where) if self.binding.where else ()
        is_absent = any_of(negate(defined(Variable(each.path[0], each.path[1:]))) for each in facts)
        absent = partial(self._skipping, all_of([is_absent, negate(holds(guard))]))
        self.writer.vary(
            f"{name}/binding/condition-absent", f"{purpose} not true of, for an absent value", absent
        )

    def _write_failures(self) -> None:
        binding, failure = self.binding, self.binding.failure
        outcomes = self.model.commands[self.command].outcomes if self.command else ()
        forcible = [
            each for each in outcomes if each.condition.external is not None and each.error is not None
        ]
        for each in forcible if binding.refusal_policies else ():
            if policy := binding.refusal_policies.get(each.name, failure):
                purpose = f"`{binding.name}` must {policy.policy} after `{each.name}`"
                self._add(f"refusal/{each.name}", purpose, partial(self._failing, each, policy))
        if failure is None or failure.policy is Policy.DROP or binding.refusal_policies:
            return
        final = [each for each in forcible if _is_final(each, failure)]
        if passing := [each for each in forcible if each not in final]:
            purpose = f"`{binding.name}` must {failure.policy} when `{self.command}` fails"
            self._add("on-failure", purpose, partial(self._failing, passing[0], failure))
        for each in final:
            purpose = f"`{binding.name}` does not retry after `{each.name}`"
            self._add(f"final/{each.name}", purpose, partial(self._failing, each, failure))

    def _triggered(self, test: Expr) -> History:
        """By the first outcome that emits the event with a payload of which the test is true."""
        if self.binding.periodic:
            cause = f"`{self.binding.name}` runs on its host's timer, which a suite cannot open or watch"
            raise Untestable(cause, "write an authored scenario with `elapsed`", Obstacle.UNSUPPORTED)
        if not self.event or not self.command:
            raise Untestable(
                "its trigger or its command is not modelled",
                "write it with `when.event` and `invoke.command`",
            )
        commands = map(self.writer.sender.command, self.writer.sender.program.emitters.get(self.event, ()))
        cases = [
            Case(each, outcome)
            for each in commands
            for outcome in each.command.outcomes
            if self.event in outcome.emits
        ]
        if not cases:
            cause = f"no outcome emits `{self.event}`, and only a command can start a scenario"
            raise Untestable(cause, "emit it from a command", Obstacle.UNREACHABLE)

        def emitting(case: Case) -> History | None:
            history = self.writer.planner.history(case, alone=True)
            found = self.writer.steering.refined(history, self._of_the_event(test))
            return found if found and self.event in dict(found.last.result.events) else None

        if (history := first(emitting, cases)) is None:
            cause = f"no `{self.event}` was found that surely does, or does not, meet the binding's condition"
            raise Untestable(cause, "determine the fields that it reads with `payload`", Obstacle.NOT_FOUND)
        return history

    def _of_the_event(self, test: Expr) -> Expr:
        return test if test is TRUE else Let(Origin.EVENT, Variable(Origin.PAYLOAD, (self.event,)), test)

    @cached_property
    def _history(self) -> History:
        """If values allow, the command that the binding invokes accepts it and emits an event."""
        if not self.command:
            return self._triggered(TRUE)
        reaction = self.writer.sender.program.reaction(self.binding.name)
        history, rules = self._triggered(reaction.guard), self.writer.sender.command(self.command).rules
        if any(each.result.events for each in self._delivery(history).invocations):
            return history
        succeeds = any_of(rules.reaches(each) for each in rules.rules if each.consequence.emits)
        invoked = afterwards(Let(Origin.INPUT, reaction.input, Let(FORCED, Constant(""), succeeds)))
        return (
            self.writer.steering.refined(history, self._of_the_event(all_of([reaction.guard, invoked])))
            or history
        )

    def _delivery(self, history: History) -> Delivery:
        return next(each for each in history.last.deliveries if each.binding is self.binding)

    def _sure_delivery(self, history: History) -> Delivery:
        deliveries, touches = self.writer.sender.deliveries, self.writer.sender.command(self.command).touches
        history.last.before.backlog.check(touches, to_write=True)
        for other in self._others(history):
            if not deliveries.footprint(other).writes.isdisjoint(touches):
                raise Untestable(
                    f"the binding `{other.name}` races it for the same rows", "chain the two through an event"
                )
        return self._delivery(history)

    def _others(self, history: History) -> list[Binding]:
        emitted = (name for name, _ in history.last.result.events)
        set_off = (each for name in emitted for each in self.model.reactions.get(name, ()))
        return [each for each in set_off if each.command and each is not self.binding]

    def _accepted(self, history: History) -> Outcome:
        delivery = self._sure_delivery(history)
        result = delivery.invocations[-1].result if delivery.is_certain and delivery.invocations else None
        if result and result.is_accepted and not result.events:
            cause = (
                f"`{self.command}` answers `{result.answer.name}` with no event, so nothing shows that it ran"
            )
            raise Untestable(
                cause, "let that outcome emit one, or write an authored scenario that waits in a view"
            )
        if result is None or not isinstance(result.answer, Outcome) or not result.events:
            cause = f"the mapped values do not select an outcome of `{self.command}` that emits an event"
            raise Untestable(cause, f"determine the mapped fields of `{self.event}` with `payload`")
        return result.answer

    def _flow(self, again: bool = False) -> Draft:
        history = self._history
        outcome, redelivery = self._accepted(history), [steps.RedeliverEvent(self.event)] if again else []
        awaited = awaiting(self.writer, history, self._delivery(history))
        return self._draft(history, [*redelivery, *awaited], self._depends_on(outcome))

    def _mapping(self) -> Draft:
        history = self._history
        inputs = fields_scope(self.model.commands[self.command].input)
        offered = fields_scope(self.model.events[self.event].fields)
        calls = self._delivery(history).invocations
        given = calls[0].call.input or {} if calls else {}
        expected: dict[str, Term] = {}
        for name, source in self.binding.mapping.items():
            is_copy = isinstance(source, Read) and source.origin is Origin.EVENT and source.otherwise is None
            if isinstance(source, Read) and is_copy:
                if is_determined(given.get(name)) or fills(offered[source.path[0]], inputs[name]):
                    expected[name] = Observed(self.event, ".".join(source.path))
            elif name in given:
                expected |= known({name: given[name]}, history.last.before.names)
        invocation = steps.ExpectInvocation(self.binding.name, self.command, expected)
        return self._draft(
            history, [invocation], self.writer.types_in(self.model.commands[self.command].input)
        )

    def _skipping(self, test: Expr) -> Draft:
        history = self._triggered(test)
        self._check_can_count(history, 0)
        return self._draft(history, [steps.ExpectInvocation(self.binding.name, self.command, count=0)], [])

    def _failing(self, refusal: Outcome, failure: Failure) -> Draft:
        """With the refusal forced as often as the policy will meet it."""
        is_counted = (
            failure.policy is Policy.DROP or failure.attempts is not None or _is_final(refusal, failure)
        )
        times = 1 if _is_final(refusal, failure) else failure.attempts or 1
        history = self._forced(refusal, times)
        source, delivery = self._depends_on(refusal), self._delivery(history)
        if is_counted:
            self._check_can_count(history, times)
            return self._draft(
                history, [steps.ExpectInvocation(self.binding.name, self.command, count=times)], source
            )
        said = (
            [Ref(Kind.EVENT, failure.escalation)]
            if failure.escalation
            else self._depends_on(self._accepted(history))
        )
        return self._draft(history, list(awaiting(self.writer, history, delivery)), [*said, *source])

    def _forced(self, refusal: Outcome, times: int) -> History:
        last, footprint = self._history.last, self.writer.sender.deliveries.footprint
        rivals = [
            each.name for each in self._others(self._history) if self.command in footprint(each).commands
        ]
        if rivals or last.call.name == self.command:
            who = f"the binding `{rivals[0]}`" if rivals else "the command that triggers it"
            cause = f"{who} would take the outcome that is forced on `{self.command}`"
            raise Untestable(cause, "let the binding invoke a command of its own")
        call = evolve(last.call, forcing={self.command: (refusal.name, times)})
        history = self.writer.sender.send(last.before, call, last.result.rule)
        calls = self._sure_delivery(history).invocations if history else ()
        if history is None or not calls or calls[0].result.answer is not refusal:
            cause = f"the mapped values do not let `{refusal.name}` be the answer"
            raise Untestable(cause, f"determine the mapped fields of `{self.event}` with `payload`")
        return history

    def _check_can_count(self, history: History, times: int) -> None:
        if invocation_count(self.writer, history, self.binding) != times:
            cause = f"`{self.event}` may be emitted more than once, so invocations cannot be counted"
            raise Untestable(cause, "emit it from a command that needs no such set-up")

    def _depends_on(self, outcome: Outcome) -> list[Ref]:
        said = self.writer.said_by(outcome) if outcome.error is None else ()
        return [Ref(Kind.OUTCOME, self.command, outcome.name), *said, *self._components(self.command)]

    def _components(self, command: str) -> list[Ref]:
        return [Ref(Kind.COMPONENT, each.name) for each in self.model.acceptors.get(command, ())]

    def _draft(self, history: History, closing: Sequence[Step], source: Iterable[Ref]) -> Draft:
        last = history.last
        own = [
            Ref(Kind.BINDING, self.binding.name),
            Ref(Kind.EVENT, self.event),
            Ref(Kind.COMMAND, self.command),
        ]
        captures = [each for each in last.closing if isinstance(each, steps.CaptureInstance)]
        return Draft(
            (*last.before.steps, *last.sending, steps.ExpectEvent(event=self.event), *captures, *closing),
            [*self.writer.under_test(history), *own, *self._components(last.call.name), *source],
            history.setup,
        )


class OutsideBindingScenarios(BindingScenarios):
    """Of a binding with `context_fields`. No command emits its event, so the scenario delivers it."""

    def _flow(self, again: bool = False) -> Draft:
        history, arrival, delivery = self._delivered()
        calls = [arrival] * (1 + again)
        invoked = steps.ExpectInvocation(self.binding.name, self.command)
        return self._after(history, [*calls, invoked, *self._sure_events(history, delivery)], delivery)

    def _mapping(self) -> Draft:
        """Under two contexts, so that a system which keeps the first, or has a fixed one, fails."""
        history, made = self.writer.planner.plain.opening, list[Step]()
        for serial in (0, 1):
            arrival, delivery = self._arrival(history, self._reaction.guard, serial)
            given = known(delivery.invocations[0].call.input or {}, history.names)
            made += [arrival, steps.ExpectInvocation(self.binding.name, self.command, given)]
        return self._after(history, made, delivery)

    def _skipping(self, test: Expr) -> Draft:
        history = self.writer.planner.plain.opening
        arrival, delivery = self._arrival(history, test)
        silent = steps.ExpectInvocation(self.binding.name, self.command, count=0)
        return self._after(history, [arrival, silent], delivery)

    def _failing(self, refusal: Outcome, failure: Failure) -> Draft:
        times = 1 if _is_final(refusal, failure) else failure.attempts or 1
        history, arrival, delivery = self._delivered({self.command: (refusal.name, times)})
        calls = delivery.invocations
        if self._has_rivals() or not delivery.is_certain or calls[0].result.answer is not refusal:
            cause = f"no delivery was found for which `{refusal.name}` is surely the answer to this binding"
            raise Untestable(cause, "let it alone take the event, and map all that the command's guards read")
        is_endless = (
            failure.policy is Policy.RETRY and not failure.attempts and not _is_final(refusal, failure)
        )
        if is_endless and not calls[-1].result.is_accepted:
            cause = f"the mapped values do not let a retry of `{self.command}` succeed"
            raise Untestable(cause, "bound the retries with `attempts`")
        forcing = [
            *self.writer.sender.deliveries.drained(history, self.command),
            steps.ConfigureExternalOutcome(steps.OutcomeName(self.command, refusal.name), times),
        ]
        counted = steps.ExpectInvocation(self.binding.name, self.command, count=len(calls))
        return self._after(
            history, [*forcing, arrival, counted, *awaiting(self.writer, history, delivery)], delivery
        )

    @property
    def _reaction(self) -> Reaction:
        return self.writer.sender.program.reaction(self.binding.name)

    def _has_rivals(self) -> bool:
        authority = self.binding.context_authority
        return (
            sum(each.context_authority in (None, authority) for each in self.model.reactions[self.event]) > 1
        )

    def _sure_events(self, history: History, delivery: Delivery) -> Iterable[Step]:
        return (
            awaiting(self.writer, history, delivery) if delivery.is_certain and not self._has_rivals() else ()
        )

    def _delivered(self, forcing: Forcing | None = None) -> tuple[History, Step, Delivery]:
        """If it can be, to a row on which the command succeeds."""
        routes, command, reaction = (
            self.writer.planner.plain,
            self.writer.sender.command(self.command),
            self._reaction,
        )
        succeeds = Let(Origin.INPUT, reaction.input, Let(FORCED, Constant(""), command.rules.issuing(None)))
        subjects = routes.states(command.rules.subject.entity).values() if command.rules.subject else ()
        for history in [each.history for each in subjects] or [routes.opening]:
            with suppress(Untestable):
                return history, *self._arrival(history, all_of([reaction.guard, succeeds]), 0, forcing)
        return routes.opening, *self._arrival(routes.opening, reaction.guard, 0, forcing)

    def _arrival(
        self, history: History, test: Expr, serial: int = 0, forcing: Forcing | None = None
    ) -> tuple[Step, Delivery]:
        """Of an event and a context that meet the test."""
        sender, authority = self.writer.sender, self.binding.context_authority or ""
        history.backlog.check(sender.command(self.command).touches, to_write=True)
        payload, context = facts = self._solved(history, test, serial)
        system = WatchedSystem(sender.program, sender.reading(history), history.rows)
        system.forced |= forcing or {}
        system.deliver(self.event, authority, payload, context, NOW)
        if sender.reading(history).value(test, _names(history, *facts)) is not True:
            cause = f"no `{self.event}` was found that surely does, or does not, meet the binding's condition"
            raise Untestable(cause, "simplify its `where`", Obstacle.NOT_FOUND)
        step = steps.DeliverEvent(self.event, authority, *(sent_terms(each, history.names) for each in facts))
        return step, next(each for each in system.deliveries if each.binding is self.binding)

    def _solved(self, history: History, test: Expr, serial: int) -> tuple[Fields, Fields]:
        stand_ins = self.writer.sender.stand_ins
        reading, fields = Symbolic(self.model, stand_ins), self.model.events[self.event].fields

        def variables(declared: Sequence[Field], prefix: str, style: Style) -> Fields:
            start = stand_ins.starting(declared, style, prefix)
            return {
                each.name: reading.variable(prefix + each.name, each.type, start[each.name])
                for each in declared
            }

        def guessed(values: Fields) -> Fields:
            return {name: labelled(reading.guessed(each), name) for name, each in values.items()}

        # Of another serial, so that a system which takes one for the other shows it.
        payload = variables(fields, "", Style(serial))
        context = variables(self.binding.context_fields, "context.", Style(serial + 3))
        reading.assume(reading.value(test, _names(history, payload, context)))
        reading.solve()
        return guessed(payload), guessed(context)

    def _after(self, history: History, made: Sequence[Step], delivery: Delivery) -> Draft:
        answers = (each.result.answer for each in delivery.invocations)
        source = [ref for each in answers if isinstance(each, Outcome) for ref in self._depends_on(each)]
        declared = (*self.model.events[self.event].fields, *self.binding.context_fields)
        types = self.writer.types_in([*declared, *self.model.commands[self.command].input])
        named = (ref for step in made for ref in step.refs)
        return Draft((*history.steps, *made), [*history.source, *named, *source, *types], history.setup)


def binding_scenarios(writer: SuiteWriter, binding: Binding) -> BindingScenarios:
    is_from_outside = binding.context_fields and binding.event and binding.command
    return (OutsideBindingScenarios if is_from_outside else BindingScenarios)(writer, binding)


def _names(history: History, payload: Fields, context: Fields) -> Fields:
    names = call_names(Call("", now=NOW), history.rows)
    return {**names, Origin.CALLER: OPEN, Origin.EVENT: payload, Origin.CONTEXT: context}


def _is_final(refusal: Outcome, failure: Failure) -> bool:
    return refusal.name in failure.final or refusal.error in failure.final


def awaiting(drafter: Drafter, history: History, delivery: Delivery) -> Iterator[Step]:
    for name, payload in delivery.events:
        values, fields = known(payload, history.names), drafter.model.events[name].fields
        yield steps.EventuallyEvent(event=name, **drafter.shapes.expected(fields, values))


def invocation_count(drafter: Drafter, history: History, binding: Binding) -> int | None:
    """In the whole history. `None` when a delivery that is not sure may come to it, or come back to it."""
    deliveries = [each for sent in history.calls() for each in sent.deliveries]
    footprint = drafter.sender.deliveries.footprint
    unsure = (each.binding for each in (*deliveries, *history.backlog.unawaited) if not each.is_certain)
    if any(binding.event in footprint(each).events for each in unsure) or any(
        not each.is_certain for each in deliveries if each.binding is binding
    ):
        return None
    set_up = (
        sum(name == binding.event for name, _ in history.calls()[0].before.events) if history.latest else 0
    )
    return None if set_up else sum(len(each.invocations) for each in deliveries if each.binding is binding)
