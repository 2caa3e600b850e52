"""What a generator is shown: the old text of what moved, the existing artifact, and the current spec."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal, NamedTuple

from attrs import frozen

from ess.regen import escape
from ess.regen.cache import Cache
from ess.regen.chain import AGENT, INPUT, Chain, Position
from ess.regen.moves import Cause, Move
from ess.regen.status import Artifact
from ess.regen.words import changed_words

Delta = Literal["tags", "previous", "words"]
Mode = Literal["tags", "previous", "words", "fresh", "uncached", "new"]
"""What the generator really got. `uncached` is an artifact without dispositions; `new` is no artifact."""


@frozen
class Showing:
    """What has to be remembered of a context until its answer comes."""

    FORMAT: ClassVar[str] = "ess-regen-shown/1"
    chain: str
    mode: Mode
    cause: Cause | None
    """None when the artifact was not stale."""
    moved: tuple[str, ...]
    old_text: int
    """In characters."""
    mark: str
    """What stands for `<` in content."""
    dumped: bool = False

    @property
    def suspects_anchoring(self) -> bool:
        """Whether to doubt an answer that is the old artifact again."""
        return self.cause in ("own", "unknown") and self.mode not in ("fresh", "new")


@frozen
class Context:
    text: str
    showing: Showing


class _Element(NamedTuple):
    tag: str
    content: str | list[_Element]
    name: str | None = None
    disposition: str | None = None


def build(
    artifact: Artifact, chain: Chain, existing: str | None, cache: Cache, delta: Delta, *, fresh: bool = False
) -> Context:
    old = _old_texts(artifact.moves or (), cache)
    mode = _mode(artifact, existing, old, delta, fresh)
    moves = artifact.moves if mode == delta else None
    shown = {move: text for move, text in old.items() if text and mode in ("previous", "words")}
    elements = [
        *_previous(shown),
        *(_changed_words(shown, chain) if mode == "words" else ()),
        *(_Element("typed_changes", move.changes, move.label) for move in moves or () if move.changes),
        *([] if existing is None or fresh else [_Element("existing_artifact", existing)]),
        *_current(chain, moves),
    ]
    mark = escape.choose_mark(list(_contents(elements)))
    note = mark and f"<!-- In the content below, {mark} stands for a less-than sign that starts no tag. -->\n"
    cause = artifact.cause if "stale" in artifact.states else None
    moved = tuple(move.label for move in artifact.moves or ())
    showing = Showing(chain.hash, mode, cause, moved, sum(map(len, shown.values())), mark)
    return Context(f"<chain>\n{note}{_render(elements, mark)}</chain>\n", showing)


def _old_texts(moves: Sequence[Move], cache: Cache) -> dict[Move, str | None]:
    return {move: cache.content(move.old) for move in moves if move.old}


def _mode(
    artifact: Artifact, existing: str | None, old: dict[Move, str | None], delta: Delta, fresh: bool
) -> Mode:
    if existing is None:
        return "new"
    if fresh:
        return "fresh"
    is_cached = artifact.moves is not None and (delta == "tags" or None not in old.values())
    return delta if is_cached else "uncached"


def _previous(old: dict[Move, str]) -> Iterator[_Element]:
    entries = [
        _Element("entry", text, move.label, move.disposition)
        for move, text in old.items()
        if not move.label.startswith((AGENT, INPUT))
    ]
    if entries:
        yield _Element("previous_constraints", entries)
    for prefix, tag in ((AGENT, "previous_instructions"), (INPUT, "previous_input")):
        for move, text in old.items():
            if move.label.startswith(prefix):
                yield _Element(tag, text, disposition=move.disposition)


def _changed_words(old: dict[Move, str], chain: Chain) -> Iterator[_Element]:
    current = {position.label: position.content for position in chain.positions}
    for move, text in old.items():
        if move.disposition == "changed":
            yield _Element("changed_words", changed_words(text, current[move.label]), move.label)


def _current(chain: Chain, moves: Sequence[Move] | None) -> Iterator[_Element]:
    moved = {move.label: move.disposition for move in moves or ()}

    def tagged(position: Position) -> str | None:
        return moved.get(position.label, "unchanged") if moves is not None and position.content else None

    entries = [_Element("entry", each.content, each.label, tagged(each)) for each in chain.constraints]
    yield _Element("constraints", entries)
    for tag, position in (("instructions", chain.instructions), ("input", chain.input)):
        if position is not None:
            yield _Element(tag, position.content, disposition=tagged(position))


def _contents(elements: list[_Element]) -> Iterator[str]:
    for element in elements:
        yield from [element.content] if isinstance(element.content, str) else _contents(element.content)


def _render(elements: list[_Element], mark: str) -> str:
    pieces = []
    for tag, content, name, disposition in elements:
        given = {"name": name, "disposition": disposition}
        attributes = "".join(f' {key}="{escape.attribute(value)}"' for key, value in given.items() if value)
        inside = escape.escape(content, mark) if isinstance(content, str) else _render(content, mark)
        pieces.append(f"<{tag}{attributes}>\n{inside}</{tag}>\n")
    return "".join(pieces)
