"""A pull-request comment: other people's text stays text, long lists fold, and the whole fits on GitHub."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ess.delta.wording import quoted
from ess.report.terminal import harmless

SIZE_LIMIT = 65_000
"""In bytes. GitHub takes 65,536 characters, and whoever posts the comment may add a line."""

_SHOWN = 10
_LONGEST_TEXT = 1_000
_SECTION_FRAME = 250
_CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
# GitHub makes mentions, links and emoji of such words, whatever is escaped in them.
_LIVE_WORD = re.compile(r"[@#]|:\S|www\.|GH-\d", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|$!]")


class Section(NamedTuple):
    title: str
    items: Sequence[str]
    """Each is a list item in Markdown, with its dash."""
    shown: int = _SHOWN
    """The items past these are folded."""


def code(text: object) -> str:
    return quoted(_clipped(str(text)))


def prose(text: str) -> str:
    """A sentence whose code spans are kept, and in which nothing else is markup. It cannot start a line."""
    pieces = _CODE_SPAN.split(_clipped(text))
    spans = [
        quoted(span.strip() if fence != "`" else span)
        for fence, span in zip(pieces[1::3], pieces[2::3], strict=True)
    ]
    return "".join(_inert(plain) + span for plain, span in zip(pieces[::3], [*spans, ""], strict=True))


def comment(head: Sequence[str], sections: Sequence[Section]) -> str:
    """Paragraphs, then the sections that have items. When room runs out, the later items give way."""
    filled = [section for section in sections if section.items]
    room = SIZE_LIMIT - sum(map(_size, head)) - sum(_SECTION_FRAME + _size(each.title) for each in filled)
    blocks = list(head)
    for section in filled:
        kept = _fitting(section.items, room)
        room -= sum(map(_size, kept))
        blocks += _blocks(section, kept)
    return "\n\n".join(blocks)


def _fitting(items: Sequence[str], room: int) -> Sequence[str]:
    for count, item in enumerate(items):
        room -= _size(item)
        if room < 0:
            return items[:count]
    return items


def _blocks(section: Section, kept: Sequence[str]) -> Iterator[str]:
    yield f"#### {section.title} ({len(section.items)})"
    shown, folded = kept[: section.shown], kept[section.shown :]
    if shown:
        yield "\n".join(shown)
    if folded:
        label = f"{len(folded)} more" if shown else "Show"
        yield f"<details><summary>{label}</summary>\n\n" + "\n".join(folded) + "\n\n</details>"
    if missing := len(section.items) - len(kept):
        yield f"{missing} more did not fit in a comment. The text format lists them all."


def _size(block: str) -> int:
    return len(block.encode()) + 2


def _clipped(text: str) -> str:
    safe = harmless(text)
    return safe if len(safe) <= _LONGEST_TEXT else f"{safe[:_LONGEST_TEXT]}…"


def _inert(text: str) -> str:
    """Spaces keep a span made here from running into the fence of its neighbour."""
    words = text.split(" ")
    return " ".join(
        f" {quoted(word)} " if _LIVE_WORD.search(word) else _MARKUP.sub(r"\\\g<0>", word) for word in words
    )
