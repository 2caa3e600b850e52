"""Read runs from JSON Lines: as a stream, where a bad line costs that line alone and its field is named."""

from __future__ import annotations

import io
import json
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

from ess.errors import NotTextError
from ess.files import MEGABYTE, decode, naming
from ess.revise.content import clip, storable
from ess.revise.masking import mask
from ess.revise.model import Load, ReviseError, Run, Trouble, Turn

STDIN = Path("-")
LINE_LIMIT = 64 * MEGABYTE
NAME_LIMIT = 200
PATH_LIMIT = 500

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_SHA256 = re.compile(r"(?:sha256:)?([0-9a-f]{64})")
# As seconds this is past the year 5000, and as milliseconds it is 1973.
_FIRST_IN_MILLISECONDS = 10**11

Warn = Callable[[str], None]


def read_lines(path: Path, refuse: Callable[[str], None]) -> Iterator[tuple[int, object]]:
    """Each line's number and value. `refuse` is told of every line that is not JSON."""
    with naming(path), _open(path) as stream:
        for number, line in enumerate(_bounded_lines(stream), start=1):
            if number == 1 and "\0" in line[:4]:
                raise NotTextError(path, number)
            try:
                # By the line, since files that were joined end to end have a byte order mark at each seam.
                if text := _text(line, path, number):
                    yield number, _parse(text)
            except NotTextError as problem:
                refuse(str(problem))
            except ReviseError as problem:
                refuse(f"{path}:{number}: {problem}")


def read_run(value: object, warn: Warn) -> Run:
    """Keys of the caller's own are allowed, and are not kept."""
    record = _object(value, "a run", "id", "started_at", "loaded", "troubles")
    synthetic = record.get("synthetic", False)
    if not isinstance(synthetic, bool):
        raise _wrong("synthetic", "true or false", synthetic)
    run = Run(
        id=read_name(str(record["id"]) if type(record["id"]) is int else record["id"], "id"),
        loaded=tuple(_load(*item) for item in _items(record["loaded"], "loaded")),
        troubles=read_troubles(record["troubles"]),
        transcript=tuple(_turn(*item) for item in _items(record.get("transcript") or [], "transcript")),
        started_at=read_time(record["started_at"], "started_at", warn),
        synthetic=synthetic,
    )
    if any((trouble.at or 0) >= len(run.transcript) > 0 for trouble in run.troubles):
        warn("`at` is past the end of the transcript (turns count from 0); the last turn stands for it")
    return run


def read_troubles(value: object) -> tuple[Trouble, ...]:
    return tuple(_trouble(*item) for item in _items(value, "troubles"))


def read_time(value: object, field: str, warn: Warn) -> datetime:
    expected = "an ISO 8601 time such as 2026-03-01T09:30:00Z, or a Unix time"
    try:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return datetime.fromtimestamp(value / 1000 if value >= _FIRST_IN_MILLISECONDS else value, UTC)
        if not isinstance(value, str):
            raise _wrong(field, expected, value)
        moment = datetime.fromisoformat(value.strip().upper().replace(" UTC", "Z"))
        if moment.tzinfo is None:
            warn(f"{field} has no time zone, and was read as UTC")
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise _wrong(field, expected, value) from None


def read_name(value: object, field: str, limit: int = NAME_LIMIT) -> str:
    if not isinstance(value, str) or not value.strip() or len(value) > limit or _CONTROL.search(value):
        raise _wrong(field, f"one line of text, of 1 to {limit} characters", value)
    return value.strip()


def read_path(value: object, field: str) -> str:
    return read_name(value, field, PATH_LIMIT)


def read_kind(value: object, field: str) -> str:
    return unicodedata.normalize("NFC", read_name(value, field).lower())


def _open(path: Path) -> TextIO:
    """Latin-1 keeps every byte as it is, while any kind of line end is recognised."""
    return io.TextIOWrapper(sys.stdin.buffer if path == STDIN else path.open("rb"), encoding="latin-1")


def _bounded_lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(LINE_LIMIT + 1):
        yield line
        while len(line) > LINE_LIMIT and not line.endswith("\n"):
            line = stream.readline(LINE_LIMIT + 1)


def _text(line: str, path: Path, number: int) -> str:
    if len(line) > LINE_LIMIT:
        raise ReviseError(f"the line is longer than the limit of {LINE_LIMIT // MEGABYTE} MB")
    return decode(line.encode("latin-1"), path, first_line=number).rstrip()


def _parse(line: str) -> object:
    if line.strip() in ("[", "{"):
        raise ReviseError("this JSON goes on over several lines; write each object on one, as `jq -c` does")
    try:
        return json.loads(line)
    except json.JSONDecodeError as problem:
        raise ReviseError(f"not one JSON value: {problem.msg} (column {problem.colno})") from None
    except (RecursionError, ValueError):
        raise ReviseError("the JSON is nested too deeply, or holds too long a number") from None


def _load(value: object, field: str) -> Load:
    record = _object(value, field, "path")
    path, digest = read_path(record["path"], f"{field}.path"), record.get("sha256")
    if digest is None:
        return Load(path)
    if not isinstance(digest, str) or not (found := _SHA256.fullmatch(digest.strip().lower())):
        raise _wrong(f"{field}.sha256", "64 hexadecimal digits", digest)
    return Load(path, found[1])


def _trouble(value: object, field: str) -> Trouble:
    record = _object(value, field, "kind", "severity")
    severity, at = record["severity"], record.get("at")
    if type(severity) not in (int, float) or not 0 <= severity <= 1:
        raise _wrong(f"{field}.severity", "a number from 0 to 1", severity)
    if isinstance(at, float) and at.is_integer():
        at = int(at)
    if at is not None and (type(at) is not int or at < 0):
        raise _wrong(f"{field}.at", "the index of a turn, counted from 0", at)
    return Trouble(read_kind(record["kind"], f"{field}.kind"), float(severity), at)


def _turn(value: object, field: str) -> Turn:
    record = _object(value, field, "role", "text")
    # Chat APIs give null as the text of a turn that only calls a tool.
    if not isinstance(record["text"], str | None):
        raise _wrong(f"{field}.text", "text", record["text"])
    return Turn(read_name(record["role"], f"{field}.role"), storable(record["text"] or ""))


def _object(value: object, field: str, *required: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _wrong(field, f"an object with {', '.join(required)}", value)
    if missing := [key for key in required if key not in value]:
        raise ReviseError(f"{field} lacks {', '.join(missing)}")
    return value


def _items(value: object, field: str) -> Iterator[tuple[object, str]]:
    if not isinstance(value, list):
        raise _wrong(field, "a list", value)
    return ((item, f"{field}[{index}]") for index, item in enumerate(value))


def _wrong(field: str, expected: str, value: object) -> ReviseError:
    shape = "a list" if isinstance(value, list) else "an object" if isinstance(value, dict) else None
    return ReviseError(f"{field} must be {expected}, not {shape or clip(mask(json.dumps(value)), 60)}")
