"""Where each scenario of a suite stands, given the evidence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from enum import StrEnum

from attrs import frozen

from ess.conform.evidence import Record
from ess.conform.horizons import Horizon, horizon_of
from ess.conform.suite import Provenance, Suite
from ess.conform.target import Implementation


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
