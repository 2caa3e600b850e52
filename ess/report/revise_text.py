"""The results of `ess revise`, for a terminal."""

from __future__ import annotations

import difflib
import re
import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from ess.revise.compare import Comparison, Verdict
from ess.revise.history import History
from ess.revise.model import Job, JobState, TrackedFile, Version
from ess.revise.recording import Receipt
from ess.revise.scan import Finding, Level, count_runs
from ess.revise.versions import Switch

NOTHING_TRACKED = "No file is tracked. Start with: ess revise track PATH --guards KIND..."

_WIDTH = 100
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Agents and transcripts must not be able to steer the terminal, or to hide text from a reviewer."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def tracked(switch: Switch) -> str:
    file = switch.file
    verb = "is still" if switch.previous == file.current else "is now"
    return f"{file.path} {verb} v{file.current.number}, and guards against {', '.join(file.guards)}."


def switched(verb: str, switch: Switch) -> str:
    replaced = f", in place of v{switch.previous.number}" if switch.previous else ""
    return f"{verb} {switch.file.path} v{switch.file.current.number}{replaced}."


def receipt(result: Receipt) -> str:
    others = {"updated": result.updated, "already known": result.known, "refused": len(result.refused)}
    counts = [f"{count:,} {label}" for label, count in others.items() if count]
    return ", ".join([f"Recorded {count_runs(result.recorded)}", *counts]) + "."


def standing(finding: Finding) -> str:
    if finding.evidence is None:
        return "too few runs to tell"
    return "slipping" if finding.slipping else "not slipping"


def scan(findings: Sequence[Finding]) -> str:
    lines = []
    for finding in sorted(findings, key=lambda finding: not finding.slipping):
        title = f"{finding.history.file.path} v{finding.version.number}: {standing(finding)}"
        if finding.slipping:
            lines += [title, *_paragraph(finding.reason)]
        else:
            lines.append(f"{title} ({Level.of(finding.runs) if finding.runs else 'no runs'})")
    return "\n".join(lines) or NOTHING_TRACKED


def cautions(history: History, *, edited: bool) -> Iterator[str]:
    """What would otherwise let a file look healthy without being watched."""
    file = history.file
    if edited:
        yield f"{file.path} is not v{file.current.number} on disk; after an edit, track it again"
    if history.unmatched:
        runs = count_runs(history.unmatched)
        yield f"{file.path}: {runs} loaded content that is no tracked version, and did not count"
    guarded = any(run.troubles for version in file.versions for run in history.runs(version))
    if history.other_kinds and not guarded:
        seen = ", ".join(history.other_kinds[:10])
        yield f"{file.path} guards against no kind of trouble that its runs have had, which are: {seen}"


def status(histories: Sequence[History], jobs: Sequence[Job]) -> str:
    lines = []
    for history in histories:
        lines.append(f"{history.file.path} guards against {', '.join(history.file.guards)}")
        lines += [f"  {_version(history, version)}" for version in history.file.versions]
        lines += [f"  {line}" for job in jobs if job.path == history.file.path for line in _job(job, "")]
    return "\n".join(lines) or NOTHING_TRACKED


def outcome(jobs: Iterable[Job]) -> str:
    """The jobs that succeeded. The others are errors, and go to standard error."""
    lines: list[str] = []
    for job in jobs:
        if job.state is JobState.SUCCEEDED:
            path = shlex.quote(job.path)
            lines += _job(job, f"{job.path} ")
            lines.append(f"  Read it with `ess revise diff {path}`, then `ess revise adopt {path}`.")
    return "\n".join(lines)


def verdict(comparison: Comparison) -> str:
    child, parent = f"v{comparison.child.number}", f"v{comparison.parent.version.number}"
    if comparison.verdict is Verdict.TOO_EARLY:
        return f"too early to tell whether {child} does better than {parent}"
    return f"{child} does {comparison.verdict} than {parent}"


def comparisons(results: Iterable[Comparison]) -> str:
    lines = []
    for result in results:
        lines += [f"{result.parent.history.file.path}: {verdict(result)}", *_paragraph(result.reason)]
    return "\n".join(lines) or "Nothing to compare: no file has a second version."


def lineage(file: TrackedFile, version: Version) -> str:
    origin = file.origin(version)
    if origin is None:
        return "as first tracked"
    return f"{'rewrite of' if version.parent_id else 'edit after'} v{origin.number}"


def diff_lines(old: str, new: str) -> list[str]:
    """The hunks of a unified diff."""
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    return list(difflib.unified_diff(before, after, lineterm=""))[2:]


def diff(file: TrackedFile, version: Version) -> str:
    origin = file.origin(version)
    old = f"{file.path} v{origin.number}" if origin else "/dev/null"
    hunks = diff_lines(origin.text if origin else "", version.text)
    return "\n".join([f"--- {old}", f"+++ {file.path} v{version.number}", *hunks])


def _version(history: History, version: Version) -> str:
    runs = history.runs(version)
    level = f"mean {Level.of(runs)}" if runs else "no runs"
    return f"v{version.number} {history.file.standing(version)}, {lineage(history.file, version)}: {level}"


def _job(job: Job, path: str) -> Iterator[str]:
    result = f", and proposed v{job.rewrite}" if job.rewrite else ""
    yield f"job {job.id} on {path}v{job.target}: {job.state}{result}"
    notes = [
        ("Error", job.error),
        ("Diagnosis", job.diagnosis),
        *(("Suggestion", s) for s in job.suggestions),
    ]
    for label, text in notes:
        if text:
            yield from _paragraph(f"{label}: {text}")


def _paragraph(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
