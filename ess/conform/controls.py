"""The steps that ask more of a target than commands and views: fixtures, seeding, time and awaiting."""

from __future__ import annotations

import time
from collections.abc import Callable
from decimal import Decimal
from typing import assert_never

import msgspec

from ess.conform import steps
from ess.conform.checked import as_value
from ess.conform.matching import Pattern, Unmet, some_match
from ess.conform.suite import SuiteError
from ess.conform.target import (
    AwaitRequest,
    CommandResult,
    Fields,
    FixtureRequest,
    FixturesRequest,
    Scan,
    Target,
)
from ess.conform.terms import Fixture, Terms
from ess.model.data import Value

Resolve = Callable[[Terms], dict[str, Value]]
Poll = Callable[[Callable[[], None]], bool]
"""Repeats a check until it is met, and says whether the target was settled."""


class Controls:
    """One scenario's. Each method raises `Unmet`, or whatever the target did."""

    def __init__(self, target: Target, scenario: str, deadline: float, values: Resolve, poll: Poll) -> None:
        self._target, self._scenario, self._deadline = target, scenario, deadline
        self._values, self._poll = values, poll
        self._fixtures: dict[str, Value] = {}
        self._counts: dict[str, int] = {}

    def fixture(self, term: Fixture) -> Value:
        if term.fixture not in self._fixtures:
            raise SuiteError(f"no earlier step has asked for {term}")
        return as_value(self._fixtures[term.fixture])

    def take(self, step: steps.Control) -> None:
        match step:
            case steps.TakeFixtures():
                self._take_fixtures(step)
            case steps.EstablishEntity(entity, identity, fields, state):
                self._target.establish_entity(entity, as_value(identity), as_value(fields), state)
            case steps.DeliverEvent(event, authority, payload, context):
                self._target.deliver_event(event, authority, self._values(payload), self._values(context))
            case steps.MarkInstant(instant):
                self._target.mark_instant(instant)
            case steps.LetPass():
                self._let_pass(step)
            case steps.ExpectWithin(instant, seconds):
                if (passed := self._target.observe_elapsed(instant, 0, None).milliseconds) > seconds * 1000:
                    raise Unmet(f"at most {seconds} s to have passed", _spelled(passed))
            case steps.CountEvents(event):
                self._counts[event] = len(self._target.observe_events(event))
            case steps.ExpectSameCount(event):
                self._expect_same_count(event)
            case steps.ExpectNotIssued():
                self._expect_not_issued(step)
            case _:
                assert_never(step)

    def _take_fixtures(self, step: steps.TakeFixtures) -> None:
        wanted = [FixtureRequest(each.name, each.type, each.entity, each.state) for each in step.fixtures]
        declarations = msgspec.to_builtins(step.types, builtin_types=[Decimal])
        given = self._target.fixture_values(FixturesRequest(self._scenario, wanted, declarations))
        some_match("fixtures", Pattern({}, step.shape, step.types), [given], "none")
        self._fixtures = {each.name: given.get(each.name) for each in step.fixtures}

    def _expect_same_count(self, event: str) -> None:
        # Asked first: a target that shows no events has counted none either.
        count = len(self._target.observe_events(event))
        if event not in self._counts:
            raise SuiteError(f"no earlier step has counted {event}")
        if count > self._counts[event]:
            raise Unmet(f"no further event {event}", f"{count - self._counts[event]} more")

    def _let_pass(self, step: steps.LetPass) -> None:
        elapsed = self._target.observe_elapsed(step.instant, step.seconds, step.event)
        if elapsed.milliseconds < step.seconds * 1000:
            raise Unmet(f"at least {step.seconds} s to have passed", _spelled(elapsed.milliseconds))
        if step.event is not None and elapsed.published:
            raise Unmet(f"no event {step.event} in that time", f"{elapsed.published} of them")

    def awaited(self, step: steps.AwaitOutcome) -> tuple[CommandResult, Fields]:
        """With the input that the system chose."""
        stated = self._values(step.input)
        compared = {name: value for name, value in stated.items() if name != step.subject}
        answers = []

        def check() -> None:
            answers.append(
                self._target.await_outcome(
                    AwaitRequest(step.command, stated.get(step.subject), step.within, compared)
                )
            )
            if answers[-1].result is None:
                raise Unmet(
                    f"the system to issue {step.command}", "it did not", final=step.within is not None
                )

        self._poll(check)
        answer = answers[-1]
        if step.within is not None and (
            answer.milliseconds is None or answer.milliseconds > step.within * 1000
        ):
            raise Unmet(f"it to be issued within {step.within} s", _spelled(answer.milliseconds))
        some_match(
            f"a call of {step.command}", Pattern(stated, step.shape, step.types), [answer.input], "none"
        )
        assert answer.result is not None
        return answer.result, answer.input

    def _expect_not_issued(self, step: steps.ExpectNotIssued) -> None:
        request = AwaitRequest(step.command, self._values({"": step.instance})[""], step.within)
        is_final = step.within is not None or self._target.is_settled()
        for pause in (0,) if is_final else (0, self._deadline):
            time.sleep(pause)
            if (answer := self._target.await_outcome(request)).result is not None:
                raise Unmet(f"the system not to issue {step.command}", "it did")
        if step.within is not None and (answer.milliseconds or 0) < step.within * 1000:
            raise Unmet(f"the system to be watched for {step.within} s", _spelled(answer.milliseconds))


def check_halted(step: steps.ExpectHalt, scan: Scan) -> None:
    if not scan.halted or scan.produced != step.after:
        seen = f"it produced {scan.produced}, and {'then stopped' if scan.halted else 'was not stopped'}"
        raise Unmet(f"the producer to stop after {step.after} row(s)", seen)


def _spelled(milliseconds: int | None) -> str:
    return "no measure of the time" if milliseconds is None else f"{Decimal(milliseconds) / 1000:f} s"
