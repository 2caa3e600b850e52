"""Programs that users name: started without a shell, and ended with all that they started in turn."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from collections.abc import Sequence
from typing import Any


def start_group(words: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """`options` are those of `Popen`. Raises `OSError`. Whoever starts a group calls `end_group`."""
    return subprocess.Popen(words, start_new_session=True, **options)


def end_group(leader: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()


def how_it_ended(status: int) -> str:
    return f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
