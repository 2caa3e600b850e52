"""Open SQLite or PostgreSQL, bring it up to the current format, and hand out transactions and locks."""

from __future__ import annotations

import contextlib
import os
import secrets
import sqlite3
import stat
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from ess.files import lock
from ess.revise.model import ReviseError
from ess.revise.schema import FORMAT, FORMAT_TABLE

_WAIT_FOR_WRITER_SECONDS = 60
_CONNECT_SECONDS = "10"
_MIGRATION_LOCK = int.from_bytes(b"revise")
_LOCK_SESSION_SETTINGS = {
    # It idles for as long as an agent thinks, and hanging up on it would give the job up for dead.
    "idle_session_timeout": "0",
    # The server notices within about a minute when a whole machine vanishes.
    "tcp_keepalives_idle": "30",
    "tcp_keepalives_interval": "10",
    "tcp_keepalives_count": "3",
}


class DatabaseError(ReviseError):
    """The database cannot be reached, or is not one that this release understands."""


def parse_url(location: str) -> sa.URL:
    """A database URL, or the path of an SQLite file."""
    if "://" not in location:
        return sa.URL.create("sqlite", database=location)
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError) as problem:
        raise DatabaseError("cannot read the database URL; write postgresql://USER@HOST/NAME") from problem
    if url.get_backend_name() in ("postgres", "postgresql"):
        query = {"connect_timeout": _CONNECT_SECONDS, **url.query}
        return url.set(drivername="postgresql+psycopg", query=query)
    if url.get_backend_name() != "sqlite":
        raise DatabaseError(f"the database must be sqlite or postgresql, not {url.get_backend_name()}")
    if url.database in (None, "", ":memory:"):
        raise DatabaseError("an SQLite database in memory would lose everything; write sqlite:///FILE")
    return url.set(drivername="sqlite")


class Database:
    def __init__(self, url: sa.URL, *, create: bool) -> None:
        """Without `create`, an SQLite file that is absent reads as empty and stays absent."""
        self.file = Path(url.database or "").resolve() if url.drivername == "sqlite" else None
        self.name = str(self.file or url.set(drivername="postgresql", query={}).render_as_string())
        with self._errors():
            self.engine = _sqlite_engine(self.file, create) if self.file else _postgres_engine(url)
        try:
            self._migrate()
            if self.file:
                _keep_private(self.file)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.engine.dispose()

    @contextlib.contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A transaction that sees the database as it was at one moment."""
        with self._errors(), self.engine.connect() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextlib.contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._errors(), self.engine.begin() as connection:
            if self.file:
                # SQLite lets a writer wait its turn only if it asks before it has read anything.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def insert_new(self, table: sa.Table) -> sa.Insert:
        """An insert that leaves out any row which a unique constraint forbids."""
        if self.file:
            return sqlite.insert(table).on_conflict_do_nothing()
        return postgresql.insert(table).on_conflict_do_nothing()

    @contextlib.contextmanager
    def ownership(self) -> Iterator[int]:
        """A new owner, who is alive until the block ends or the process does.

        The process holds a lock that the system frees when it dies: on a file beside an SQLite database, or
        in a PostgreSQL session. Unlike a process id or a heartbeat, a lock is never reused and never late.
        """
        owner = secrets.randbits(63)
        with self._file_lock(_lock_path(self.file, owner)) if self.file else self._session_lock(owner):
            yield owner

    def is_alive(self, connection: sa.Connection, owner: int) -> bool:
        """Asked with a shared lock, so that two who ask at once do not take each other for the owner."""
        if not self.file:
            return not connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock_shared(_key(owner))))
        path = _lock_path(self.file, owner)
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            if not lock(file, shared=True, timeout=0):
                return True
            path.unlink()
        return False

    @contextlib.contextmanager
    def _file_lock(self, path: Path) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            with self._errors():
                file = stack.enter_context(path.open("xb"))
                stack.callback(path.unlink, missing_ok=True)
                lock(file)
            yield

    @contextlib.contextmanager
    def _session_lock(self, owner: int) -> Iterator[None]:
        # An older server lacks some of the settings.
        change = sa.text("SELECT set_config(name, :value, false) FROM pg_settings WHERE name = :name")
        with self.reading() as connection:
            for name, value in _LOCK_SESSION_SETTINGS.items():
                connection.execute(change, {"name": name, "value": value})
            connection.execute(sa.select(sa.func.pg_advisory_lock(_key(owner))))
            connection.commit()
            try:
                yield
            finally:
                # Ending the session frees the lock; going back to the pool would not.
                connection.invalidate()

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as problem:
            cause = str(problem.orig).partition("\n")[0]
            raise DatabaseError(f"{self.name}: {cause}") from problem
        except OSError as problem:
            raise DatabaseError(f"{problem.filename or self.name}: {problem.strerror}") from problem

    def _migrate(self) -> None:
        with self.reading() as connection:
            found = _format(connection)
        if found == FORMAT:
            return
        # Alembic is slow to import, and is seldom needed.
        from alembic import command, config, script

        settings = config.Config()
        settings.set_main_option("script_location", "ess.revise:migrations")
        known = {step.revision for step in script.ScriptDirectory.from_config(settings).walk_revisions()}
        if found is not None and found not in known:
            raise DatabaseError(
                f"{self.name}: the database has format {found!r}, and this release of ess knows "
                f"formats up to {FORMAT!r}; upgrade ess"
            )
        with self.writing() as connection:
            if not self.file:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")


def _format(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(FORMAT_TABLE):
        return None
    found: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {FORMAT_TABLE}"))
    return found


def _lock_path(file: Path, owner: int) -> Path:
    return file.with_name(f"{file.name}-{owner:x}.lock")


def _key(owner: int) -> sa.ColumnElement[int]:
    return sa.literal(owner, sa.BigInteger)


def _keep_private(file: Path) -> None:
    """SQLite never lets a group write, so a file that does was shared on purpose."""
    with contextlib.suppress(OSError):
        status = file.stat()
        if status.st_uid == os.getuid() and status.st_mode & 0o077 and not status.st_mode & stat.S_IWGRP:
            file.chmod(status.st_mode & 0o700)


def _sqlite_engine(file: Path, create: bool) -> sa.Engine:
    if create:
        file.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            file.touch(0o600, exist_ok=False)
    target = file if create or file.exists() else ":memory:"

    def connect() -> sqlite3.Connection:
        # The driver's own transactions leave out reads and DDL, so `Database` begins them itself.
        connection = sqlite3.connect(target, timeout=_WAIT_FOR_WRITER_SECONDS, isolation_level=None)
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.StaticPool)


def _postgres_engine(url: sa.URL) -> sa.Engine:
    # A connection can idle for as long as an agent thinks, and the server may hang up on it.
    return sa.create_engine(url, pool_pre_ping=True)
