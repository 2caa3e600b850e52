"""Keep content from passing for one of the chain's own tags, in a way that can be undone exactly."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

_NAMES = (
    "chain|entry|constraints|instructions|existing_artifact|changed_words|typed_changes"
    "|previous_constraints|previous_instructions|previous_input"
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


def choose_mark(contents: Sequence[str]) -> str:
    """A spelling of `<` that none of the contents uses, or nothing when none of them needs one."""
    if not any(_LOOKALIKE.search(content) for content in contents):
        return ""
    taken = {len(zeros) for content in contents for zeros in _SPELLINGS.findall(content)}
    return f"&#{'0' * next(zeros for zeros in itertools.count() if zeros not in taken)}60;"


def escape(content: str, mark: str) -> str:
    return _LOOKALIKE.sub(mark, content) if mark else content


def restore(answer: bytes, mark: str) -> bytes:
    """The answer with `<` wherever the generator copied the mark."""
    return answer.replace(mark.encode(), b"<") if mark else answer


def attribute(value: str) -> str:
    return value.replace('"', "&quot;").replace("<", "&lt;").replace(">", "&gt;")
