"""Running git, in the repository that holds a folder."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from ess.errors import EssError

# A hook or a wrapper sets these for its own repository, and git would heed them over the folder.
_STRAY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")


class GitError(EssError):
    """Git is not there, or it refused. The message is its own first line."""


def start(folder: Path, *words: str) -> subprocess.Popen[bytes]:
    """With a pipe on each standard stream, for a conversation. Use it in a `with` block."""
    environment = {key: value for key, value in os.environ.items() if key not in _STRAY}
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            ["git", *words], cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe
        )
    except (OSError, ValueError) as problem:
        raise GitError(f"cannot run git: {problem}") from problem


def run(folder: Path, *words: str, feed: Iterable[str] = ()) -> bytes:
    """What git printed. `feed` are the lines of its standard input."""
    with start(folder, *words) as process:
        printed, said = process.communicate(os.fsencode("".join(f"{line}\n" for line in feed)))
    if process.returncode:
        raise GitError(said.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: "))
    return printed


def text(folder: Path, *words: str) -> str:
    """What git printed, without the last line end."""
    return os.fsdecode(run(folder, *words)).removesuffix("\n")
