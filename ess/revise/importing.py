"""Turn agents' session files into runs, opening only those that have changed since the last time."""

from __future__ import annotations

import enum
import functools
import json
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath

import sqlalchemy as sa
from attrs import evolve, frozen

from ess.errors import EssError, FileError
from ess.files import naming
from ess.revise import schema
from ess.revise.answers import TROUBLES_SCHEMA, Agent, find_object
from ess.revise.content import digests, sha256, wording, wording_digest
from ess.revise.database import DatabaseError
from ess.revise.masking import mask
from ess.revise.model import Load, ReviseError, Run, Trouble
from ess.revise.project import Project
from ess.revise.prompts import judge_prompt, opens_with_our_prompt
from ess.revise.recording import Receipt, insert_runs, run_row, with_project_names
from ess.revise.run_format import STDIN, Warn, read_name, read_path, read_time, read_troubles
from ess.revise.tracking import add_versions_from_git, tracked_files
from ess.revise.transcripts import find_session_files, read_session, session_files
from ess.revise.transcripts.session import Session, Shown
from ess.revise.trial import SCRATCH_PREFIX

_DRIVE = re.compile(r"^(?=[A-Za-z]:/)")
_JOINED_NAMES = ("AGENTS.md", "AGENTS.override.md")


class Chosen(enum.Enum):
    """How a file came to be imported. The less the user chose it, the surer we must be that it is ours."""

    BY_NAME = enum.auto()
    BY_FOLDER = enum.auto()
    BY_SEARCH = enum.auto()


@frozen
class Source:
    path: Path
    chosen: Chosen


