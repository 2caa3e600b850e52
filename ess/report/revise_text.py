"""The results of `ess revise`, for a terminal."""

from __future__ import annotations

import re
import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from ess.revise.content import diff_lines
from ess.revise.findings import Comparison, Finding, Level, TrialResult, counted, trial_of
from ess.revise.model import Job, JobState, TrackedFile, Version
from ess.revise.recording import Receipt
from ess.revise.scoring import History
from ess.revise.significance import Verdict
from ess.revise.tracking import Switch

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


def adopted(switch: Switch) -> str:
    lines = [switched("Adopted", switch)]
    if result := trial_of(switch.file, switch.file.current):
        lines += [f"  {trial_verdict(result)}.", *_paragraph(result.reason)]
    else:
        lines.append("  It has had no trial.")
    return "\n".join(lines)


def shrinkage(old: Version, new: Version) -> Iterator[str]:
    """A rewrite can lose most of a file without saying so."""
    before, after = len(old.text.split()), len(new.text.split())
    if after < before / 2:
        yield f"v{new.number} has {after:,} words, and v{old.number} had {before:,}; was text lost?"


def receipt(result: Receipt) -> str:
    others = {
        "updated": result.updated,
        "already known": result.known,
        "skipped as no task of this project": result.skipped,
        "refused": len(result.refused),
    }
    counts = [f"{count:,} {label}" for label, count in others.items() if count]
    return ", ".join([f"Recorded {counted(result.recorded)}", *counts]) + "."


def standing(finding: Finding) -> str:
    if finding.worse:
        origin = finding.history.file.origin(finding.version)
        return f"{'slipping, and ' if finding.slipping else ''}worse than v{origin and origin.number}"
    if finding.evidence is None:
        return "too few runs to tell"
    return "slipping" if finding.slipping else "not slipping"


def scan(findings: Sequence[Finding]) -> str:
    lines = []
    for finding in sorted(findings, key=lambda finding: not finding.needs_attention):
        title = f"{finding.history.file.path} v{finding.version.number}: {standing(finding)}"
        if not finding.needs_attention:
            lines.append(f"{title} ({Level.of(finding.runs) if finding.runs else 'no runs'})")
            continue
        lines.append(title)
        if finding.slipping:
            lines += _paragraph(finding.reason)
        if finding.worse:
            lines += _paragraph(finding.worse.reason)
            if finding.version.parent_id:
                lines.append(
                    f"  Undo it with `ess revise rollback {shlex.quote(finding.history.file.path)}`."
                )
    return "\n".join(lines) or NOTHING_TRACKED


def cautions(history: History, *, edited: bool) -> Iterator[str]:
    """What would otherwise let a file look healthy without being watched."""
    file = history.file
    if edited:
        yield f"{file.path} is not v{file.current.number} on disk; after an edit, track it again"
    if history.unmatched:
        runs = counted(history.unmatched)
        yield f"{file.path}: {runs} loaded content that is no tracked version, and did not count"
    guarded = any(run.troubles for version in file.versions for run in history.runs(version))
    if history.other_kinds and not guarded:
        seen = ", ".join(history.other_kinds[:10])
        yield f"{file.path} guards against no kind of trouble that its runs have had, which are: {seen}"


def status(histories: Sequence[History], jobs: Sequence[Job]) -> str:
    lines = []
    for history in histories:
        lines.append(f"{history.file.path} guards against {', '.join(history.file.guards)}")
        lines += [f"  {line}" for version in history.file.versions for line in _version(history, version)]
        lines += [f"  {line}" for job in jobs if job.path == history.file.path for line in _job(job, "")]
    return "\n".join(lines) or NOTHING_TRACKED


def outcome(jobs: Iterable[Job]) -> str:
    """The jobs that succeeded. The others are errors, and go to standard error."""
    lines: list[str] = []
    for job in jobs:
        if job.state is JobState.SUCCEEDED:
            path = shlex.quote(job.path)
            lines += _job(job, f"{job.path} ")
            lines.append(f"  Read it with `ess revise diff {path}`, then `trial` or `adopt` it.")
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


def trial_verdict(result: TrialResult) -> str:
    rewrite, parent = f"v{result.trial.rewrite.number}", f"v{result.parent.number}"
    if result.verdict is Verdict.TOO_EARLY:
        return f"A trial could not tell {rewrite} from {parent}"
    return f"In a trial, {rewrite} did {result.verdict} than {parent}"


def trial(path: str, result: TrialResult) -> str:
    lines = [f"{path}: {trial_verdict(result)}.", *_paragraph(result.reason)]
    if result.verdict is Verdict.TOO_EARLY:
        lines.append("  With a larger --budget, it carries on from here.")
    return "\n".join(lines)


def lineage(file: TrackedFile, version: Version) -> str:
    origin = file.origin(version)
    if version.committed_at:
        return f"committed on {version.committed_at:%Y-%m-%d}"
    if origin is None or version.number == 1:
        return "as first tracked"
    return f"{'rewrite of' if version.parent_id else 'edit after'} v{origin.number}"


def diff(file: TrackedFile, version: Version) -> str:
    origin = file.origin(version)
    old = f"{file.path} v{origin.number}" if origin else "/dev/null"
    hunks = diff_lines(origin.text if origin else "", version.text)
    return "\n".join([f"--- {old}", f"+++ {file.path} v{version.number}", *hunks])


def _version(history: History, version: Version) -> Iterator[str]:
    runs, file = history.runs(version), history.file
    level = f"mean {Level.of(runs)}" if runs else "no runs"
    yield f"v{version.number} {file.standing(version)}, {lineage(file, version)}: {level}"
    if result := trial_of(file, version):
        yield f"  {trial_verdict(result)}, over {counted(len(result.trial.pairs), 'task')}."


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
