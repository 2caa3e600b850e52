"""Choose a suite's scenarios, run them against a target, and say what that came to."""

from __future__ import annotations

import os
import re
import sysconfig
import time
import traceback
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import StrEnum
from fnmatch import fnmatchcase
from pathlib import Path

from attrs import evolve, field, frozen

from ess.conform.blame import blame
from ess.conform.checked import Checked
from ess.conform.matching import Unmet, shown
from ess.conform.playing import Play
from ess.conform.steps import ExecuteCommand, ExpectDenied, QueryView, TakeFixtures
from ess.conform.suite import Provenance, Scenario, Suite, SuiteError
from ess.conform.target import (
    BINDINGS,
    BadAnswer,
    CommandRequest,
    Exchange,
    Implementation,
    Rejected,
    Target,
    Unsupported,
)
from ess.errors import EssError
from ess.model.refs import Location, Ref
from ess.model.system import Model

DEADLINE = 5.0
"""Seconds for which an eventual step is polled."""

_FOREIGN = (
    "<frozen",
    f"{Path(__file__).parents[1]}{os.sep}",
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
)


class Status(StrEnum):
    """Only `PASSED` is evidence that the system conforms."""

    PASSED = "passed"
    FAILED = "failed"
    UNSUPPORTED = "unsupported"
    ERROR = "error"


@frozen
class Problem:
    """Why a scenario did not pass."""

    number: int | None
    """The step's, from 1. `None` for beginning or ending the scenario."""
    step: str
    expected: str
    seen: str
    after: str | None = None
    """The command that the step looks back on, as it was sent."""
    construct: Ref | None = None
    """The part of the specification that asks for the step."""
    location: Location | None = None
    exception: BaseException | None = field(default=None, eq=False, repr=False)
    """What a Python target raised that it was not meant to."""
    exchange: Exchange | None = None
    claim: Location | None = None
    """The line of an authored scenario that asks for the step."""


@frozen
class Result:
    scenario: str
    status: Status
    problem: Problem | None = None
    seconds: float = field(default=0.0, eq=False)
    unchecked: tuple[str, ...] = ()
    """What its steps ask for and the target does not show. A pass says nothing about these."""
    scenario_digest: str | None = None
    """Of an authored scenario."""

    @property
    def passed(self) -> bool:
        return self.status is Status.PASSED


@frozen
class Run:
    provenance: Provenance
    implementation: Implementation
    results: Mapping[str, Result]
    """By id, for the scenarios that ran and no others."""
    not_run: int = 0

    @property
    def counts(self) -> Mapping[Status, int]:
        counted = Counter(result.status for result in self.results.values())
        return {status: counted[status] for status in Status}

    @property
    def status(self) -> Status | None:
        """`None` when nothing ran, which is no pass."""
        counts = self.counts
        worst_first = (Status.FAILED, Status.UNSUPPORTED, Status.ERROR, Status.PASSED)
        return next((status for status in worst_first if counts[status]), None)

    @property
    def passed(self) -> bool:
        return self.status is Status.PASSED

    @property
    def unchecked(self) -> Mapping[str, int]:
        """What the target does not show, and how many scenarios ask for it."""
        counted = Counter(each for result in self.results.values() for each in result.unchecked)
        return dict(sorted(counted.items()))

    @property
    def not_passed(self) -> Mapping[str, Result]:
        return {name: result for name, result in self.results.items() if not result.passed}


class SelectionError(EssError):
    """There is nothing to run, and nothing says that this was meant."""


