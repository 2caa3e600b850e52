"""Fill the cache again: from the working tree, and from git for what has been edited since."""

from __future__ import annotations

import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from ess.compiler.git import Revision
from ess.errors import EssError, FileError
from ess.regen import manifest, names
from ess.regen.cache import Cache, Count
from ess.regen.chain import Chain
from ess.regen.install import recover
from ess.regen.project import FILE_LIMIT, Project
from ess.regen.tree import Source, Tree

MOST_COMMITS = 1000


@frozen
class Rebuilt:
    entries: int
    written: Count
    recovered: dict[str, str]
    """The commit that each stale artifact's old chain was found in."""
    lost: list[str]


def rebuild(project: Project) -> Rebuilt:
    recover(project)
    entries = manifest.read(project)
    cache = Cache(project)
    written = sum((cache.store(chain) for _, chain in _chains(project, list(entries))), Count())
    wanted = {name: entry.chain for name, entry in entries.items() if not cache.holds(entry.chain)}
    recovered = {}
    for name, commit, chain in _search(project.root, wanted):
        written += cache.store(chain)
        recovered[name] = commit
    return Rebuilt(len(entries), written, dict(sorted(recovered.items())), sorted(wanted.keys() - recovered))


def prune(project: Project) -> Count:
    return Cache(project).prune(entry.chain for entry in manifest.read(project).values())


def _chains(source: Source, artifacts: list[str]) -> Iterator[tuple[str, Chain]]:
    tree = Tree(source)
    for name in artifacts:
        with contextlib.suppress(EssError):
            yield name, tree.chain(names.spec_name(name))


def _search(root: Path, wanted: dict[str, str]) -> Iterator[tuple[str, str, Chain]]:
    """A chain that has the recorded hash is the old chain, whichever commit it comes from."""
    left = dict(wanted)
    commits = _commits(root) if left else []
    if not commits:
        return
    pipe = subprocess.PIPE
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=root, stdin=pipe, stdout=pipe) as git:
        for commit in commits:
            for name, chain in _chains(_Commit(git, commit, root), list(left)):
                if chain.hash == left[name]:
                    del left[name]
                    yield name, commit, chain
            if not left:
                return


def _commits(root: Path) -> list[str]:
    """The likeliest first: a spec is mostly committed along with the manifest that records it."""
    return list(dict.fromkeys([*_touching(root, manifest.PATH), *_touching(root, ".")]))


def _touching(root: Path, path: str) -> list[str]:
    words = ["git", "rev-list", "--all", "--full-history", f"--max-count={MOST_COMMITS}", "--", path]
    try:
        return subprocess.run(words, cwd=root, capture_output=True, text=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []  # No git, or no repository: the caller reports what was not found.


@frozen
class _Commit:
    git: subprocess.Popen[bytes]
    commit: str
    root: Path

    def specification(self, path: str) -> Revision:
        return Revision(self.commit, f"./{path}", self.root)

    def read(self, path: str) -> bytes:
        assert self.git.stdin and self.git.stdout
        try:
            self.git.stdin.write(f"{self.commit}:./{path}\n".encode())
            self.git.stdin.flush()
        except OSError as problem:
            raise FileError("git stopped answering") from problem
        *_, kind, size = [b"", b"", *self.git.stdout.readline().split()]
        content = self.git.stdout.read(int(size) + 1)[:-1] if size.isdigit() else b""
        if kind != b"blob" or not size.isdigit() or len(content) > FILE_LIMIT:
            raise FileError(f"{path}: no such file in {self.commit}")
        return content
