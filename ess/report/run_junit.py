"""A run as JUnit XML. Nothing is `skipped`: a reader would take that for harmless."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ess.conform.results import Result, Status
from ess.report.run_summary import Account, explanation, place
from ess.report.terminal import harmless


def document(account: Account) -> str:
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
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}'


def _case(result: Result, specification: str | None) -> Element:
    construct = result.scenario.partition("/")[0]
    case = Element(
        "testcase", _attributes(classname=construct, name=result.scenario, time=f"{result.seconds:.3f}")
    )
    if (problem := result.problem) is not None:
        if problem.location is not None:
            file, line, _ = place(problem.location, specification)
            case.attrib |= _attributes(file=file, line=line)
        said = _attributes(type=result.status, message=f"expected {problem.expected}; seen {problem.seen}")
        verdict = SubElement(case, "error" if result.status is Status.ERROR else "failure", said)
        verdict.text = "\n".join(explanation(problem, specification))
    return case


def _attributes(**values: object) -> dict[str, str]:
    """XML cannot hold a control character, even as an entity."""
    return {name: harmless(str(value)) for name, value in values.items()}
