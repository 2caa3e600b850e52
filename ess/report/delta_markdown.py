"""A delta as a pull-request comment, with what a reviewer must see first at the top."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ess.delta import Change, Delta, Verdict
from ess.delta.authority import is_authority, last_grants
from ess.delta.gate import Ruling
from ess.delta.renames import Rename, likely_renames
from ess.report import delta_summary as summary
from ess.report.markdown import Section, code, comment, prose

_AUTHORITY, _RENAMES, _DOCUMENTATION = "Authority", "Likely renames", "Documentation"
_TITLES = {Verdict.BREAKING: "Breaking", Verdict.UNKNOWN: "Undecided", Verdict.COMPATIBLE: "Compatible"}
_ORDER = (_AUTHORITY, "Breaking", "Undecided", _RENAMES, "Compatible", _DOCUMENTATION)
_MOST_WARNINGS = 10
_MOST_CONSEQUENCES = 20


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
    sides = zip(("was at", "at"), change.location, strict=True)
    places = [f"{word} {code(f'{place.file}:{place.line}')}" for word, place in sides if place]
    yield f"  - <sub>{', '.join([code(change.id), *reversed(places)])}</sub>"


def _rename(rename: Rename, marks: Mapping[str, str]) -> Iterator[str]:
    yield f"- {rename.before.kind} {code(rename.before.name)} → {code(rename.after.name)}"
    for change in rename.changes[:_MOST_CONSEQUENCES]:
        yield f"  - {_headline(change, marks)} · {summary.verdict_label(change)}"
    if len(rename.changes) > _MOST_CONSEQUENCES:
        yield f"  - and {len(rename.changes) - _MOST_CONSEQUENCES} more"
