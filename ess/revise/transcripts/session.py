"""What is gathered from a session file, and what a shell command in it means, whichever agent wrote it."""

from __future__ import annotations

import abc
import enum
import itertools
import json
import posixpath
import re
import shlex
from typing import Any

from attrs import frozen

from ess.revise.content import clip, storable
from ess.revise.masking import mask
from ess.revise.model import Trouble, Turn

TURN_LIMIT = 8000
MARKDOWN = (".md", ".mdc")

_LONGEST_COMMAND = 4000
_SHELLS = ("bash", "sh", "zsh", "dash")
_SEARCHES = ("grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "pgrep")
_PAGERS = ("cat", "sed", "head", "nl", "bat", "less", "more", "Get-Content", "type")
_SEPARATORS = ("&&", "||", "|", ";", "\n", "&")
_LINES_FROM_THE_TOP = re.compile(r"1,(\d{1,9}|\$)p")
_CUT_SHORT = re.compile(
    r"(?:tokens|chars|characters|lines|bytes|output) truncated|omitted \d+ of|Output too large"
)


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

    def printed(self, command: object, folder: object, output: str) -> None:
        """A command that succeeded has loaded the Markdown that it printed whole, and any skill it opened."""
        commands, base = _simple_commands(command), folder if isinstance(folder, str) else ""
        for program, *arguments in commands:
            if program == "cd" and arguments:
                base = posixpath.join(base, arguments[0])
            paths = [word for word in arguments if word.lower().endswith(MARKDOWN)]
            if program not in _PAGERS or any(word.startswith(("-i", ">", "<<")) for word in arguments):
                continue
            is_whole = len(commands) == len(paths) == 1 and _prints_all(program, arguments, output)
            for path in paths:
                if is_whole or program == "cat" or posixpath.basename(path) == "SKILL.md":
                    self.shown.append(Shown(posixpath.join(base, path), output if is_whole else None))

    def interrupt(self, text: str) -> None:
        """Stopping or turning down a call also stops the turn, and that is one trouble, not two."""
        last = self.troubles[-1] if self.troubles else None
        counted = last and last.at == len(self.turns) - 1 and last.kind in _BY_A_PERSON
        self.say("user", text, None if counted else Mechanical.INTERRUPTION)


def found_nothing(command: object, exit_code: int, output: str) -> bool:
    """A search exits 1 to say that there is no match, which is an answer and no failure."""
    commands = [words for words in _simple_commands(command) if words[0] != "cd"]
    searches = [words[0] in _SEARCHES or words[:2] == ["git", "grep"] for words in commands]
    if exit_code != 1 or not searches:
        return False
    # In a chain, output may be the complaint of another command that failed.
    return all(searches) or (not output.strip() and (searches[0] or searches[-1]))


def _simple_commands(command: object) -> list[list[str]]:
    """The words of each command in a line of shell, or in the arguments that start a shell on one."""
    match command:
        case [str(shell), "-c" | "-lc", str(script)] if posixpath.basename(shell) in _SHELLS:
            return _simple_commands(script)
        case [str(program), *rest]:
            return [[posixpath.basename(program), *map(str, rest)]]
        case str() if len(command) <= _LONGEST_COMMAND:
            lexer = shlex.shlex(command.replace("2>/dev/null", ""), posix=True, punctuation_chars="&|;\n")
            lexer.whitespace, lexer.whitespace_split = " \t\r", True
            try:
                parts = itertools.groupby(list(lexer), key=lambda word: word in _SEPARATORS)
            except ValueError:
                return []
            return [each for between, words in parts if not between for each in _simple_commands([*words])]
    return []


def _prints_all(program: str, arguments: list[str], output: str) -> bool:
    if _CUT_SHORT.search(output):
        return False
    match program, arguments:
        case "cat", [_]:
            return True
        case "sed", ["-n", script, _] if lines := _LINES_FROM_THE_TOP.fullmatch(script):
            return lines[1] == "$" or len(output.splitlines()) < int(lines[1])
    return False


def text_of(content: object) -> str:
    """The text of a message, which is a string or a list of blocks. Images have none."""
    if isinstance(content, list):
        texts = (block.get("text") for block in content if isinstance(block, dict))
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""
