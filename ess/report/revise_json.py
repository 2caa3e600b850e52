"""The results of `ess revise`, as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from ess.revise.findings import Comparison, Finding, Level, TrialResult, trial_of
from ess.revise.jobs import Outcome
from ess.revise.model import Job, TrackedFile, Version
from ess.revise.recording import Receipt
from ess.revise.scoring import History, ScoredRun
from ess.revise.significance import THRESHOLD, Evidence
from ess.revise.tracking import Switch

Document = dict[str, object]


def switch(result: Switch) -> Document:
    file = result.file
    return {
        "path": file.path,
        "version": file.current.number,
        "previous": _number(result.previous),
        "sha256": file.current.sha256,
        "guards": file.guards,
        "trial": _trial_of(file, file.current),
    }


def trial(path: str, result: TrialResult) -> Document:
    before, after = result.means
    return {
        "path": path,
        "verdict": result.verdict,
        "reason": result.reason,
        "tasks": len(result.trial.pairs),
        "child": {"version": result.trial.rewrite.number, "wins": result.wins, "mean": round(after, 4)},
        "parent": {"version": result.parent.number, "wins": result.losses, "mean": round(before, 4)},
        "evidence": _evidence(result.evidence),
    }


def receipt(result: Receipt) -> Document:
    return {
        "recorded": result.recorded,
        "updated": result.updated,
        "known": result.known,
        "skipped": result.skipped,
        "refused": result.refused,
        "warnings": result.warnings,
    }


def scan(findings: Sequence[Finding]) -> Document:
    return {
        "slipping": [_finding(finding) | _drop(finding) for finding in findings if finding.slipping],
        "not_slipping": [_finding(finding) for finding in findings if not finding.slipping],
        "worse": [_finding(found) | {"reason": found.worse.reason} for found in findings if found.worse],
        "threshold": THRESHOLD,
    }


def status(histories: Sequence[History], jobs: Sequence[Job]) -> Document:
    return {"files": [_file(history) for history in histories], "jobs": [_job(job) for job in jobs]}


def outcome(result: Outcome) -> Document:
    return {"jobs": [_job(job) for job in result.jobs], "busy": result.busy}


def comparisons(results: Sequence[Comparison]) -> Document:
    return {"comparisons": [_comparison(result) for result in results]}


def version_text(file: TrackedFile, version: Version, diff: str) -> Document:
    origin = _number(file.origin(version))
    return {"path": file.path, "version": version.number, "from": origin, "text": version.text, "diff": diff}


def _finding(finding: Finding) -> Document:
    scores = [run.score for run in finding.runs]
    return {
        "path": finding.history.file.path,
        "version": finding.version.number,
        "reason": finding.reason,
        **_level(finding.runs),
        "range": [round(min(scores), 4), round(max(scores), 4)] if scores else None,
        "latest": _level(finding.latest),
        "evidence": _evidence(finding.evidence),
    }


def _drop(finding: Finding) -> Document:
    first, turn = finding.since[0], finding.turnaround
    return {
        "before": _level(finding.before),
        "since": _level(finding.since),
        "drop": {"run": finding.drop + 1, "id": first.id, "started_at": _time(first.started_at)},
        "turnaround": turn
        and {"run": turn.first_run, "mean": round(turn.level.mean, 4), "lasted": turn.lasted},
    }


def _file(history: History) -> Document:
    file = history.file
    versions = [
        {
            "version": version.number,
            "standing": file.standing(version),
            "parent": _number(file.parent(version)),
            "sha256": version.sha256,
            "created_at": _time(version.created_at),
            "committed_at": _time(version.committed_at),
            "trial": _trial_of(file, version),
            **_level(history.runs(version)),
        }
        for version in file.versions
    ]
    return {
        "path": file.path,
        "guards": file.guards,
        "current": file.current.number,
        "versions": versions,
        "unmatched_runs": history.unmatched,
    }


def _trial_of(file: TrackedFile, version: Version) -> Document | None:
    result = trial_of(file, version)
    return trial(file.path, result) if result else None


def _job(job: Job) -> Document:
    return {
        "id": job.id,
        "path": job.path,
        "target": job.target,
        "state": job.state,
        "error": job.error,
        "rewrite": job.rewrite,
        "diagnosis": job.diagnosis,
        "suggestions": job.suggestions,
        "agent": job.agent,
        "reason": job.reason,
        "queued_at": _time(job.queued_at),
        "started_at": _time(job.started_at),
        "finished_at": _time(job.finished_at),
    }


def _comparison(result: Comparison) -> Document:
    return {
        "path": result.parent.history.file.path,
        "verdict": result.verdict,
        "reason": result.reason,
        "child": {"version": result.child.number, **_level(result.child_runs)},
        "parent": {"version": result.parent.version.number, **_level(result.parent.since)},
        "parent_before_drop": _level(result.parent.before) if result.parent.slipping else None,
        "evidence": _evidence(result.evidence),
    }


def _level(runs: Sequence[ScoredRun]) -> Document:
    return {"runs": len(runs), "mean": round(Level.of(runs).mean, 4) if runs else None}


def _evidence(evidence: Evidence | None) -> float | None:
    # The last digits of a sum of logarithms differ between machines.
    return float(f"{evidence.value:.6g}") if evidence else None


def _number(version: Version | None) -> int | None:
    return version.number if version else None


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat().replace("+00:00", "Z") if moment else None
