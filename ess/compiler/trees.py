"""Where a specification's files come from."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Protocol

from ess.compiler import limits
from ess.compiler.diagnostics import Code, SpecificationError, refusal
from ess.files import MEGABYTE, read_bytes


class Tree(Protocol):
    """Names are relative to the tree, with `/` between their segments."""

    root: str
    """The folder of the names, as a path from the current directory."""
    only_file: str | None
    """The name of the file, when the specification is a single one."""

    def label(self, name: str) -> str:
        """What a message calls a file."""

    def holds(self, name: str) -> bool: ...

    def is_link(self, name: str) -> bool:
        """Whether the way to the file passes through a symbolic link."""

    def yaml_files(self) -> Iterable[str]: ...

    def contents(self, names: list[str]) -> Iterable[bytes]:
        """Each at most `limits.FILE_BYTES` long."""


def is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def is_in_hidden_folder(name: str) -> bool:
    """Such folders are other tools', as `.github` and `.venv` are."""
    return any(folder.startswith(".") for folder in name.split("/")[:-1])


def too_large(label: str) -> SpecificationError:
    message = f"{label}: its files are larger than the limit of {limits.TOTAL_BYTES // MEGABYTE} MB together"
    return refusal(Code.LIMIT_EXCEEDED, message)


class Folder:
    def __init__(self, path: Path) -> None:
        self.only_file = None if os.path.isdir(path) else path.name  # noqa: PTH112
        self.folder = path if self.only_file is None else path.parent
        self.root = str(self.folder)

    def label(self, name: str) -> str:
        return str(self.folder / name)

    def holds(self, name: str) -> bool:
        return os.path.lexists(self.folder / name)

    def is_link(self, name: str) -> bool:
        return any((self.folder / way).is_symlink() for way in (Path(name), *Path(name).parents[:-1]))

    def yaml_files(self) -> Iterator[str]:
        seen: dict[str, str] = {}
        entries = 0
        for folder, below, files in os.walk(self.folder, onerror=_refuse_folder, followlinks=True):
            if (first := seen.setdefault(os.path.realpath(folder), folder)) != folder:
                raise refusal(Code.UNREADABLE_INPUT, f"{folder}: a symbolic link leads to {first} again")
            entries += len(below) + len(files)
            if entries > limits.DIRECTORY_ENTRIES:
                message = f"{self.root}: holds more than the limit of {limits.DIRECTORY_ENTRIES:,} entries"
                raise refusal(Code.LIMIT_EXCEEDED, message)
            if folder.count(os.sep) - self.root.count(os.sep) > limits.FOLDER_DEPTH:
                message = f"{self.root}: folders nest deeper than the limit of {limits.FOLDER_DEPTH}"
                raise refusal(Code.LIMIT_EXCEEDED, message)
            below[:] = sorted(name for name in below if not name.startswith("."))
            inside = Path(folder).relative_to(self.folder)
            yield from ((inside / name).as_posix() for name in files if is_yaml(name))

    def contents(self, names: list[str]) -> Iterator[bytes]:
        return (read_bytes(self.folder / name, limit=limits.FILE_BYTES) for name in names)


def _refuse_folder(problem: OSError) -> None:
    raise refusal(Code.UNREADABLE_INPUT, f"{problem.filename}: {problem.strerror}")


class Texts:
    """Files that are only in memory."""

    root = "."

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts
        self.only_file = next(iter(texts)) if len(texts) == 1 else None

    def label(self, name: str) -> str:
        return name or self.root

    def holds(self, name: str) -> bool:
        return name in self.texts

    def is_link(self, name: str) -> bool:
        return False

    def yaml_files(self) -> Iterator[str]:
        return (name for name in self.texts if is_yaml(name) and not is_in_hidden_folder(name))

    def contents(self, names: list[str]) -> Iterator[bytes]:
        return (self.texts[name].encode(errors="surrogatepass") for name in names)
