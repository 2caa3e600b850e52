"""The evidence file: one JSON record a line, only ever appended to."""

from __future__ import annotations

import codecs
import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, BinaryIO, NamedTuple, Self

import msgspec
from msgspec import Meta, Struct

from ess.conform.runner import Result, Status
from ess.conform.suite import Provenance
from ess.conform.target import Implementation
from ess.errors import EssError, FileError
from ess.files import MEGABYTE, read_text

EVIDENCE_VERSION = "ess-evidence/1"
MAX_EVIDENCE_BYTES = 1024 * MEGABYTE
_MAX_RECORD_BYTES = 64 * 1024
_RECORD_START = f'{{"format":"{EVIDENCE_VERSION}",'


class EvidenceError(EssError):
    """A file holds something other than evidence that this version can believe."""


class Record(Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """What was observed, and nothing about how long that stays good."""

    format: str
    system: str
    spec_digest: str
    scenario: str
    status: Status
    implementation: Implementation
    observed_at: Annotated[datetime, Meta(tz=True)]


class _Versioned(Struct):
    format: str


class Evidence(NamedTuple):
    records: list[Record]
    now: datetime
    torn_line: int | None = None
    """The last line, when a kill cut it short. It is no record."""


_decoder = msgspec.json.Decoder(Record)


def read_evidence(path: Path, now: datetime | None = None) -> Evidence:
    """Refuses the whole file if a line is no record, or is from the future. A missing file holds none."""
    lines = read_text(path, limit=MAX_EVIDENCE_BYTES).split("\n") if path.exists() else []
    # After the read, or a run that is under way would seem to be in the future.
    now = now or _clock()
    records: list[Record] = []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        if number == len(lines) and _is_torn(line):
            return Evidence(records, now, number)
        records.append(record := _parse(line, f"{path}:{number}"))
        if record.observed_at > now:
            times = f"observed at {spell_time(record.observed_at)}, and it is now {spell_time(now)}"
            raise EvidenceError(f"{path}:{number}: the record is from the future: {times}")
    return Evidence(records, now)


def _clock() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def spell_time(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def _parse(line: str, place: str) -> Record:
    try:
        record = _decoder.decode(line)
        version = record.format
    except (msgspec.DecodeError, RecursionError) as problem:
        version = _version_of(line)
        if version == EVIDENCE_VERSION:
            raise EvidenceError(f"{place}: not an evidence record: {problem}") from problem
    if version != EVIDENCE_VERSION:
        raise EvidenceError(f"{place}: unknown evidence format {version!r}; ess reads {EVIDENCE_VERSION}")
    return record


def _version_of(line: str) -> str:
    try:
        return msgspec.json.decode(line, type=_Versioned).format
    except (msgspec.DecodeError, RecursionError):
        return EVIDENCE_VERSION


def _is_torn(line: str) -> bool:
    """Whether a line without its line end is the beginning of a record of ours, and no more."""
    if not (line.startswith(_RECORD_START) or _RECORD_START.startswith(line)):
        return False
    try:
        msgspec.json.decode(line)
    except (msgspec.DecodeError, RecursionError):
        return True
    return False


class Recorder:
    """Appends each result as it comes, so that a killed run keeps what it had. Runs may share a file."""

    def __init__(
        self, path: Path, provenance: Provenance, implementation: Implementation, now: datetime | None = None
    ) -> None:
        self._path, self._provenance, self._implementation, self._now = path, provenance, implementation, now

    def __enter__(self) -> Self:
        """Refuses a file that is not evidence, before anything runs."""
        if self._path.exists() and not self._path.is_file():
            raise FileError(f"{self._path}: not a regular file")
        with self._locked() as file:
            file.seek(0)
            start = file.read(_MAX_RECORD_BYTES).decode("utf-8-sig", errors="replace").lstrip()
            first, ended, _ = start.partition("\n")
            if first and (ended or not _is_torn(first)):
                _parse(first, str(self._path))
        return self

    def __exit__(self, *_: object) -> None:
        with self._locked() as file:
            os.fsync(file.fileno())

    def add(self, result: Result) -> None:
        made = self._provenance
        with self._locked() as file:
            # Read under the lock, so that the file is in the order of its times.
            observed = self._now or _clock()
            record = Record(
                EVIDENCE_VERSION,
                made.system,
                made.spec_digest,
                result.scenario,
                result.status,
                self._implementation,
                observed,
            )
            # In ASCII, so that a kill cannot tear a character and leave the file unreadable as text.
            line = json.dumps(msgspec.to_builtins(record), separators=(",", ":"))
            file.write(_mend_end(file) + line.encode() + b"\n")

    @contextlib.contextmanager
    def _locked(self) -> Iterator[BinaryIO]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                yield file
        except OSError as problem:
            raise FileError(f"{self._path}: {problem.strerror}") from problem


def _mend_end(file: BinaryIO) -> bytes:
    """Drop a record that a kill tore. Returns the line end that the file still lacks, if any."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 1, 0))
    if file.read(1) in (b"", b"\n"):
        return b""
    file.seek(max(size - _MAX_RECORD_BYTES, 0))
    tail = file.read().rpartition(b"\n")[2].removeprefix(codecs.BOM_UTF8)
    if not _is_torn(tail.decode(errors="replace")):
        return b"\n"
    file.truncate(size - len(tail))
    return b""
