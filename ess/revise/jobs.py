"""Rewrite jobs: queue one for a version, run its agent, and save what came of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa
from attrs import frozen

from ess import agent
from ess.errors import EssError
from ess.revise import liveness, schema
from ess.revise.answer import Answer, read_answer
from ess.revise.content import storable
from ess.revise.database import Database
from ess.revise.masking import mask
from ess.revise.model import Job, JobState, ReviseError
from ess.revise.prompt import DEFAULT_BUDGET, build_prompt
from ess.revise.scan import Finding
from ess.revise.versions import add_version, tracked_file

_jobs = schema.jobs.c


@frozen
class Rewriter:
    command: str
    timeout: float
    budget: int = DEFAULT_BUDGET


@frozen
class Outcome:
    jobs: list[Job]
    busy: list[str]
    """The files that another process's job already had."""


def run_jobs(
    database: Database, targets: Sequence[Finding], rewriter: Rewriter, starting: Callable[[Finding], None]
) -> Outcome:
    """Queue a job for each target, then run them in turn. One that fails does not stop the next."""
    agent.split_command(rewriter.command)
    if not targets:
        return Outcome([], [])
    _fail_abandoned(database)
    with liveness.ownership(database) as owner:
        try:
            queued = [(_queue(database, target, rewriter, owner), target) for target in targets]
            for job_id, target in queued:
                if job_id is not None:
                    starting(target)
                    _run(database, job_id, target, rewriter)
        except BaseException as problem:
            cause = "interrupted" if isinstance(problem, KeyboardInterrupt) else f"stopped by {problem!r}"
            _fail(database, _jobs.owner == owner, cause)
            raise
    busy = [target.history.file.path for job_id, target in queued if job_id is None]
    return Outcome(_read_jobs(database, _jobs.owner == owner), busy)


def list_jobs(database: Database, name: str | None = None) -> list[Job]:
    """Oldest first, each as it really is."""
    _fail_abandoned(database)
    return _read_jobs(database, schema.files.c.path == name if name else sa.true())


def _queue(database: Database, target: Finding, rewriter: Rewriter, owner: int) -> int | None:
    """The job's id, or None if the database refuses a second unfinished job for the file."""
    insert = database.insert_new(schema.jobs).values(
        file_id=target.history.file.id,
        target_id=target.version.id,
        state=JobState.QUEUED,
        owner=owner,
        agent=mask(storable(rewriter.command)),
        reason=target.reason,
        queued_at=datetime.now(UTC),
    )
    with database.writing() as connection:
        return connection.execute(insert.returning(_jobs.id)).scalar_one_or_none()


def _run(database: Database, job_id: int, target: Finding, rewriter: Rewriter) -> None:
    try:
        with database.writing() as connection:
            _advance(connection, job_id, state=JobState.RUNNING, started_at=datetime.now(UTC))
        prompt = build_prompt(database, target, rewriter.budget)
        said = agent.ask(rewriter.command, prompt, timeout=rewriter.timeout)
        _save(database, job_id, target, read_answer(said, target.version))
    except EssError as problem:
        _fail(database, _jobs.id == job_id, str(problem))


def _save(database: Database, job_id: int, target: Finding, answer: Answer) -> None:
    """The rewrite, its link to its parent and the job's success are saved together or not at all."""
    with database.writing() as connection:
        file = tracked_file(connection, target.history.file.path, lock=True)
        _advance(
            connection,
            job_id,
            state=JobState.SUCCEEDED,
            rewrite_id=add_version(connection, file, answer.content, parent=target.version),
            diagnosis=answer.diagnosis,
            finished_at=datetime.now(UTC),
        )
        for text in answer.suggestions:
            connection.execute(schema.suggestions.insert().values(job_id=job_id, text=text))


def _advance(connection: sa.Connection, job_id: int, **values: object) -> None:
    update = schema.jobs.update().where(_jobs.id == job_id, schema.UNFINISHED).values(**values)
    if not connection.execute(update).rowcount:
        raise ReviseError(f"job {job_id} was given up for dead while it ran")


def _fail(database: Database, which: sa.ColumnElement[bool], error: str) -> None:
    failed = {"state": JobState.FAILED, "error": mask(storable(error)), "finished_at": datetime.now(UTC)}
    with database.writing() as connection:
        connection.execute(schema.jobs.update().where(which, schema.UNFINISHED).values(failed))


def _fail_abandoned(database: Database) -> None:
    with database.reading() as connection:
        owners = set(connection.scalars(sa.select(_jobs.owner).where(schema.UNFINISHED)))
        dead = [owner for owner in owners if not liveness.is_alive(database, connection, owner)]
    if dead:
        _fail(database, _jobs.owner.in_(dead), "its process was killed, or lost the database, before the end")


def _read_jobs(database: Database, which: sa.ColumnElement[bool]) -> list[Job]:
    target, rewrite = schema.versions.alias(), schema.versions.alias()
    numbers = target.c.number.label("target"), rewrite.c.number.label("rewrite")
    query = (
        sa.select(schema.jobs, schema.files.c.path, *numbers)
        .join(schema.files, schema.files.c.id == _jobs.file_id)
        .join(target, target.c.id == _jobs.target_id)
        .outerjoin(rewrite, rewrite.c.id == _jobs.rewrite_id)
    )
    suggestions = defaultdict(list)
    with database.reading() as connection:
        rows = connection.execute(query.where(which).order_by(_jobs.id)).all()
        for suggestion in connection.execute(sa.select(schema.suggestions).order_by("id")):
            suggestions[suggestion.job_id].append(suggestion.text)
    return [
        Job(
            id=row.id,
            path=row.path,
            target=row.target,
            state=JobState(row.state),
            agent=row.agent,
            reason=row.reason,
            queued_at=row.queued_at,
            started_at=row.started_at,
            finished_at=row.finished_at,
            error=row.error,
            rewrite=row.rewrite,
            diagnosis=row.diagnosis,
            suggestions=tuple(suggestions[row.id]),
        )
        for row in rows
    ]
