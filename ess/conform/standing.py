"""Where each scenario of a suite stands, given the evidence and how long a result stays good."""

from __future__ import annotations

import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path

import msgspec
from attrs import frozen

from ess.conform.evidence import Record
from ess.conform.runner import is_match
from ess.conform.suite import Provenance, Suite
from ess.conform.target import Implementation
from ess.errors import EssError
from ess.files import MEGABYTE, read_text

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_PROJECT_FILE = "pyproject.toml"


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


class _Settings(msgspec.Struct, forbid_unknown_fields=True):
    """A misspelt key must not quietly lift a horizon."""

    horizon: str | None = None
    horizons: dict[str, str] = {}


def horizon_of(scenario: str, horizons: Iterable[Horizon]) -> Horizon | None:
    """The shortest that applies, so that no declaration can loosen another."""
    applying = (each for each in horizons if is_match(scenario, each.pattern))
    return min(applying, key=lambda each: each.length, default=None)


def declared_horizons(*places: Path) -> list[Horizon]:
    """Those of the nearest `pyproject.toml` with a `[tool.ess]`, at or above each place."""
    nearest = dict(found for place in places if (found := next(_tables(place.resolve()), None)))
    return [horizon for file, table in nearest.items() for horizon in _read(file, table)]


def _tables(place: Path) -> Iterator[tuple[Path, object]]:
    for file in (folder / _PROJECT_FILE for folder in (place, *place.parents)):
        try:
            tools = tomllib.loads(read_text(file, limit=MEGABYTE)).get("tool") if file.is_file() else None
        except (tomllib.TOMLDecodeError, RecursionError) as problem:
            raise HorizonError(f"{file}: {problem}") from problem
        if isinstance(tools, dict) and "ess" in tools:
            yield file, tools["ess"]


def _read(file: Path, table: object) -> list[Horizon]:
    try:
        settings = msgspec.convert(table, _Settings)
        general = [] if settings.horizon is None else [("*", settings.horizon)]
        return [Horizon.parse(*pair, str(file)) for pair in (*general, *settings.horizons.items())]
    except (msgspec.ValidationError, HorizonError) as problem:
        raise HorizonError(f"{file}: in [tool.ess]: {problem}") from problem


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
    """The latest for this digest or, with none, for any other, which counts for nothing."""
    horizon: Horizon | None
    lacking: str | None = None
    """The implementation that has no result, where others have evidence for this digest too."""


@frozen
class Standings:
    provenance: Provenance
    now: datetime
    scenarios: Mapping[str, Entry]
    implementations: tuple[Implementation, ...]
    """Those with a result that was judged."""

    @property
    def counts(self) -> Mapping[Standing, int]:
        counted = Counter(entry.standing for entry in self.scenarios.values())
        return {standing: counted[standing] for standing in reversed(Standing)}

    @property
    def passed(self) -> bool:
        return 0 < self.counts[Standing.PASSED] == len(self.scenarios)


def standings(
    suite: Suite,
    records: Iterable[Record],
    now: datetime,
    *,
    horizons: Sequence[Horizon] = (),
    reached: Collection[str] | None = None,
) -> Standings:
    """An implementation's latest result decides, and a scenario stands where its worst implementation does.

    So one implementation's pass never makes up for another's failure, or for a scenario that it did not run.
    """
    made = suite.provenance
    current: dict[tuple[str, str], Record] = {}
    earlier: dict[str, Record] = {}
    # The sort is stable, so of two records in one second the later line wins.
    for record in sorted(records, key=lambda record: record.observed_at):
        if record.system != made.system or record.scenario not in suite.scenarios:
            continue
        if record.spec_digest == made.spec_digest:
            current[record.scenario, record.implementation.name] = record
        else:
            earlier[record.scenario] = record
    names = sorted({name for _, name in current})

    def entry(scenario: str, name: str) -> Entry:
        horizon = horizon_of(scenario, horizons)
        if record := current.get((scenario, name)):
            is_past = horizon is not None and now - record.observed_at > horizon.length
            return Entry(Standing.UNKNOWN if is_past else Standing(record.status), record, horizon)
        standing = Standing.OWED if reached is None or scenario in reached else Standing.NOT_REACHED
        return Entry(standing, earlier.get(scenario), horizon, name if len(names) > 1 else None)

    scenarios = {
        scenario: min((entry(scenario, name) for name in names or [""]), key=lambda e: _RANKS[e.standing])
        for scenario in suite.scenarios
    }
    judged = {record.implementation for record in current.values()}
    return Standings(made, now, scenarios, tuple(sorted(judged, key=str)))
