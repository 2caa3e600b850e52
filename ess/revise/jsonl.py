"""Read JSON Lines as a stream, in which a bad line costs that line alone."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

from ess.errors import FileError
from ess.files import MEGABYTE
from ess.revise.model import ReviseError

LINE_LIMIT = 64 * MEGABYTE
STDIN = Path("-")


def read_lines(path: Path, refuse: Callable[[str], None]) -> Iterator[tuple[int, object]]:
    """Each line's number and value. `refuse` is told of every line that is not JSON."""
    try:
        with _open(path) as stream:
            for number, line in enumerate(_bounded_lines(stream), start=1):
                if line.isspace():
                    continue
                if number == 1 and "\0" in line[:4]:
                    raise FileError(f"{path}: not UTF-8 text; save the file as UTF-8")
                try:
                    yield number, _parse(line)
                except ReviseError as problem:
                    refuse(f"{path}:{number}: {problem}")
    except OSError as problem:
        raise FileError(f"{path}: {problem.strerror}") from problem


def _open(path: Path) -> TextIO:
    source = sys.stdin.buffer if path == STDIN else path.open("rb")
    return io.TextIOWrapper(source, encoding="utf-8-sig", errors="surrogateescape")


def _bounded_lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(LINE_LIMIT + 1):
        yield line
        while len(line) > LINE_LIMIT and not line.endswith("\n"):
            line = stream.readline(LINE_LIMIT + 1)


def _parse(line: str) -> object:
    if len(line) > LINE_LIMIT:
        raise ReviseError(f"the line is longer than the limit of {LINE_LIMIT // MEGABYTE} MB")
    if line.strip() in ("[", "{"):
        raise ReviseError("this JSON goes on over several lines; write each object on one, as `jq -c` does")
    try:
        # Files that were joined end to end have a byte order mark at each seam.
        return json.loads(line.encode().decode("utf-8-sig").rstrip())
    except UnicodeEncodeError:
        raise ReviseError("not UTF-8 text; save the file as UTF-8") from None
    except json.JSONDecodeError as problem:
        raise ReviseError(f"not one JSON value: {problem.msg} (column {problem.colno})") from None
    except (RecursionError, ValueError):
        raise ReviseError("the JSON is nested too deeply, or holds too long a number") from None
