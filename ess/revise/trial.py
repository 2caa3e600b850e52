"""Run the same tasks under a rewrite and under its parent, until a paired test can tell them apart."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import random
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import sqlalchemy as sa
from attrs import evolve, frozen

from ess import agent, git
from ess.errors import EssError, FileError
from ess.files import MEGABYTE, decode, naming, read_bytes, read_text
from ess.revise import schema
from ess.revise.answers import STARTED_BY_US, find_object
from ess.revise.content import clip, sha256
from ess.revise.findings import TrialResult, judge_trial
from ess.revise.masking import mask
from ess.revise.model import Pair, ReviseError, TrackedFile, Trial, Trouble, Version
from ess.revise.project import HOME, Project
from ess.revise.run_format import read_troubles
from ess.revise.scoring import score

MOST_TASKS = 150
SCRATCH_PREFIX = "ess-revise-trial-"
"""By this, `import` knows the sessions that ran in a scratch copy."""
_FILE_LIMIT = 16 * MEGABYTE
_NO_PERSONAL_SETTINGS = (
    "user.name=ess",
    "user.email=",
    "commit.gpgsign=false",
    "gc.auto=0",
    "maintenance.auto=false",
)


@frozen
class Plan:
    tasks: Sequence[str]
    command: str
    """It reads a task, works on it in the current folder, and prints the troubles."""
    timeout: float
    budget: int = MOST_TASKS


def read_tasks(path: Path) -> list[str]:
    """A file has one task a line, and a folder one a file."""
    with naming(path):
        if path.is_dir():
            files = sorted(
                file for file in path.iterdir() if file.is_file() and not file.name.startswith(".")
            )
            texts = [read_text(file, limit=_FILE_LIMIT).replace("\r\n", "\n") for file in files]
        else:
            texts = read_text(path, limit=_FILE_LIMIT).replace("\r", "\n").split("\n")
    if tasks := [text.strip() for text in texts if text.strip()]:
        return tasks
    raise ReviseError(f"{path}: there is no task in it")


def run_trial(
    project: Project, file: TrackedFile, rewrite: Version, plan: Plan, on_pair: Callable[[TrialResult], None]
) -> tuple[TrialResult, set[str]]:
    """The result, and the kinds of trouble that the command reported and the file does not guard against.

    The same plan carries on where it stopped. Starting afresh until the verdict pleases would void the test.
    """
    trial = _open_trial(project, file, rewrite, plan)
    if trial.pairs and _is_over(result := judge_trial(file, trial), plan):
        return result, set()
    unguarded: set[str] = set()
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, ignore_cleanup_errors=True) as scratch:
        copies = _snapshots(project.root, file, rewrite, Path(scratch))
        schedule = _schedule(plan.tasks, [file.current, rewrite], seed=rewrite.sha256)
        for task, order in itertools.islice(schedule, len(trial.pairs), None):
            found = {version: _attempt(plan, task, version, copies[version]) for version in order}
            unguarded.update(t.kind for both in found.values() for t in both if t.kind not in file.guards)
            pair = _scored(file.guards, found[file.current], found[rewrite])
            _save_pair(project, trial, pair)
            trial = evolve(trial, pairs=(*trial.pairs, pair))
            on_pair(result := judge_trial(file, trial))
            if _is_over(result, plan):
                break
    return result, unguarded


def _is_over(result: TrialResult, plan: Plan) -> bool:
    return result.evidence.convincing or len(result.trial.pairs) >= plan.budget


def _schedule(
    tasks: Sequence[str], versions: list[Version], seed: str
) -> Iterator[tuple[str, list[Version]]]:
    """Every task before any comes again. Which version goes first is drawn, since a warm cache may help."""
    chance = random.Random(seed)
    while True:
        for task in chance.sample(sorted(tasks), len(tasks)):
            yield task, chance.sample(versions, 2)


def _scored(guards: Sequence[str], *troubles: Sequence[Trouble]) -> Pair:
    parent, rewrite = ([trouble for trouble in side if trouble.kind in guards] for side in troubles)
    return Pair(score(parent), score(rewrite), tuple(sorted({trouble.kind for trouble in rewrite})))


def _open_trial(project: Project, file: TrackedFile, rewrite: Version, plan: Plan) -> Trial:
    # Mending the script that the command names makes it another trial.
    named = [project.root / word for word in agent.split_command(plan.command)]
    scripts = [sha256(read_bytes(path, limit=_FILE_LIMIT)) for path in named if _is_script(project, path)]
    setup = sha256(json.dumps([plan.command, scripts, sorted(plan.tasks), file.guards]).encode())
    key = {"rewrite_id": rewrite.id, "setup": setup}
    with project.database.writing() as connection:
        connection.execute(project.database.insert_new(schema.trials).values(key))
        trial_id: int = connection.execute(sa.select(schema.trials.c.id).filter_by(**key)).scalar_one()
    return next((trial for trial in file.trials if trial.id == trial_id), Trial(trial_id, rewrite, ()))


def _is_script(project: Project, path: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return path.is_relative_to(project.root) and path.is_file() and path.stat().st_size <= _FILE_LIMIT
    return False


def _save_pair(project: Project, trial: Trial, pair: Pair) -> None:
    insert = project.database.insert_new(schema.pairs).values(
        trial_id=trial.id,
        position=len(trial.pairs),
        parent_score=pair.parent,
        rewrite_score=pair.rewrite,
        kinds=pair.kinds,
    )
    with project.database.writing() as connection:
        if connection.execute(insert.returning(schema.pairs.c.position)).first() is None:
            raise ReviseError("another process is running this same trial")


def _attempt(plan: Plan, task: str, version: Version, snapshot: Path) -> tuple[Trouble, ...]:
    """The troubles of one task, in a copy that nothing else has touched."""
    with tempfile.TemporaryDirectory(dir=snapshot.parent.parent, ignore_cleanup_errors=True) as scratch:
        with naming(scratch):
            folder = shutil.copytree(snapshot, Path(scratch, snapshot.name), symlinks=True)
        variables = {"PWD": str(folder), STARTED_BY_US: "1"}
        try:
            said = agent.run(plan.command, f"{task}\n", timeout=plan.timeout, cwd=folder, variables=variables)
            return read_troubles(find_object(decode(said, "its output"), "troubles")["troubles"])
        except EssError as problem:
            # To leave the task out, or to take it as clean, would favour a version that breaks the command.
            stopped = f"the trial stopped under v{version.number}, at the task `{clip(task, 80)}`: {problem}"
            raise ReviseError(f"{mask(stopped)}\nThe tasks that were finished are kept.") from problem


def _snapshots(root: Path, file: TrackedFile, rewrite: Version, scratch: Path) -> dict[Version, Path]:
    """The project as it is now, once with each version, so that later edits cannot tilt the trial."""
    copies = {version: scratch / str(version.number) / root.name for version in (file.current, rewrite)}
    names = _project_files(root, scratch)
    try:
        for version, copy in copies.items():
            for name in names:
                _copy(root, name, copy, tracked=Path(file.path))
            (copy / file.path).parent.mkdir(parents=True, exist_ok=True)
            (copy / file.path).unlink(missing_ok=True)
            (copy / file.path).write_bytes(version.content)
            if any((folder / ".git").exists() for folder in (root, *root.parents)):
                _commit_everything(copy)
    except OSError as problem:
        raise FileError(f"cannot copy the project: {problem}") from problem
    return copies


def _project_files(root: Path, scratch: Path) -> list[Path]:
    """All that git does not ignore. Where git knows of no file, all that there is."""
    try:
        listed = git.text(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    except git.GitError:
        listed = ""
    names = [Path(name) for name in sorted(set(listed.split("\0"))) if name] or [Path()]
    return [found for name in names for found in _files_under(root, name, scratch)]


def _files_under(root: Path, name: Path, scratch: Path) -> Iterator[Path]:
    path = root / name
    if name.name == ".git" or name.is_relative_to(HOME) or path == scratch:
        return
    if path.is_symlink() or path.is_file():
        yield name
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            yield from _files_under(root, name / child.name, scratch)


def _copy(root: Path, name: Path, copy: Path, tracked: Path) -> None:
    source, target = root / name, copy / name
    target.parent.mkdir(parents=True, exist_ok=True)
    real = Path(os.path.realpath(source))
    if not source.is_symlink():
        shutil.copy2(source, target)
    elif name in tracked.parents:
        # Kept as a link, it would lead the version that is on trial into the user's own folder.
        shutil.copytree(real, target)
    elif real.is_relative_to(root):
        target.symlink_to(os.path.relpath(real, source.parent))
    else:
        target.symlink_to(real)


def _commit_everything(copy: Path) -> None:
    """A repository of its own: the agent finds a clean tree, no hint of the version, and no remote."""
    settings = [word for setting in _NO_PERSONAL_SETTINGS for word in ("-c", setting)]
    git.run(copy, "init", "--quiet", "--template=")
    git.run(copy, "add", "--all", "--force")
    git.run(copy, *settings, "-c", f"core.hooksPath={os.devnull}", "commit", "--quiet", "--message", "Start")
