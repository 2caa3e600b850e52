"""Read the session files that coding agents write."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from ess.revise.jsonl import read_lines
from ess.revise.model import ReviseError
from ess.revise.transcripts.claude_code import ClaudeCodeSession
from ess.revise.transcripts.codex import CodexSession
from ess.revise.transcripts.session import Session


def read_session(path: Path, refuse: Callable[[str], None]) -> Session:
    """The first record that only one of the agents writes says whose file this is."""
    session: Session | None = None
    bad_lines: list[str] = []
    for _, record in read_lines(path, bad_lines.append):
        session = session or _session_for(record)
        if session and isinstance(record, dict):
            session.read(record)
    if session is None:
        raise ReviseError("neither a Claude Code transcript nor a Codex rollout")
    for message in bad_lines:
        refuse(message)
    return session


def _session_for(record: object) -> Session | None:
    match record:
        case {"type": "session_meta", "payload": dict()}:
            return CodexSession()
        case {"type": str(), "sessionId": str()}:
            return ClaudeCodeSession()
    return None
