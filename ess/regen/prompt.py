"""What a command-line agent is asked, and the file or the question in what it answers."""

from __future__ import annotations

import json
import re

from attrs import frozen

from ess import agent
from ess.regen.context import Context, attribute, unescape
from ess.regen.doubts import MARKDOWN_FILES

SCHEMA = agent.object_schema(file={"type": "string"}, question={"type": "string"})
QUESTION = "SPEC QUESTION:"

_TASK = """\
Write the file `{path}` from the specification in the chain below. Do not create or edit any file yourself.
The `constraints` and `instructions` elements are the specification as it is now, and `input`, if there is
one, is the material to transform.
"""
_GUIDANCE = {
    "existing_artifact": """\
`existing_artifact` is the file as it was made from an earlier specification. Keep whatever in it still
agrees with the specification, and change whatever does not. If all of it agrees, give it again as it is.
""",
    "changed_words": "`changed_words` points at each edit, as [-old words-]{+new words+}.\n",
    "typed_changes": """\
`typed_changes` lists what changed in a system specification, and how each change reaches this file.
Under a change, `call` lines are a test of it: the old code gives `was`, and the new code must give `is`.
""",
    "check_failure": """\
An earlier try was taken back, since the project's check failed with it and the other new files in place.
`check_failure` is what the check printed, and `rejected_answer` is this file as it then was. If the fault
lies in another file, give that answer again. Never depart from the specification to pass the check.
""",
}
_TAGGED = "Each part has a disposition. Check the file against every part that is `changed` or `added`.\n"
_UNTAGGED = "Which parts have changed is not known, so check the file against all of them.\n"
_PREVIOUS = "The `previous_` elements hold the old text of what changed or is gone. It no longer applies.\n"
_PRINTED_FORM = """\
Print a line `{begin}`, then the whole file with no code fence, then a line `{end}`.
If the specification has a gap or a contradiction, do not guess: in place of the file, print a line that
starts with `{question}` and asks what has to be settled.
"""
_STRUCTURED_FORM = """\
Give the whole file as `file`, with no code fence, and leave `question` empty.
If the specification has a gap or a contradiction, do not guess: leave `file` empty, and ask in `question`
what has to be settled.
"""
_FENCED = re.compile(r"\s*(`{3,}|~{3,})[ \t]*([^`\n]*)\n(.*\n|)\1\s*", re.DOTALL)


@frozen
class Question:
    text: str


@frozen
class File:
    text: str
    is_whole: bool | None
    """None for a bare file, whose form cannot tell."""


@frozen
class Prompt:
    path: str
    context: Context
    is_structured: bool
    remark: str = ""
    """What was wrong with the answer before."""

    @property
    def text(self) -> str:
        mode, tags = self.context.showing.mode, self.context.tags
        begin, end = self._marks
        form = _STRUCTURED_FORM if self.is_structured else _PRINTED_FORM
        parts = [
            _TASK.format(path=attribute(self.path)),
            *(guidance for tag, guidance in _GUIDANCE.items() if tag in tags),
            {"new": "", "fresh": "", "uncached": _UNTAGGED}.get(mode, _TAGGED),
            _PREVIOUS * any(tag.startswith("previous_") for tag in tags),
            self.remark and f"{self.remark}\n",
            form.format(begin=begin, end=end, question=QUESTION),
        ]
        return f"{''.join(parts)}\n{self.context.text}"

    def read(self, answer: str) -> File | Question:
        found = self._structured(answer) if self.is_structured else self._printed(answer)
        if isinstance(found, Question):
            return found
        # Half of a surrogate pair is valid in JSON, and cannot be written to a file.
        text = self._unfenced(found.text).encode(errors="replace").decode()
        return File(unescape(text, self.context.showing.mark), found.is_whole)

    @property
    def _marks(self) -> tuple[str, str]:
        """Lines that the chain does not hold, so that a file's own text cannot pass for its start or end."""
        taken = re.findall(r"(?<!=)(=+) (?:BEGIN|END) FILE", self.context.text)
        rule = "=" * (max([2, *map(len, taken)]) + 1)
        return f"{rule} BEGIN FILE {rule}", f"{rule} END FILE {rule}"

    def _structured(self, answer: str) -> File | Question:
        fields = json.loads(answer)
        text, question = fields["file"], fields["question"]
        if not isinstance(text, str) or not isinstance(question, str):
            raise agent.AgentError("the agent's answer is not of the form that was asked for")
        if question.strip():
            return Question(question.strip())
        return File(text and text.removesuffix("\n") + "\n", is_whole=True)

    def _printed(self, answer: str) -> File | Question:
        begin, end = self._marks
        pieces = re.split(rf"^[ \t]*({begin}|{end})[ \t\r]*(?:\n|\Z)", answer, flags=re.MULTILINE)
        marks = pieces[1::2]
        is_whole = marks == [begin, end]
        if question := question_in(pieces[0] + pieces[-1] if is_whole else answer, self.context.text):
            return question
        return File(pieces[2], is_whole=True) if is_whole else File(answer, False if marks else None)

    def _unfenced(self, text: str) -> str:
        fenced = _FENCED.fullmatch(text)
        # A Markdown file may itself begin and end with a fence.
        is_markdown = self.path.lower().endswith(MARKDOWN_FILES)
        return fenced[3] if fenced and (not is_markdown or fenced[2].strip() in ("md", "markdown")) else text


def question_in(answer: str, shown: str) -> Question | None:
    """A line that the generator was shown is content, however it starts."""
    for found in re.finditer(rf"^{QUESTION}.*", answer, re.MULTILINE):
        if f"\n{found[0].rstrip()}\n" not in f"\n{shown}":
            return Question(answer[found.start() + len(QUESTION) :].strip())
    return None
