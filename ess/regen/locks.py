"""File locks. The format asks for `flock`, shared and exclusive; the system frees one if its holder dies."""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import threading
import time
from collections.abc import Iterator

from ess.errors import FileError
from ess.regen.errors import RegenError
from ess.regen.project import Project

_POLL_SECONDS = 0.02


class BusyError(RegenError):
    """Another process kept a lock for longer than we could wait."""


@contextlib.contextmanager
def locked(
    project: Project,
    path: str,
    *,
    shared: bool = False,
    timeout: float = math.inf,
    stop: threading.Event | None = None,
) -> Iterator[None]:
    descriptor = _open(project, path)
    try:
        deadline = time.monotonic() + timeout
        while not _take(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX):
            if time.monotonic() >= deadline or (stop and stop.is_set()):
                raise BusyError(f"{path}: another process holds this lock")
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)


def _open(project: Project, path: str) -> int:
    project.keep_out_of_git(path)
    file = project.locate(path)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        return os.open(file, os.O_RDONLY | os.O_CREAT | os.O_NONBLOCK, 0o666)
    except OSError as problem:
        raise FileError(f"{path}: {problem.strerror}") from problem


def _take(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as problem:
        raise FileError(f"cannot lock a file here: {problem.strerror}") from problem
    return True
