"""Claude Code's transcripts, `~/.claude/projects/<project>/<session>.jsonl`."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ess.revise.transcripts.session import MARKDOWN, Mechanical, Session, Shown, found_nothing, text_of

_EDITORS = ("Edit", "MultiEdit", "NotebookEdit", "Write")
_SHELLS = ("Bash", "PowerShell")
_INTERRUPTED = "[Request interrupted by user"
_REJECTED = (
    "The user doesn't want to proceed with this tool use",
    "The user doesn't want to take this action",
)
_SKILL = re.compile(r"Base directory for this skill: (.+)")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,9})\b(.*)", re.DOTALL)
_LONGEST_FOLDER_NAME = 200


def session_folders(roots: Iterable[str]) -> Iterator[Path]:
    """Each is named after where its sessions started, so lossily that only their records can be sure."""
    projects = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "projects")
    for root in roots:
        # JavaScript counts a character past U+FFFF twice.
        units = re.sub("[\U00010000-\U0010ffff]", "--", unicodedata.normalize("NFC", root))
        yield from projects.glob(re.sub("[^A-Za-z0-9]", "-", units)[:_LONGEST_FOLDER_NAME] + "*")


class ClaudeCodeSession(Session):
    def __init__(self) -> None:
        super().__init__()
        self._calls: dict[str, tuple[str, object]] = {}
        self._seen: set[str] = set()

    def read(self, record: dict[str, Any]) -> None:
        if isinstance(uuid := record.get("uuid"), str):
            # Resuming a session can write earlier records again.
            if uuid in self._seen:
                return
            self._seen.add(uuid)
        match record:
            case {"type": "attachment", "attachment": dict(attachment)}:
                self._attachment(attachment)
            case {"type": "user" | "assistant" as role, "message": {"content": content}}:
                self._identify(record)
                blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
                for block in blocks:
                    self._block(role, block, record)

    def _identify(self, record: dict[str, Any]) -> None:
        self.started_at = self.started_at or record.get("timestamp")
        if self.folder is None and isinstance(record.get("cwd"), str):
            self.folder = record["cwd"]
        match record:
            # A subagent's file carries the id of the session that started it.
            case {"isSidechain": True, "sessionId": str(session), "agentId": str(agent)}:
                self.id = self.id or f"claude-code:{session}:{agent}"
            # A fork starts with a copy of its source, so the last id is the file's own.
            case {"sessionId": str(session)}:
                self.id = f"claude-code:{session}"

    def _attachment(self, attachment: dict[str, Any]) -> None:
        match attachment:
            case {"type": "instructions", "files": list(files)}:
                for file in files:
                    self._instructions(file)
            case {"type": "nested_memory", "path": str(path)}:
                details = attachment.get("content")
                self._instructions({"path": path, **(details if isinstance(details, dict) else {})})

    def _instructions(self, file: object) -> None:
        match file:
            case {"path": str(path), "rawContent": str(text)}:
                self.shown.append(Shown(path, text))
            case {"path": str(path), "contentDiffersFromDisk": True}:
                self.shown.append(Shown(path))
            case {"path": str(path), "content": str(text)}:
                self.shown.append(Shown(path, text))
            case {"path": str(path)}:
                self.shown.append(Shown(path))

    def _block(self, role: str, block: object, record: dict[str, Any]) -> None:
        match block:
            case {"type": "text", "text": str(text)} if role == "user":
                self._user_text(text, injected=bool(record.get("isMeta")))
            case {"type": "text", "text": str(text)}:
                self.say(role, text)
            case {"type": "tool_use", "id": str(call), "name": str(tool), "input": arguments}:
                self._calls[call] = (tool, arguments)
                self.call(tool, arguments)
            case {"type": "tool_result", "tool_use_id": str(call), **result}:
                self._result(call, text_of(result.get("content")), bool(result.get("is_error")), record)

    def _result(self, call: str, text: str, failed: bool, record: dict[str, Any]) -> None:
        tool, arguments = self._calls.pop(call, ("", None))
        command = arguments.get("command") if tool in _SHELLS and isinstance(arguments, dict) else None
        self.say("tool", text, _trouble(tool, command, text) if failed else None)
        if tool == "Read" and not failed:
            self._file_read(arguments, record.get("toolUseResult"))
        elif not failed:
            self.printed(command, record.get("cwd"), text)

    def _user_text(self, text: str, *, injected: bool) -> None:
        if text.startswith(_INTERRUPTED):
            self.interrupt(text)
        elif skill := _SKILL.match(text):
            # A skill's text has its arguments filled in, and so cannot tell one version from another.
            self.shown.append(Shown(f"{skill[1].strip()}/SKILL.md"))
        elif not injected:
            self.say("user", text)

    def _file_read(self, arguments: object, result: object) -> None:
        """A Markdown file that the agent read whole was loaded as surely as one that it was handed."""
        match arguments:
            case {"file_path": str(path), **rest} if path.lower().endswith(MARKDOWN):
                if rest.get("offset") or rest.get("limit"):
                    return
                match result:
                    case {"file": {"content": str(text)}}:
                        self.shown.append(Shown(path, text))
                    case _:
                        self.shown.append(Shown(path))


def _trouble(tool: str, command: object, text: str) -> Mechanical | None:
    if text.startswith(_REJECTED):
        return Mechanical.REJECTED_EDIT if tool in _EDITORS else Mechanical.REJECTED_COMMAND
    if _INTERRUPTED in text[:100]:
        return Mechanical.INTERRUPTION
    if (ended := _EXIT_CODE.match(text)) and found_nothing(command, int(ended[1]), ended[2]):
        return None
    if tool in _SHELLS and not text.startswith("<tool_use_error>"):
        return Mechanical.FAILED_COMMAND
    return Mechanical.TOOL_ERROR
