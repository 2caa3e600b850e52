"""What is owed as GitHub workflow commands, after those of the delta."""

from __future__ import annotations

from collections.abc import Iterator

from ess.closure import Impact
from ess.delta.gate import Ruling
from ess.report import impact_summary as summary
from ess.report import pull_request
from ess.report.triage import triage


def commands(impact: Impact, ruling: Ruling | None = None, root: str = "") -> Iterator[str]:
    # GitHub keeps only a step's first few annotations of a level, so the summary leads.
    details = [
        *summary.counts(impact, triage(impact)),
        *(f"everything is owed: {ground}" for ground in summary.grounds(impact)),
    ]
    yield pull_request.command("notice", summary.headline(impact), details)
    yield from pull_request.commands(impact.delta, ruling, root)
    if impact.dropped:
        has_failed = ruling is not None and any(offence.id in impact.dropped for offence in ruling.failed)
        title = f"{len(impact.dropped)} scenario(s) dropped"
        yield pull_request.command("error" if has_failed else "warning", title, list(impact.dropped))
