"""Where each scenario of a suite stands, given the evidence and how long a result stays good."""

from __future__ import annotations

import heapq
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from attrs import field, frozen

from ess.conform.evidence import Record
from ess.conform.gaps import Gaps
from ess.conform.interpreter import INTERPRETER
from ess.conform.runner import Status, is_match
from ess.conform.settings import Settings, SettingsError, settings_at
from ess.conform.suite import AUTHORED, Provenance, Suite
from ess.conform.target import Implementation
from ess.errors import EssError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_RECENT_BUILDS = 10

_Key = TypeVar("_Key")


class HorizonError(EssError):
    """A horizon is declared in a way that cannot be read."""


@frozen
class Horizon:
    pattern: str
    length: timedelta
    written: str
    origin: str

    @staticmethod
    def parse(pattern: str, written: str, origin: str) -> Horizon:
        if not (parts := re.fullmatch(r"(\d{1,7}) ?([smhdw])", written.strip(), re.ASCII)):
            raise HorizonError(f"`{written}` is not a whole number and one of s, m, h, d, w, such as 30d")
        return Horizon(pattern, timedelta(seconds=int(parts[1]) * _UNITS[parts[2]]), written.strip(), origin)


def horizon_of(scenario: str, horizons: Iterable[Horizon]) -> Horizon | None:
    """The shortest that applies, so that no declaration can loosen another."""
    applying = (each for each in horizons if is_match(scenario, each.pattern))
    return min(applying, key=lambda each: each.length, default=None)


def declared_horizons(*places: Path) -> list[Horizon]:
    """Those of the nearest `pyproject.toml` with a `[tool.ess]`, at or above each place."""
    return [horizon for file, settings in settings_at(*places).items() for horizon in _read(file, settings)]


def _read(file: Path, settings: Settings) -> list[Horizon]:
    general = [] if settings.horizon is None else [("*", settings.horizon)]
    try:
        return [Horizon.parse(*pair, str(file)) for pair in (*general, *settings.horizons.items())]
    except HorizonError as problem:
        raise SettingsError(file, problem) from problem


class Standing(StrEnum):
    """From the worst to the best. Only `PASSED` is a pass."""

    FAILED = "failed"
    UNSUPPORTED = "unsupported"
    ERROR = "error"
    OWED = "owed"
    UNKNOWN = "unknown"
    NOT_REACHED = "not reached"
    PASSED = "passed"


_RANKS = {standing: rank for rank, standing in enumerate(Standing)}


@frozen
class Entry:
    standing: Standing
    record: Record | None
    """The latest that counts or, with none, that of another digest or build, which counts for nothing."""
    horizon: Horizon | None
    lacking: str | None = None
    """The build that has no result, where others have evidence too."""


@frozen
class Standings:
    provenance: Provenance
    now: datetime
    scenarios: Mapping[str, Entry]
    implementations: tuple[Implementation, ...]
    """The builds that were judged."""
    not_counted: tuple[Implementation, ...]
    """The others among the last builds to run, from the latest to the earliest."""
    scope: Collection[str] | None = None
    """The scenarios that must pass, when that is not all of them."""
    gaps: Gaps = field(factory=Gaps)

    @property
    def counts(self) -> Mapping[Standing, int]:
        counted = Counter(entry.standing for entry in self.scenarios.values())
        return {standing: counted[standing] for standing in reversed(Standing)}

    @property
    def unchecked(self) -> Mapping[str, int]:
        """What targets do not show, and how many of the scenarios that passed ask for it."""
        passes = (entry.record for entry in self.scenarios.values() if entry.standing is Standing.PASSED)
        return dict(sorted(Counter(each for record in passes if record for each in record.unchecked).items()))

    @property
    def passed(self) -> bool:
        if self.gaps.leaves_outcomes:
            return False
        if self.scope is not None:
            return all(self.scenarios[name].standing is Standing.PASSED for name in self.scope)
        return 0 < self.counts[Standing.PASSED] == len(self.scenarios)


@frozen
class Builds:
    """Which builds to judge. The interpreter only shows that a specification agrees with itself."""

    name: str | None = None
    version: str | None = None

    def admits(self, build: Implementation) -> bool:
        is_named = build.name == self.name if self.name is not None else build.name != INTERPRETER
        return is_named and self.version in (None, build.version)


