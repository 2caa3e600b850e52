"""A delta on a pull request: as a comment, and as annotations on the changed lines.

Other people's text stays text, long lists fold, and a comment fits on GitHub.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from ess.delta import Change, Delta, Verdict
from ess.delta.authority import is_authority, last_grants, widening
from ess.delta.gate import Ruling
from ess.delta.renames import Rename, likely_renames
from ess.delta.wording import quoted
from ess.model.refs import Location
from ess.report import delta_text as summary
from ess.report.terminal import harmless

_AUTHORITY, _RENAMES, _DOCUMENTATION = "Authority", "Likely renames", "Documentation"
_TITLES = {Verdict.BREAKING: "Breaking", Verdict.UNKNOWN: "Undecided", Verdict.COMPATIBLE: "Compatible"}
_ORDER = (_AUTHORITY, "Breaking", "Undecided", _RENAMES, "Compatible", _DOCUMENTATION)
_MOST_WARNINGS = 10
_MOST_CONSEQUENCES = 20
SIZE_LIMIT = 65_000
"""In bytes. GitHub takes 65,536 characters, and whoever posts the comment may add a line."""

_SHOWN = 10
_LONGEST_TEXT = 1_000
_SECTION_FRAME = 250
_CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
# GitHub makes mentions, links and emoji of such words, whatever is escaped in them.
_LIVE_WORD = re.compile(r"[@#]|:\S|www\.|GH-\d", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|$!]")
_LEVELS = ("error", "warning", "notice")
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def markdown(delta: Delta, ruling: Ruling | None = None) -> str:
    return comment(head(delta, ruling), sections(delta, ruling))


def head(delta: Delta, ruling: Ruling | None = None) -> list[str]:
    counts = f"**{summary.relation_counts(delta)}** · {summary.verdict_counts(delta)}"
    paragraphs = [
        f"### {code(summary.title(delta))}",
        counts if delta else f"{summary.NO_CHANGE.capitalize()}.",
    ]
    if ruling:
        paragraphs.append(
            f"**The gate {summary.gate_line(ruling)}**, with {code(', '.join(ruling.conditions))}."
        )
    warnings = [f"> - The {prose(warning.message)}." for warning in last_grants(delta)]
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [f"> - So did {len(warnings) - _MOST_WARNINGS} more."]
    return [*paragraphs, "\n".join(["> [!WARNING]", *warnings])] if warnings else paragraphs


def sections(delta: Delta, ruling: Ruling | None = None) -> list[Section]:
    marks = _gate_marks(ruling)
    failed = {offence.id for offence in ruling.failed} if ruling else set()
    renames = likely_renames(delta)
    grouped = {change for rename in renames for change in rename.changes}
    items: dict[str, list[str]] = {title: [] for title in _ORDER}
    items[_RENAMES] = ["\n".join(_rename(rename, marks)) for rename in renames]
    for change in sorted(delta, key=lambda change: change.id not in failed):
        if change not in grouped:
            items[_title(change)].append("\n".join(_item(change, marks)))
    return [
        Section(title, listed, shown=0) if title == _DOCUMENTATION else Section(title, listed)
        for title, listed in items.items()
    ]


def _title(change: Change) -> str:
    if is_authority(change):
        return _AUTHORITY
    return _DOCUMENTATION if change.is_documentation else _TITLES[summary.worst(change)]


def _gate_marks(ruling: Ruling | None) -> Mapping[str, str]:
    if ruling is None:
        return {}
    return {offence.id: " · **fails the gate**" for offence in ruling.failed} | {
        offence.id: " · acknowledged" for offence in ruling.acknowledged
    }


def _headline(change: Change, marks: Mapping[str, str]) -> str:
    subject = f"{change.subject.kind} {code(change.subject.name)}"
    return (
        f"**{summary.VERBS[change.relation]}** {subject}: {prose(change.sentence)}{marks.get(change.id, '')}"
    )


def _item(change: Change, marks: Mapping[str, str]) -> Iterator[str]:
    yield f"- {_headline(change, marks)}"
    for label, detail in summary.proof_lines(change):
        yield f"  - {label.capitalize()}: {prose(detail)}"
    if not change.is_documentation:
        yield f"  - {summary.verdict_label(change).capitalize()}: {prose(change.compatibility.because)}"
        yield from (f"    1. {code(call)}" for call in change.compatibility.calls)
    sides = zip(("was at", "at"), change.location, strict=True)
    places = [f"{word} {code(f'{place.file}:{place.line}')}" for word, place in sides if place]
    yield f"  - <sub>{', '.join([code(change.id), *reversed(places)])}</sub>"


def _rename(rename: Rename, marks: Mapping[str, str]) -> Iterator[str]:
    yield f"- {summary.rename_heading(rename, code)}"
    for change in rename.changes[:_MOST_CONSEQUENCES]:
        yield f"  - {_headline(change, marks)} · {summary.verdict_label(change)}"
    if len(rename.changes) > _MOST_CONSEQUENCES:
        yield f"  - and {len(rename.changes) - _MOST_CONSEQUENCES} more"


@frozen
class Section:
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


def commands(delta: Delta, ruling: Ruling | None = None, root: str = "") -> Iterator[str]:
    """`root` is the new revision's folder in the repository.

    What fails the gate is an error, what breaks, may break or widens is a warning, and the rest are notices.
    """
    failed = {offence.id: offence.why for offence in ruling.failed} if ruling else {}
    levels = {change: "error" if change.id in failed else _level(delta, change) for change in delta}
    for warning in last_grants(delta):
        yield command("warning", "last grant", [warning.message], _place(delta, warning.change, root))
    for change in sorted(delta, key=lambda change: _LEVELS.index(levels[change])):
        title = f"{summary.VERBS[change.relation]} {change.subject}"
        message = list(_message(change, failed.get(change.id)))
        yield command(levels[change], title, message, _place(delta, change, root))


def command(level: str, title: str, lines: list[str], place: Location | None = None) -> str:
    where = {"file": place.file, "line": place.line, "col": place.column} if place else {}
    properties = (
        f"{key}={harmless(str(value)).translate(_IN_PROPERTY)}"
        for key, value in (where | {"title": title}).items()
    )
    message = "\n".join(map(harmless, lines)).translate(_IN_MESSAGE)
    return f"::{level} {','.join(properties)}::{message}"


def _level(delta: Delta, change: Change) -> str:
    is_quiet = summary.worst(change) is Verdict.COMPATIBLE and widening(delta, change) is None
    return "notice" if is_quiet else "warning"


def _message(change: Change, offence: str | None) -> Iterator[str]:
    yield f"{change.subject}: {change.sentence}"
    yield from (f"{label}: {detail}" for label, detail in summary.proof_lines(change))
    yield f"{summary.verdict_label(change)}: {change.compatibility.because}"
    if change.location.after is None and change.location.before is not None:
        yield f"was at {change.location.before}"
    yield f"fails the gate: {change.id} {offence}" if offence else change.id


def _place(delta: Delta, change: Change, root: str) -> Location | None:
    """Annotations go on the new files, so a removal goes on what held it, or else where it used to be."""
    place = change.location.after or delta.after.locate(change.subject) or change.location.before
    return place and place._replace(file=posixpath.normpath(posixpath.join(root, place.file)))
