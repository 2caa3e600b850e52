"""Read an agent's answer, and refuse one that is not a real rewrite."""

from __future__ import annotations

import itertools
import json
import re
from typing import Any

from attrs import frozen

from ess.files import MEGABYTE
from ess.revise.content import FILE_LIMIT, clip, has_front_matter, storable, styled_like
from ess.revise.masking import ReversibleMask, mask
from ess.revise.model import ReviseError, Version

_ANSWER_LIMIT = 8 * MEGABYTE
_OPENING = re.compile(r"^[ \t]*(?=\{)", re.MULTILINE)
_MOST_OPENINGS = 100


class AnswerError(ReviseError):
    """The answer is empty, malformed, or changes nothing."""


@frozen
class Answer:
    content: bytes
    diagnosis: str | None
    suggestions: tuple[str, ...]


def find_object(answer: str, key: str) -> dict[str, Any]:
    """The one JSON object with `key` that starts a line. Models like to put prose or a fence around it."""
    if len(answer) > _ANSWER_LIMIT:
        raise AnswerError(f"the answer is longer than the limit of {_ANSWER_LIMIT // MEGABYTE} MB")
    found, end = [], 0
    for opening in itertools.islice(_OPENING.finditer(answer), _MOST_OPENINGS):
        if opening.end() < end:
            continue
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(answer, opening.end())
        except (ValueError, RecursionError):
            continue
        if key in value:
            found.append(value)
    if len(found) != 1:
        said = clip(" ".join(mask(answer).split()), 200)
        count = "more than one" if found else "no"
        raise AnswerError(f'the answer is malformed: it has {count} JSON object with "{key}". It was: {said}')
    return dict(found[0])


def read_answer(answer: str, parent: Version) -> Answer:
    fields = find_object(answer, "rewrite")
    diagnosis, suggestions = fields.get("diagnosis"), fields.get("suggestions") or []
    if not isinstance(diagnosis, str | None):
        raise AnswerError('the answer is malformed: "diagnosis" must be a string')
    if not isinstance(suggestions, list) or not all(isinstance(item, str) for item in suggestions):
        raise AnswerError('the answer is malformed: "suggestions" must be a list of strings')
    return Answer(
        content=_content(fields["rewrite"], parent),
        diagnosis=diagnosis and mask(storable(diagnosis.strip())),
        suggestions=tuple(mask(storable(item.strip())) for item in suggestions if item.strip()),
    )


def _content(rewrite: object, parent: Version) -> bytes:
    if not isinstance(rewrite, str) or storable(rewrite) != rewrite:
        raise AnswerError('the answer is malformed: "rewrite" must be a string of text')
    text = ReversibleMask(parent.text).restore(rewrite.removeprefix("\ufeff").replace("\r\n", "\n"))
    if not text.strip():
        raise AnswerError("the rewrite is empty")
    if text.split() == parent.text.split():
        raise AnswerError(f"the rewrite is identical to v{parent.number}, white space aside")
    if has_front_matter(parent.text) and not has_front_matter(text):
        raise AnswerError("the rewrite is malformed: it has lost the file's front matter")
    content = styled_like(parent.content, (text.removesuffix("\n") + "\n").encode())
    if len(content) > FILE_LIMIT:
        raise AnswerError(f"the rewrite is larger than the limit of {FILE_LIMIT // MEGABYTE} MB")
    return content
