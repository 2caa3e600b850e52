"""Replace artifacts and their manifest entries together or not at all, and restore what was replaced.

They are several files, and a check may run between them. So the old content and a note of intent are saved
first, and whoever finds that note without its writer puts the old content back. Once a change is recorded,
its note joins the history.
"""

from __future__ import annotations

import contextlib
import glob
import os
import threading
import uuid
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import ClassVar

from attrs import frozen

from ess.regen import manifest, names
from ess.regen.chain import checksum, digest
from ess.regen.manifest import Entry
from ess.regen.project import STATE, BusyError, Project, RegenError, clean_path

_LOCK = f"{STATE}/write.lock"
_PENDING = f"{STATE}/pending.json"
_HISTORY = f"{STATE}/history.jsonl"


@frozen
class Replacement:
    FORMAT: ClassVar[str] = "ess-regen-pending/1"
    name: str
    entry: Entry
    replaced: str | None
    """The hash of the file that was there."""
    new_folders: int
    replaced_entry: Entry | None = None
    batch: str = ""
    """The same for all that one command wrote."""


@frozen
class Restored:
    path: str
    was_new: bool
    displaced: str | None
    """The file that holds what was there until now."""


def new_batch() -> str:
    return uuid.uuid4().hex


@contextlib.contextmanager
def writing(project: Project, stop: threading.Event | None = None) -> Iterator[None]:
    """Be the only writer, so that no other command has a file on trial."""
    with project.locked(_LOCK, stop=stop):
        _settle(project)
        yield


def recover(project: Project) -> None:
    """Undo a change whose process was killed. One that is still going on is left to finish."""
    if project.exists(_PENDING):
        with contextlib.suppress(BusyError), project.locked(_LOCK, timeout=0):
            _settle(project)


class Change:
    """A `with` block, inside `writing`, whose files are taken back unless it calls `record`."""

    def __init__(self, project: Project, batch: str) -> None:
        self._project, self._batch = project, batch
        self._replacements: list[Replacement] = []
        self._putting = threading.Lock()

    def __enter__(self) -> Change:
        return self

    def __exit__(self, *_: object) -> None:
        _settle(self._project)

    def put(self, name: str, path: str, content: bytes, chain: str) -> None:
        project, entry = self._project, Entry(path, checksum(content), chain)
        with self._putting:
            before = project.read_if_there(path)
            replaced = None if before is None else _back_up(project, before)
            new_folders = sum(not os.path.lexists(folder) for folder in project.locate(path).parents)
            earlier = manifest.read(project).get(name)
            replacement = Replacement(name, entry, replaced, new_folders, earlier, self._batch)
            project.save(_PENDING, *self._replacements, replacement)
            if content != before:
                project.write(path, content)
            self._replacements.append(replacement)

    def refuse_if_edited(self) -> None:
        for each in self._replacements:
            found = self._project.read_if_there(each.entry.path)
            if found is None:
                raise RegenError(
                    f"{each.entry.path} was deleted while it was on trial, so nothing was recorded"
                )
            if checksum(found) != each.entry.checksum:
                raise RegenError(
                    f"{each.entry.path} was edited while on trial, so nothing was recorded and the edit "
                    f"stays; `ess regen restore --force {each.name}` puts back the file from before the run"
                )

    def record(self) -> None:
        manifest.update(self._project, {each.name: each.entry for each in self._replacements})
        _close(self._project, self._replacements)


def restore(project: Project, wanted: Sequence[str], *, force: bool = False) -> list[Restored]:
    """Undo the last replacement of each artifact that is named or, if none is, all of the last command's."""
    with writing(project):
        history = [each for _, each in project.records(Replacement, _HISTORY) if each]
        if not history:
            raise RegenError("nothing has been replaced here, so there is nothing to restore")
        chosen = {_latest(history, name) for name in wanted}
        chosen = chosen or {each for each in history if each.batch == history[-1].batch}
        undone = [each for each in reversed(history) if each in chosen]
        for each in undone:
            if _is_edited(project, each) and not force:
                raise RegenError(f"{each.entry.path} was edited since; restore it all the same with --force")
        restored = [_restore(project, each) for each in undone]
        manifest.update(project, {each.name: each.replaced_entry for each in undone})
        project.save(_HISTORY, *(each for each in history if each not in chosen))
    return restored[::-1]


def _latest(history: list[Replacement], written: str) -> Replacement:
    for each in reversed(history):
        if written in (each.name, names.spec_name(each.name), each.entry.path):
            return each
    raise RegenError(f"nothing of `{written}` has been replaced here, so there is nothing to restore")


def _restore(project: Project, replacement: Replacement) -> Restored:
    path = replacement.entry.path
    found = project.read_if_there(path)
    displaced = None if found is None or digest(found) == replacement.replaced else _back_up(project, found)
    _put_back(project, replacement)
    return Restored(path, replacement.replaced is None, displaced and _backup_file(displaced))


def _settle(project: Project) -> None:
    pending = project.load(Replacement, _PENDING)
    if not pending:
        return
    for path in (manifest.PATH, *(each.entry.path for each in pending)):
        _remove_drafts(project, path)
    entries = manifest.read(project)
    # An entry that stays as it was proves nothing: the file may be one that was missing, or edited by hand.
    moved = [each for each in pending if each.entry != each.replaced_entry]
    if moved and all(entries.get(each.name) == each.entry for each in moved):
        _close(project, pending)
        return
    # A file that somebody has edited since is theirs, and stays.
    edited = [each for each in pending if _is_edited(project, each)]
    for each in reversed(pending):
        if each not in edited:
            _put_back(project, each)
    _close(project, edited)


def _close(project: Project, lasting: list[Replacement]) -> None:
    project.append(_HISTORY, *lasting)
    project.remove(_PENDING)


def _is_edited(project: Project, replacement: Replacement) -> bool:
    found = project.read_if_there(replacement.entry.path)
    return not (
        found is None
        or digest(found) == replacement.replaced
        or checksum(found) == replacement.entry.checksum
    )


def _put_back(project: Project, replacement: Replacement) -> None:
    path = replacement.entry.path
    if replacement.replaced:
        before = project.read(_backup_file(replacement.replaced))
        if project.read_if_there(path) != before:
            project.write(path, before)
        return
    project.remove(path)
    with contextlib.suppress(OSError):
        for folder in PurePosixPath(clean_path(path)).parents[: replacement.new_folders]:
            (project.root / folder).rmdir()


def _back_up(project: Project, content: bytes) -> str:
    project.write(_backup_file(digest(content)), content, private=True)
    return digest(content)


def _backup_file(key: str) -> str:
    return f"{STATE}/replaced-{key}"


def _remove_drafts(project: Project, path: str) -> None:
    """What `write_atomically` can leave beside a file when it is killed."""
    file = project.locate(path)
    with contextlib.suppress(OSError):
        for draft in file.parent.glob(f".{glob.escape(file.name)}.{'[0-9a-f]' * 12}.tmp"):
            draft.unlink()
