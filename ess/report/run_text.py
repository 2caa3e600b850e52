"""A run, for a terminal: what did not pass, then the counts."""

from __future__ import annotations

import traceback
from collections.abc import Iterable, Iterator

from ess.conform.results import Result, Run, Status
from ess.report.run_summary import Account, explanation, left_out
from ess.report.terminal import Paint, harmless, unpainted

_COLOURS = {
    Status.PASSED: "green",
    Status.FAILED: "red",
    Status.UNSUPPORTED: "yellow",
    Status.ERROR: "magenta",
}


def lines(account: Account, paint: Paint = unpainted, *, verbose: bool = False) -> Iterator[str]:
    run, made = account.run, account.run.provenance
    yield paint(
        harmless(f"{made.system} {made.specification_version} against {run.implementation}"), bold=True
    )
    if verbose:
        yield from (_title(result, paint) for result in run.results.values() if result.passed)
    for result, *others in _by_cause(run):
        yield from ("", _title(result, paint))
        yield from (_title(other, paint) for other in others)
        yield from (f"  {line}" for line in _details(account, result, verbose, is_shared=bool(others)))
    if run.not_passed:
        yield ""
    yield paint(_counts(run), bold=True, fg=run.status and _COLOURS[run.status])
    yield from left_out(account)


def _title(result: Result, paint: Paint) -> str:
    return f"{paint(result.status.value, fg=_COLOURS[result.status])} {harmless(result.scenario)}"


def _by_cause(run: Run) -> Iterable[list[Result]]:
    """What a target cannot do is said once, for all the scenarios that need it."""
    groups: dict[object, list[Result]] = {}
    for name, result in run.not_passed.items():
        cause = result.problem.seen if result.problem and result.status is Status.UNSUPPORTED else (name,)
        groups.setdefault(cause, []).append(result)
    return groups.values()


def _details(account: Account, result: Result, verbose: bool, *, is_shared: bool) -> Iterator[str]:
    assert result.problem is not None
    if is_shared:
        yield harmless(result.problem.seen)
        return
    yield harmless(account.suite.scenarios[result.scenario].purpose)
    yield from explanation(result.problem, account.specification)
    if verbose and result.problem.exception is not None:
        yield from map(harmless, "".join(traceback.format_exception(result.problem.exception)).splitlines())


def _counts(run: Run) -> str:
    counted = ", ".join(f"{count} {status}" for status, count in run.counts.items() if count)
    return f"{len(run.results)} scenario(s) ran" + (f": {counted}" if counted else "")
