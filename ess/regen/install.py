"""Replace an artifact and its manifest entry together, or not at all.

They are two files, and a check may run between them. So the old content and a note of intent are saved
first, and whoever finds that note without its writer puts the old content back.
"""

from __future__ import annotations

import contextlib
import glob
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import ClassVar

from attrs import frozen

from ess.regen import manifest, names, stored
from ess.regen.errors import RegenError
from ess.regen.locks import BusyError, locked
from ess.regen.manifest import Entry
from ess.regen.project import STATE, Project
from ess.regen.text import checksum, digest

_LOCK = f"{STATE}/write.lock"
_PENDING = f"{STATE}/pending.json"


@frozen
class Pending:
    FORMAT: ClassVar[str] = "ess-regen-pending/1"
    name: str
    entry: Entry
    replaced: str | None
    """The hash of the file that was there."""
    new_folders: int

    @property
    def backup(self) -> str:
        return f"{STATE}/replaced-{self.replaced}"


@contextlib.contextmanager
def writing(project: Project, stop: threading.Event | None = None) -> Iterator[None]:
    """Be the only writer. A check then sees no other artifact that is still on trial."""
    with locked(project, _LOCK, stop=stop):
        _settle(project)
        yield


def recover(project: Project) -> None:
    """Undo a write whose process was killed. One that is still going on is left to finish."""
    if project.exists(_PENDING):
        with contextlib.suppress(BusyError), locked(project, _LOCK, timeout=0):
            _settle(project)


def install(
    project: Project, name: str, entry: Entry, content: bytes, check: Callable[[], object] = lambda: None
) -> None:
    """Put `content` in place, and record it unless `check` raises. Call this while `writing`."""
    before = project.read_if_there(entry.path)
    new_folders = sum(not os.path.lexists(folder) for folder in project.locate(entry.path).parents)
    pending = Pending(name, entry, None if before is None else digest(before), new_folders)
    if before is not None:
        project.write(pending.backup, before)
    project.write(_PENDING, stored.dump(pending))
    try:
        if content != before:
            project.write(entry.path, content)
        try:
            check()
        finally:
            _refuse_if_edited(project, pending)
        manifest.update(project, name, entry)
    finally:
        _settle(project)


def _settle(project: Project) -> None:
    note = project.read_if_there(_PENDING)
    if note is None:
        return
    pending = stored.load(Pending, note, _PENDING)
    _remove_drafts(project, pending.entry.path)
    _remove_drafts(project, manifest.PATH)
    is_recorded = manifest.read(project).get(pending.name) == pending.entry
    is_whole = is_recorded or _roll_back(project, pending)
    project.remove(_PENDING)
    if is_whole and pending.replaced:
        project.remove(pending.backup)


def _roll_back(project: Project, pending: Pending) -> bool:
    """Whether the file is as it was. One that somebody has edited since is theirs, and stays."""
    path = pending.entry.path
    found = project.read_if_there(path)
    if found is not None and digest(found) == pending.replaced:
        return True
    if found is not None and checksum(found) != pending.entry.checksum:
        return False
    if pending.replaced:
        project.write(path, project.read(pending.backup))
        return True
    project.remove(path)
    with contextlib.suppress(OSError):
        for folder in PurePosixPath(names.clean_path(path)).parents[: pending.new_folders]:
            (project.root / folder).rmdir()
    return True


def _refuse_if_edited(project: Project, pending: Pending) -> None:
    path = pending.entry.path
    found = project.read_if_there(path)
    if found is None:
        raise RegenError(f"{path} was deleted while it was checked, so the answer was dropped")
    if checksum(found) != pending.entry.checksum:
        kept = f"; what it held before is in {pending.backup}" if pending.replaced else ""
        raise RegenError(f"{path} was changed while it was checked, and is left as it is{kept}")


def _remove_drafts(project: Project, path: str) -> None:
    """What `write_atomically` leaves beside a file when it is killed."""
    file = project.locate(path)
    with contextlib.suppress(OSError):
        for draft in file.parent.glob(f".{glob.escape(file.name)}.{'[0-9a-f]' * 12}.tmp"):
            draft.unlink()
