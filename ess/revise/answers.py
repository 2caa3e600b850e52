"""Ask the judge or the rewriter, read the answer, and refuse a rewrite that is damaged or not new."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import frozen
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ess import agent
from ess.files import MEGABYTE
from ess.revise.content import FILE_LIMIT, clip, front_matter, storable, styled_like
from ess.revise.masking import PLACEHOLDER, ReversibleMask, mask
from ess.revise.model import ReviseError, Version

STARTED_BY_US = "ESS_REVISE_CHILD"
"""Set for every command that we start, so that a session-end hook inside it imports nothing."""
REFUSAL = "the rewrite"
"""How the error of a job begins when the fault is in the text that was proposed."""

_ANSWER_LIMIT = 8 * MEGABYTE
_OPENING = re.compile(r"^[ \t]*(?=\{)", re.MULTILINE)
_MOST_OPENINGS = 100
_LONGEST_ELISION = 200

# The ways in which models say that they left text out. All but the last are held against words alone.
_PART = r"(?:file|document|text|content|section|rule|instruction|step|line|item|example|guideline|skill)s?"
_KEPT = r"unchanged|unmodified|untouched|the same|same as|as before|as is|as above|no changes?"
_LEFT_OUT = rf"(?:(?:is|are|remains?|stays?|left|kept) )*(?:{_KEPT}|omitted|truncated|elided|snip(?:ped)?)\b"
_REST = r"(?:the )?(?:(?:rest|remainder)(?: of (?:\S+ ){0,2}\S+)?|everything else)"
_OTHERS = rf"(?:all |the )*(?:remaining|existing|previous|original|other) (?:\w+ )?{_PART}"
_ELISION = re.compile(rf"(?:keep )?(?:{_REST}|{_OTHERS}) {_LEFT_OUT}(?: \w+){{0,3}}")
_ELISION_AS_ASIDE = re.compile(
    rf"(?:{_PART} (?:\S+ ){{0,5}})?{_LEFT_OUT}(?: \w+){{0,3}}"
    rf"|(?:keep )?(?:(?:the )?rest of (?:the |this )?{_PART}|{_OTHERS})(?: here| follows?| continues?)?"
)
_ELISION_AS_WHOLE_ASIDE = re.compile(rf"(?:\S+ ){{0,6}}{_LEFT_OUT}(?: \w+){{0,3}}|{_REST}|continues|")
_ASIDE = re.compile(r"<!--(.*?)-->|\(([^()]*)\)|\[([^\[\]]*)\](?!\()|(?:\.\.\.|…)(.*)")

_TOP_LEVEL_KEY = re.compile(r"^(?=[^\s#-])", re.MULTILINE)
_TOOL = re.compile(r"[^\s,()\[\]'\"]+(?:\([^)]*\))?")
_GRANTS = ("allowed-tools", "allowed_tools", "tools")
# These describe a skill to its reader. Any other key may give it power, or change when it is loaded.
_DESCRIPTIVE = ("description", "when_to_use", "argument-hint", "title", "version", "tags", "metadata")


class AnswerError(ReviseError):
    """The answer is empty, malformed, damaged, or nothing new."""


@frozen
class Answer:
    content: bytes
    diagnosis: str | None
    suggestions: tuple[str, ...]


_TEXT = {"type": "string"}
REWRITE_SCHEMA = agent.object_schema(
    diagnosis=_TEXT, rewrite=_TEXT, suggestions={"type": "array", "items": _TEXT}
)
_TROUBLE = agent.object_schema(kind=_TEXT, severity={"type": "number"}, at={"type": "integer"})
TROUBLES_SCHEMA = agent.object_schema(troubles={"type": "array", "items": _TROUBLE})


@frozen
class Agent:
    """`command` is `claude`, `codex`, or any command line."""

    command: str
    timeout: float

    def __attrs_post_init__(self) -> None:
        agent.split_command(self.command)

    def ask(self, prompt: str, schema: agent.Schema) -> str:
        return agent.ask(
            self.command, prompt, timeout=self.timeout, schema=schema, variables={STARTED_BY_US: "1"}
        )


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


def read_answer(answer: str, parent: Version, versions: Sequence[Version]) -> Answer:
    """`versions` are all that the file has, none of which may be proposed again."""
    fields = find_object(answer, "rewrite")
    rewrite, diagnosis, suggestions = (
        fields["rewrite"],
        fields.get("diagnosis"),
        fields.get("suggestions") or [],
    )
    if not isinstance(rewrite, str) or storable(rewrite) != rewrite:
        raise AnswerError('the answer is malformed: "rewrite" must be a string of text')
    if not isinstance(diagnosis, str | None):
        raise AnswerError('the answer is malformed: "diagnosis" must be a string')
    if not isinstance(suggestions, list) or not all(isinstance(item, str) for item in suggestions):
        raise AnswerError('the answer is malformed: "suggestions" must be a list of strings')
    return Answer(
        content=_content(rewrite, parent, versions),
        diagnosis=diagnosis and mask(storable(diagnosis.strip())),
        suggestions=tuple(mask(storable(item.strip())) for item in suggestions if item.strip()),
    )


def damage(old: str, new: str) -> str | None:
    """What a rewrite has lost or taken for itself, if anything, as the rest of a sentence about it."""
    return next((mask(fault) for fault in (*_gaps(old, new), *_front_matter_faults(old, new))), None)


def _content(rewrite: str, parent: Version, versions: Sequence[Version]) -> bytes:
    text = ReversibleMask(parent.text).restore(rewrite.removeprefix("\ufeff").replace("\r\n", "\n"))
    content, words = styled_like(parent.content, (text.removesuffix("\n") + "\n").encode()), text.split()
    if not words:
        raise AnswerError(f"{REFUSAL} is empty")
    if len(content) > FILE_LIMIT:
        raise AnswerError(f"{REFUSAL} is larger than the limit of {FILE_LIMIT // MEGABYTE} MB")
    if same := next((version for version in (parent, *versions) if version.text.split() == words), None):
        raise AnswerError(f"{REFUSAL} is identical to v{same.number}, white space aside")
    if fault := damage(parent.text, text):
        raise AnswerError(f"{REFUSAL} {fault}")
    return content


def _gaps(old: str, new: str) -> Iterator[str]:
    """New lines that stand for text which is not there."""
    before, after = ({line.strip() for line in text.splitlines()} for text in (old, new))
    has_lost_lines = bool(before - after - {""})
    in_code = False
    for line in map(str.strip, new.splitlines()):
        in_code ^= line.startswith(("```", "~~~"))
        if line in before:
            continue
        if any(placeholder not in old for placeholder in PLACEHOLDER.findall(line)):
            yield f"holds a mask that stands for nothing: {clip(line, 100)}"
        # An example may well leave code out, and a rewrite that keeps every line has left nothing out.
        elif has_lost_lines and not in_code and _is_elision(line):
            yield f"leaves text out, and says so: {clip(line, 100)}"


def _is_elision(line: str) -> bool:
    """It is said in a sentence, or in an aside: in brackets, in a comment, or after an ellipsis."""
    bare = line[-_LONGEST_ELISION:].strip("#*_-/` ")
    if any(_ELISION.fullmatch(_words(sentence)) for sentence in re.split(r"[.;:] ", bare)):
        return True
    for aside in _ASIDE.finditer(bare):
        words, is_whole_line = _words(aside[aside.lastindex or 0]), aside[0].rstrip(".") == bare.rstrip(".")
        patterns = [_ELISION, _ELISION_AS_ASIDE, *([_ELISION_AS_WHOLE_ASIDE] if is_whole_line else [])]
        if any(pattern.fullmatch(words) for pattern in patterns) and aside[0] != "[ ]":
            return True
    return False


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+(?:[.-]\d+|\.md)?", text.lower()))


def _front_matter_faults(old: str, new: str) -> Iterator[str]:
    old_block, new_block = front_matter(old), front_matter(new)
    if old_block is not None and new_block is None:
        yield "has lost the file's front matter"
        return
    before, after = _as_yaml(old_block or ""), _as_yaml(new_block or "")
    if before is None:
        # Agents read front matter that no YAML parser would, such as a description with a colon in it.
        before, after = _by_lines(old_block or ""), _by_lines(new_block or "")
    if after is None:
        yield "has front matter that is not valid YAML"
        return
    for key in dict.fromkeys([*before, *after]):
        if fault := _key_fault(key, before.get(key), after.get(key)):
            yield fault


def _key_fault(key: str, old: object, new: object) -> str | None:
    if old == new:
        return None
    if old and not new:
        return f"drops `{key}` from the front matter"
    if key in _GRANTS:
        had = _tools(old)
        added = [tool for tool in _tools(new) if tool not in had and tool.partition("(")[0] not in had]
        return f"widens `{key}` by {clip(', '.join(added), 100)}" if added else None
    is_harmless = key in _DESCRIPTIVE or (key == "name" and not old)
    return None if is_harmless else f"changes `{clip(key, 50)}` in the front matter"


def _as_yaml(block: str) -> dict[str, object] | None:
    try:
        fields = YAML(typ="base", pure=True).load(block) or {}
    except (YAMLError, RecursionError, TypeError):
        return None
    return {str(key): value for key, value in fields.items()} if isinstance(fields, dict) else None


def _by_lines(block: str) -> dict[str, object]:
    entries = (entry.partition(":") for entry in _TOP_LEVEL_KEY.split(block))
    return {key.strip(): " ".join(value.split()) for key, _, value in entries if value}


def _tools(value: object) -> list[str]:
    written = " ".join(map(str, value)) if isinstance(value, list) else str(value or "")
    return [tool for tool in _TOOL.findall(written) if tool != "-"]
