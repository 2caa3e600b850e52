"""Rewrite jobs: claim a file, run the agent, and save what came of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa
from attrs import Factory, define, frozen

from ess.errors import EssError
from ess.revise import schema
from ess.revise.answers import REWRITE_SCHEMA, Agent, read_answer
from ess.revise.content import storable
from ess.revise.database import Database
from ess.revise.findings import Finding
from ess.revise.masking import mask
from ess.revise.model import Job, JobState, ReviseError
from ess.revise.prompts import rewriter_prompt
from ess.revise.tracking import add_version, tracked_file

_jobs = schema.jobs.c


@define
class Outcome:
    jobs: list[Job] = Factory(list)
    busy: list[str] = Factory(list)
    """The files that another worker took."""


@frozen
class Worker:
    database: Database
    rewriter: Agent
    budget: int
    """The most characters that the prompt's excerpts may take."""

    def run(self, targets: Sequence[Finding], starting: Callable[[Finding], None]) -> Outcome:
        """A job for each target in turn. One that fails does not stop the next.

        A file is claimed only when its turn comes, so that workers who start together share the files.
        """
        outcome = Outcome()
        if not targets:
            return outcome
        past = [job.id for job in list_jobs(self.database) if job.finished_at]
        with self.database.ownership() as owner:
            try:
                for target in targets:
                    if job_id := self._claim(target, owner, past):
                        starting(target)
                        self._work(job_id, target)
                    else:
                        outcome.busy.append(target.history.file.path)
            except BaseException as problem:
                cause = "interrupted" if isinstance(problem, KeyboardInterrupt) else f"stopped by {problem!r}"
                _fail(self.database, _jobs.owner == owner, cause)
                raise
        outcome.jobs = _read_jobs(self.database, _jobs.owner == owner)
        return outcome

    def _claim(self, target: Finding, owner: int, past: Sequence[int]) -> int | None:
        """The new job's id, or None if another worker has the file, or has had it since we looked."""
        now, known = datetime.now(UTC), target.history.file
        insert = self.database.insert_new(schema.jobs).values(
            file_id=known.id,
            target_id=target.version.id,
            state=JobState.RUNNING,
            owner=owner,
            agent=mask(storable(self.rewriter.command)),
            reason=target.reason,
            queued_at=now,
            started_at=now,
        )
        with self.database.writing() as connection:
            file = tracked_file(connection, known.path, lock=True)
            jobs = set(connection.scalars(sa.select(_jobs.id).where(_jobs.file_id == file.id)))
            if jobs.difference(past) or file.proposals != known.proposals:
                return None
            return connection.execute(insert.returning(_jobs.id)).scalar_one_or_none()

    def _work(self, job_id: int, target: Finding) -> None:
        try:
            earlier = list_jobs(self.database, target.history.file.path)
            prompt = rewriter_prompt(self.database, target, earlier, self.budget)
            self._save(job_id, target, self.rewriter.ask(prompt, REWRITE_SCHEMA))
        except EssError as problem:
            _fail(self.database, _jobs.id == job_id, str(problem))

    def _save(self, job_id: int, target: Finding, said: str) -> None:
        """The rewrite, its link to its parent and the job's success are saved together or not at all."""
        with self.database.writing() as connection:
            file = tracked_file(connection, target.history.file.path, lock=True)
            answer = read_answer(said, target.version, file.versions)
            succeeded = {
                "state": JobState.SUCCEEDED,
                "rewrite_id": add_version(connection, file, answer.content, parent=target.version),
                "diagnosis": answer.diagnosis,
                "finished_at": datetime.now(UTC),
            }
            update = schema.jobs.update().where(_jobs.id == job_id, schema.UNFINISHED).values(succeeded)
            if not connection.execute(update).rowcount:
                raise ReviseError(f"job {job_id} was given up for dead while it ran")
            for text in answer.suggestions:
                connection.execute(schema.suggestions.insert().values(job_id=job_id, text=text))


def list_jobs(database: Database, name: str | None = None) -> list[Job]:
    """Oldest first, each as it really is."""
    with database.reading() as connection:
        owners = set(connection.scalars(sa.select(_jobs.owner).where(schema.UNFINISHED)))
        dead = [owner for owner in owners if not database.is_alive(connection, owner)]
    if dead:
        _fail(database, _jobs.owner.in_(dead), "its process was killed, or lost the database, before the end")
    return _read_jobs(database, schema.files.c.path == name if name else sa.true())


def _fail(database: Database, which: sa.ColumnElement[bool], error: str) -> None:
    failed = {"state": JobState.FAILED, "error": mask(storable(error)), "finished_at": datetime.now(UTC)}
    with database.writing() as connection:
        connection.execute(schema.jobs.update().where(which, schema.UNFINISHED).values(failed))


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
