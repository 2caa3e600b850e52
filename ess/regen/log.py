"""A line for each regeneration, and the rates that tell anchoring from dilution."""

from __future__ import annotations

import bisect
import datetime
from typing import ClassVar, Literal, get_args

from attrs import define, frozen

from ess.regen.chain import Cause
from ess.regen.context import Mode, Showing
from ess.regen.project import STATE, Project
from ess.regen.status import Target

PATH = f"{STATE}/log.jsonl"
BANDS = (0, 1, 1_000, 10_000, 100_000)
"""Where each band of old text starts, in characters."""

Answer = Literal["changed", "unchanged", "failed"]
"""`failed` is whatever gave no usable file, a question included."""
Check = Literal["passed", "failed"]


@frozen
class Attempt:
    FORMAT: ClassVar[str] = "ess-regen-log/1"
    time: str
    artifact: str
    mode: Mode
    cause: Cause | None
    moved: tuple[str, ...]
    old_text: int
    answer: Answer
    suspected: bool
    """Whether an unchanged answer would be, or was, taken for anchoring."""
    check: Check | None
    kept: bool


@define
class Tally:
    attempts: int = 0
    answers: int = 0
    unchanged: int = 0
    suspected: int = 0
    """Unchanged answers that a cascade does not explain."""
    checks: int = 0
    failed_checks: int = 0
    old_text: int = 0

    def add(self, attempt: Attempt) -> None:
        self.attempts += 1
        self.answers += attempt.answer != "failed"
        self.unchanged += attempt.answer == "unchanged"
        self.suspected += attempt.answer == "unchanged" and attempt.suspected
        self.checks += attempt.check is not None
        self.failed_checks += attempt.check == "failed"
        self.old_text += attempt.old_text


@frozen
class Stats:
    modes: dict[Mode, Tally]
    bands: dict[tuple[Mode, int], Tally]
    """By mode, and by where the band of old text starts."""
    damaged_lines: list[int]


def append(
    target: Target, showing: Showing, answer: Answer, *, kept: bool = False, check: Check | None = None
) -> None:
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    shown = (showing.mode, showing.cause, showing.moved, showing.old_text)
    attempt = Attempt(now, target.artifact.name, *shown, answer, showing.suspects_anchoring, check, kept)
    target.project.append(PATH, attempt)


def stats(project: Project) -> Stats:
    modes = {mode: Tally() for mode in get_args(Mode)}
    bands = {(mode, band): Tally() for mode in modes for band in BANDS}
    damaged = []
    for number, attempt in project.records(Attempt, PATH):
        if attempt is None:
            damaged.append(number)
            continue
        modes[attempt.mode].add(attempt)
        bands[attempt.mode, BANDS[bisect.bisect(BANDS, attempt.old_text) - 1]].add(attempt)
    return Stats(
        {mode: tally for mode, tally in modes.items() if tally.attempts},
        {key: tally for key, tally in bands.items() if tally.attempts},
        damaged,
    )
