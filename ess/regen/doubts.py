"""Signs that an answer is talk, or a part of a file, and so must not replace the file without a review.

A sign counts only if the existing file does not show it too.
"""

from __future__ import annotations

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable
from pathlib import PurePosixPath

MARKDOWN_FILES = (".md", ".markdown", ".mdx")
_PROSE_FILES = (*MARKDOWN_FILES, "", ".txt", ".rst", ".adoc", ".tex", ".org", ".csv", ".tsv")
_SHORT_FILE_LINES = 20
_FEW_LINES = 3
_TELLING_LENGTH = 8
_SHARE_OF_AN_OPENING = 0.1
_LONGEST_GAP_LINE = 200
_QUOTED_LENGTH = 60

_TALK = re.compile(
    r"""[*_]*(?:
        here(?:['’]s|\ is|\ are)\ (?:the|your|an?)\ .{0,60}(?::$|\b(?:file|version|code|implementation)\b)
      | (?:sure|certainly|sorry|okay|of\ course)[,.!]
      | i(?:['’]ve|\ have)?\ (?:updated|changed|revised|made|wrote|written|reviewed|can['’]?t|cannot|need)\b
      | no\ (?:\w+\ )?(?:changes?|updates?|edits?|modifications?)\b
      | nothing\ (?:to\ (?:change|do|update)|needs|changed)
      | the\ (?:existing\ |current\ )?(?:file|code|artifact|implementation)\ (?:is\ )?
          (?:already|still|unchanged|up.to.date|needs\ no)
      | (?:unchanged|(?-i:Done)|ok|lgtm)[.!*_]*$
      | (?:api\ )?error:\ [A-Z0-9]
    )""",  # noqa: RUF001
    re.VERBOSE | re.IGNORECASE,
)
_SENTENCE = re.compile(r"[A-Z][a-z'’]*,?(?: [^\s{};]+)+[.:!?]$")  # noqa: RUF001
_GAP = re.compile(
    r"""[\W_]*(?:
        (?:the\ )?(?:rest|remainder)(?:\ of(?:\ \w+){1,3})?(?:\ is|\ remains|\ stays)?
          \ \(?(?:unchanged|the\ same|as\ before|omitted)
      | (?<=\.\.\.\ )(?:the\ )?(?:rest\ of|existing|remaining|unchanged|previous|other)(?:\ \w+){0,4}
      | (?:existing|remaining|other)(?:\ \w+){1,2}\ (?:unchanged|omitted)
    )[\W_]*$""",
    re.VERBOSE | re.IGNORECASE,
)
_STRING_OR_COMMENT = re.compile(r"""\\.|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|(?<!:)//.*""")


def doubt(path: str, existing: str, answer: str, *, is_whole: bool | None) -> str | None:
    """Why `answer` may not be the file. `is_whole` is what its form shows, and None if it shows nothing."""
    if is_whole is False:
        return "it lacks the line that begins or ends the file, so it may have been cut short"
    old, new = _lines(existing), _lines(answer)
    if not new:
        return "it is empty" if old else None
    suffix = PurePosixPath(path).suffix.lower()
    if suffix in _PROSE_FILES:
        found = _talk_in_prose(old, new, is_whole, suffix in MARKDOWN_FILES)
        found = found or (_gap(old, new) if len(new) < len(old) else None)
    else:
        is_valid = suffix in _PARSERS and not _syntax_error(suffix, answer)
        found = _talk_in_code(old, new, is_valid) or (_gap(old, new) if old else None)
    if found or is_whole:
        return found
    return _broken(suffix, existing, answer) or _shortened(old, new)


def _talk_in_code(old: list[str], new: list[str], is_valid: bool) -> str | None:
    edges = [line for line in (new[0], new[-1]) if line not in old]
    if is_valid:
        return _talk(edges, _TALK)
    return _talk(edges, _TALK) or _talk(edges, _SENTENCE) or _fence(old, new, "```")


def _talk_in_prose(old: list[str], new: list[str], is_whole: bool | None, is_markdown: bool) -> str | None:
    """Any sentence may be a document's own, so one counts only in the place of markup or of a longer text."""
    if is_whole and len(new) > _FEW_LINES:
        return None
    edges = [line for line in (new[0], new[-1]) if line not in old]
    is_out_of_place = old and (not old[0][0].isalnum() or len(new) == 1 < len(old) - 1)
    opening = [new[0]] if is_out_of_place and new[0] not in old else []
    fences = ("```markdown", "```md") if is_markdown else ("```",)
    return _talk(edges, _TALK) or _talk(opening, _SENTENCE) or _fence(old, new, *fences)


def _talk(lines: list[str], sign: re.Pattern[str]) -> str | None:
    return next(
        (f"it reads as talk about the file: {_quoted(line)}" for line in lines if sign.match(line)), None
    )


def _fence(old: list[str], new: list[str], *openings: str) -> str | None:
    before, now = (any(line.startswith(openings) for line in lines) for lines in (old, new))
    return "it holds a code fence, so it may be talk around the file" if now and not before else None


def _gap(old: list[str], new: list[str]) -> str | None:
    known = set(old)
    gaps = (line for line in new if line not in known and _GAP.match(line[:_LONGEST_GAP_LINE]))
    return next((f"it leaves a part out: {_quoted(line)}" for line in gaps), None)


def _broken(suffix: str, existing: str, answer: str) -> str | None:
    if suffix in _PROSE_FILES or (existing.strip() and _syntax_error(suffix, existing)):
        return None
    return _syntax_error(suffix, answer)


def _shortened(old: list[str], new: list[str]) -> str | None:
    if len(old) >= _SHORT_FILE_LINES and len(new) < len(old) / 2:
        return f"it has {len(new)} lines in place of {len(old)}, and nothing shows that it is whole"
    before, now = "\n".join(old), "\n".join(new)
    openings = [
        each for each in (new[0], "\n".join(new[:_FEW_LINES])) if len(each.strip()) >= _TELLING_LENGTH
    ]
    start = max(map(before.find, openings), default=0)
    # What comes before that place is gone, and has not merely moved.
    if start > len(before) * _SHARE_OF_AN_OPENING and len(now) < len(before) - start / 2:
        return f"it starts in the middle of the existing file, at {_quoted(new[0])}"
    return None


def _syntax_error(suffix: str, text: str) -> str | None:
    if suffix not in _PARSERS:
        # Strings and comments are only guessed at, so either reading may clear the text.
        readings = (text, _STRING_OR_COMMENT.sub("", text))
        is_paired = any(
            each.count("{") == each.count("}") and each.find("{") <= each.find("}") for each in readings
        )
        return None if is_paired else "its braces do not pair up, so it may have been cut short"
    try:
        _PARSERS[suffix](text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as problem:
        return f"it is not a valid {suffix} file: {problem}"
    return None


def _parse_python(text: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        ast.parse(text, "the answer")


_PARSERS: dict[str, Callable[[str], object]] = {
    ".py": _parse_python,
    ".json": json.loads,
    ".toml": tomllib.loads,
}


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.removeprefix("\ufeff").split("\n") if line.strip()]


def _quoted(line: str) -> str:
    return f'"{line.strip()[:_QUOTED_LENGTH]}"'
