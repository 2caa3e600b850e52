"""Which runs count for which version of a file, and what each scores."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterable, Sequence
from datetime import datetime

import sqlalchemy as sa
from attrs import frozen

from ess.revise import schema
from ess.revise.content import digests
from ess.revise.model import TrackedFile, Trouble, Version
from ess.revise.project import Project
from ess.revise.tracking import tracked_file, tracked_files


@frozen
class ScoredRun:
    id: str
    started_at: datetime
    score: float
    troubles: tuple[Trouble, ...]
    """Only those that the file guards against."""
    synthetic: bool = False


@frozen
class History:
    file: TrackedFile
    _runs: dict[int, list[ScoredRun]]
    unmatched: int
    """How many runs loaded the path with content that is none of its versions."""
    other_kinds: tuple[str, ...]
    """Kinds of trouble in these runs that the file does not guard against."""

    def runs(self, version: Version) -> Sequence[ScoredRun]:
        """Oldest first."""
        return self._runs[version.number]


def score(troubles: Iterable[Trouble]) -> float:
    """1 for a clean run. Each trouble takes its severity's share of what is left."""
    return math.prod(sorted(1 - trouble.severity for trouble in troubles), start=1.0)


def histories(project: Project, name: str | None = None) -> list[History]:
    """Of one file, or of all."""
    with project.database.reading() as connection:
        files = [tracked_file(connection, name)] if name else tracked_files(connection)
        return [history_of(connection, file) for file in files]


class _Attribution:
    def __init__(self, file: TrackedFile) -> None:
        self._activations = file.activations
        self._times = [activation.at for activation in file.activations]
        self._digests = {version.number: digests(version.content) for version in file.versions}
        # Of versions with the same content, one that has been in use is the one that a run loaded.
        likeliest_last = [*file.versions, *(activation.version for activation in file.activations)]
        self._by_digest = {digest: v.number for v in likeliest_last for digest in self._digests[v.number]}

    def version_number(self, started_at: datetime, digest: str | None) -> int | None:
        position = max(0, bisect.bisect_right(self._times, started_at) - 1)
        current = self._activations[position].version.number
        return current if digest is None or digest in self._digests[current] else self._by_digest.get(digest)


def history_of(connection: sa.Connection, file: TrackedFile) -> History:
    runs, loads = schema.runs.c, schema.loads.c
    query = sa.select(runs.id, runs.started_at, runs.troubles, runs.synthetic, loads.sha256)
    is_run = runs.id.not_in(sa.select(schema.ignored_runs.c.run_id))
    rows = connection.execute(query.join(schema.loads).where(loads.path == file.path, is_run)).all()
    hashed = {run_id for run_id, _, _, _, digest in rows if digest}
    attribution = _Attribution(file)
    counted: dict[int | None, dict[str, ScoredRun]] = {None: {}} | {v.number: {} for v in file.versions}
    kinds: set[str] = set()
    for run_id, started_at, troubles, synthetic, digest in rows:
        # What a run is known to have loaded outranks what its date suggests.
        if digest is None and run_id in hashed:
            continue
        kinds.update(kind for kind, _, _ in troubles)
        guarded = tuple(Trouble(*trouble) for trouble in troubles if trouble[0] in file.guards)
        run = ScoredRun(run_id, started_at, score(guarded), guarded, synthetic)
        counted[attribution.version_number(started_at, digest)][run_id] = run
    ordered = {v.number: sorted(counted[v.number].values(), key=in_time) for v in file.versions}
    unmatched = set(counted.pop(None)).difference(*counted.values())
    return History(file, ordered, len(unmatched), tuple(sorted(kinds.difference(file.guards))))


def in_time(run: ScoredRun) -> tuple[datetime, int, str]:
    """Runs that started together go by id, with `run-9` before `run-10`."""
    return run.started_at, len(run.id), run.id
