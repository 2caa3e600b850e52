"""What is gathered from a session file, whichever agent wrote it."""

from __future__ import annotations

import abc
import enum
import json
from typing import Any

from attrs import frozen

from ess.revise.content import clip, storable
from ess.revise.masking import mask
from ess.revise.model import Trouble, Turn

TURN_LIMIT = 8000


class Mechanical(enum.StrEnum):
    """Trouble that a transcript shows without anyone's judgement."""

    FAILED_COMMAND = "failed-command"
    TOOL_ERROR = "tool-error"
    INTERRUPTION = "interruption"
    REJECTED_COMMAND = "rejected-command"
    REJECTED_EDIT = "rejected-edit"


# Commands fail in the normal course of work. A person stepping in says more.
SEVERITIES = {
    Mechanical.FAILED_COMMAND: 0.2,
    Mechanical.TOOL_ERROR: 0.2,
    Mechanical.INTERRUPTION: 0.5,
    Mechanical.REJECTED_COMMAND: 0.5,
    Mechanical.REJECTED_EDIT: 0.6,
}
_BY_A_PERSON = (Mechanical.INTERRUPTION, Mechanical.REJECTED_COMMAND, Mechanical.REJECTED_EDIT)


@frozen
class Shown:
    """An instruction file that the transcript shows reaching the agent."""

    path: str
    text: str | None = None
    joined: bool = False
    """The text may also hold the files of the same name in the folders above."""


class Session(abc.ABC):
    def __init__(self) -> None:
        self.id: str | None = None
        self.started_at: object = None
        self.folder: str | None = None
        self.turns: list[Turn] = []
        self.troubles: list[Trouble] = []
        self.shown: list[Shown] = []

    @abc.abstractmethod
    def read(self, record: dict[str, Any]) -> None:
        """Take in one line. Most kinds of record are bookkeeping, and say nothing of the run."""

    def say(self, role: str, text: str, trouble: Mechanical | None = None) -> None:
        if trouble:
            self.troubles.append(Trouble(trouble.value, SEVERITIES[trouble], len(self.turns)))
        if trouble or text.strip():
            self.turns.append(Turn(role, clip(mask(storable(text)), TURN_LIMIT)))

    def call(self, tool: str, arguments: object) -> None:
        written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        self.say("assistant", f"[calls {tool}] {written}")

    def interrupt(self, text: str) -> None:
        """Stopping or turning down a call also stops the turn, and that is one trouble, not two."""
        last = self.troubles[-1] if self.troubles else None
        counted = last and last.at == len(self.turns) - 1 and last.kind in _BY_A_PERSON
        self.say("user", text, None if counted else Mechanical.INTERRUPTION)


def text_of(content: object) -> str:
    """The text of a message, which is a string or a list of blocks. Images have none."""
    if isinstance(content, list):
        texts = (block.get("text") for block in content if isinstance(block, dict))
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""
