"""Run a command-line coding agent once: a prompt in, text out."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from ess.errors import EssError
from ess.files import MEGABYTE

OUTPUT_LIMIT = 32 * MEGABYTE
_TAIL_BYTES = 1000
_POLL_SECONDS = 0.05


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


def run(
    command: str,
    stdin: str,
    *,
    timeout: float,
    cwd: Path | None = None,
    variables: Mapping[str, str] | None = None,
    stop: threading.Event | None = None,
) -> bytes:
    """What `command` printed, provided that it exits 0 within `timeout` seconds and before `stop` is set."""
    words = split_command(command)
    # Files, since a pipe stays open for as long as any program that the agent left running.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        environment = {**os.environ, **(variables or {})}
        try:
            given.write(stdin.encode(errors="replace"))
            given.seek(0)
            child = subprocess.Popen(
                words, stdin=given, stdout=out, stderr=err, cwd=cwd, env=environment, start_new_session=True
            )
        except OSError as problem:
            raise AgentError(f"cannot start `{words[0]}`: {problem.strerror}") from problem
        if failure := _supervise(child, (out, err), timeout, stop):
            raise AgentError(f"`{words[0]}` {failure}")
        out.seek(0)
        return out.read()


def ask(
    command: str,
    prompt: str,
    *,
    timeout: float,
    cwd: Path | None = None,
    variables: Mapping[str, str] | None = None,
    stop: threading.Event | None = None,
) -> str:
    """The agent's answer, which is never blank."""
    printed = run(command, prompt, timeout=timeout, cwd=cwd, variables=variables, stop=stop)
    try:
        answer = printed.decode("utf-8-sig")
    except UnicodeDecodeError as problem:
        raise AgentError("the agent's answer is not UTF-8 text") from problem
    if not answer.strip():
        raise AgentError("the agent's answer is empty")
    return answer


def _supervise(
    child: subprocess.Popen[bytes],
    outputs: tuple[IO[bytes], ...],
    timeout: float,
    stop: threading.Event | None,
) -> str | None:
    """How the command failed, if it did."""
    deadline = time.monotonic() + timeout
    try:
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_SECONDS)
            if any(_size(output) > OUTPUT_LIMIT for output in outputs):
                return f"printed more than the limit of {OUTPUT_LIMIT // MEGABYTE} MB"
            if child.returncode is not None:
                return _exit_failure(child.returncode, outputs)
            if stop and stop.is_set():
                return "was interrupted"
            if time.monotonic() > deadline:
                return f"timed out after {timeout:g} s"
    finally:
        # Agents start programs of their own, and none may outlive the run.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def _exit_failure(status: int, outputs: tuple[IO[bytes], ...]) -> str | None:
    if status == 0:
        return None
    how = f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
    said = "\n".join(filter(None, map(_tail, outputs)))
    return how + (said and f": {said}")


def _size(output: IO[bytes]) -> int:
    return os.fstat(output.fileno()).st_size


def _tail(output: IO[bytes]) -> str:
    output.seek(max(0, _size(output) - _TAIL_BYTES))
    return output.read(_TAIL_BYTES).decode(errors="replace").strip()
