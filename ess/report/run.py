"""A run of scenarios as text, as `ess-run/1` and as JUnit XML."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from attrs import field, frozen

from ess import exact_json
from ess.conform.gaps import Gaps
from ess.conform.runner import Problem, Result, Run, Selection, Shard, Status
from ess.conform.suite import Suite
from ess.conform.suite_file import note_document, ref_document
from ess.model.refs import Location
from ess.report.terminal import Paint, harmless, unpainted

NOT_REACHED = "not reached by any change, which is not a pass"
NOT_EXERCISED = "not exercised by any change, which is not a pass"
_COLOURS = {
    Status.PASSED: "green",
    Status.FAILED: "red",
    Status.UNSUPPORTED: "yellow",
    Status.ERROR: "magenta",
}
FORMAT = "ess-run/1"
_OPENING = re.compile(rb'\{\s*"format": "ess-run/|<\?xml[^>]*>\s*<testsuites name="ess"')


@frozen
class Account:
    suite: Suite
    run: Run
    selection: Selection
    shard: Shard | None
    specification: str | None
    """Its path, as it was given."""
    scope: str | None = None
    gaps: Gaps = field(factory=Gaps)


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
        "claimed": problem.claim and str(problem.claim),
        "asked by": behind,
    }
    if exchange := problem.exchange:
        rows |= {"request": exchange.request, "response": exchange.response, "repeat": exchange.repeat}
    return [harmless(f"{f'{label}:':<10}{text}") for label, text in rows.items() if text]


def left_out(account: Account) -> Iterator[str]:
    selection = account.selection
    reasons = {
        "not matched by --scenario": selection.not_matched,
        NOT_EXERCISED if account.scope == "exercised" else NOT_REACHED: selection.not_reached,
        f"outside shard {account.shard}": selection.in_other_shards,
    }
    yield from (f"{count} not run: {reason}" for reason, count in reasons.items() if count)
    yield from untested(account.gaps)
    yield from not_shown(account.run.unchecked)


def not_shown(unchecked: Mapping[str, int]) -> Iterator[str]:
    for what, count in unchecked.items():
        yield harmless(f"not checked, as the target does not show it: {what} ({count} scenario(s))")


def untested(gaps: Gaps) -> Iterator[str]:
    if gaps.is_authored_only:
        yield "untested: any outcome may be, since the suite has authored scenarios alone"
    for refusal in gaps.outcomes:
        yield harmless(f"untested: {refusal.scenario}, because {refusal.cause}")
    yield from (harmless(f"untested, and waived: {each.scenario}") for each in gaps.waived)
    for key in gaps.keys:
        yield harmless(f"untested: `{key.key}` of {key.construct}, whose meaning is not modelled")
    if count := len(gaps.others) + len(gaps.unreachable):
        yield f"{count} more could not be written; `ess conform synthesize` says why"


def untested_document(gaps: Gaps) -> dict[str, Any]:
    kinds = ("outcomes", "others", "waived", "covered", "unreachable")
    ids = {kind: [each.scenario for each in getattr(gaps, kind)] for kind in kinds}
    return {**ids, "keys": list(map(note_document, gaps.keys))}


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


def json_document(account: Account) -> dict[str, Any]:
    """It holds no times, so that equal runs give equal bytes."""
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
        "untested": untested_document(account.gaps),
        "unchecked": run.unchecked,
        "results": {
            name: _json_result(result, account.specification) for name, result in run.results.items()
        },
    }


def _json_result(result: Result, specification: str | None) -> dict[str, Any]:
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
        **({"claim": problem.claim._asdict()} if problem.claim else {}),
    }


def junit_document(account: Account) -> str:
    """Nothing is `skipped`: a reader would take that for harmless."""
    run, counts = account.run, account.run.counts
    totals = {
        "tests": len(run.results),
        "failures": counts[Status.FAILED] + counts[Status.UNSUPPORTED],
        "errors": counts[Status.ERROR],
        "time": f"{sum(result.seconds for result in run.results.values()):.3f}",
    }
    root = Element("testsuites", _attributes(name="ess", **totals))
    suite = SubElement(root, "testsuite", _attributes(name=run.provenance.system, **totals, skipped=0))
    properties = SubElement(suite, "properties")
    known = {
        "spec_digest": run.provenance.spec_digest,
        "implementation": run.implementation,
        "not_run": run.not_run,
        **({"unchecked": "; ".join(run.unchecked)} if run.unchecked else {}),
    }
    for name, value in known.items():
        SubElement(properties, "property", _attributes(name=name, value=value))
    suite.extend([_case(result, account.specification) for result in run.results.values()])
    return _xml(root)


def unfinished(kind: str, why: str) -> str:
    """As `json` or `junit`, with one error: a reader takes a report without tests for a pass."""
    if kind == "json":
        return exact_json.indented(
            {"format": FORMAT, "status": Status.ERROR, "unfinished": why, "results": {}}
        )
    totals = _attributes(name="ess", tests=1, failures=0, errors=1)
    root = Element("testsuites", totals)
    case = SubElement(SubElement(root, "testsuite", totals), "testcase", classname="ess", name="the run ends")
    SubElement(case, "error", _attributes(type="unfinished", message=why))
    return _xml(root)


def is_report(file: Path) -> bool:
    with file.open("rb") as content:
        return _OPENING.match(content.read(100)) is not None


def _xml(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}'


def _case(result: Result, specification: str | None) -> Element:
    construct = result.scenario.partition("/")[0]
    case = Element(
        "testcase", _attributes(classname=construct, name=result.scenario, time=f"{result.seconds:.3f}")
    )
    if (problem := result.problem) is not None:
        if found := problem.claim or (problem.location and place(problem.location, specification)):
            case.attrib |= _attributes(file=found.file, line=found.line)
        said = _attributes(type=result.status, message=f"expected {problem.expected}; seen {problem.seen}")
        verdict = SubElement(case, "error" if result.status is Status.ERROR else "failure", said)
        verdict.text = "\n".join(explanation(problem, specification))
    return case


def _attributes(**values: object) -> dict[str, str]:
    """XML cannot hold a control character, even as an entity."""
    return {name: harmless(str(value)) for name, value in values.items()}
