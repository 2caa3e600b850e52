"""Save runs, each once."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from attrs import Factory, define, evolve

from ess.errors import FileError
from ess.files import MEGABYTE
from ess.revise import schema
from ess.revise.content import sha256
from ess.revise.database import Database
from ess.revise.model import Load, ReviseError, Run
from ess.revise.project import Project
from ess.revise.run_format import Warn, read_lines, read_run
from ess.revise.tracking import add_versions_from_git

_BATCH_RUNS = 2000
_BATCH_TEXT = 16 * MEGABYTE


@define
class Receipt:
    """What became of the input."""

    recorded: int = 0
    updated: int = 0
    known: int = 0
    skipped: int = 0
    """Sessions that are no runs of this project."""
    refused: list[str] = Factory(list)
    _warnings: dict[str, list[str]] = Factory(dict)

    def warner(self, place: str) -> Warn:
        return lambda message: self._warnings.setdefault(message, []).append(place)

    @property
    def warnings(self) -> list[str]:
        """Each one once, at the first place where it applies."""
        return [
            f"{places[0]}{f' and {len(places) - 1} more' if places[1:] else ''}: {message}"
            for message, places in self._warnings.items()
        ]


def record(project: Project, paths: Iterable[Path]) -> Receipt:
    """Save the runs in these JSON Lines files. Of two runs with one id, the first stays."""
    receipt = Receipt()
    with project.database.reading() as connection:
        tracked = set(connection.scalars(sa.select(schema.files.c.path)))
    for batch in _batches(_read_runs(project, paths, receipt)):
        _save_batch(project.database, batch, receipt)
        for place, run in batch:
            if run.loaded and not any(load.path in tracked for load in run.loaded):
                receipt.warner(place)("the run loaded no file that is tracked, so it counts for none yet")
    add_versions_from_git(project, tracked)
    return receipt


def with_project_names(project: Project, run: Run) -> Run:
    loads = (Load(project.recorded_name(load.path), load.sha256) for load in run.loaded)
    return evolve(run, loaded=tuple(dict.fromkeys(loads)))


def run_row(run: Run) -> dict[str, Any]:
    troubles = [[trouble.kind, trouble.severity, trouble.at] for trouble in run.troubles]
    transcript = [[turn.role, turn.text] for turn in run.transcript]
    loaded = [[load.path, load.sha256] for load in run.loaded]
    return {
        "id": run.id,
        "started_at": run.started_at,
        "troubles": troubles,
        "synthetic": run.synthetic,
        "judged": False,
        "digest": sha256(json.dumps([run.started_at.isoformat(), loaded, troubles, transcript]).encode()),
        "turn_count": len(transcript),
        "transcript": transcript,
    }


def insert_runs(
    database: Database, connection: sa.Connection, runs: Sequence[Run], rows: Sequence[dict[str, Any]]
) -> set[str]:
    """The ids of those that were new. No two of `runs` have one id."""
    # Writers that insert in the same order cannot deadlock.
    in_order = sorted(rows, key=lambda row: row["id"])
    new = set(connection.scalars(database.insert_new(schema.runs).returning(schema.runs.c.id), in_order))
    loads = [
        {"run_id": run.id, "position": position, "path": load.path, "sha256": load.sha256}
        for run in runs
        if run.id in new
        for position, load in enumerate(run.loaded)
    ]
    if loads:
        connection.execute(schema.loads.insert(), loads)
    return new


def _read_runs(project: Project, paths: Iterable[Path], receipt: Receipt) -> Iterator[tuple[str, Run]]:
    for path in paths:
        try:
            for number, value in read_lines(path, receipt.refused.append):
                place = f"{path}:{number}"
                try:
                    yield place, with_project_names(project, read_run(value, receipt.warner(place)))
                except ReviseError as problem:
                    receipt.refused.append(f"{place}: {problem}")
        except FileError as problem:
            receipt.refused.append(str(problem))


def _batches(runs: Iterable[tuple[str, Run]]) -> Iterator[list[tuple[str, Run]]]:
    batch, size = [], 0
    for place, run in runs:
        batch.append((place, run))
        size += sum(len(turn.text) for turn in run.transcript)
        if len(batch) == _BATCH_RUNS or size > _BATCH_TEXT:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _save_batch(database: Database, batch: list[tuple[str, Run]], receipt: Receipt) -> None:
    rows = [run_row(run) for _, run in batch]
    firsts = {run.id: index for index, (_, run) in reversed(list(enumerate(batch)))}.values()
    with database.writing() as connection:
        new = insert_runs(database, connection, [batch[i][1] for i in firsts], [rows[i] for i in firsts])
        in_batch = schema.runs.c.id.in_([run.id for _, run in batch])
        stored = connection.execute(sa.select(schema.runs.c.id, schema.runs.c.digest).where(in_batch))
        digests = {row.id: row.digest for row in stored}
    receipt.recorded += len(new)
    receipt.known += len(batch) - len(new)
    for (place, run), row in zip(batch, rows, strict=True):
        if row["digest"] != digests[run.id]:
            receipt.warner(place)("a different run with this id is already recorded, and was kept")
