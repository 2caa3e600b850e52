"""One artifact as it is now, about to be shown to a generator or replaced."""

from __future__ import annotations

from attrs import frozen

from ess.regen import context, manifest
from ess.regen.cache import Cache
from ess.regen.chain import Chain
from ess.regen.context import Context, Delta
from ess.regen.errors import FormatError, RegenError
from ess.regen.manifest import Entries
from ess.regen.project import Project
from ess.regen.status import Artifact, assess
from ess.regen.text import with_lf
from ess.regen.tree import Tree


@frozen
class Target:
    project: Project
    tree: Tree
    cache: Cache
    entries: Entries
    artifact: Artifact
    chain: Chain
    existing: bytes | None

    @classmethod
    def load(cls, project: Project, node: str, tree: Tree, entries: Entries | None = None) -> Target:
        """Refuses a node whose chain cannot be put together, or whose file is there but cannot be read."""
        entries = manifest.read(project) if entries is None else entries
        cache = Cache(project)
        path = tree.output(node)
        existing = tree.read(path) if project.exists(path) else None
        try:
            chain = tree.chain(node)
            tree.check_qualifiers(node)
        except FormatError:
            raise
        except RegenError as problem:
            raise RegenError(f"{node} has no chain: {problem}") from problem
        return cls(project, tree, cache, entries, assess(node, tree, entries, cache), chain, existing)

    @property
    def is_hand_made(self) -> bool:
        """Whether the file holds anything that no generator is recorded to have written."""
        artifact = self.artifact
        if artifact.checksum is None or artifact.entry is not None:
            return "modified" in artifact.states
        # A node that was renamed finds its file under the old name's entry.
        known = {(entry.path, entry.checksum) for entry in self.entries.values()}
        return (artifact.path, artifact.checksum) not in known

    def hand_made_error(self) -> RegenError:
        how = "was edited by hand" if self.artifact.entry else "is not in the manifest"
        return RegenError(f"{self.artifact.path} {how}; accept it, delete it, or overwrite it with --force")

    def context(self, delta: Delta, *, fresh: bool = False) -> Context:
        existing = None if self.existing is None else "" if fresh else self.tree.text(self.artifact.path)
        self.cache.offer(self.chain)
        return context.build(self.artifact, self.chain, existing, self.cache, delta, fresh=fresh)

    def is_repeated_by(self, answer: bytes) -> bool:
        """Line ends, and blank lines around the text, are how an answer is printed and not a change."""
        return self.existing is not None and _bare(self.existing) == _bare(answer)


def _bare(content: bytes) -> bytes:
    return with_lf(content).removeprefix(b"\xef\xbb\xbf").lstrip(b"\n").rstrip()
