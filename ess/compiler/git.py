"""A specification as a git revision holds it. Only objects are read: the work tree is never touched."""

from __future__ import annotations

import contextlib
import io
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from ess import git
from ess.compiler import limits
from ess.compiler.diagnostics import Code, SpecificationError, refusal
from ess.compiler.inputs import HEADER, MANIFEST
from ess.compiler.trees import is_in_hidden_folder, is_yaml, too_large
from ess.files import MEGABYTE

MERGE_BASE = "..."
"""As in `git diff main...`: the commit at which `HEAD`, or the ref after the dots, left the one before."""
_LINK, _SUBMODULE = "120000", "160000"
_MOST_LINKS = 40


class AbsentError(SpecificationError):
    """The revision has nothing at the path."""


@frozen
class _Object:
    kind: str
    id: str
    size: int


class Revision:
    """`path` is from the top of the repository, or from `folder` when it starts with `./` or `../`."""

    def __init__(self, ref: str, path: str, folder: Path = Path()) -> None:
        self.ref, self.folder = ref, folder
        top, _, prefix = self._text("rev-parse", "--show-toplevel", "--show-prefix").partition("\n")
        self.folder = Path(top)
        self.tree = self._tree()
        is_relative = path.split("/")[0] in (".", "..")
        way = posixpath.normpath(posixpath.join(prefix, path) if is_relative else path or ".")
        if way.split("/")[0] in ("..", ""):
            raise refusal(Code.UNREADABLE_INPUT, f"`{path}` is not a path inside the repository at {top}")
        self.inside = ""
        way = self._followed(way)
        (found,) = self._objects(["" if way == "." else way])
        if found is None:
            hint = "if it is new since then, `ess diff` and `ess impact` take --allow-new"
            absent = refusal(Code.UNREADABLE_INPUT, f"there is no `{way}` at `{ref}`", hint)
            raise AbsentError(absent.diagnostics)
        self.only_file = posixpath.basename(way) if found.kind == "blob" else None
        self.inside = posixpath.dirname(way) if self.only_file else "" if way == "." else way
        self.root = os.path.relpath(self.folder / self.inside)
        self.modes = {} if self.only_file else self._modes(found.id)

    @classmethod
    def of(cls, ref: str, path: Path) -> Revision:
        """What `ref` holds at a path of the work tree. A link on the way leads where it led at `ref`."""
        path = _as_the_shell_sees(path)
        for link in filter(Path.is_symlink, (*reversed(path.parents), path)):
            if cls._has_entry(ref, link):
                return cls(ref, f"./{path.relative_to(link.parent).as_posix()}", link.parent)
        path = Path(os.path.realpath(path))
        folder = _nearest_folder(path)
        return cls(ref, f"./{path.relative_to(folder).as_posix()}", folder)

    @classmethod
    def _has_entry(cls, ref: str, link: Path) -> bool:
        try:
            names = cls(ref, "./", link.parent).modes
        except SpecificationError:
            return False
        return any(name.partition("/")[0] == link.name for name in names)

    def is_ahead(self) -> bool:
        """Whether the ref has changed the specification in commits that `HEAD` lacks."""
        way = posixpath.join(self.inside, self.only_file or "") or "."
        words = ("rev-list", "--max-count=1", "--end-of-options", f"HEAD..{self.ref}", "--", way)
        with contextlib.suppress(git.GitError):
            return MERGE_BASE not in self.ref and bool(git.run(self.folder, "--literal-pathspecs", *words))
        return False

    def label(self, name: str) -> str:
        return f"{self.ref}:{posixpath.join(self.inside, name).rstrip('/')}"

    def holds(self, name: str) -> bool:
        return name in self.modes

    def is_link(self, name: str) -> bool:
        return self.modes.get(name) == _LINK

    def yaml_files(self) -> Iterator[str]:
        # What the work tree would show through a linked folder or a submodule must not go missing here.
        modes = {name: mode for name, mode in self.modes.items() if not is_in_hidden_folder(f"{name}/")}
        links = [name for name, mode in modes.items() if mode == _LINK and not is_yaml(name)]
        closed = [name for name, mode in modes.items() if mode == _SUBMODULE]
        found = zip(links, self._objects(links), strict=True)
        closed += [name for name, target in found if target and target.kind == "tree"]
        if closed:
            message = f"{self.label(closed[0])}: a linked folder or a submodule cannot be read from git"
            raise refusal(Code.UNREADABLE_INPUT, message, "list the files in `ess-inputs.yaml`")
        return (name for name in self.modes if is_yaml(name) and not is_in_hidden_folder(name))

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

    def _tree(self) -> str:
        other, dots, own = self.ref.partition(MERGE_BASE)
        if not dots:
            return self._resolved(self.ref, "tree")
        tips = [self._resolved(ref or "HEAD", "commit") for ref in (other, own)]
        try:
            return git.text(self.folder, "merge-base", *tips)
        except git.GitError:
            message = f"`{other or 'HEAD'}` and `{own or 'HEAD'}` have no commit in common"
            raise refusal(Code.UNREADABLE_INPUT, message, self._shallow_hint()) from None

    def _resolved(self, ref: str, kind: str) -> str:
        try:
            return git.text(self.folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{{kind}}}")
        except git.GitError:
            if ref == "HEAD" and kind == "tree":
                # Before a branch's first commit, git too compares with the empty tree.
                return self._text("hash-object", "-t", "tree", "--stdin")
            hint = self._shallow_hint() or f"for a branch that only the remote has, try `origin/{ref}`"
            raise refusal(Code.UNREADABLE_INPUT, f"git knows no revision `{ref}`", hint) from None

    def _shallow_hint(self) -> str | None:
        if self._text("rev-parse", "--is-shallow-repository") != "true":
            return None
        return "this clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0`"

    def _followed(self, way: str) -> str:
        """Without the links on it. Git's own `--follow-symlinks` gives up on one such as `./v1`."""
        done, left, links = ".", way.split("/"), 0
        while left:
            step = posixpath.normpath(posixpath.join(done, left.pop(0)))
            if step.split("/")[0] == ".." or links > _MOST_LINKS:
                raise refusal(
                    Code.UNREADABLE_INPUT, f"{self.label(way)}: a link that leads to nothing in git"
                )
            entry = step != "." and self._text("--literal-pathspecs", "ls-tree", self.tree, "--", step)
            if entry and entry.startswith(_LINK):
                target = os.fsdecode(self._git("cat-file", "blob", entry.split()[2]))
                if posixpath.isabs(target):
                    target = posixpath.relpath(target, self.folder / done)
                left, links = [*target.split("/"), *left], links + 1
            else:
                done = step
        return done

    def _modes(self, tree: str) -> dict[str, str]:
        entries = self._text("ls-tree", "-r", "-z", tree).split("\0")[:-1]
        return {entry.partition("\t")[2]: entry.partition(" ")[0] for entry in entries}

    def _objects(self, names: list[str]) -> Iterator[_Object | None]:
        if any("\n" in name for name in names):
            raise refusal(Code.UNREADABLE_INPUT, f"{self.label('')}: a file's name holds a line break")
        asked = [f"{self.tree}:{posixpath.join(self.inside, name)}" for name in names]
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


