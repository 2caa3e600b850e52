"""Find and read the session files that coding agents write."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from ess.revise.run_format import read_lines
from ess.revise.transcripts import claude_code, codex
from ess.revise.transcripts.session import Session


def session_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.jsonl") if path.is_file())


def find_session_files(roots: Iterable[str]) -> list[Path]:
    """Those of this user's sessions that may have run under one of `roots`."""
    folders = {*claude_code.session_folders(roots), *codex.session_folders()}
    return [path for folder in sorted(folders) for path in session_files(folder)]


def read_session(
    path: Path, refuse: Callable[[str], None], wanted: Callable[[str], bool] = lambda folder: True
) -> Session | None:
    """None if the file is neither agent's, or if the folder that its session ran in is not `wanted`."""
    session: Session | None = None
    bad_lines: list[str] = []
    is_placed = False
    for _, record in read_lines(path, bad_lines.append):
        session = session or _session_for(record)
        if session and isinstance(record, dict):
            session.read(record)
            if session.folder and not is_placed and not (is_placed := wanted(session.folder)):
                return None
    for message in bad_lines if session else ():
        refuse(message)
    return session


def _session_for(record: object) -> Session | None:
    """The first record that only one of the agents writes says whose file this is."""
    match record:
        case {"type": "session_meta", "payload": dict()}:
            return codex.CodexSession()
        case {"type": str(), "sessionId": str()}:
            return claude_code.ClaudeCodeSession()
    return None
