"""A project's folder and its database, and the one name by which each of its files is known."""

from __future__ import annotations

import contextlib
import functools
import os
import posixpath
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from ess.files import write_atomically
from ess.revise.database import Database, parse_url
from ess.revise.model import ReviseError

HOME = Path(".ess/revise")


@frozen
class Project:
    root: Path
    database: Database

    def name_of(self, path: Path) -> str:
        """The name of a file given on the command line."""
        name = self.recorded_name(str(path.absolute()))
        if posixpath.isabs(name):
            raise ReviseError(f"{path} is outside the project {self.root}; name another with --root")
        return name

    def recorded_name(self, path: str) -> str:
        """The name of a file that a run loaded. A relative path starts at the project's root."""
        return _name(self.root, path)


@functools.lru_cache(maxsize=4096)
def _name(root: Path, path: str) -> str:
    written = Path(posixpath.normpath(root / path.replace("\\", "/")))
    # CLAUDE.md is often a link to AGENTS.md, and a run that loads either has loaded the same file.
    real = Path(os.path.realpath(written))
    inside = next((place for place in (real, written) if place.is_relative_to(root)), None)
    return unicodedata.normalize("NFC", (inside.relative_to(root) if inside else written).as_posix())


def find_root(start: Path) -> Path:
    """The nearest folder that has a database or is the top of a git work tree; failing that, `start`."""
    folders = (start, *start.parents)
    return next((up for up in folders if (up / HOME).is_dir() or (up / ".git").exists()), start)


@contextlib.contextmanager
def open_project(root: Path | None = None, db: str | None = None, *, create: bool) -> Iterator[Project]:
    _name.cache_clear()
    root = (root or find_root(Path.cwd())).resolve()
    if create and not db and not (root / HOME).is_dir():
        # Transcripts do not belong in version control.
        write_atomically(root / HOME / ".gitignore", "*\n")
    database = Database(parse_url(db or str(root / HOME / "history.db")), create=create)
    with contextlib.closing(database):
        yield Project(root, database)
