"""Reading and writing users' files, with errors that name the file."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from ess.errors import FileError, LimitError

MEGABYTE = 1024 * 1024


def read_bytes(path: Path, *, limit: int) -> bytes:
    """The content of a regular file of at most `limit` bytes."""
    try:
        status = path.stat()
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(status.st_mode):
            raise FileError(f"{path}: not a regular file")
        if status.st_size > limit:
            raise LimitError(f"{path}: larger than the limit of {limit // MEGABYTE} MB")
        return path.read_bytes()
    except OSError as problem:
        raise FileError(f"{path}: {problem.strerror}") from problem


def decode(content: bytes, name: object) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as problem:
        line = content.count(b"\n", 0, problem.start) + 1
        raise FileError(f"{name}:{line}: not UTF-8 text; save the file as UTF-8") from problem


def read_text(path: Path, *, limit: int) -> str:
    return decode(read_bytes(path, limit=limit), path)


def write_atomically(path: Path, content: str | bytes | Iterable[bytes]) -> None:
    """Replace `path` in one step, so that a kill leaves either the old file or the new one."""
    encoded = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.urandom(6).hex()}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise FileError(f"{path}: not a regular file")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb", buffering=MEGABYTE) as file:
                file.writelines([encoded] if isinstance(encoded, bytes) else encoded)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as problem:
        raise FileError(f"{path}: {problem.strerror}") from problem
