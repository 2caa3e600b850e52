"""What running scenarios comes to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum

from attrs import field, frozen

from ess.conform.suite import Provenance
from ess.conform.target import Exchange, Implementation
from ess.model.refs import Location, Ref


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


@frozen
class Result:
    scenario: str
    status: Status
    problem: Problem | None = None
    seconds: float = field(default=0.0, eq=False)
    unchecked: tuple[str, ...] = ()
    """What its steps ask for and the target does not show. A pass says nothing about these."""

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