@frozen
class Shard:
    number: int
    of: int

    @staticmethod
    def parse(text: str) -> Shard:
        """Raises `ValueError`."""
        parts = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip(), re.ASCII)
        if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
            raise ValueError(f"`{text}` is not I/N with I from 1 to N, such as 1/4")
        return Shard(int(parts[1]), int(parts[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


@frozen
class Selection:
    """The scenarios to run, and how many of the others were left out for each reason."""

    names: list[str]
    not_matched: int = 0
    not_reached: int = 0
    in_other_shards: int = 0


def is_match(name: str, pattern: str) -> bool:
    """`*` stands for any text, dots and slashes included."""
    return name == pattern or fnmatchcase(name, pattern)


def select(
    suite: Suite,
    *,
    patterns: Sequence[str] = (),
    reached: Collection[str] | None = None,
    shard: Shard | None = None,
) -> Selection:
    """Only `reached` or a spare shard may leave nothing to run. Shards differ in size by one at most."""
    if not suite.scenarios:
        raise SelectionError(f"the suite of `{suite.provenance.system}` has no scenarios")
    for pattern in patterns:
        if not any(is_match(name, pattern) for name in suite.scenarios):
            raise SelectionError(
                f"no scenario matches `{pattern}`; a pattern covers the whole id, as `*Loan*`"
            )
    matched = [name for name in suite.scenarios if not patterns or any(is_match(name, p) for p in patterns)]
    wanted = [name for name in matched if reached is None or name in reached]
    names = sorted(wanted)[shard.number - 1 :: shard.of] if shard else wanted
    return Selection(
        names, len(suite.scenarios) - len(matched), len(matched) - len(wanted), len(wanted) - len(names)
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
        scenario, play = suite.scenarios[name], Play(checked, deadline, scenario=name)
        status, problem = _attempt(name, scenario, checked, play, model) or _PASSED
        problem = problem and _as_reported(problem, status, checked)
        results[name] = Result(
            name,
            status,
            problem,
            time.perf_counter() - started,
            tuple(sorted(play.unchecked)),
            scenario.digest,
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
    indices = range(len(scenario.steps))
    early = int(bool(indices) and isinstance(scenario.steps[0], TakeFixtures))
    if setback := _play(name, scenario, indices[:early], play, model):
        return setback
    if setback := _bracket("begin the scenario", target.begin_scenario, name):
        return setback
    try:
        setback = _play(name, scenario, indices[early:], play, model)
    finally:
        ending = _bracket("end the scenario", target.end_scenario, name)
    return setback or ending


def _bracket(wording: str, call: Callable[[str], None], name: str) -> _Setback | None:
    try:
        call(name)
    except BaseException as mishap:
        pass_on_interruption(mishap)
        problem = Problem(None, wording, "an answer", described(mishap), exception=_unforeseen(mishap))
        return _status(mishap), problem
    return None


def _play(name: str, scenario: Scenario, indices: range, play: Play, model: Model | None) -> _Setback | None:
    for index in indices:
        following = scenario.steps[index + 1 : index + 2]
        try:
            play.take(scenario.steps[index], may_be_denied=following == (ExpectDenied(),))
        except BaseException as mishap:
            pass_on_interruption(mishap)
            status = _status(mishap)
            if status is Status.FAILED and index < scenario.setup:
                status = Status.ERROR
            return status, _problem(name, scenario, index, mishap, play.sent, model)
    if "/binding/" in name and BINDINGS in play.unchecked:
        # That is all that a binding's scenario is about.
        seen = f"the target does not show {BINDINGS}"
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
    is_precondition = index < scenario.setup and not isinstance(step, TakeFixtures)
    claims = scenario.authored.places if scenario.authored else ()
    return Problem(
        index + 1,
        f"{step}{' (a precondition)' if is_precondition else ''}",
        unmet.expected,
        unmet.seen,
        after=_lead_up(scenario, index, sent),
        construct=place[0] if place else None,
        location=model.locate(place[0], *place[1]) if model and place else None,
        exception=_unforeseen(mishap),
        claim=claims[index] if claims else None,
    )


def _lead_up(scenario: Scenario, index: int, sent: CommandRequest | None) -> str | None:
    """The request that a step judges: the last command or, for a denial, the read just before it."""
    step = scenario.steps[index]
    if isinstance(step, ExpectDenied) and isinstance(read := scenario.steps[index - 1], QueryView):
        return str(read)
    return None if sent is None or isinstance(step, ExecuteCommand) else _worded(sent)


def _status(mishap: BaseException) -> Status:
    if isinstance(mishap, Unmet | Rejected | BadAnswer):
        return Status.FAILED
    return Status.UNSUPPORTED if isinstance(mishap, Unsupported) else Status.ERROR


def _unforeseen(mishap: BaseException) -> BaseException | None:
    return None if isinstance(mishap, Unmet | EssError) else mishap


def pass_on_interruption(mishap: BaseException) -> None:
    """Whatever else a target raises, `SystemExit` and `CancelledError` included, costs one scenario."""
    if isinstance(mishap, KeyboardInterrupt):
        raise mishap


def described(mishap: BaseException) -> str:
    """In one line, with the deepest place outside ess, the standard library and installed packages."""
    if isinstance(mishap, EssError):
        return str(mishap)
    own = [
        each for each in traceback.extract_tb(mishap.__traceback__) if not each.filename.startswith(_FOREIGN)
    ]
    place = f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else ""
    # This survives an exception whose `__str__` raises.
    return f"{type(mishap).__name__}: {traceback.TracebackException.from_exception(mishap)}{place}"


def _worded(sent: CommandRequest) -> str:
    return f"{sent.command}{f' as {sent.actor}' if sent.actor else ''} with {shown(sent.input)}"
