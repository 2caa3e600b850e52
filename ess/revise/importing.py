"""Turn agents' session files into runs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

import sqlalchemy as sa
from attrs import evolve, frozen

from ess.errors import EssError, FileError
from ess.revise import schema
from ess.revise.content import wording, wording_digest
from ess.revise.judge import Judge
from ess.revise.masking import mask
from ess.revise.model import Load, ReviseError, Run, TrackedFile, Trouble
from ess.revise.project import Project
from ess.revise.recording import Receipt, insert_runs, run_row, with_project_names
from ess.revise.runs import Warn, read_name, read_path, read_time
from ess.revise.transcripts import read_session
from ess.revise.transcripts.session import Session, Shown
from ess.revise.versions import tracked_files

_DRIVE = re.compile(r"^(?=[A-Za-z]:/)")
_JOINED_NAMES = ("AGENTS.md", "AGENTS.override.md")


@frozen
class Importer:
    project: Project
    judge: Judge | None = None
    vouched: Sequence[str] = ()
    """Files that the user says every one of these runs loaded."""
    ran_in: str | None = None
    """Where the project was when the transcripts were written, if not where it is now."""

    def import_all(self, paths: Iterable[Path]) -> Receipt:
        receipt = Receipt()
        with self.project.database.reading() as connection:
            files = tracked_files(connection)
        for path in paths:
            try:
                self._import(path, files, receipt)
            except (FileError, _Refused) as problem:
                receipt.refused.append(str(problem))
        return receipt

    def _import(self, path: Path, files: list[TrackedFile], receipt: Receipt) -> None:
        warn = receipt.warner(str(path))
        try:
            session = read_session(path, receipt.refused.append)
            if not session.turns:
                warn("the session has no messages, and so is not a run")
                return
            run = self._run(session, files, warn)
        except ReviseError as problem:
            raise _Refused(f"{path}: {problem}") from problem
        if not {load.path for load in run.loaded} & {file.path for file in files}:
            warn("the transcript shows no tracked file being loaded; see --loaded and --ran-in")
        self._save(path, run, sorted({kind for file in files for kind in file.guards}), receipt)

    def _run(self, session: Session, files: list[TrackedFile], warn: Warn) -> Run:
        loads = [load for shown in session.shown for load in self._loads(shown, session, files)]
        run = Run(
            id=read_name(session.id, "the session's id"),
            started_at=read_time(session.started_at, "the session's timestamp", warn),
            loaded=(*loads, *map(Load, self.vouched)),
            troubles=tuple(session.troubles),
            transcript=tuple(session.turns),
        )
        return with_project_names(self.project, run)

    def _loads(self, shown: Shown, session: Session, files: list[TrackedFile]) -> Iterator[Load]:
        name = self._name(shown, session)
        if shown.text is None:
            yield Load(name)
        else:
            found = list(_joined_loads(name, shown.text, files)) if shown.joined else []
            yield from found or [Load(name, wording_digest(shown.text))]

    def _name(self, shown: Shown, session: Session) -> str:
        folder = _posix(session.folder or str(self.project.root))
        path = folder / _posix(read_path(shown.path, "the path of a loaded file"))
        if self.ran_in and path.is_relative_to(_posix(self.ran_in)):
            path = path.relative_to(_posix(self.ran_in))
        name = self.project.recorded_name(str(path))
        # Another checkout's file is taken for ours only where its text can prove it.
        if posixpath.isabs(name) and shown.text is not None and path.is_relative_to(folder):
            return self.project.recorded_name(str(path.relative_to(folder)))
        return name

    def _save(self, path: Path, run: Run, kinds: list[str], receipt: Receipt) -> None:
        """A session that has gone on, or is now to be judged, replaces what was saved of it."""
        database, row, same_id = self.project.database, run_row(run), schema.runs.c.id == run.id
        with database.reading() as connection:
            columns = schema.runs.c["digest", "judged", "turn_count"]
            saved = connection.execute(sa.select(*columns).where(same_id)).first()
        unchanged = saved and saved.digest == row["digest"] and (saved.judged or not self.judge)
        if unchanged or (saved and saved.turn_count > row["turn_count"]):
            receipt.known += 1
            return
        if self.judge:
            judged = evolve(run, troubles=run.troubles + _ask(self.judge, path, run, kinds))
            row |= {"troubles": run_row(judged)["troubles"], "judged": True}
        elif saved and saved.judged:
            receipt.warner(str(path))("the run has changed since it was judged; import it with --judge again")
        with database.writing() as connection:
            connection.execute(schema.runs.delete().where(same_id))
            insert_runs(database, connection, [run], [row])
        receipt.updated += saved is not None
        receipt.recorded += saved is None


class _Refused(ReviseError):
    """One transcript cannot be imported. The others still can."""


def _ask(judge: Judge, path: Path, run: Run, kinds: list[str]) -> tuple[Trouble, ...]:
    try:
        return judge.troubles(run, kinds)
    except EssError as problem:
        # Saved without its verdict, the run would look cleaner than those around it.
        raise _Refused(f"{path}: not imported, because the judge failed: {mask(str(problem))}") from problem


def _posix(path: str) -> PurePosixPath:
    """A path from any system, with `C:\\work` as `/C:/work` so that it stays absolute."""
    return PurePosixPath(_DRIVE.sub("/", path.replace("\\", "/")))


def _joined_loads(name: str, text: str, files: list[TrackedFile]) -> Iterator[Load]:
    """Codex joins the files from the root down to its folder, unnamed, so each is found by its text."""
    shown = f" {wording(text)} "
    candidates = {str(up / file_name) for up in PurePosixPath(name).parents for file_name in _JOINED_NAMES}
    for file in files:
        if file.path in candidates or file.path == name:
            inside = [v.text for v in file.versions if f" {wording(v.text)} " in shown]
            if inside:
                yield Load(file.path, wording_digest(max(inside, key=lambda text: len(wording(text)))))
