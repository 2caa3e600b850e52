"""Tell a job whose process lives from one whose process was killed.

The process holds a lock that the system frees when it dies: on a file beside an SQLite database, or
in its PostgreSQL session. Unlike a process id or a heartbeat, a lock is never reused and never late.
"""

from __future__ import annotations

import contextlib
import fcntl
import secrets
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from ess.errors import FileError
from ess.revise.database import Database

# The server notices within about a minute when a whole machine vanishes.
_KEEPALIVE = {"tcp_keepalives_idle": "30", "tcp_keepalives_interval": "10", "tcp_keepalives_count": "3"}


@contextlib.contextmanager
def ownership(database: Database) -> Iterator[int]:
    """A new owner, who is alive until the block ends or the process does."""
    owner = secrets.randbits(63)
    with _file_lock(_lock_path(database.file, owner)) if database.file else _session_lock(database, owner):
        yield owner


def is_alive(database: Database, connection: sa.Connection, owner: int) -> bool:
    """Asked with a shared lock, so that two who ask at once do not take each other for the owner."""
    if not database.file:
        return not connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock_shared(_key(owner))))
    path = _lock_path(database.file, owner)
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    path.unlink(missing_ok=True)
    return False


def _lock_path(file: Path, owner: int) -> Path:
    return file.with_name(f"{file.name}-{owner:x}.lock")


def _key(owner: int) -> sa.ColumnElement[int]:
    return sa.literal(owner, sa.BigInteger)


@contextlib.contextmanager
def _file_lock(path: Path) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("xb"))
            stack.callback(path.unlink, missing_ok=True)
            fcntl.flock(file, fcntl.LOCK_EX)
        except OSError as problem:
            raise FileError(f"{path}: {problem.strerror}") from problem
        yield


@contextlib.contextmanager
def _session_lock(database: Database, owner: int) -> Iterator[None]:
    with database.reading() as connection:
        for setting, value in _KEEPALIVE.items():
            connection.execute(sa.select(sa.func.set_config(setting, value, False)))
        connection.execute(sa.select(sa.func.pg_advisory_lock(_key(owner))))
        connection.commit()
        try:
            yield
        finally:
            # Ending the session frees the lock; going back to the pool would not.
            connection.invalidate()
