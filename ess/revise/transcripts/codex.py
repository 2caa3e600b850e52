"""Codex's rollouts, `~/.codex/sessions/<date>/rollout-*.jsonl`."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ess.revise.transcripts.session import Mechanical, Session, Shown, found_nothing, text_of

_AGENTS_MD = re.compile(r"# AGENTS\.md instructions(?: for (.+))?\n\s*<INSTRUCTIONS>((?s:.*))</INSTRUCTIONS>")
_OLDER_AGENTS_MD = re.compile(r"<user_instructions>(.*)</user_instructions>", re.DOTALL)
_SKILL = re.compile(r"<skill>\s*<name>.*</name>\s*<path>(.+)</path>((?s:.*))</skill>")
_INJECTED = ("<environment_context>", "<turn_aborted>")
_AFTER_PERSONAL_INSTRUCTIONS = "--- project-doc ---"

_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_HEADER = re.compile(r"\A(?:Chunk ID|Exit code|Wall time):(?s:.{0,500}?)^Output:\n?", re.MULTILINE)
_ERRORS = (
    "apply_patch verification failed",
    "exec_command failed",
    "execution error",
    "failed to parse function arguments",
    "patch rejected:",
    "Script failed",
    "tool call error",
    "unsupported call",
    "write_stdin failed",
)
# These report on commands that have ids of their own.
_WRAPPERS = ("exec", "wait", "write_stdin")
_FAILED = {"commandexecution": Mechanical.FAILED_COMMAND}
_DECLINED = {"filechange": Mechanical.REJECTED_EDIT}
_ITEM_OF_EVENT = {"exec_command_end": "commandexecution", "patch_apply_end": "filechange"}


def session_folders() -> list[Path]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return [home / "sessions", home / "archived_sessions"]


class CodexSession(Session):
    def __init__(self) -> None:
        super().__init__()
        self._open_calls: dict[str, tuple[str, dict[str, Any]]] = {}
        # One failure can be written twice: as an event, and as the output of its call.
        self._counted: set[str] = set()

    def read(self, record: dict[str, Any]) -> None:
        match record:
            # A fork repeats its source's header after its own.
            case {"type": "session_meta", "payload": {"id": str(session)} as header} if self.id is None:
                self.id = f"codex:{session}"
                self.started_at = header.get("timestamp") or record.get("timestamp")
                self.folder = header["cwd"] if isinstance(header.get("cwd"), str) else None
            case {"type": "world_state", "payload": {"state": {"agents_md": {"text": str(text)} as state}}}:
                self._agents_md(state.get("directory"), text)
            case {"type": "response_item", "payload": dict(item)}:
                self._item(item)
            case {"type": "event_msg", "payload": dict(event)}:
                self._event(event)

    def _item(self, item: dict[str, Any]) -> None:
        match item:
            case {"type": "message", "role": "user", "content": list(blocks)}:
                for block in blocks:
                    self._user_text(text_of([block]))
            case {"type": "message", "role": "assistant", "content": content}:
                self.say("assistant", text_of(content))
            case {"type": "function_call" | "custom_tool_call", "name": str(tool), "call_id": str(call)}:
                self._open_calls[call] = tool, _as_object(item.get("arguments"))
                self.call(tool, item.get("arguments", item.get("input")))
            case {"type": "local_shell_call", "action": action}:
                self._open_calls[str(item.get("call_id"))] = "shell", _as_object(action)
                self.call("shell", action)
            case {"type": "function_call_output" | "custom_tool_call_output", "call_id": str(call)}:
                self._output(call, *_result(item.get("output")))

    def _output(self, call: str, text: str, exit_code: int) -> None:
        tool, arguments = self._open_calls.pop(call, ("", {}))
        command, printed = arguments.get("cmd") or arguments.get("command"), _HEADER.sub("", text)
        trouble = None if found_nothing(command, exit_code, printed) else _trouble(tool, text, exit_code)
        self._report(call, text, trouble)
        if not (trouble or exit_code):
            self.printed(command, arguments.get("workdir"), printed)

    def _event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "turn_aborted", "reason": "interrupted"}:
                self.interrupt("[interrupted the turn]")
            case {"type": "item_completed", "item": {"type": str(kind), "id": str(call)} as item}:
                self._completed(kind.lower(), call, item)
            case {"type": "exec_command_end" | "patch_apply_end" as kind, "call_id": str(call)}:
                self._completed(_ITEM_OF_EVENT[kind], call, event)
            case {"type": "mcp_tool_call_end", "call_id": str(call), "result": result}:
                match result:
                    case {"Err": _} | {"Ok": {"isError": True}}:
                        self._completed("mcptoolcall", call, {"status": "failed"})

    def _completed(self, kind: str, call: str, item: dict[str, Any]) -> None:
        output = text_of(item.get("aggregated_output") or item.get("stderr"))
        command = item.get("command") or self._open_calls.get(call, ("", {}))[1].get("cmd")
        match item:
            case {"status": "declined"}:
                trouble = _DECLINED.get(kind, Mechanical.REJECTED_COMMAND)
            case {"status": "failed", "exit_code": int(code)} if found_nothing(command, code, output):
                return
            case {"status": "failed"}:
                trouble = _FAILED.get(kind, Mechanical.TOOL_ERROR)
            case {"exit_code": 0} if output:
                self.printed(command, _folder(str(item.get("cwd") or "")), output)
                return
            case _:
                return
        if call not in self._counted:
            self._report(call, output or f"[{item['status']}]", trouble)
            self._counted.update(call for call, (tool, _) in self._open_calls.items() if tool in _WRAPPERS)

    def _report(self, call: str, text: str, trouble: Mechanical | None) -> None:
        if call not in self._counted:
            self.say("tool", text, trouble)
        if trouble:
            self._counted.add(call)

    def _user_text(self, text: str) -> None:
        if found := _AGENTS_MD.match(text):
            self._agents_md(found[1], found[2])
        elif found := _OLDER_AGENTS_MD.match(text):
            self._agents_md(None, found[1])
        elif found := _SKILL.match(text):
            self.shown.append(Shown(found[1], found[2]))
        elif not text.lstrip().startswith(_INJECTED):
            self.say("user", text)

    def _agents_md(self, folder: object, text: str) -> None:
        folder = folder if isinstance(folder, str) else self.folder or "."
        of_project = text.split(_AFTER_PERSONAL_INSTRUCTIONS, 1)[-1]
        self.shown.append(Shown(f"{folder.strip()}/AGENTS.md", of_project, joined=True))


def _folder(written: str) -> str:
    return unquote(written.removeprefix("file://")) if written.startswith("file://") else written


def _as_object(value: object) -> dict[str, Any]:
    """Arguments and outputs are JSON objects, most often inside a string."""
    try:
        parsed = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _result(output: object) -> tuple[str, int]:
    """A call's output, and its exit code, which is in a JSON wrapper or in a header above the output."""
    text = text_of(output.get("content") if isinstance(output, dict) else output)
    match _as_object(text):
        case {"output": str(inner), "metadata": {"exit_code": int(exit_code)}}:
            return inner, exit_code
    found = _EXIT_CODE.search(text.partition("Output:")[0][:500])
    return text, int(found[1]) if found else 0


def _trouble(tool: str, text: str, exit_code: int) -> Mechanical | None:
    # A refusal is all that its output says, or is the end of a short error from a script.
    last_line = text.strip().rpartition("\n")[2] if text.startswith(_ERRORS) else text.strip()
    if last_line == "patch rejected by user":
        return Mechanical.REJECTED_EDIT
    if last_line == "exec command rejected by user":
        return Mechanical.REJECTED_COMMAND
    if exit_code:
        return Mechanical.TOOL_ERROR if tool == "apply_patch" else Mechanical.FAILED_COMMAND
    return Mechanical.TOOL_ERROR if text.startswith(_ERRORS) else None
