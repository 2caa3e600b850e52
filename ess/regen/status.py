"""Where each artifact stands against the manifest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from attrs import evolve, frozen

from ess.errors import EssError
from ess.regen import manifest, names
from ess.regen.cache import Cache
from ess.regen.chain import Chain
from ess.regen.errors import FormatError, Problem
from ess.regen.install import recover
from ess.regen.manifest import Entries, Entry
from ess.regen.moves import Cause, Move, cause_of, compare
from ess.regen.outline import Outline, outline
from ess.regen.project import Project
from ess.regen.text import checksum
from ess.regen.tree import Tree
from ess.regen.typed_moves import explain

State = Literal["stale", "modified", "missing", "orphan"]


@frozen
class Artifact:
    name: str
    """The ARTIFACT name."""
    path: str
    states: tuple[State, ...]
    """Empty when it is up to date."""
    detail: str = ""
    """Why it is missing or an orphan."""
    chain: Chain | None = None
    entry: Entry | None = None
    checksum: str | None = None
    """Of the file as it is now."""
    moves: tuple[Move, ...] | None = None
    """None when the cache does not hold the chain that it was generated from."""

    @property
    def cause(self) -> Cause:
        return cause_of(self.moves)


@frozen
class Status:
    outline: Outline
    problems: list[Problem]
    artifacts: list[Artifact]
    """By rank, then name."""

    def rank(self, artifact: Artifact) -> int:
        return 0 if "orphan" in artifact.states else self.outline.ranks.get(names.spec_name(artifact.name), 0)


def survey(project: Project) -> Status:
    recover(project)
    whole = outline(project)
    try:
        entries, problems = manifest.read(project), whole.problems
    except FormatError as error:
        entries, problems = {}, sorted([*whole.problems, *error.problems])
    cache = Cache(project)
    artifacts = [assess(node.name, whole.tree, entries, cache) for node in whole.artifacts()]
    return Status(whole, problems, [*orphans(whole, entries), *artifacts])


def orphans(whole: Outline, entries: Entries) -> Iterator[Artifact]:
    for name, entry in sorted(entries.items()):
        node = whole.nodes.get(names.spec_name(name))
        if node is None or node.output is None:
            why = "is gone" if node is None else "has no output" if node.parsed else "cannot be parsed"
            yield Artifact(name, entry.path, ("orphan",), f"its node {why}", entry=entry)


def assess(node: str, tree: Tree, entries: Entries, cache: Cache) -> Artifact:
    name = names.artifact_name(node)
    path = tree.node(node).output or ""
    entry = entries.get(name)
    chain, no_chain = _chain(tree, node)
    found, no_file = _checksum(tree, path)
    detail = no_chain or (
        no_file if entry else "the file is not in the manifest" if found else "never generated"
    )
    applies: dict[State, object] = {
        "stale": entry and chain and entry.chain != chain.hash,
        "modified": entry and found and entry.checksum != found,
        "missing": detail,
    }
    states = tuple(state for state, holds in applies.items() if holds)
    return Artifact(name, path, states, detail, chain, entry, found, _moves(chain, entry, cache))


def _chain(tree: Tree, node: str) -> tuple[Chain | None, str]:
    try:
        return tree.chain(node), ""
    except FormatError as error:
        return None, f"its chain has a format error in {error.problems[0].file}"
    except EssError as problem:
        return None, str(problem)


def _checksum(tree: Tree, path: str) -> tuple[str | None, str]:
    try:
        return checksum(tree.read(path)), ""
    except EssError as problem:
        return None, str(problem)


def _moves(chain: Chain | None, entry: Entry | None, cache: Cache) -> tuple[Move, ...] | None:
    if chain is None or entry is None:
        return None
    if chain.hash == entry.chain:
        return ()
    old = cache.links(entry.chain)
    if old is None:
        return None
    return tuple(evolve(move, changes=explain(move, chain, cache)) for move in compare(old, chain))
