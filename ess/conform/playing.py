"""One scenario under way: what each step does, and what it remembers for later ones."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import TypeVar, assert_never

from attrs import evolve

from ess.conform import matching, steps
from ess.conform.checked import as_value
from ess.conform.expectations import Contains, Counts, Excludes, Expectation, Ordered, Satisfies
from ess.conform.matching import Unmet, listed, matches, shown, some_match
from ess.conform.suite import SuiteError
from ess.conform.target import (
    EVENTS,
    CommandRequest,
    CommandResult,
    Fields,
    NotGranted,
    Target,
    Unobservable,
    Unsupported,
    ViewRequest,
    ViewResult,
)
from ess.conform.terms import Given, Instance, Items, Now, Observed, Record, Returned, Term, Terms
from ess.model.data import Value
from ess.model.instants import format_instant
from ess.semantics import value_at

_FIRST_PAUSE = 0.005
_LONGEST_PAUSE = 0.25
_QUIET_SHARE = 0.1
"""Of the deadline: how long an exact count must stand before it is believed."""
_DENIED = CommandResult(None, note="not granted")
_INDISPENSABLE = (
    steps.ExecuteCommand,
    steps.QueryView,
    steps.CaptureInstance,
    steps.ConfigureExternalOutcome,
    steps.RedeliverEvent,
)
"""Later steps build on these, so a scenario cannot go on without one."""

_Expected = TypeVar("_Expected")


class Play:
    def __init__(self, target: Target, deadline: float, *, began: int | None = None) -> None:
        self._target, self._deadline, self._began = target, deadline, began or int(time.time())
        self.sent: CommandRequest | None = None
        self._result: CommandResult | None = None
        self._written: CommandResult | None = None
        """The result of the latest command that was granted."""
        self._denied = False
        self._answered = "no request"
        """The latest answer in words, for a step that expected a denial."""
        self._named: set[str] = set()
        self._instances: dict[str, Value] = {}
        self._emitted: dict[str, Fields] = {}
        self._views: dict[str, ViewResult] = {}
        self._hidden_events: set[str] = set()
        self.unchecked: set[str] = set()
        """What steps have asked for, and the target does not show."""

    def take(self, step: steps.Step, *, may_be_denied: bool) -> None:
        """Raises `Unmet`, or whatever the target did."""
        try:
            self._take(step, may_be_denied)
        except Unobservable as unseen:
            if isinstance(step, _INDISPENSABLE):
                raise Unsupported(f"the target does not show {unseen}") from None
            self.unchecked.add(str(unseen))

    def _take(self, step: steps.Step, may_be_denied: bool) -> None:
        match step:
            case steps.ExecuteCommand() | steps.QueryView() | steps.EventuallyView():
                self._request(step, may_be_denied)
            case steps.ExpectDenied():
                if not self._denied:
                    raise Unmet("not granted", self._answered)
            case steps.ConfigureExternalOutcome():
                self._target.force_outcome(step.force.command, step.force.outcome, step.times)
            case steps.RedeliverEvent():
                self._target.redeliver_event(step.event)
            case steps.ExpectView():
                if step.view not in self._views:
                    raise SuiteError(f"no earlier step has queried {step.view}")
                self._judge(step.expectation, self._views[step.view])
            case steps.EventuallyEvent():
                self._poll(lambda: self._observe_event(step))
            case steps.ExpectInvocation():
                self._expect_invocation(step)
            case _:
                self._look_back(step, self._last())

    def _request(
        self, step: steps.ExecuteCommand | steps.QueryView | steps.EventuallyView, may_be_denied: bool
    ) -> None:
        self._denied = False
        try:
            if isinstance(step, steps.ExecuteCommand):
                self._execute(step)
            elif isinstance(step, steps.QueryView):
                self._query(step, may_be_denied)
            else:
                request = ViewRequest(step.view, self._values(step.params), reader=step.reader)
                self._poll(lambda: self._judge(step.expectation, self._target.query_view(request)))
        except NotGranted as refusal:
            if not may_be_denied:
                raise Unmet("it to be granted", str(refusal)) from None
            self._denied = True

    def _execute(self, step: steps.ExecuteCommand) -> None:
        caller = None if step.caller is None else self._values(step.caller)
        self.sent = CommandRequest(step.command, self._values(step.input), step.actor, caller)
        self._named, self._result = set(), _DENIED
        # The target gets a copy, which it may change as it likes.
        result = self._target.execute_command(evolve(self.sent, input=as_value(self.sent.input)))
        self._result = self._written = result
        self._answered = _worded(result)
        self._emitted.update((event.name, event.payload) for event in result.events)
        if result.hidden.events:
            self._hidden_events.update(event.name for event in result.events)

    def _query(self, step: steps.QueryView, may_be_denied: bool) -> None:
        token = self._written.consistency if self._written else None
        if self._written and token is None:
            raise Unsupported("the last command gave no consistency token, so its write cannot be read back")
        anonymous = may_be_denied and step.reader is None
        params = self._values(step.params)
        request = ViewRequest(step.view, params, at_least=token, reader=step.reader, anonymous=anonymous)
        self._views[step.view] = answer = self._target.query_view(request)
        self._answered = f"{len(answer.rows)} row(s)"

    def _last(self) -> CommandResult:
        if self._result is None:
            raise SuiteError("no earlier step has sent a command")
        return self._result

    def _look_back(self, step: steps.Step, result: CommandResult) -> None:
        match step:
            case steps.ExpectOutcome(outcome):
                self._expect_outcome(outcome, result)
            case steps.ExpectError():
                if result.hidden.error:
                    raise Unobservable(f"the error {step.error}")
                seen = [result.error_fields] if result.error == step.error else []
                values, shape = self._shown(step.error, step.values), self._shown(step.error, step.shape)
                some_match(f"error {step.error}", self._values(values), shape, seen, _worded(result))
            case steps.ExpectNoError():
                if result.error is not None:
                    raise Unmet("no error", _worded(result))
            case steps.ExpectResponse():
                seen = [] if result.response is None else [result.response]
                shape = self._shown(f"the response of {self.sent and self.sent.command}", step.shape)
                some_match("a response", {}, shape, seen, "no response")
            case steps.ExpectEvent() | steps.ExpectNoEvent() | steps.ExpectNoOtherEvent() if (
                result.hidden.events
            ):
                raise Unobservable(EVENTS)
            case _:
                self._look_at_events(step, result)

    def _expect_outcome(self, outcome: steps.OutcomeName, result: CommandResult) -> None:
        possible = result.hidden.outcomes or (result.outcome,)
        if self.sent is None or self.sent.command != outcome.command or outcome.outcome not in possible:
            raise Unmet(f"outcome {outcome.outcome}", _worded(result))
        if result.hidden.outcomes:
            raise Unobservable(f"which of {', '.join(result.hidden.outcomes)} answers {outcome.command}")

    def _shown(self, owner: str, expected: Mapping[str, _Expected]) -> Mapping[str, _Expected]:
        """What is expected of the last error or response, by path, less the fields that it hides."""
        hidden = self._last().hidden.fields & {path.partition(".")[0] for path in expected}
        self.unchecked.update(f"`{name}` of {owner}" for name in hidden)
        return {path: each for path, each in expected.items() if path.partition(".")[0] not in hidden}

    def _look_at_events(self, step: steps.Step, result: CommandResult) -> None:
        names = [event.name for event in result.events]
        seen = f"event(s) {', '.join(names)}" if names else f"no event, and {_worded(result)}"
        payloads = [event.payload for event in result.events if event.name == getattr(step, "event", None)]
        match step:
            case steps.ExpectEvent():
                self._named.add(step.event)
                some_match(f"event {step.event}", self._values(step.values), step.shape, payloads, seen)
            case steps.ExpectNoEvent():
                if payloads:
                    raise Unmet(f"no event {step.event}", seen)
            case steps.ExpectNoOtherEvent():
                if not self._named.issuperset(names):
                    named = ", ".join(sorted(self._named))
                    raise Unmet(f"no event but {named}" if named else "no event", seen)
            case steps.CaptureInstance():
                identity = value_at(payloads[0], step.field.split(".")) if payloads else None
                if identity is None and result.hidden.events:
                    raise Unobservable(f"the identity of a new {step.entity}")
                if identity is None:
                    wanted = f"event {step.event} with an identity in `{step.field}`"
                    raise Unmet(wanted, shown(payloads[0]) if payloads else seen)
                self._instances[step.instance] = identity
            case _:
                raise SuiteError(f"this version of ess cannot run a {type(step).__name__} step")

    def _judge(self, expectation: Expectation, answer: ViewResult) -> None:
        match expectation:
            case Contains():
                some_match("a row", self._values(expectation.fields), {}, answer.rows, "no row")
            case Excludes():
                matching.no_match(self._values(expectation.fields), answer.rows)
            case Satisfies():
                matching.all_satisfy(expectation.test, self._values(expectation.fields), answer.rows)
            case Ordered():
                matching.in_order([self._values(row) for row in expectation.rows], answer.rows)
            case Counts():
                matching.counted(expectation.rows, expectation.total, answer)
            case _:
                assert_never(expectation)

    def _observe_event(self, step: steps.EventuallyEvent) -> None:
        seen = self._target.observe_events(step.event)
        some_match(f"event {step.event}", self._values(step.values), step.shape, seen, "no such event")

    def _expect_invocation(self, step: steps.ExpectInvocation) -> None:
        values = self._values(step.input)

        def check() -> None:
            seen = self._target.observe_invocations(step.binding, step.command)
            some_match(f"a call of {step.command}", values, {}, seen, "no call")
            made = [each for each in seen if matches(values, each)]
            if step.count is not None and len(made) != step.count:
                expected = f"exactly {step.count} call(s) of {step.command}"
                raise Unmet(expected, listed(made, "call"), final=len(made) > step.count)

        if not self._poll(check) and step.count is not None:
            time.sleep(self._deadline * _QUIET_SHARE)
            check()

    def _poll(self, check: Callable[[], None]) -> bool:
        """Repeat the check until it is met or cannot be any more. Says whether the target was settled."""
        give_up, pause = time.monotonic() + self._deadline, _FIRST_PAUSE
        while True:
            # Asked first, so that the answer which follows is the last word.
            settled = self._target.is_settled()
            try:
                check()
                return settled
            except Unmet as unmet:
                left = give_up - time.monotonic()
                if settled or unmet.final:
                    raise
                if left <= 0:
                    unmet.seen += f", after waiting {self._deadline:g} s"
                    raise
            time.sleep(min(pause, left))
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _values(self, terms: Terms) -> dict[str, Value]:
        return {name: self._value(term) for name, term in terms.items()}

    def _value(self, term: Term) -> Value:
        match term:
            case Given(value):
                return as_value(value)
            case Instance(name):
                if name not in self._instances:
                    raise SuiteError(f"no earlier step has kept {term}")
                return self._instances[name]
            case Observed(event, path):
                if event not in self._emitted:
                    raise Unmet(f"an earlier event {event}", "no such event")
                if event in self._hidden_events and path.partition(".")[0] not in self._emitted[event]:
                    raise Unobservable(EVENTS)
                return value_at(self._emitted[event], path.split("."))
            case Returned(path):
                if path.partition(".")[0] in self._last().hidden.fields:
                    raise Unobservable(f"`{path}` of a response")
                return value_at(self._last().response, path.split("."))
            case Now(seconds):
                return format_instant(self._began + seconds)
            case Record(members):
                return self._values(members)
            case Items(items):
                return [self._value(item) for item in items]
        assert_never(term)


def _worded(result: CommandResult) -> str:
    taken = " or ".join(result.hidden.outcomes) or result.outcome
    outcome = "no declared outcome" if taken is None else f"outcome {taken}"
    error = f" with error {result.error}" if result.error else ""
    fields = f" {shown(result.error_fields)}" if result.error_fields else ""
    return outcome + error + fields + (f" ({result.note})" if result.note else "")