class Importer:
    def __init__(
        self,
        project: Project,
        judge: Agent | None = None,
        vouched: Sequence[str] = (),
        ran_in: str | None = None,
    ) -> None:
        """Every run is said to have loaded `vouched`. `ran_in` is where the project was at the time."""
        self._project, self._judge, self._vouched = project, judge, vouched
        self._roots = [*filter(None, [ran_in]), *map(str, project.work_trees())]
        self._commits = functools.cache(project.commits)
        self._wording = functools.cache(lambda content: wording(content.decode()))
        self._digests = functools.cache(digests)
        self._receipt = Receipt()
        with project.database.reading() as connection:
            self._files = {file.path: file for file in tracked_files(connection)}
            self._seen = {row.location: row for row in connection.execute(sa.select(schema.session_files))}
        self._settings = [*self._files, vouched, ran_in]

    def sources(self, paths: Sequence[Path]) -> list[Source]:
        """The files named, those in the folders named or, with no paths, those that may be this project's."""
        if not paths:
            return [Source(path, Chosen.BY_SEARCH) for path in find_session_files(self._roots)]
        sources = []
        for path in paths:
            inside = [Source(file, Chosen.BY_FOLDER) for file in session_files(path)]
            sources += inside if path.is_dir() else [Source(path, Chosen.BY_NAME)]
        return sources

    def import_all(self, sources: Iterable[Source]) -> Receipt:
        for source in sources:
            try:
                self._import_if_changed(source)
            except DatabaseError:
                raise
            except FileError as problem:
                self._receipt.refused.append(str(problem))
            except ReviseError as problem:
                self._receipt.refused.append(f"{source.path}: {problem}")
        add_versions_from_git(self._project, self._files)
        return self._receipt

    def _import_if_changed(self, source: Source) -> None:
        if source.path == STDIN or not source.path.is_file():
            self._import(source)
            return
        location, fingerprint = self._location_and_fingerprint(source)
        seen = self._seen.get(location)
        if seen and seen.fingerprint == fingerprint and (seen.judged or not seen.is_run or not self._judge):
            self._count(source, is_run=seen.is_run)
            return
        refusals = len(self._receipt.refused)
        is_run = self._import(source)
        if len(self._receipt.refused) == refusals:
            row = {
                "location": location,
                "fingerprint": fingerprint,
                "is_run": is_run,
                "judged": bool(self._judge),
            }
            with self._project.database.writing() as connection:
                connection.execute(schema.session_files.delete().filter_by(location=location))
                connection.execute(self._project.database.insert_new(schema.session_files).values(row))

    def _location_and_fingerprint(self, source: Source) -> tuple[str, str]:
        """The fingerprint covers all that could make the file read differently."""
        with naming(source.path):
            status = source.path.stat()
        location = f"{self._project.checkout} {source.chosen.name} {source.path.absolute()}"
        facts = [schema.FORMAT, status.st_size, status.st_mtime_ns, status.st_ctime_ns, *self._settings]
        if source.chosen is Chosen.BY_FOLDER:
            facts += [len(file.versions) for file in self._files.values()]
        return sha256(os.fsencode(location)), sha256(json.dumps(facts).encode())

    def _count(self, source: Source, *, is_run: bool) -> None:
        """A file from which nothing was saved. Other projects' sessions, met in a search, go unmentioned."""
        self._receipt.known += is_run
        self._receipt.skipped += not is_run and source.chosen is not Chosen.BY_SEARCH

    def _import(self, source: Source) -> bool:
        """Whether the file holds a run."""
        warn, is_search = self._receipt.warner(str(source.path)), source.chosen is Chosen.BY_SEARCH
        # A search often meets a session that is being written, and its torn last line is no fault.
        on_bad_line: Callable[[str], None] = warn if is_search else self._receipt.refused.append
        session = read_session(source.path, on_bad_line, lambda at: not is_search or self._is_inside(at))
        if session is None and source.chosen is Chosen.BY_NAME:
            raise ReviseError("neither a Claude Code transcript nor a Codex rollout")
        run = self._run(session, warn) if session and _is_task(session) else None
        if not (session and run and (source.chosen is Chosen.BY_NAME or self._is_ours(session, run))):
            self._count(source, is_run=False)
            return False
        if not any(load.path in self._files for load in run.loaded):
            warn("the transcript shows no tracked file being loaded; see --loaded and --ran-in")
        self._save(self._with_saved_loads(run) if is_search else run, warn)
        return True

    def _is_inside(self, folder: str) -> bool:
        places = _posix(folder), _posix(os.path.realpath(folder.replace("\0", "")))
        return any(place.is_relative_to(_posix(root)) for place in places for root in self._roots)

    def _is_ours(self, session: Session, run: Run) -> bool:
        """It ran in the project, or the user vouches for it, or it loaded a text of the project's."""
        if self._vouched or (session.folder and self._is_inside(session.folder)):
            return True
        loads = [load for load in run.loaded if load.path in self._files]
        return any(load.sha256 in self._digests(text) for load in loads for text in self._contents(load.path))

    def _contents(self, name: str) -> Iterator[bytes]:
        yield from (version.content for version in self._files[name].versions)
        yield from (commit.content for commit in self._commits(name))

    def _run(self, session: Session, warn: Warn) -> Run:
        started_at = read_time(session.started_at, "the session's timestamp", warn)
        loads = [load for shown in session.shown for load in self._loads(shown, session)]
        loads += map(Load, self._vouched)
        with_text = {load.path for load in loads if load.sha256}
        run = Run(
            id=read_name(session.id, "the session's id"),
            started_at=started_at,
            loaded=tuple(load if load.path in with_text else self._dated(load, started_at) for load in loads),
            troubles=tuple(session.troubles),
            transcript=tuple(session.turns),
        )
        return with_project_names(self._project, run)

    def _dated(self, load: Load, started_at: datetime) -> Load:
        """Before tracking began, only git can say what a session loaded that does not show the text."""
        file = self._files.get(load.path)
        if file is None or started_at >= file.activations[0].at:
            return load
        commit = next((commit for commit in self._commits(load.path) if commit.at <= started_at), None)
        return Load(load.path, sha256(commit.content)) if commit else load

    def _loads(self, shown: Shown, session: Session) -> list[Load]:
        name = self._name(shown, session)
        if shown.text is None:
            return [Load(name)]
        found = list(self._joined_loads(name, shown.text)) if shown.joined else []
        return found or [Load(name, wording_digest(shown.text))]

    def _joined_loads(self, name: str, text: str) -> Iterator[Load]:
        """Codex joins the files from the root down to its folder, unnamed, so each is found by its text."""
        shown = f" {wording(text)} "
        candidates = [
            str(up / file_name) for up in PurePosixPath(name).parents for file_name in _JOINED_NAMES
        ]
        for path in sorted({name, *map(self._project.recorded_name, candidates)} & self._files.keys()):
            texts = map(self._wording, self._contents(path))
            if inside := [known for known in texts if f" {known} " in shown]:
                yield Load(path, wording_digest(max(inside, key=len)))

    def _name(self, shown: Shown, session: Session) -> str:
        folder = _posix(session.folder or str(self._project.root))
        path = folder / _posix(read_path(shown.path, "the path of a loaded file"))
        # One work tree can be inside another.
        if roots := [root for root in map(_posix, self._roots) if path.is_relative_to(root)]:
            path = path.relative_to(max(roots, key=lambda root: len(root.parts)))
        name = self._project.recorded_name(str(path))
        # Another checkout's file is taken for ours only where its text can prove it.
        if posixpath.isabs(name) and shown.text is not None and path.is_relative_to(folder):
            return self._project.recorded_name(str(path.relative_to(folder)))
        return name

    def _with_saved_loads(self, run: Run) -> Run:
        """A hook's import must not undo what the user once vouched for."""
        query = sa.select(schema.loads).filter_by(run_id=run.id).order_by("position")
        with self._project.database.reading() as connection:
            saved = [Load(row.path, row.sha256) for row in connection.execute(query)]
        shown = {load.path for load in run.loaded}
        return evolve(run, loaded=(*run.loaded, *(load for load in saved if load.path not in shown)))

    def _save(self, run: Run, warn: Warn) -> None:
        """A session that has gone on, or is now to be judged, replaces what was saved of it."""
        database, row, same_id = self._project.database, run_row(run), schema.runs.c.id == run.id
        with database.reading() as connection:
            columns = schema.runs.c["digest", "judged", "turn_count"]
            saved = connection.execute(sa.select(*columns).where(same_id)).first()
        is_same = saved and saved.digest == row["digest"]
        if saved and (
            saved.turn_count > row["turn_count"] or (is_same and (saved.judged or not self._judge))
        ):
            self._receipt.known += 1
            return
        if self._judge:
            judged = evolve(run, troubles=run.troubles + self._ask(self._judge, run))
            row |= {"troubles": run_row(judged)["troubles"], "judged": True}
        elif saved and saved.judged:
            warn(
                "the session has changed since it was judged, and was left as it was; import it with --judge"
            )
            self._receipt.known += 1
            return
        with database.writing() as connection:
            connection.execute(schema.runs.delete().where(same_id))
            insert_runs(database, connection, [run], [row])
        self._receipt.updated += saved is not None
        self._receipt.recorded += saved is None

    def _ask(self, judge: Agent, run: Run) -> tuple[Trouble, ...]:
        """What the judge finds beyond the run's own troubles. The transcript is already masked."""
        kinds = sorted({kind for file in self._files.values() for kind in file.guards})
        try:
            answer = judge.ask(judge_prompt(run, kinds), TROUBLES_SCHEMA)
            found = read_troubles(find_object(answer, "troubles")["troubles"])
            if (last := max((trouble.at or 0 for trouble in found), default=0)) >= len(run.transcript):
                raise ReviseError(f"it names turn {last}, and the last is {len(run.transcript) - 1}")
        except EssError as problem:
            # Saved without its verdict, the run would look cleaner than those around it.
            raise ReviseError(f"not imported, because the judge failed: {mask(str(problem))}") from problem
        known = {(trouble.kind, trouble.at) for trouble in run.troubles}
        return tuple(trouble for trouble in found if (trouble.kind, trouble.at) not in known)


def _is_task(session: Session) -> bool:
    """A session of our own judge, rewriter or trial is none."""
    is_own = opens_with_our_prompt(session.turns) or SCRATCH_PREFIX in (session.folder or "")
    return bool(session.turns) and not is_own


def _posix(path: str) -> PurePosixPath:
    """A path from any system, with `C:\\work` as `/C:/work` so that it stays absolute."""
    return PurePosixPath(_DRIVE.sub("/", path.replace("\\", "/")))
