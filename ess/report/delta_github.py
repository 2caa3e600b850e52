"""A delta as GitHub workflow commands, which put each change on its line of a pull request."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ess.delta import Change, Delta, Verdict
from ess.delta.authority import last_grants, widening
from ess.delta.gate import Ruling
from ess.model.refs import Location
from ess.report import delta_summary as summary
from ess.report.terminal import harmless

_LEVELS = ("error", "warning", "notice")
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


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
