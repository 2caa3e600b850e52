"""Run a command-line coding agent once: a prompt in, text out."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

from ess.errors import EssError

_STDERR_TAIL = 2000


class AgentError(EssError):
    """A command could not start, failed, ran out of time, or gave no usable answer."""


def split_command(command: str) -> list[str]:
    """The words of a command line. No shell ever sees it."""
    try:
        words = shlex.split(command)
    except ValueError as problem:
        raise AgentError(f"cannot read the command `{command}`: {problem}") from problem
    if not words:
        raise AgentError("the command is empty")
    return words


def run(command: str, stdin: str, *, timeout: float, cwd: Path | None = None) -> bytes:
    """What `command` printed, provided that it exits 0 within `timeout` seconds."""
    words = split_command(command)
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, start_new_session=True)
    except OSError as problem:
        raise AgentError(f"cannot start `{words[0]}`: {problem.strerror}") from problem
    with child:
        try:
            output, errors = child.communicate(stdin.encode(), timeout=timeout)
        except subprocess.TimeoutExpired:
            raise AgentError(f"`{words[0]}` timed out after {timeout:g} s") from None
        finally:
            # Agents start programs of their own, and none may outlive the run.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
    if child.returncode:
        said = (errors or output).decode(errors="replace").strip()[-_STDERR_TAIL:]
        raise AgentError(f"`{words[0]}` exited with status {child.returncode}" + (said and f": {said}"))
    return output


def ask(command: str, prompt: str, *, timeout: float, cwd: Path | None = None) -> str:
    """The agent's answer, which is never blank."""
    try:
        answer = run(command, prompt, timeout=timeout, cwd=cwd).decode("utf-8-sig")
    except UnicodeDecodeError as problem:
        raise AgentError("the agent's answer is not UTF-8 text") from problem
    if not answer.strip():
        raise AgentError("the agent's answer is empty")
    return answer
