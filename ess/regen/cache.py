"""Old chains and their content, by hash, and how to fill the cache again from the work tree and from git.

Nothing here is trusted: a file that fails its hash is absent.
"""

from __future__ import annotations

import contextlib
import re
import subprocess
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from attrs import frozen

from ess import files, git
from ess.compiler.git import Revision
from ess.errors import EssError, FileError
from ess.regen import manifest, names
from ess.regen.chain import Chain, Link, chain_hash, digest
from ess.regen.install import recover
from ess.regen.project import CACHE, FILE_LIMIT, Project
from ess.regen.tree import Source, Tree

_MOST_COMMITS = 1000
_CONTENT = f"{CACHE}/.content"
_CHAINS = f"{CACHE}/.chains"
_ORIGINS = f"{CACHE}/.origins"
"""By a typed position's hash: the hash of the specification's files, which are kept as content."""
_HASH = re.compile(r"[A-Za-z0-9_-]{27}")
_LINK = re.compile(rf"^(.+): ({_HASH.pattern})$", re.MULTILINE)


@frozen
class Count:
    chains: int = 0
    contents: int = 0

    def __add__(self, other: Count) -> Count:
        return Count(self.chains + other.chains, self.contents + other.contents)


class Cache:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._files: dict[str, bytes] = {}

    def links(self, chain: str) -> list[Link] | None:
        text = self._read(_CHAINS, chain).decode(errors="replace")
        links = [Link(*found) for found in _LINK.findall(text)]
        is_intact = any(chain_hash(links, empty_input=empty) == chain for empty in (False, True))
        return links if is_intact else None

    def content(self, key: str) -> str | None:
        content = self._read(_CONTENT, key)
        return content.decode(errors="replace") if digest(content) == key else None

    def origin(self, key: str) -> str | None:
        """The files that a typed position was taken from."""
        return self.content(self._origin_key(key))

    def _origin_key(self, key: str) -> str:
        return self._read(_ORIGINS, key).decode(errors="replace")

    def holds(self, chain: str) -> bool:
        links = self.links(chain)
        return links is not None and all(self.content(link.digest) is not None for link in links)

    def store(self, chain: Chain) -> Count:
        """Write what is absent or damaged: the content first, so that a listed chain is a whole one."""
        absent = {each.digest: each.content for each in chain.positions if self.content(each.digest) is None}
        for key, content in absent.items():
            self._write(_CONTENT, key, content)
        for each in chain.positions:
            if each.specification is not None and self.origin(each.digest) is None:
                packed = each.specification.packed
                self._write(_CONTENT, digest(packed.encode()), packed)
                self._write(_ORIGINS, each.digest, digest(packed.encode()))
        is_new = self.links(chain.hash) != chain.links
        if is_new:
            self._write(
                _CHAINS, chain.hash, "".join(f"{link.label}: {link.digest}\n" for link in chain.links)
            )
        return Count(int(is_new), len(absent))

    def offer(self, chain: Chain) -> None:
        """Store the chain if the cache can be written. No work depends on that."""
        with contextlib.suppress(EssError):
            self.store(chain)

    def prune(self, chains: Iterable[str]) -> Count:
        """Delete all but these chains and their content."""
        kept = {chain: links for chain in chains if (links := self.links(chain)) is not None}
        contents = {link.digest for links in kept.values() for link in links}
        self._sweep(_ORIGINS, contents)
        contents |= set(map(self._origin_key, contents))
        return Count(self._sweep(_CHAINS, kept), self._sweep(_CONTENT, contents))

    def _sweep(self, folder: str, kept: Collection[str]) -> int:
        place = self._project.locate(folder)
        # Through a link, this would empty some other folder of the project.
        if place != self._project.root / folder:
            return 0
        unwanted = [file for file in place.glob(".*") if file.name[1:] not in kept and file.is_file()]
        unwanted = [file for file in unwanted if not file.is_symlink()]
        for file in unwanted:
            self._project.remove(f"{folder}/{file.name}")
        return len(unwanted)

    def _read(self, folder: str, key: str) -> bytes:
        path = f"{folder}/.{key}"
        if path not in self._files:
            try:
                self._files[path] = self._project.read(path) if _HASH.fullmatch(key) else b""
            except EssError:
                self._files[path] = b""
        return self._files[path]

    def _write(self, folder: str, key: str, content: str) -> None:
        self._project.write(f"{folder}/.{key}", content)
        self._files[f"{folder}/.{key}"] = content.encode()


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
    with git.start(root, "cat-file", "--batch") as reader:
        for commit in commits:
            for name, chain in _chains(_Commit(reader, commit, root), list(left)):
                if chain.hash == left[name]:
                    del left[name]
                    yield name, commit, chain
            if not left:
                return


def _commits(root: Path) -> list[str]:
    """The likeliest first: a spec is mostly committed along with the manifest that records it."""
    return list(dict.fromkeys([*_touching(root, manifest.PATH), *_touching(root, ".")]))


def _touching(root: Path, path: str) -> list[str]:
    words = ["rev-list", "--all", "--full-history", f"--max-count={_MOST_COMMITS}", "--", path]
    try:
        return git.text(root, *words).split()
    except git.GitError:
        return []  # No git, or no repository: the caller reports what was not found.


@frozen
class _Commit:
    reader: subprocess.Popen[bytes]
    commit: str
    root: Path

    def specification(self, path: str) -> Revision:
        return Revision(self.commit, f"./{path}", self.root)

    def read(self, path: str) -> bytes:
        assert self.reader.stdin and self.reader.stdout
        with files.naming("git"):
            self.reader.stdin.write(f"{self.commit}:./{path}\n".encode())
            self.reader.stdin.flush()
        *_, kind, size = [b"", b"", *self.reader.stdout.readline().split()]
        content = self.reader.stdout.read(int(size) + 1)[:-1] if size.isdigit() else b""
        if kind != b"blob" or not size.isdigit() or len(content) > FILE_LIMIT:
            raise FileError(f"{path}: no such file in {self.commit}")
        return content
