"""A run as `ess-run/1`. It holds no times, so that equal runs give equal bytes."""

from __future__ import annotations

from typing import Any

from ess.conform.results import Result
from ess.conform.suite_file import ref_document
from ess.report.run_summary import Account, place

FORMAT = "ess-run/1"


def document(account: Account) -> dict[str, Any]:
    run, selection = account.run, account.selection
    return {
        "format": FORMAT,
        "suite": run.provenance,
        "implementation": run.implementation,
        "status": run.status,
        "counts": run.counts,
        "not_run": {
            "not_matched": selection.not_matched,
            "not_reached": selection.not_reached,
            "in_other_shards": selection.in_other_shards,
        },
        "refusals": len(account.suite.refusals),
        "unchecked": run.unchecked,
        "results": {name: _result(result, account.specification) for name, result in run.results.items()},
    }


def _result(result: Result, specification: str | None) -> dict[str, Any]:
    verdict = {"status": result.status, **({"unchecked": result.unchecked} if result.unchecked else {})}
    if (problem := result.problem) is None:
        return verdict
    return {
        **verdict,
        "step": {"number": problem.number, "text": problem.step},
        "after": problem.after,
        "expected": problem.expected,
        "seen": problem.seen,
        "construct": problem.construct and ref_document(problem.construct),
        "location": problem.location and place(problem.location, specification)._asdict(),
        "exchange": problem.exchange,
    }
