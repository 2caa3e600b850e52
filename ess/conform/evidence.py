"""The evidence file: one JSON record a line, only ever appended to, and read a line at a time."""

from __future__ import annotations

import codecs
import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, BinaryIO, Self

import msgspec
from msgspec import Meta, Struct

from ess.conform.runner import Result, Status
from ess.conform.suite import Provenance
from ess.conform.target import Implementation
from ess.errors import EssError, FileError, LimitError
from ess.files import MEGABYTE, decode, lock, naming

EVIDENCE_VERSION = "ess-evidence/1"
MAX_LINE_BYTES = 16 * MEGABYTE
CLOCK_SKEW = timedelta(minutes=15)
"""How far ahead of ours the clock of the machine that ran a scenario may be."""

# Inside a JSON text these quotes would be escaped, so this is always where a record begins.
_RECORD_START = re.compile(rb'(?=\{\s*"format"\s*:)')
# Joined files have byte order marks inside them, and a power cut can leave zeros.
_PADDING = b" \t\n\0" + codecs.BOM_UTF8
_UNREADABLE = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)


class EvidenceError(EssError):
    """A file holds something other than evidence that this version can believe."""


class Record(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """What was observed, and nothing about how long that stays good."""

    format: str
    system: str
    spec_digest: str
    scenario: str
    status: Status
    implementation: Implementation
    observed_at: Annotated[datetime, Meta(tz=True)]
    unchecked: tuple[str, ...] = ()
    """What the scenario asks for, and the target does not show."""
    scenario_digest: str | None = None
    """Of an authored scenario's file or a witness's earlier revision, which `spec_digest` does not cover."""


class _Versioned(Struct):
    format: str


_decoder = msgspec.json.Decoder(Record)


def read_evidence(
    path: Path, now: datetime | None = None, on_torn: Callable[[int], object] = lambda line: None
) -> Iterator[Record]:
    """Raises if a line is no record, or is from the future. A missing file holds none.

    A record that a kill cut short is left out, and `on_torn` is given its line.
    """
    latest = (now or datetime.now(UTC)) + CLOCK_SKEW
    for number, line in _lines(path):
        for record in _records_on(line, path, number):
            if record is None:
                on_torn(number)
                continue
            if record.observed_at > latest:
                times = f"{spell_time(record.observed_at)}, and it is now {spell_time(latest - CLOCK_SKEW)}"
                raise EvidenceError(f"{path}:{number}: the record is from the future: observed at {times}")
            yield record


def spell_time(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with naming(path):
        if not path.exists():
            return
        if not path.is_file():
            raise FileError(f"{path}: not a regular file")
        # Text mode knows every kind of line end, and Latin-1 hands the bytes back as they were.
        with path.open(encoding="latin-1") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES + 1), ""), start=1):
                if len(line) > MAX_LINE_BYTES:
                    raise _too_long(f"{path}:{number}")
                yield number, line.encode("latin-1")


def _too_long(place: object) -> LimitError:
    return LimitError(f"{place}: a record is longer than the limit of {MAX_LINE_BYTES // MEGABYTE} MB")


def _records_on(line: bytes, path: Path, number: int) -> list[Record | None]:
    """`None` stands for a torn one. There are several where a file without a last line end was joined on."""
    try:
        if (record := _decoder.decode(line)).format == EVIDENCE_VERSION:
            return [record]
    except _UNREADABLE:
        pass
    pieces = filter(None, (piece.strip(_PADDING) for piece in _RECORD_START.split(line)))
    return [None if _is_torn(piece) else _parse(piece, path, number) for piece in pieces]


def _is_torn(piece: bytes) -> bool:
    """Whether it is the beginning of a record of ours. One that is spoilt otherwise is not passed over."""
    start = f'{{"format":"{EVIDENCE_VERSION}",'.encode()
    if not start.startswith(piece[: 2 * len(start)].replace(b" ", b"")[: len(start)]):
        return False
    try:
        msgspec.json.decode(piece, type=msgspec.Raw)
    except _UNREADABLE as problem:
        return "truncated" in str(problem)
    return False


def _parse(piece: bytes, path: Path, number: int) -> Record:
    text, version = decode(piece, path, first_line=number), EVIDENCE_VERSION
    with contextlib.suppress(*_UNREADABLE):
        version = msgspec.json.decode(text, type=_Versioned).format
    if version != EVIDENCE_VERSION:
        raise EvidenceError(
            f"{path}:{number}: unknown evidence format {version!r}; ess reads {EVIDENCE_VERSION}"
        )
    try:
        return _decoder.decode(text)
    except _UNREADABLE as problem:
        raise EvidenceError(f"{path}:{number}: not an evidence record: {problem}") from problem


def check_is_evidence(path: Path) -> None:
    """Refuses any other file, by its first record. One that is missing or empty will do."""
    for number, line in _lines(path):
        if any(_records_on(line, path, number)):
            return


class Recorder:
    """Appends each result as it comes, so that a killed run keeps what it had. Runs may share a file."""

    def __init__(
        self, path: Path, provenance: Provenance, implementation: Implementation, now: datetime | None = None
    ) -> None:
        self._path, self._provenance, self._implementation, self._now = path, provenance, implementation, now

    def __enter__(self) -> Self:
        check_is_evidence(self._path)
        with self._locked():
            return self

    def __exit__(self, *_: object) -> None:
        with self._locked() as file:
            os.fsync(file.fileno())

    def add(self, result: Result) -> None:
        made = self._provenance
        with self._locked() as file:
            # Read under the lock, so that the file is in the order of its times.
            observed = self._now or datetime.now(UTC)
            record = Record(
                EVIDENCE_VERSION,
                made.system,
                made.spec_digest,
                result.scenario,
                result.status,
                self._implementation,
                observed,
                result.unchecked,
                result.scenario_digest,
            )
            # In ASCII, so that a kill cannot tear a character.
            line = json.dumps(msgspec.to_builtins(record), separators=(",", ":")).encode() + b"\n"
            if len(line) > MAX_LINE_BYTES:
                raise _too_long(self._path)
            file.write(_missing_line_end(file) + line)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[BinaryIO]:
        with naming(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a+b") as file:
                lock(file)
                yield file


def _missing_line_end(file: BinaryIO) -> bytes:
    file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
    return b"" if file.read(1) in (b"", b"\n", b"\r") else b"\n"
