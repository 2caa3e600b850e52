"""What a generator is shown: the old text of what moved, the existing artifact, and the current spec."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal

from attrs import frozen

from ess.regen.chain import AGENT, INPUT, Cause, Chain, Move, Position
from ess.regen.status import Artifact, Target
from ess.regen.word_diff import changed_words

Delta = Literal["tags", "previous", "words"]
Mode = Literal["tags", "previous", "words", "fresh", "uncached", "new"]
"""What the generator really got. `uncached` is an artifact without dispositions; `new` is no artifact."""

_NAMES = (
    "chain|entry|constraints|instructions|existing_artifact|changed_words|typed_changes"
    "|previous_constraints|previous_instructions|previous_input|rejected_answer|check_failure"
)
# Code is left alone where it cannot be mistaken: `List<Entry>`, `i < entry.size`, `<input type="text">`.
_LOOKALIKE = re.compile(
    rf"""<(?=
        \s*/\s*(?i:{_NAMES}|input)(?![\w.:-])
      | (?:{_NAMES})(?![\w.:-])
      | input\s*/?>
      | \s*(?i:(?:{_NAMES}|input)\b[^<>]*\bdisposition\b)
    )""",
    re.VERBOSE,
)
_SPELLINGS = re.compile(r"&#(0*)60;")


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
    existing: str | None = None
    """The checksum of the file at that time."""
    dumped: bool = False

    @property
    def suspects_anchoring(self) -> bool:
        """Whether to doubt an answer that is the old artifact again."""
        return self.cause in ("own", "unknown") and self.mode not in ("fresh", "new")


@frozen
class Context:
    text: str
    showing: Showing
    tags: frozenset[str]


@frozen
class Rejection:
    """A check failed on the change that this artifact was part of."""

    failure: str
    answer: str


@frozen
class _Element:
    tag: str
    content: str | list[_Element]
    name: str | None = None
    disposition: str | None = None


def build(
    target: Target, delta: Delta, *, fresh: bool = False, rejection: Rejection | None = None
) -> Context:
    artifact, chain = target.artifact, target.chain
    target.cache.offer(chain)
    old = {move: target.cache.content(move.old) for move in artifact.moves or () if move.old}
    mode = "new" if target.existing is None else "fresh" if fresh else _cached_mode(artifact, old, delta)
    moves = artifact.moves if mode == delta else None
    shown = {move: text for move, text in old.items() if text and mode in ("previous", "words")}
    elements = [
        *_previous(shown),
        *(_changed_words(shown, chain) if mode == "words" else ()),
        *(_Element("typed_changes", move.changes, move.label) for move in moves or () if move.changes),
        *(
            ()
            if mode in ("new", "fresh")
            else [_Element("existing_artifact", target.tree.text(artifact.path))]
        ),
        *(_rejected(rejection) if rejection else ()),
        *_current(chain, moves),
    ]
    mark = choose_mark(list(_contents(elements)))
    note = mark and f"<!-- In the content below, {mark} stands for a less-than sign that starts no tag. -->\n"
    cause = artifact.cause if "stale" in artifact.states else None
    moved = tuple(move.label for move in artifact.moves or ())
    showing = Showing(chain.hash, mode, cause, moved, sum(map(len, shown.values())), mark, artifact.checksum)
    text = f"<chain>\n{note}{_render(elements, mark)}</chain>\n"
    return Context(text, showing, frozenset(element.tag for element in elements))


def _cached_mode(artifact: Artifact, old: dict[Move, str | None], delta: Delta) -> Mode:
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


def _rejected(rejection: Rejection) -> Iterator[_Element]:
    if rejection.answer:
        yield _Element("rejected_answer", rejection.answer.removesuffix("\n") + "\n")
    yield _Element("check_failure", rejection.failure + "\n")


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
    for element in elements:
        given = {"name": element.name, "disposition": element.disposition}
        attributes = "".join(f' {key}="{attribute(value)}"' for key, value in given.items() if value)
        content = element.content
        inside = escape(content, mark) if isinstance(content, str) else _render(content, mark)
        pieces.append(f"<{element.tag}{attributes}>\n{inside}</{element.tag}>\n")
    return "".join(pieces)


def choose_mark(contents: Sequence[str]) -> str:
    """A spelling of `<` that none of the contents uses, or nothing when none of them needs one."""
    if not any(_LOOKALIKE.search(content) for content in contents):
        return ""
    taken = {len(zeros) for content in contents for zeros in _SPELLINGS.findall(content)}
    return f"&#{'0' * next(zeros for zeros in itertools.count() if zeros not in taken)}60;"


def escape(content: str, mark: str) -> str:
    """Keep content from passing for one of the chain's own tags, in a way that can be undone exactly."""
    return _LOOKALIKE.sub(mark, content) if mark else content


def unescape(answer: str, mark: str) -> str:
    """The answer with `<` wherever the generator copied the mark."""
    return answer.replace(mark, "<") if mark else answer


def attribute(value: str) -> str:
    return value.replace('"', "&quot;").replace("<", "&lt;").replace(">", "&gt;")
