"""Errors and warnings about a specification, each under its line of source."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ess.errors import EssError
from ess.report.terminal import harmless

if TYPE_CHECKING:
    from ess.compiler import Diagnostic

_WIDEST_LINE = 160


def lines(diagnostics: Iterable[Diagnostic]) -> Iterator[str]:
    for each in diagnostics:
        yield harmless(
            f"{f'{each.location}: ' if each.location else ''}{each.severity}[{each.code}]: {each.message}"
        )
        if each.location and each.source_line:
            yield from _excerpt(each.source_line, each.location.line, each.location.column)
        if each.hint:
            yield harmless(f"  hint: {each.hint}")
        if each.also_at:
            yield harmless(f"  also at: {', '.join(map(str, each.also_at))}")


def refusal_lines(problem: EssError) -> Iterator[str]:
    """Why input was refused: every diagnostic, or else the one message."""
    errors = getattr(problem, "diagnostics", None)
    if errors is None:
        yield from map(harmless, f"Error: {problem}".split("\n"))
        return
    yield from lines(errors)
    if len(errors) > 1:
        yield f"{len(errors)} errors"


def document(diagnostic: Diagnostic) -> dict[str, Any]:
    return {
        "severity": diagnostic.severity,
        "code": diagnostic.code,
        "message": diagnostic.message,
        "location": diagnostic.location and diagnostic.location._asdict(),
        "source_line": diagnostic.source_line,
        "hint": diagnostic.hint,
        "also_at": [each._asdict() for each in diagnostic.also_at],
    }


def _excerpt(source: str, line: int, column: int) -> Iterator[str]:
    start = max(0, column - _WIDEST_LINE // 2) if len(source) > _WIDEST_LINE else 0
    before = harmless(source[start : column - 1].replace("\t", " "))
    yield f"  {line} | {harmless(source[start : start + _WIDEST_LINE].replace(chr(9), ' '))}".rstrip()
    yield f"  {' ' * len(str(line))} | {' ' * len(before)}^"
