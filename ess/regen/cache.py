"""Old chains and their content, by hash. Nothing here is trusted: a file that fails its hash is absent."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection, Iterable

from attrs import frozen

from ess.errors import EssError
from ess.regen.chain import Chain, Link, chain_hash
from ess.regen.project import CACHE, Project
from ess.regen.text import digest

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
            self._write(_CHAINS, chain.hash, "".join(f"{label}: {key}\n" for label, key in chain.links))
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
