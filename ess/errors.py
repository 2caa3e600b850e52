"""The root of every error that the library raises, and the hint that helps with a misspelt name."""

from __future__ import annotations

from collections.abc import Iterable

_LONGEST_WORD = 200


class EssError(Exception):
    """Input was refused. The message names the cause, and is fit to show to a person."""


class FileError(EssError):
    """A file could not be read or written."""


class NotTextError(FileError):
    """Bytes that should be text are not."""

    reason = "not UTF-8 text; save the file as UTF-8"

    def __init__(self, name: object, line: int) -> None:
        super().__init__(name, line)
        self.name, self.line = name, line

    def __str__(self) -> str:
        return f"{self.name}:{self.line}: {self.reason}"


class LimitError(EssError):
    """Input is past one of the stated limits of size or nesting."""


def nearest(word: str, candidates: Iterable[str], *, likeness: float = 0.7) -> str | None:
    """Qualified names are compared by their last segment, since a shared domain makes any two look alike."""
    from difflib import get_close_matches

    by_local: dict[str, list[str]] = {}
    for name in sorted(candidates):
        if name != word:
            by_local.setdefault(name.rpartition(".")[2].lower(), []).append(name)
    close = get_close_matches(word.rpartition(".")[2].lower()[:_LONGEST_WORD], by_local, 1, likeness)
    return get_close_matches(word[:_LONGEST_WORD], by_local[close[0]], 1, 0)[0] if close else None


def did_you_mean(word: str, candidates: Iterable[str], *, likeness: float = 0.7) -> str:
    """To end a message with: "; did you mean `x`?", or nothing."""
    found = nearest(word, candidates, likeness=likeness)
    return f"; did you mean `{found}`?" if found else ""
