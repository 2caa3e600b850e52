"""A specification as a git revision holds it. Only objects are read: the work tree is never touched."""

from __future__ import annotations

import io
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ess import git
from ess.compiler import limits
from ess.compiler.diagnostics import Code, SpecificationError, refusal
from ess.compiler.trees import is_yaml, too_large
from ess.files import MEGABYTE

_LINK, _SUBMODULE = "120000", "160000"


class _Object(NamedTuple):
    kind: str
    id: str
    size: int


class Revision:
    """`path` is from the top of the repository, or from `folder` when it starts with `./` or `../`."""

    def __init__(self, ref: str, path: str, folder: Path = Path()) -> None:
        self.ref, self.folder = ref, folder
        top, _, prefix = self._text("rev-parse", "--show-toplevel", "--show-prefix").partition("\n")
        self.folder = Path(top)
        self.commit = self._commit()
        is_relative = path.split("/")[0] in (".", "..")
        way = posixpath.normpath(posixpath.join(prefix, path) if is_relative else path or ".")
        if way.split("/")[0] in ("..", ""):
            raise refusal(Code.UNREADABLE_INPUT, f"`{path}` is not a path inside the repository at {top}")
        self.inside = ""
        (found,) = self._objects(["" if way == "." else way])
        if found is None:
            hint = "if it is new since then, there is nothing to compare it with: all its scenarios are owed"
            raise refusal(Code.UNREADABLE_INPUT, f"there is no `{way}` at `{ref}`", hint)
        self.only_file = posixpath.basename(way) if found.kind == "blob" else None
        self.inside = posixpath.dirname(way) if self.only_file else "" if way == "." else way
        self.root = os.path.relpath(self.folder / self.inside)
        self.modes = {} if self.only_file else self._modes(found.id)

    @classmethod
    def of(cls, ref: str, path: Path) -> Revision:
        """What `ref` holds at a path of the work tree."""
        path = Path(os.path.realpath(path))
        folder = next(each for each in (path, *path.parents) if each.is_dir())
        return cls(ref, f"./{path.relative_to(folder).as_posix()}", folder)

    def label(self, name: str) -> str:
        return f"{self.ref}:{posixpath.join(self.inside, name).rstrip('/')}"

    def holds(self, name: str) -> bool:
        return name in self.modes

    def is_link(self, name: str) -> bool:
        return self.modes.get(name) == _LINK

    def yaml_files(self) -> Iterator[str]:
        # What the work tree would show through a linked folder or a submodule must not go missing here.
        links = [name for name, mode in self.modes.items() if mode == _LINK and not is_yaml(name)]
        hidden = [name for name, mode in self.modes.items() if mode == _SUBMODULE]
        found = zip(links, self._objects(links), strict=True)
        hidden += [name for name, target in found if target and target.kind == "tree"]
        if hidden:
            message = f"{self.label(hidden[0])}: a linked folder or a submodule cannot be read from git"
            raise refusal(Code.UNREADABLE_INPUT, message, "list the files in `ess-inputs.yaml`")
        return filter(is_yaml, self.modes)

    def contents(self, names: list[str]) -> Iterator[bytes]:
        blobs = []
        for name, found in zip(names, self._objects(names), strict=True):
            if found is None or found.kind != "blob":
                raise refusal(Code.UNREADABLE_INPUT, f"{self.label(name)}: not a file of the repository")
            if found.size > limits.FILE_BYTES:
                message = f"{self.label(name)}: larger than the limit of {limits.FILE_BYTES // MEGABYTE} MB"
                raise refusal(Code.LIMIT_EXCEEDED, message)
            blobs.append(found)
        if sum(blob.size for blob in blobs) > limits.TOTAL_BYTES:
            raise too_large(self.label(""))
        stream = io.BytesIO(self._git("cat-file", "--batch", feed=[blob.id for blob in blobs]))
        for blob in blobs:
            stream.readline()
            yield stream.read(blob.size + 1)[:-1]

    def _commit(self) -> str:
        try:
            return self._text("rev-parse", "--verify", "--end-of-options", f"{self.ref}^{{tree}}")
        except SpecificationError:
            is_shallow = self._text("rev-parse", "--is-shallow-repository") == "true"
            hint = (
                "this clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
                if is_shallow
                else f"for a branch that only the remote has, try `origin/{self.ref}`"
            )
            raise refusal(Code.UNREADABLE_INPUT, f"git knows no revision `{self.ref}`", hint) from None

    def _modes(self, tree: str) -> dict[str, str]:
        entries = self._text("ls-tree", "-r", "-z", tree).split("\0")[:-1]
        return {entry.partition("\t")[2]: entry.partition(" ")[0] for entry in entries}

    def _objects(self, names: list[str]) -> Iterator[_Object | None]:
        if any("\n" in name for name in names):
            raise refusal(Code.UNREADABLE_INPUT, f"{self.label('')}: a file's name holds a line break")
        asked = [f"{self.commit}:{posixpath.join(self.inside, name)}" for name in names]
        stream = io.BytesIO(self._git("cat-file", "--batch-check", "--follow-symlinks", feed=asked))
        for _ in names:
            words = os.fsdecode(stream.readline()).split()
            if len(words) == 2 and words[1].isdecimal():
                # A link that is broken or leaves the repository: its target follows.
                stream.read(int(words[1]) + 1)
            is_found = len(words) == 3 and words[2].isdecimal()
            yield _Object(words[1], words[0], int(words[2])) if is_found else None

    def _text(self, *words: str) -> str:
        return os.fsdecode(self._git(*words)).removesuffix("\n")

    def _git(self, *words: str, feed: list[str] | None = None) -> bytes:
        try:
            return git.run(self.folder, *words, feed=feed or ())
        except git.GitError as problem:
            raise refusal(Code.UNREADABLE_INPUT, f"cannot read `{self.ref}` from git: {problem}") from None
