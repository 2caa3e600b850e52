"""Where each scenario stands, as text and as `ess-standing/1`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ess.conform.evidence import spell_time
from ess.conform.interpreter import INTERPRETER
from ess.conform.standing import Entry, Standing, Standings
from ess.conform.suite import Scenario, Suite
from ess.report.run import not_shown, untested, untested_document
from ess.report.terminal import Paint, harmless, unpainted

FORMAT = "ess-standing/1"

_COLOURS = {Standing.PASSED: "green", Standing.FAILED: "red", Standing.ERROR: "magenta"}
_WIDTH = max(map(len, Standing))


def lines(judged: Standings, suite: Suite, paint: Paint = unpainted) -> Iterator[str]:
    """One line a scenario. The worst come last, beside the counts."""
    made, counts = judged.provenance, judged.counts
    revision = f"{made.system} {made.specification_version}, digest {made.spec_digest[:12]}"
    yield paint(harmless(f"{revision}, at {spell_time(judged.now)}"), bold=True)
    yield harmless(f"evidence of {', '.join(map(str, judged.implementations)) or 'nothing on this digest'}")
    yield from map(harmless, _not_counted(judged))
    yield ""
    order = list(counts)
    for name, entry in sorted(judged.scenarios.items(), key=lambda pair: order.index(pair[1].standing)):
        if judged.scope is not None and entry.standing is Standing.NOT_REACHED:
            continue
        label = paint(entry.standing.ljust(_WIDTH), fg=_COLOURS.get(entry.standing, "yellow"))
        grounds = harmless(f"({_grounds(entry, judged, suite.scenarios.get(name))})")
        yield f"{label} {harmless(name)}  {paint(grounds, dim=True)}"
    counted = ", ".join(f"{count} {standing}" for standing, count in counts.items() if count)
    yield from ("", paint(f"{len(judged.scenarios)} scenario(s): {counted or 'nothing can pass'}", bold=True))
    if scope := _scope(judged):
        yield "{passed} of {inside} in the scope passed; {outside} lie outside it, and are not judged".format(
            **scope
        )
    elif counts[Standing.NOT_REACHED]:
        yield "not reached is not a pass: those have no result on this digest"
    yield from untested(judged.gaps)
    if judged.gaps.outcomes:
        yield "untested is not a pass: cover each with an authored scenario, or waive its id in [tool.ess]"
    yield from not_shown(judged.unchecked)


def _scope(judged: Standings) -> dict[str, int] | None:
    if judged.scope is None:
        return None
    passed = sum(judged.scenarios[name].standing is Standing.PASSED for name in judged.scope)
    return {
        "inside": len(judged.scope),
        "passed": passed,
        "outside": len(judged.scenarios) - len(judged.scope),
    }


def _not_counted(judged: Standings) -> Iterator[str]:
    names = [str(build) for build in judged.not_counted if build.name != INTERPRETER]
    if names:
        yield f"not counted: {', '.join(names)}"
    if INTERPRETER in {build.name for build in judged.not_counted} - {b.name for b in judged.implementations}:
        yield f"not counted: results of --target model, unless you give --implementation {INTERPRETER}"


def _grounds(entry: Entry, judged: Standings, scenario: Scenario | None) -> str:
    record = entry.record
    if entry.lacking is not None:
        return f"no result of {entry.lacking} on this digest"
    if record is None:
        return "no result that counts" if judged.not_counted else "never run"
    if scenario is None:
        return f"{spell_time(record.observed_at)}; run it again as then, with --from or --thorough"
    if record.spec_digest != judged.provenance.spec_digest:
        return f"last run on digest {record.spec_digest[:12]}"
    if record.scenario_digest != scenario.digest:
        return (
            "last run against another revision"
            if scenario.against
            else "its file has changed since it last ran"
        )
    if record.implementation not in judged.implementations:
        return f"last run by {record.implementation}"
    observed = spell_time(record.observed_at) + (
        f", {record.implementation}" if len(judged.implementations) > 1 else ""
    )
    if entry.standing is Standing.UNKNOWN and entry.horizon is not None:
        return f"{record.status} at {observed}, past its horizon of {entry.horizon.written}"
    return observed


def document(judged: Standings, suite: Suite) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "suite": judged.provenance,
        "now": judged.now,
        "implementations": judged.implementations,
        "not_counted": judged.not_counted,
        "passed": judged.passed,
        "counts": judged.counts,
        "scope": _scope(judged),
        "refusals": len(suite.refusals),
        "untested": untested_document(judged.gaps),
        "unchecked": judged.unchecked,
        "scenarios": {name: _entry(entry) for name, entry in judged.scenarios.items()},
    }


def _entry(entry: Entry) -> dict[str, Any]:
    record, horizon = entry.record, entry.horizon
    kept = ("status", "spec_digest", "implementation", "observed_at")
    return {
        "standing": entry.standing,
        "record": record and {key: getattr(record, key) for key in kept},
        "horizon": horizon
        and {"length": horizon.written, "pattern": horizon.pattern, "origin": horizon.origin},
        "lacking": entry.lacking,
    }
