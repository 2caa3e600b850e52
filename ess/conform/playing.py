"""One scenario under way: what each step does, and what it remembers for later ones."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar, assert_never

from attrs import evolve

from ess.conform import matching, steps
from ess.conform.checked import as_value
from ess.conform.controls import Controls, check_halted
from ess.conform.expectations import (
    Between,
    Contains,
    Counts,
    Excludes,
    Expectation,
    Ordered,
    PageOf,
    Ranked,
    RowAt,
    Rows,
    Satisfies,
)
from ess.conform.matching import Pattern, Unmet, listed, shown, some_match
from ess.conform.suite import SuiteError
from ess.conform.target import (
    EVENTS,
    CommandRequest,
    CommandResult,
    Fields,
    NotGranted,
    Rejected,
    Target,
    Unobservable,
    Unsendable,
    Unsupported,
    ViewRequest,
    ViewResult,
)
from ess.conform.terms import Fixture, Given, Instance, Items, Now, Observed, Record, Returned, Term, Terms
from ess.model.data import Value, leaves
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
    steps.AwaitOutcome,
    steps.TakeFixtures,
    steps.EstablishEntity,
    steps.DeliverEvent,
)
"""Later steps build on these, so a scenario cannot go on without one."""

_Expected = TypeVar("_Expected")


class Play:
    def __init__(
        self, target: Target, deadline: float, *, began: int | None = None, scenario: str = ""
    ) -> None:
        self._target, self._deadline, self._began = target, deadline, began or int(time.time())
        self._controls = Controls(target, scenario, deadline, self._values, self._poll)
        self.sent: CommandRequest | None = None
        self._result: CommandResult | None = None
        self._written: CommandResult | None = None
        """The result of the latest command that was granted."""
        self._denied = False
        self._answered = "no request"
        """The latest answer in words, for a step that expected a denial."""
        self._claimed: dict[str, list[Pattern]] = {}
        """By event: what steps have expected of the last command's."""
        self._instances: dict[str, Value] = {}
        self._emitted: dict[str, Fields] = {}
        self._first_seen: dict[str, Fields] = {}
        self._views: dict[str, ViewResult] = {}
        self._hidden_events: set[str] = set()
        self._responses: dict[tuple[str, str | None], Fields | None] = {}
        """The latest of each command and outcome."""
        self._ranked: tuple[Ranked, ViewResult] | None = None
        self._secrets: list[tuple[str, str]] = []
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
            case steps.AwaitRest():
                self._await_rest()
            case steps.RedeliverEvent():
                self._target.redeliver_event(step.event)
            case steps.ExpectView():
                if step.view not in self._views:
                    raise SuiteError(f"no earlier step has queried {step.view}")
                self._judge(step.expectation, self._views[step.view])
            case steps.EventuallyEvent():
                self._await_event(step)
            case steps.ExpectInvocation():
                self._expect_invocation(step)
            case steps.AwaitOutcome():
                self._await_command(step)
            case steps.ExpectHalt():
                self._expect_halt(step)
            case _ if isinstance(step, steps.Control):
                self._controls.take(step)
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
                self._poll(lambda: self._judge(step.expectation, self._read(step)))
        except Unsupported:
            if isinstance(step, steps.EventuallyView) or not (step.trespasses and may_be_denied):
                raise
            self.unchecked.add("whether it denies other actors")
            self._denied = True
        except NotGranted as refusal:
            if not may_be_denied:
                raise Unmet("it to be granted", str(refusal)) from None
            self._denied = True

    def _execute(self, step: steps.ExecuteCommand) -> None:
        given, caller = self._values(step.input), self._caller(step.caller)
        self.sent = CommandRequest(step.command, given, step.actor, caller, without_input=step.without_input)
        self._claimed, self._result = {}, _DENIED
        self._spare_trespass(step)
        if step.malformed and not self._target.parses_input():
            self.unchecked.add("what it does with malformed input")
            self._result = CommandResult(None)
            return
        try:
            # The target gets a copy, which it may change as it likes.
            result = self._target.execute_command(evolve(self.sent, input=as_value(given)))
        except (Rejected, Unsendable) as rejection:
            if not step.forbidden:
                raise
            # What the transport cannot carry never reaches the system, which is a rejection too.
            self._result = CommandResult(None, note=str(rejection))
            return
        self._keep(step.command, result)

    def _await_command(self, step: steps.AwaitOutcome) -> None:
        result, given = self._controls.awaited(step)
        self.sent, self._claimed = CommandRequest(step.command, given), {}
        self._keep(step.command, result)

    def _keep(self, command: str, result: CommandResult) -> None:
        self._result = self._written = result
        self._answered = _worded(result)
        self._responses[command, result.outcome] = result.response
        self._keep_secrets([result.response, result.error_fields, *(each.payload for each in result.events)])
        self._emitted.update((event.name, event.payload) for event in result.events)
        for event in result.events:
            self._first_seen.setdefault(event.name, event.payload)
        if result.hidden.events:
            self._hidden_events.update(event.name for event in result.events)

    def _spare_trespass(self, step: steps.ExecuteCommand | steps.QueryView) -> None:
        if step.trespasses and not self._target.checks_grants():
            raise Unsupported("this target does not check grants")

    def _query(self, step: steps.QueryView, may_be_denied: bool) -> None:
        self._spare_trespass(step)
        self._views[step.view] = answer = self._read(
            step, self._token(), may_be_denied and step.reader is None
        )
        self._answered = f"{len(answer.rows)} row(s)"

    def _token(self) -> str | None:
        if self._written and self._written.consistency is None:
            raise Unsupported("the last command gave no consistency token, so its write cannot be read back")
        return self._written.consistency if self._written else None

    def _read(
        self, step: steps.QueryView | steps.EventuallyView, token: str | None = None, anonymous: bool = False
    ) -> ViewResult:
        answer = self._target.query_view(evolve(self._asking(step, token), anonymous=anonymous))
        self._keep_secrets(list(answer.rows))
        return answer

    def _asking(
        self, step: steps.QueryView | steps.EventuallyView | steps.ExpectHalt, token: str | None
    ) -> ViewRequest:
        params, caller = self._values(step.params), self._caller(step.caller)
        return ViewRequest(step.view, params, at_least=token, reader=step.reader, caller=caller)

    def _expect_halt(self, step: steps.ExpectHalt) -> None:
        def check() -> None:
            request = self._asking(step, None if step.eventual else self._token())
            check_halted(step, self._target.scan_view(request, step.after))

        if step.eventual:
            self._poll(check)
        else:
            check()

    def _caller(self, attributes: Terms | None) -> Fields | None:
        return None if attributes is None else self._values(attributes)

    def _keep_secrets(self, seen: list[Fields | None]) -> None:
        for name, secret in self._secrets:
            if any(isinstance(each, str) and secret in each for each in leaves(seen)):
                raise Unmet(
                    f"the one-time `{name}` never to be shown again", "an answer holds it", final=True
                )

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
                wanted = Pattern(self._values(values), shape, step.types)
                some_match(f"error {step.error}", wanted, seen, _worded(result))
            case steps.ExpectRejected():
                self._expect_rejected(result)
            case steps.ExpectNoError():
                if result.error is not None:
                    raise Unmet("no error", _worded(result))
            case steps.ExpectResponse():
                self._expect_response(step, result)
            case steps.KeepSecret():
                issued = ((name, value_at(result.response, [name])) for name in step.fields)
                self._secrets += [(name, each) for name, each in issued if each and isinstance(each, str)]
                self._keep_secrets([each.payload for each in result.events])
            case steps.CaptureInstance():
                self._instances[step.instance] = self._captured(step, result)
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

    def _expect_rejected(self, result: CommandResult) -> None:
        is_refusal = result.error is not None or result.hidden.error
        is_unanswered = result.outcome is None and not result.hidden.outcomes
        if result.events or not (is_refusal or is_unanswered):
            raise Unmet("a rejection", _worded(result))

    def _expect_response(self, step: steps.ExpectResponse, result: CommandResult) -> None:
        command = self.sent.command if self.sent else ""
        shape, seen = self._shown(f"the response of {command}", step.shape), result.response
        values = dict.fromkeys(sorted(seen.keys() - step.shape.keys())) if seen and step.closed else {}
        values |= self._values(self._shown(f"the response of {command}", step.values))
        if (first := self._responses.get((command, step.replays))) and step.replays:
            values |= {name: first.get(name) for name in shape}
        some_match(
            "a response", Pattern(values, shape, step.types), [] if seen is None else [seen], "no response"
        )

    def _captured(self, step: steps.CaptureInstance, result: CommandResult) -> Value:
        payloads = (event.payload for event in result.events if event.name == step.event)
        carrier = result.response if step.event is None else next(payloads, None)
        if (identity := value_at(carrier, step.field.split("."))) is not None:
            return identity
        if result.hidden.events if step.event else step.field in result.hidden.fields:
            raise Unobservable(f"the identity of a new {step.entity}")
        wanted = f"{f'event {step.event}' if step.event else 'a response'} with an identity in `{step.field}`"
        raise Unmet(wanted, _emitted(result) if carrier is None else shown(carrier))

    def _shown(self, owner: str, expected: Mapping[str, _Expected]) -> Mapping[str, _Expected]:
        """What is expected of the last error or response, by path, less the fields that it hides."""
        hidden = self._last().hidden.fields & {path.partition(".")[0] for path in expected}
        self.unchecked.update(f"`{name}` of {owner}" for name in hidden)
        return {path: each for path, each in expected.items() if path.partition(".")[0] not in hidden}

    def _look_at_events(self, step: steps.Step, result: CommandResult) -> None:
        names = [event.name for event in result.events]
        seen = _emitted(result)
        payloads = [event.payload for event in result.events if event.name == getattr(step, "event", None)]
        match step:
            case steps.ExpectEvent():
                claimed = self._claimed.setdefault(step.event, [])
                claimed.append(self._pattern(step))
                some_match(f"event {step.event}", claimed[-1], payloads, seen)
                if step.another:
                    matching.each_its_own(f"event {step.event}", claimed, payloads)
            case steps.ExpectNoEvent():
                if payloads:
                    raise Unmet(f"no event {step.event}", seen)
            case steps.ExpectNoOtherEvent():
                if not self._claimed.keys() >= set(names):
                    named = ", ".join(sorted(self._claimed))
                    raise Unmet(f"no event but {named}" if named else "no event", seen)
                if step.count not in (None, len(names)):
                    raise Unmet(f"{step.count} event(s)", seen)
            case _:
                raise SuiteError(f"this version of ess cannot run a {type(step).__name__} step")

    def _judge(self, expectation: Expectation, answer: ViewResult) -> None:
        try:
            self._judge_whole(expectation, answer)
        except Unmet:
            if not (answer.may_have_others and isinstance(expectation, Rows | Counts)):
                raise
            if isinstance(expectation, Rows):
                for row in expectation.rows:
                    wanted = Pattern(self._values(row), expectation.shape, expectation.types)
                    some_match("a row", wanted, answer.rows, "no row")
            raise Unobservable("which other rows a view has, with nothing to empty it") from None

    def _judge_whole(self, expectation: Expectation, answer: ViewResult) -> None:
        match expectation:
            case Contains():
                some_match("a row", Pattern(self._values(expectation.fields)), answer.rows, "no row")
            case Excludes():
                matching.no_match(self._values(expectation.fields), answer.rows)
            case Satisfies():
                matching.all_satisfy(expectation.test, self._values(expectation.fields), answer.rows)
            case Ordered():
                matching.in_order([self._values(row) for row in expectation.rows], answer.rows)
            case Counts():
                matching.counted(expectation.rows, expectation.total, answer)
            case Between(least, most):
                if len(answer.rows) < least or (most is not None and len(answer.rows) > most):
                    raise Unmet(str(expectation), listed(answer.rows, "row"))
            case RowAt(index, fields):
                found = answer.rows[index : index + 1 or None]
                some_match(
                    expectation.place, Pattern(self._values(fields)), found, listed(answer.rows, "row")
                )
            case Rows(rows, ordered, total, shape, types):
                matching.just(
                    [Pattern(self._values(row), shape, types) for row in rows], answer.rows, ordered
                )
                matching.counted(len(rows), total, answer)
            case Ranked():
                matching.ranked(expectation.by, answer.rows)
                self._ranked = expectation, answer
            case PageOf(start, size):
                if self._ranked is None:
                    raise SuiteError("no earlier step has ranked a view's rows")
                matching.same_keys(
                    self._ranked[0].by, self._ranked[1].rows[start : start + size], answer.rows
                )
            case _:
                assert_never(expectation)

    def _await_event(self, step: steps.EventuallyEvent) -> None:
        def observed() -> Sequence[Fields]:
            seen = self._target.observe_events(step.event)
            self._keep_secrets(list(seen))
            if seen:
                self._first_seen.setdefault(step.event, seen[0])
            return seen

        self._await(f"event {step.event}", "such event", self._pattern(step), step.count, observed)

    def _pattern(self, step: steps.ExpectEvent | steps.EventuallyEvent) -> Pattern:
        return Pattern(self._values(step.values), step.shape, step.types)

    def _expect_invocation(self, step: steps.ExpectInvocation) -> None:
        observed = partial(self._target.observe_invocations, step.binding, step.command)
        self._await(
            f"a call of {step.command}", "call", Pattern(self._values(step.input)), step.count, observed
        )

    def _await(
        self,
        what: str,
        noun: str,
        wanted: Pattern,
        count: int | None,
        observed: Callable[[], Sequence[Fields]],
    ) -> None:
        def check() -> None:
            seen = observed()
            if count != 0:
                some_match(what, wanted, seen, f"no {noun}")
            met = list(filter(wanted.is_met_by, seen))
            if count is not None and len(met) != count:
                expected = f"exactly {count} {what.replace('a call', 'call(s)', 1)}"
                raise Unmet(expected, listed(met, noun), final=len(met) > count)

        if not self._poll(check) and count is not None:
            time.sleep(self._deadline * _QUIET_SHARE)
            check()

    def _await_rest(self) -> None:
        give_up = time.monotonic() + self._deadline
        while not self._target.is_settled() and (left := give_up - time.monotonic()) > 0:
            time.sleep(min(_LONGEST_PAUSE, left))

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
            case Observed(event, path, first):
                payload = (self._first_seen if first else self._emitted).get(event)
                if payload is None and EVENTS not in self.unchecked:
                    raise Unmet(f"an earlier event {event}", "no such event")
                if payload is None or (
                    event in self._hidden_events and path.partition(".")[0] not in payload
                ):
                    raise Unobservable(EVENTS)
                return value_at(payload, path.split("."))
            case Fixture():
                return self._controls.fixture(term)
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


def _emitted(result: CommandResult) -> str:
    names = ", ".join(event.name for event in result.events)
    return f"event(s) {names}" if names else f"no event, and {_worded(result)}"


def _worded(result: CommandResult) -> str:
    taken = " or ".join(result.hidden.outcomes) or result.outcome
    outcome = "no declared outcome" if taken is None else f"outcome {taken}"
    error = f" with error {result.error}" if result.error else ""
    fields = f" {shown(result.error_fields)}" if result.error_fields else ""
    return outcome + error + fields + (f" ({result.note})" if result.note else "")