def predecessor(ref: str, path: Path, system: str) -> Revision | None:
    """The specification at `path` as `ref` had it, there or where it has moved from. `None` if it is new."""
    with contextlib.suppress(AbsentError):
        here = Revision.of(ref, path)
        if here.only_file or here.holds(HEADER) or here.holds(MANIFEST):
            return here
    whole = Revision(ref, "", _nearest_folder(Path(os.path.realpath(path))))
    gone = [name for name in whole.modes if is_yaml(name) and not os.path.lexists(whole.folder / name)]
    gone = [name for name in gone if not whole.is_link(name)]
    naming = re.compile(rf"""\bsystem["']?\s*:\s*["']?{re.escape(system)}(?![\w.-])""".encode())
    headers = [name for name, text in zip(gone, whole.contents(gone), strict=True) if naming.search(text)]
    places = sorted({_specification_around(header, whole) for header in headers})
    if len(places) > 1:
        message = f"`{system}` may have moved from `{places[0]}` or from `{places[1]}`"
        raise refusal(Code.UNREADABLE_INPUT, message, f"name the old one with --from {ref}:PATH")
    return Revision(ref, places[0], whole.folder) if places else None


def _specification_around(header: str, whole: Revision) -> str:
    for folder in Path(header).parents:
        if whole.holds((folder / MANIFEST).as_posix()):
            return folder.as_posix()
    return posixpath.dirname(header) if posixpath.basename(header) == HEADER else header


def path_in_repository(folder: str) -> str:
    """From the top of the repository that holds `folder`, or as it is given if none does."""
    try:
        return git.text(Path(folder), "rev-parse", "--show-prefix")
    except git.GitError:
        return folder


def _nearest_folder(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.is_dir())


def _as_the_shell_sees(path: Path) -> Path:
    """Absolute, and still through the links that the user went through, `cd` included."""
    here = Path(os.environ.get("PWD", ""))
    parts = ((here if here.is_absolute() and here.resolve() == Path.cwd() else Path.cwd()) / path).parts
    resolved = max((index for index, part in enumerate(parts, start=1) if part == ".."), default=1)
    return Path(os.path.realpath(Path(*parts[:resolved])), *parts[resolved:])
