"""A project's folder: the one name by which each file is known, its database, and what git knows of it."""

from __future__ import annotations

import contextlib
import functools
import io
import os
import posixpath
import re
import socket
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from attrs import frozen

from ess import git
from ess.files import naming, write_atomically
from ess.revise.content import FILE_LIMIT, is_text, sha256
from ess.revise.database import Database, parse_url
from ess.revise.model import ReviseError

HOME = Path(".ess/revise")
_OWN_DATABASE = HOME / "history.db"
_MOST_COMMITS = 1000
_TIME_OR_BLOB = re.compile(r"^(\d+)$|^:\d+ 100\d+ \w+ (\w+) ", re.MULTILINE)
_SPECIAL_TO_GIT = re.compile(r"[\\*?\[ ]")


@frozen
class Commit:
    """What a file held from some commit on."""

    at: datetime
    content: bytes


@frozen
class Project:
    root: Path
    database: Database

    @property
    def shares_database(self) -> bool:
        """Other checkouts may use any database but the one inside this folder."""
        return self.database.file != (self.root / _OWN_DATABASE).resolve()

    @property
    def checkout(self) -> str:
        """Tells this copy of the project from the others that share its database."""
        return sha256(os.fsencode(f"{socket.gethostname()}:{self.root}"))[:16]

    def name_of(self, path: Path) -> str:
        """The name of a file given on the command line."""
        name = self.recorded_name(str(path.absolute()))
        if posixpath.isabs(name):
            raise ReviseError(f"{path} is outside the project {self.root}; name another with --root")
        return name

    def recorded_name(self, path: str) -> str:
        """The name of a file that a run loaded. A relative path starts at the project's root."""
        return _name(self.root, path)

    def commits(self, name: str) -> list[Commit]:
        """The file's past on the branch that is checked out, newest first. Outside git it has none."""
        log = ["log", "--follow", "-m", "--raw", "--no-abbrev", "--no-show-signature", "--format=%ct"]
        try:
            lines = git.text(self.root, "--literal-pathspecs", *log, f"-{_MOST_COMMITS}", "--", name)
            dated = list(_dated_blobs(lines))
            texts = _texts(self.root, {blob for _, blob in dated})
        except git.GitError:
            return []
        return [Commit(at, texts[blob]) for at, blob in dated if blob in texts]

    def work_trees(self) -> list[Path]:
        """The project's folder in each work tree of its repository."""
        try:
            inside = git.text(self.root, "rev-parse", "--show-prefix")
            listed = git.text(self.root, "worktree", "list", "--porcelain")
        except git.GitError:
            return [self.root]
        return [self.root, *(Path(top, inside) for top in re.findall(r"(?m)^worktree (.+)$", listed))]


def find_root(start: Path) -> Path:
    """The nearest folder that has a database or is the top of a git work tree; failing that, `start`."""
    folders = (start, *start.parents)
    return next((up for up in folders if (up / HOME).is_dir() or (up / ".git").exists()), start)


@contextlib.contextmanager
def open_project(root: Path | None = None, db: str | None = None, *, create: bool) -> Iterator[Project]:
    _name.cache_clear()
    root = (root or find_root(Path.cwd())).resolve()
    database = Database(parse_url(db or str(root / _OWN_DATABASE)), create=create)
    with contextlib.closing(database):
        project = Project(root, database)
        if create and database.file and project.shares_database:
            hide_from_git(database.file)
        elif create and database.file and not (root / HOME / ".gitignore").exists():
            write_atomically(root / HOME / ".gitignore", "*\n")
        yield project


def hide_from_git(path: Path) -> None:
    """Have this clone ignore a file that holds transcripts, without changing anything that it tracks."""
    path = path.resolve()
    try:
        asked = git.text(path.parent, "rev-parse", "--show-prefix", "--git-path", "info/exclude")
    except git.GitError:
        return
    inside, _, exclude = asked.rpartition("\n")
    line = os.fsencode("/" + _SPECIAL_TO_GIT.sub(r"\\\g<0>", inside + path.name).replace("\n", "?"))
    with naming(rules := path.parent / exclude):
        before = rules.read_bytes() if rules.exists() else b""
    if line not in before.splitlines():
        write_atomically(rules, b"\n".join([*before.splitlines(), line, b""]))


@functools.lru_cache(maxsize=4096)
def _name(root: Path, path: str) -> str:
    written = Path(posixpath.normpath(root / path.replace("\\", "/")))
    # CLAUDE.md is often a link to AGENTS.md, and a run that loads either has loaded the same file.
    real = Path(os.path.realpath(written))
    inside = next((place for place in (real, written) if place.is_relative_to(root)), None)
    return unicodedata.normalize("NFC", (inside.relative_to(root) if inside else written).as_posix())


def _dated_blobs(log: str) -> Iterator[tuple[datetime, str]]:
    seconds = 0
    for time, blob in _TIME_OR_BLOB.findall(log):
        seconds = int(time or seconds)
        if blob:
            yield datetime.fromtimestamp(seconds, UTC), blob


def _texts(root: Path, blobs: set[str]) -> dict[str, bytes]:
    """Of those blobs that could be a version."""
    headers = map(bytes.split, git.run(root, "cat-file", "--batch-check", feed=blobs).splitlines())
    sizes = {words[0].decode(): int(words[2]) for words in headers if len(words) == 3}
    wanted = [blob for blob, size in sizes.items() if size <= FILE_LIMIT]
    stream, contents = io.BytesIO(git.run(root, "cat-file", "--batch", feed=wanted)), {}
    for blob in wanted:
        stream.readline()
        contents[blob] = stream.read(sizes[blob] + 1)[:-1]
    return {blob: content for blob, content in contents.items() if is_text(content)}
