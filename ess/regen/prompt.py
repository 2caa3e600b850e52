"""What a command-line agent is asked, and the file in what it prints."""

from __future__ import annotations

import re

from ess.agent import AgentError
from ess.regen import escape
from ess.regen.context import Context, Mode

_TASK = """\
Write the file `{path}` from the specification in the chain below.
Print the whole file and nothing else: no explanation and no code fence. Do not create or edit any file.

The `constraints` and `instructions` elements are the specification as it is now, and `input`, if there is
one, is the material to transform.
"""
_EXISTING = """\
`existing_artifact` is the file as it was made from an earlier specification. Keep whatever in it still
agrees with the specification, and change whatever does not.
"""
_TAGS = """\
Each part has a disposition. Check the file against every part that is `changed` or `added`.
"""
_PREVIOUS = """\
The `previous_` elements hold the old text of what was changed or removed. That text no longer applies.
"""
_WORDS = """\
`changed_words` points at each edit, as [-old words-]{+new words+}.
"""
_TYPED = """\
`typed_changes` lists what changed in a system specification, and how each change reaches this file.
"""
_UNCACHED = """\
Which parts have changed is not known, so check the file against all of them.
"""
_GUIDANCE: dict[Mode, str] = {
    "new": "",
    "fresh": "",
    "uncached": _EXISTING + _UNCACHED,
    "tags": _EXISTING + _TAGS,
    "previous": _EXISTING + _TAGS + _PREVIOUS,
    "words": _EXISTING + _TAGS + _PREVIOUS + _WORDS,
}
_AGAIN = """\
An earlier answer was the existing file again, though the specification changed. Look for what it missed.
"""
_FENCED = re.compile(r"\s*(`{3,}|~{3,})[ \t]*([^`\n]*)\n(.*\n|)\1\s*", re.DOTALL)
_MARKDOWN_FILES = (".md", ".markdown", ".mdx")


def prompt(path: str, context: Context, *, again: bool) -> str:
    task = _TASK.format(path=escape.attribute(path))
    typed = _TYPED * ("\n<typed_changes " in context.text)
    return f"{task}{_GUIDANCE[context.showing.mode]}{typed}{_AGAIN * again}\n{context.text}"


def file_in(answer: str, path: str, context: Context) -> bytes:
    """The answer, less a code fence around the whole of it."""
    fenced = _FENCED.fullmatch(answer)
    # A Markdown file may itself begin and end with a fence.
    if fenced and (not path.lower().endswith(_MARKDOWN_FILES) or fenced[2].strip() in ("md", "markdown")):
        answer = fenced[3]
    if not answer.strip():
        raise AgentError("the agent's answer is empty")
    return escape.restore(answer.encode(), context.showing.mark)