def standings(
    suite: Suite,
    evidence: Callable[[], Iterable[Record]],
    now: datetime,
    *,
    builds: Builds,
    horizons: Sequence[Horizon] = (),
    reached: Collection[str] | None = None,
) -> Standings:
    """A build's latest result decides, and a scenario stands where its worst build does.

    So one build's pass never makes up for another's failure, or for a scenario that it did not run.
    A failed witness or thorough scenario counts though `suite` lacks it, since the same digest obliged it.
    `evidence` is gone through twice, so that no more is held than a result a scenario for each judged build.
    """
    made = suite.provenance
    judged, others = _newest_builds(evidence(), made, builds)
    current: dict[tuple[str, Implementation | None], Record] = {}
    earlier: dict[str, Record] = {}
    for record in evidence():
        build = record.implementation
        if record.system != made.system:
            continue
        obliged = suite.scenarios.get(record.scenario)
        is_as_written = (
            record.scenario_digest == obliged.digest if obliged else AUTHORED not in record.scenario
        )
        if record.spec_digest == made.spec_digest and is_as_written and build in judged:
            _keep_latest(current, (record.scenario, build), record)
        elif obliged and builds.admits(build):
            _keep_latest(earlier, record.scenario, record)

    def entry(scenario: str, build: Implementation | None, horizon: Horizon | None) -> Entry:
        if record := current.get((scenario, build)):
            is_past = horizon is not None and now - record.observed_at > horizon.length
            return Entry(Standing.UNKNOWN if is_past else Standing(record.status), record, horizon)
        standing = Standing.OWED if reached is None or scenario in reached else Standing.NOT_REACHED
        return Entry(standing, earlier.get(scenario), horizon, str(build) if len(judged) > 1 else None)

    in_order = sorted(judged, key=str)

    def worst(scenario: str) -> Entry:
        horizon = horizon_of(scenario, horizons)
        entries = [entry(scenario, build, horizon) for build in in_order] or [entry(scenario, None, horizon)]
        return min(entries, key=lambda each: _RANKS[each.standing])

    entries = {name: worst(name) for name in suite.scenarios}
    for (name, _), record in sorted(current.items(), key=lambda pair: (pair[0][0], str(pair[0][1]))):
        if name not in entries and record.status is Status.FAILED:
            entries[name] = Entry(Standing.FAILED, record, None)
    return Standings(made, now, entries, tuple(in_order), others)


def _newest_builds(
    records: Iterable[Record], made: Provenance, builds: Builds
) -> tuple[set[Implementation], tuple[Implementation, ...]]:
    """Of each implementation with a result on this digest, the version that ran last; and recent others."""
    newest: dict[str, tuple[datetime, set[Implementation]]] = {}
    recent: dict[Implementation, datetime] = {}
    names = set()
    for record in records:
        build, time = record.implementation, record.observed_at
        is_current = record.spec_digest == made.spec_digest
        # The interpreter has a version for each digest, and none of them is newer than another.
        if record.system != made.system or (build.name == INTERPRETER and not is_current):
            continue
        recent[build] = max(time, recent.get(build, time))
        if len(recent) > 10 * _RECENT_BUILDS:
            recent = _latest(recent)
        if is_current:
            names.add(build.name)
        if builds.admits(build):
            latest, tied = newest.setdefault(build.name, (time, set()))
            if time > latest:
                newest[build.name] = time, {build}
            elif time == latest:
                tied.add(build)
    judged = {build for name in names & newest.keys() for build in newest[name][1]}
    return judged, tuple(build for build in _latest(recent) if build not in judged)


def _latest(last_ran: Mapping[Implementation, datetime]) -> dict[Implementation, datetime]:
    return dict(heapq.nlargest(_RECENT_BUILDS, last_ran.items(), key=lambda pair: (pair[1], str(pair[0]))))


def _keep_latest(held: dict[_Key, Record], key: _Key, record: Record) -> None:
    """Of two at the same time the worse stays, so that the order of lines and files decides nothing."""
    known = held.get(key)
    if known is None or record.observed_at > known.observed_at:
        held[key] = record
    elif record.observed_at == known.observed_at and record != known:
        held[key] = min(known, record, key=lambda each: (_RANKS[Standing(each.status)], repr(each)))
