"""The one page of `ess revise report`. It has no script, and fetches nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from attrs import frozen

from ess.report import revise_plot, revise_text
from ess.report.templating import TEMPLATES
from ess.revise.compare import Comparison, compare_with
from ess.revise.excerpts import Excerpt
from ess.revise.history import History
from ess.revise.masking import mask
from ess.revise.model import Job, Version
from ess.revise.scan import Finding, Level, examine


@frozen
class _Step:
    """One version in a file's lineage."""

    finding: Finding
    comparison: Comparison | None
    diff: list[str]


@frozen
class _Section:
    history: History
    current: Finding
    plot: revise_plot.Plot | None
    steps: list[_Step]
    quoted: Version
    """The version whose runs the excerpts are from: the last that slipped, or else the current one."""
    excerpts: Sequence[Excerpt]
    synthetic: bool


def page(
    histories: Sequence[History], jobs: Sequence[Job], excerpts: Callable[[Finding], Sequence[Excerpt]]
) -> str:
    sections = [_section(history, excerpts) for history in histories]
    sections.sort(key=lambda section: not section.current.slipping)
    written = TEMPLATES.get_template("revise.html").render(
        sections=sections, jobs=jobs, level=Level.of, mask=mask, words=revise_text, frame=revise_plot
    )
    return revise_text.printable(written.replace("\r\n", "\n"))


def _section(history: History, excerpts: Callable[[Finding], Sequence[Excerpt]]) -> _Section:
    findings = {version: examine(history, version) for version in history.file.versions}
    current = findings[history.file.current]
    quoted = next(
        (finding for finding in (current, *reversed(findings.values())) if finding.slipping), current
    )
    return _Section(
        history=history,
        current=current,
        plot=revise_plot.plot(list(findings.values())),
        steps=[_step(findings, version) for version in reversed(findings)],
        quoted=quoted.version,
        excerpts=excerpts(quoted),
        synthetic=any(run.synthetic for finding in findings.values() for run in finding.runs),
    )


def _step(findings: dict[Version, Finding], version: Version) -> _Step:
    origin = findings[version].history.file.origin(version)
    return _Step(
        finding=findings[version],
        comparison=compare_with(findings[origin], version) if origin else None,
        diff=revise_text.diff_lines(mask(origin.text), mask(version.text)) if origin else [],
    )
