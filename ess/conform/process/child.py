"""A child process that trades lines under a time limit, and leaves nothing running behind it."""

from __future__ import annotations

import contextlib
import os
import selectors
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from ess.conform.process.wire import MAX_LINE_BYTES, Fault
from ess.files import MEGABYTE
from ess.processes import end_group, how_it_ended, start_group

GRACE = 5.0
"""Seconds that a child has to exit, once its standard input is closed."""
_SETTLE = 0.5
_GLANCE = 0.05
_CHUNK = 64 * 1024


class Child:
    def __init__(self, command: Sequence[str], cwd: Path | None) -> None:
        pipe = subprocess.PIPE
        try:
            self._process = start_group(command, stdin=pipe, stdout=pipe, bufsize=0, cwd=cwd)
        except OSError as problem:
            raise Fault(f"could not be started: {problem.strerror}") from problem
        assert self._process.stdin and self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        self._received = bytearray()
        # A child that stops reading must not hold us in a write.
        os.set_blocking(self._stdin.fileno(), False)

    def exchange(self, line: bytes, limit: float) -> bytes:
        """Send a line, and return the next one that the child writes."""
        give_up, unsent = time.monotonic() + limit, memoryview(line + b"\n")
        end = self._received.find(b"\n")
        with selectors.DefaultSelector() as selector:
            selector.register(self._stdin, selectors.EVENT_WRITE)
            selector.register(self._stdout, selectors.EVENT_READ)
            while unsent or end < 0:
                if time.monotonic() >= give_up:
                    raise Fault(f"gave no answer within {limit:g} s")
                is_gone = self._process.poll() is not None
                ready = [key.fileobj for key, _ in selector.select(min(_GLANCE, limit))]
                if self._stdin in ready and not (unsent := unsent[self._write(unsent) :]):
                    selector.unregister(self._stdin)
                if self._stdout in ready:
                    found = self._read()
                    end = found if end < 0 else end
                # A program that the child started may keep the pipe open after it is gone.
                if is_gone and not ready:
                    raise self._ended()
        answer = bytes(self._received[:end])
        del self._received[: end + 1]
        return answer

    def close(self) -> None:
        try:
            self._stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(GRACE)
        finally:
            self.kill()

    def kill(self) -> None:
        end_group(self._process)
        self._stdin.close()
        self._stdout.close()

    def _write(self, unsent: memoryview) -> int:
        try:
            return os.write(self._stdin.fileno(), unsent[:_CHUNK])
        except BlockingIOError:
            return 0
        except BrokenPipeError:
            raise self._ended() from None

    def _read(self) -> int:
        """Take in what is waiting. Returns the place of the first line end in it, or -1."""
        chunk, known = os.read(self._stdout.fileno(), _CHUNK), len(self._received)
        if not chunk:
            raise self._ended()
        self._received += chunk
        end = self._received.find(b"\n", known)
        if (len(self._received) if end < 0 else end) > MAX_LINE_BYTES:
            raise Fault(f"wrote a line of more than {MAX_LINE_BYTES // MEGABYTE} MiB")
        return end

    def _ended(self) -> Fault:
        try:
            status = self._process.wait(_SETTLE)
        except subprocess.TimeoutExpired:
            return Fault("closed a standard stream")
        return Fault(how_it_ended(status))
