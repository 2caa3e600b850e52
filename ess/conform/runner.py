"""Run a suite's scenarios against a target."""

from __future__ import annotations

import os
import sysconfig
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path

from attrs import evolve

from ess.conform.blame import blame
from ess.conform.checked import Checked
from ess.conform.matching import Unmet, shown
from ess.conform.playing import Play
from ess.conform.results import Problem, Result, Run, Status
from ess.conform.steps import ExecuteCommand, ExpectDenied
from ess.conform.suite import Scenario, Suite, SuiteError
from ess.conform.target import EVENTS, INVOCATIONS, BadAnswer, CommandRequest, Rejected, Target, Unsupported
from ess.errors import EssError
from ess.model.system import Model

DEADLINE = 5.0
"""Seconds for which an eventual step is polled."""

# A target that calls `sys.exit(0)` must not end the run as if it had passed.
MISHAPS = (Exception, SystemExit)
_FOREIGN = (
    "<frozen",
    f"{Path(__file__).parents[1]}{os.sep}",
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
)


def run(
    suite: Suite,
    target: Target,
    *,
    only: Iterable[str] | None = None,
    model: Model | None = None,
    deadline: float = DEADLINE,
    on_result: Callable[[Result], object] | None = None,
) -> Run:
    """Run every scenario, or `only` those named. With `model`, a failure names the line behind it."""
    checked, results = Checked(target), {}
    for name in suite.scenarios if only is None else only:
        if name not in suite.scenarios:
            raise SuiteError(f"the suite has no scenario `{name}`")
        started = time.perf_counter()
        play = Play(checked, deadline)
        status, problem = _attempt(name, suite.scenarios[name], checked, play, model) or _PASSED
        problem = problem and _as_reported(problem, status, checked)
        results[name] = Result(
            name, status, problem, time.perf_counter() - started, tuple(sorted(play.unchecked))
        )
        if on_result is not None:
            on_result(results[name])
    return Run(suite.provenance, checked.implementation, results, len(suite.scenarios) - len(results))


_Setback = tuple[Status, Problem]
_PASSED = (Status.PASSED, None)


def _as_reported(problem: Problem, status: Status, target: Target) -> Problem:
    exchange = None if status is Status.UNSUPPORTED else target.last_exchange()
    return evolve(
        problem,
        expected=target.redacted(problem.expected),
        seen=target.redacted(problem.seen),
        after=problem.after and target.redacted(problem.after),
        exchange=exchange,
    )


def _attempt(
    name: str, scenario: Scenario, target: Target, play: Play, model: Model | None
) -> _Setback | None:
    if setback := _bracket("begin the scenario", target.begin_scenario, name):
        return setback
    try:
        setback = _play(name, scenario, play, model)
    finally:
        ending = _bracket("end the scenario", target.end_scenario, name)
    return setback or ending


def _bracket(wording: str, call: Callable[[str], None], name: str) -> _Setback | None:
    try:
        call(name)
    except MISHAPS as mishap:
        problem = Problem(None, wording, "an answer", described(mishap), exception=_unforeseen(mishap))
        return _status(mishap), problem
    return None


def _play(name: str, scenario: Scenario, play: Play, model: Model | None) -> _Setback | None:
    for index, step in enumerate(scenario.steps):
        following = scenario.steps[index + 1 : index + 2]
        try:
            play.take(step, may_be_denied=following == (ExpectDenied(),))
        except MISHAPS as mishap:
            status = _status(mishap)
            if status is Status.FAILED and index < scenario.setup:
                status = Status.ERROR
            return status, _problem(name, scenario, index, mishap, play.sent, model)
    if "/binding/" in name and (unseen := sorted(play.unchecked & {EVENTS, INVOCATIONS})):
        # These are all that a binding's scenario is about.
        seen = f"the target does not show {' or '.join(unseen)}"
        return Status.UNSUPPORTED, Problem(None, "watch the binding", "an answer", seen)
    return None


def _problem(
    name: str,
    scenario: Scenario,
    index: int,
    mishap: BaseException,
    sent: CommandRequest | None,
    model: Model | None,
) -> Problem:
    step = scenario.steps[index]
    unmet = mishap if isinstance(mishap, Unmet) else Unmet("an answer", described(mishap))
    place = blame(name, scenario, index, unmet.field, model)
    return Problem(
        index + 1,
        f"{step}{' (a precondition)' if index < scenario.setup else ''}",
        unmet.expected,
        unmet.seen,
        after=None if sent is None or isinstance(step, ExecuteCommand) else _worded(sent),
        construct=place[0] if place else None,
        location=model.locate(place[0], *place[1]) if model and place else None,
        exception=_unforeseen(mishap),
    )


def _status(mishap: BaseException) -> Status:
    if isinstance(mishap, Unmet | Rejected | BadAnswer):
        return Status.FAILED
    return Status.UNSUPPORTED if isinstance(mishap, Unsupported) else Status.ERROR


def _unforeseen(mishap: BaseException) -> BaseException | None:
    return None if isinstance(mishap, Unmet | EssError) else mishap


def described(mishap: BaseException) -> str:
    """In one line, with the deepest place outside ess, the standard library and installed packages."""
    if isinstance(mishap, EssError):
        return str(mishap)
    own = [
        each for each in traceback.extract_tb(mishap.__traceback__) if not each.filename.startswith(_FOREIGN)
    ]
    place = f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else ""
    return f"{type(mishap).__name__}: {mishap}{place}"


def _worded(sent: CommandRequest) -> str:
    return f"{sent.command}{f' as {sent.actor}' if sent.actor else ''} with {shown(sent.input)}"
