"""What every report of a run says, whatever its format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ess.conform.results import Problem, Run
from ess.conform.selection import Selection, Shard
from ess.conform.suite import Suite
from ess.model.refs import Location
from ess.report.terminal import harmless

NOT_REACHED = "not reached by any change, which is not a pass"


class Account(NamedTuple):
    suite: Suite
    run: Run
    selection: Selection
    shard: Shard | None
    specification: str | None
    """Its path, as it was given."""


def place(location: Location, specification: str | Path | None) -> Location:
    """With a file name that an editor can open, where the specification is on disk."""
    root = Path(specification or "")
    if specification is None or not root.exists():
        return location
    return location._replace(file=(root / location.file if root.is_dir() else root).as_posix())


def explanation(problem: Problem, specification: str | Path | None) -> list[str]:
    """The step, what was expected, what was seen, and what in the specification asks for it."""
    behind = problem.construct and str(problem.construct)
    if problem.location is not None:
        behind = f"{place(problem.location, specification)} ({behind})"
    rows = {
        "to" if problem.number is None else f"step {problem.number}": problem.step,
        "after": problem.after,
        "expected": problem.expected,
        "seen": problem.seen,
        "asked by": behind,
    }
    if exchange := problem.exchange:
        rows |= {"request": exchange.request, "response": exchange.response, "repeat": exchange.repeat}
    return [harmless(f"{f'{label}:':<10}{text}") for label, text in rows.items() if text]


def left_out(account: Account) -> Iterator[str]:
    selection = account.selection
    reasons = {
        "not matched by --scenario": selection.not_matched,
        NOT_REACHED: selection.not_reached,
        f"outside shard {account.shard}": selection.in_other_shards,
    }
    yield from (f"{count} not run: {reason}" for reason, count in reasons.items() if count)
    yield from gaps(account.suite)
    yield from not_shown(account.run.unchecked)


def not_shown(unchecked: Mapping[str, int]) -> Iterator[str]:
    for what, count in unchecked.items():
        yield harmless(f"not checked, as the target does not show it: {what} ({count} scenario(s))")


def gaps(suite: Suite) -> Iterator[str]:
    if suite.refusals:
        yield f"{len(suite.refusals)} more could not be written; `ess conform synthesize` says why"
