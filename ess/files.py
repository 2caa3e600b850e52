"""Reading, writing and locking users' files, with errors that name the file."""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from ess.errors import FileError, LimitError, NotTextError

if TYPE_CHECKING:
    import threading

MEGABYTE = 1024 * 1024
_LOCK_POLL_SECONDS = 0.02


@contextlib.contextmanager
def naming(path: object) -> Iterator[None]:
    """Turns what the system refuses into a `FileError` about `path`."""
    try:
        yield
    except OSError as problem:
        raise FileError(f"{path}: {problem.strerror}") from problem


def read_bytes(path: Path, *, limit: int) -> bytes:
    """The content of a regular file of at most `limit` bytes."""
    with naming(path):
        status = path.stat()
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(status.st_mode):
            raise FileError(f"{path}: not a regular file")
        if status.st_size > limit:
            raise LimitError(f"{path}: larger than the limit of {limit // MEGABYTE} MB")
        return path.read_bytes()


def decode(content: bytes, name: object, *, first_line: int = 1, keep_bom: bool = False) -> str:
    """Raises `NotTextError`, which gives `name` and the line."""
    try:
        return content.decode("utf-8" if keep_bom else "utf-8-sig")
    except UnicodeDecodeError as problem:
        raise NotTextError(name, problem.object.count(b"\n", 0, problem.start) + first_line) from problem


def read_text(path: Path, *, limit: int) -> str:
    return decode(read_bytes(path, limit=limit), path)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before the work starts, an output that is an input, is named twice, or cannot be written."""
    read = {_identity(path): path for path in inputs}
    written = set()
    for path in outputs:
        identity = _identity(path)
        if identity in read:
            raise FileError(f"{path}: writing here would replace the input {read[identity]}")
        if identity in written:
            raise FileError(f"{path}: two outputs name the same file")
        written.add(identity)
        _check_writable(path)


def _identity(path: Path) -> object:
    """The same for every name of a file: through a link, or in another letter case where that is ignored."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _check_writable(path: Path) -> None:
    target = Path(os.path.realpath(path))
    with naming(path):
        if path.exists() and not path.is_file():
            raise FileError(f"{path}: not a regular file")
        folder = next(each for each in target.parents if each.exists())
    if not folder.is_dir():
        raise FileError(f"{path}: cannot be written, since {folder} is not a folder")
    if not os.access(folder, os.W_OK | os.X_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise FileError(f"{path}: cannot be written: permission denied")


def write_atomically(path: Path, content: str | bytes | Iterable[bytes], *, private: bool = False) -> None:
    """Replace `path` in one step, so that a kill leaves either the old file or the new one.

    A `private` file is for its owner alone. Any other keeps the permissions that it had.
    """
    encoded = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.urandom(6).hex()}.tmp")
    with naming(path):
        if path.exists() and not path.is_file():
            raise FileError(f"{path}: not a regular file")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with _drafting(draft, 0o600 if private else 0o666) as file:
                file.writelines([encoded] if isinstance(encoded, bytes) else encoded)
                file.flush()
                os.fsync(file.fileno())
            if target.exists() and not private:
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _drafting(draft: Path, mode: int) -> Iterator[IO[bytes]]:
    """Where the system allows, the draft gets its name only once it is whole, so a kill leaves none."""
    nameless = _nameless_file(draft.parent, mode)
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode) if nameless is None else nameless
    with os.fdopen(descriptor, "wb", buffering=MEGABYTE) as file:
        yield file
        if nameless is not None:
            # Given a descriptor, which an absolute path makes unused, Python follows the link.
            os.link(f"/proc/self/fd/{nameless}", draft, src_dir_fd=nameless)


def _nameless_file(folder: Path, mode: int) -> int | None:
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with contextlib.suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def lock(
    file: int | IO[Any],
    *,
    shared: bool = False,
    timeout: float = math.inf,
    stop: threading.Event | None = None,
) -> bool:
    """Take `flock` on an open file, unless `timeout` seconds pass or `stop` is set first. Raises `OSError`.

    Closing the file frees the lock, and so does the death of its holder.
    """
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    can_give_up, deadline = timeout < math.inf or stop is not None, time.monotonic() + timeout
    while True:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(file, kind | fcntl.LOCK_NB if can_give_up else kind)
            return True
        if time.monotonic() >= deadline or (stop is not None and stop.is_set()):
            return False
        time.sleep(_LOCK_POLL_SECONDS)
