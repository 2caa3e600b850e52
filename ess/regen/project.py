"""The project's folder. Every read, write and lock goes through here, and stays inside the root."""

from __future__ import annotations

import contextlib
import json
import math
import os
import posixpath
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol, TypeVar

import cattrs

from ess import files
from ess.errors import EssError

if TYPE_CHECKING:
    from ess.compiler.trees import Tree

FILE_LIMIT = 32 * files.MEGABYTE

TREE = "code-from-spec"
CACHE = f"{TREE}/.cache"
DUMPS = f"{TREE}/.dump"
STATE = f"{TREE}/.regen"
"""The log, locks and replaced files: ours alone, and apart from the cache, which may be deleted."""

CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class RegenError(EssError):
    """A request about a Code from Spec tree was refused."""


class BusyError(RegenError):
    """Another process kept a lock for longer than we could wait."""


class Record(Protocol):
    """Stored as one line of JSON, which names its format and version."""

    FORMAT: ClassVar[str]


_Record = TypeVar("_Record", bound=Record)


class Project:
    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.realpath(root))
        if not (self.root / TREE).is_dir():
            raise RegenError(f"{root}: no `{TREE}` folder here; name the project's root with --root")

    def locate(self, path: str) -> Path:
        """Where `path` really is, once links are followed."""
        real = Path(os.path.realpath(self.root / clean_path(path)))
        if not real.is_relative_to(self.root):
            raise RegenError(f"`{path}` is a link that leads outside the project root")
        return real

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.locate(path))

    def read(self, path: str) -> bytes:
        real = self.locate(path)
        try:
            return files.read_bytes(real, limit=FILE_LIMIT)
        except EssError as problem:
            raise type(problem)(path + str(problem).removeprefix(str(real))) from problem

    def specification(self, path: str) -> Tree:
        from ess.compiler import tree_at

        if not self.exists(path):
            raise RegenError(f"{path}: no such file or folder")
        tree = tree_at(self.locate(path))
        for name in () if tree.only_file else tree.yaml_files():
            self.locate(f"{path}/{name}")
        return tree

    def read_if_there(self, path: str) -> bytes | None:
        """None only for a file that is absent: one that cannot be read must not pass for free space."""
        return self.read(path) if self.exists(path) else None

    def write(self, path: str, content: str | bytes, *, private: bool = False) -> None:
        self._keep_out_of_git(path)
        files.write_atomically(self.locate(path), content, private=private)

    def remove(self, path: str) -> None:
        with files.naming(path):
            self.locate(path).unlink(missing_ok=True)

    def _keep_out_of_git(self, path: str) -> None:
        """Each working folder ignores itself, so nobody has to edit a `.gitignore`."""
        for folder in (CACHE, DUMPS, STATE):
            if path.startswith(folder + "/"):
                self.ignore(folder, "*")

    def ignore(self, folder: str, *patterns: str) -> None:
        path = f"{folder}/.gitignore"
        if not self.exists(path):
            files.write_atomically(self.locate(path), "".join(f"{pattern}\n" for pattern in patterns))

    @contextlib.contextmanager
    def locked(
        self,
        path: str,
        *,
        shared: bool = False,
        timeout: float = math.inf,
        stop: threading.Event | None = None,
    ) -> Iterator[None]:
        self._keep_out_of_git(path)
        file = self.locate(path)
        with contextlib.ExitStack() as held:
            with files.naming(path):
                file.parent.mkdir(parents=True, exist_ok=True)
                descriptor = os.open(file, os.O_RDONLY | os.O_CREAT | os.O_NONBLOCK, 0o666)
                held.callback(os.close, descriptor)
                if not files.lock(descriptor, shared=shared, timeout=timeout, stop=stop):
                    raise BusyError(f"{path}: another process holds this lock")
            yield

    def save(self, path: str, *records: Record) -> None:
        self.write(path, b"".join(map(_line, records)))

    def load(self, kind: type[_Record], path: str) -> list[_Record]:
        """What `save` wrote, if anything."""
        found = [record for _, record in self.records(kind, path)]
        if None in found:
            raise RegenError(f"{path}: damaged; delete the file")
        return list(filter(None, found))

    def append(self, path: str, *records: Record) -> None:
        self._keep_out_of_git(path)
        # One write to a file in append mode, so that lines from two runs never mix.
        with files.naming(path), self.locate(path).open("a+b", buffering=0) as file:
            file.seek(max(0, file.tell() - 1))
            is_cut_short = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * is_cut_short + b"".join(map(_line, records)))

    def records(self, kind: type[_Record], path: str) -> Iterator[tuple[int, _Record | None]]:
        """Each line's number and its record, which is None where the line is damaged."""
        if self.exists(path):
            with files.naming(path), self.locate(path).open("rb") as lines:
                for number, line in enumerate(lines, 1):
                    if line.strip():
                        yield number, _parsed(kind, line, f"{path}:{number}")


def clean_path(written: str) -> str:
    """A root-relative path in its shortest spelling."""
    if CONTROL_CHARACTER.search(written):
        raise RegenError(f"{written!r} holds a control character")
    if not written or written.startswith("/") or set(written) & set(":\\"):
        raise RegenError(f"`{written}` is not a path from the project root, with `/` between its parts")
    path = posixpath.normpath(written)
    if path.split("/")[0] == "..":
        raise RegenError(f"`{written}` leads outside the project root")
    return path


def _line(record: Record) -> bytes:
    return json.dumps({"format": record.FORMAT, **cattrs.unstructure(record)}).encode() + b"\n"


def _parsed(kind: type[_Record], line: bytes, where: str) -> _Record | None:
    try:
        fields = json.loads(line)
        if fields["format"] != kind.FORMAT:
            raise RegenError(f"{where}: the format is {fields['format']!r}; this release reads {kind.FORMAT}")
        return cattrs.structure(fields, kind)
    except (ValueError, LookupError, TypeError, RecursionError, cattrs.BaseValidationError):
        return None
