"""Where each artifact stands against the manifest, and what a generator last said about it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import ClassVar, Literal

from attrs import evolve, frozen

from ess.errors import EssError
from ess.regen import manifest, names
from ess.regen.cache import Cache
from ess.regen.chain import INPUT, Cause, Chain, Move, cause_of, checksum, digest, moves_between, with_lf
from ess.regen.install import recover
from ess.regen.manifest import Entries, Entry
from ess.regen.node import FormatError, Problem
from ess.regen.outline import Outline, outline
from ess.regen.project import STATE, Project, RegenError
from ess.regen.tree import Tree

State = Literal["stale", "modified", "missing", "orphan"]
Result = Literal[
    "written",
    "unchanged",
    "overtaken",
    "anchored",
    "question",
    "doubtful",
    "rejected",
    "failed",
    "skipped",
    "blocked",
]


@frozen
class Note:
    """Why the last answer for a chain did not become the file."""

    FORMAT: ClassVar[str] = "ess-regen-note/1"
    chain: str
    kind: Literal["question", "doubtful", "rejected"]
    text: str
    answer: str | None = None
    """The file that holds the answer, if there was one."""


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
    note: Note | None = None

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


@frozen
class Outcome:
    """What came of one try to regenerate an artifact."""

    name: str
    path: str
    result: Result
    detail: str = ""
    note: Note | None = None

    @property
    def is_kept(self) -> bool:
        return self.result in ("written", "unchanged", "overtaken")


@frozen
class Target:
    """One artifact as it is now, about to be shown to a generator or replaced."""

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
        return cls(project, tree, cache, entries, _assess(node, tree, entries, cache), chain, existing)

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

    @property
    def existing_text(self) -> str:
        return with_lf(self.existing or b"").decode(errors="replace")

    def is_repeated_by(self, answer: str) -> bool:
        """Line ends, and blank lines around the text, are how an answer is printed and not a change."""
        return self.existing is not None and _bare(self.existing) == _bare(answer.encode())

    def outcome(self, result: Result, detail: str = "") -> Outcome:
        return Outcome(self.artifact.name, self.artifact.path, result, detail)

    def kept(self, answer: str, *, is_overtaken: bool) -> Outcome:
        if is_overtaken:
            return self.outcome(
                "overtaken", "the spec was edited after its chain was shown, so it is stale again"
            )
        return self.outcome("unchanged" if self.is_repeated_by(answer) else "written")

    def anchored(self) -> Outcome:
        moved = "its own spec changed" if self.artifact.cause == "own" else "no cache says what changed"
        advice = "if it needs no change, `accept` it; `--fresh` withholds it from the generator"
        return self.outcome(
            "anchored", f"it is the same as before, though {moved}, so it stays stale\n{advice}"
        )

    def ask_user(self, question: str) -> Outcome:
        return self._noted(Note(self.chain.hash, "question", question))

    def set_aside(self, answer: str, kind: Literal["doubtful", "rejected"], reason: str) -> Outcome:
        path = f"{STATE}/answer-{digest(answer.encode())}"
        self.project.write(path, answer, private=True)
        return self._noted(Note(self.chain.hash, kind, reason, path))

    def _noted(self, note: Note) -> Outcome:
        self.project.save(_note_file(self.artifact), note)
        return evolve(self.outcome(note.kind, note.text), note=note)


def survey(project: Project) -> Status:
    recover(project)
    whole = outline(project)
    try:
        entries, problems = manifest.read(project), whole.problems
    except FormatError as error:
        entries, problems = {}, sorted([*whole.problems, *error.problems])
    cache = Cache(project)
    artifacts = [
        _with_note(project, _assess(node.name, whole.tree, entries, cache)) for node in whole.artifacts()
    ]
    return Status(whole, problems, [*orphans(whole, entries), *artifacts])


def orphans(whole: Outline, entries: Entries) -> Iterator[Artifact]:
    for name, entry in sorted(entries.items()):
        node = whole.nodes.get(names.spec_name(name))
        if node is None or node.output is None:
            why = "is gone" if node is None else "has no output" if node.parsed else "cannot be parsed"
            yield Artifact(name, entry.path, ("orphan",), f"its node {why}", entry=entry)


def _assess(node: str, tree: Tree, entries: Entries, cache: Cache) -> Artifact:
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
    return tuple(
        evolve(move, changes=_typed_changes(move, chain, cache)) for move in moves_between(old, chain)
    )


def _typed_changes(move: Move, chain: Chain, cache: Cache) -> str:
    """Empty unless the position is typed, and the cache still has its old specification."""
    now = next((each.specification for each in chain.positions if each.label == move.label), None)
    if now is None or not move.old or not (packed := cache.origin(move.old)):
        return ""
    label = move.label[len(INPUT) : -1] if move.label.startswith(INPUT) else move.label
    construct = names.Reference.parse(label).qualifier
    with contextlib.suppress(EssError, ValueError):
        before = now.unpacked(packed)
        if before.text(construct) == cache.content(move.old):
            return now.changes_since(before, construct)
    return ""


def _with_note(project: Project, artifact: Artifact) -> Artifact:
    """A note holds until the chain moves, or the artifact is recorded."""
    if artifact.chain is None or artifact.states in ((), ("modified",)):
        return artifact
    notes = (note for _, note in project.records(Note, _note_file(artifact)) if note)
    return evolve(artifact, note=next((note for note in notes if note.chain == artifact.chain.hash), None))


def _note_file(artifact: Artifact) -> str:
    return f"{STATE}/notes/{digest(artifact.name.encode())}.json"


def _bare(content: bytes) -> bytes:
    return with_lf(content).removeprefix(b"\xef\xbb\xbf").lstrip(b"\n").rstrip()
