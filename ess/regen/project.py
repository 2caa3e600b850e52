"""The project's folder. Every read and write goes through here, and stays inside the root."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ess import files
from ess.errors import EssError, FileError
from ess.regen.errors import RegenError
from ess.regen.names import TREE, clean_path

if TYPE_CHECKING:
    from ess.compiler.trees import Tree

FILE_LIMIT = 32 * files.MEGABYTE

CACHE = f"{TREE}/.cache"
DUMPS = f"{TREE}/.dump"
STATE = f"{TREE}/.regen"
"""The log, locks and unfinished writes: ours alone, and apart from the cache, which may be deleted."""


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

    def write(self, path: str, content: str | bytes) -> None:
        self.keep_out_of_git(path)
        files.write_atomically(self.locate(path), content)

    def remove(self, path: str) -> None:
        try:
            self.locate(path).unlink(missing_ok=True)
        except OSError as problem:
            raise FileError(f"{path}: {problem.strerror}") from problem

    def keep_out_of_git(self, path: str) -> None:
        """Each working folder ignores itself, so nobody has to edit a `.gitignore`."""
        for folder in (CACHE, DUMPS, STATE):
            if path.startswith(folder + "/"):
                self.ignore(folder, "*")

    def ignore(self, folder: str, *patterns: str) -> None:
        path = f"{folder}/.gitignore"
        if not self.exists(path):
            files.write_atomically(self.locate(path), "".join(f"{pattern}\n" for pattern in patterns))
