"""What is owed as `ess-owed/1`, whose `invalidation` is the reference implementation's."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence

from attrs import asdict

from ess.closure import Cause, Edge, Everything, Exercise, Impact, Reach, Reason, Witness
from ess.conform.suite_file import note_document, ref_document
from ess.delta.gate import Ruling
from ess.model.refs import Ref
from ess.report import delta_json
from ess.report.delta_json import Document

FORMAT = "ess-owed/1"


def document(impact: Impact, ruling: Ruling | None = None) -> Document:
    return {
        "format": FORMAT,
        "delta": delta_json.document(impact.delta),
        "suite": impact.suite.provenance,
        "invalidation": _invalidation(impact),
        "exercised": {
            name: {"reasons": list(map(_exercise, each))} for name, each in impact.exercised.items()
        },
        "code": [
            {"file": each.name, "implements": list(map(_member, each.implements))} for each in impact.code
        ],
        "witnessed": {change: _witness(each) for change, each in impact.witnessed.items()},
        "unwitnessed": {
            change: {"reason": each.reason, "detail": each.detail}
            for change, each in impact.unwitnessed.items()
        },
        "new": impact.new,
        "dropped": list(impact.dropped),
        "refusals": [note_document(refusal) for refusal in impact.dropped.values() if refusal],
        "missing": impact.missing,
        "uncovered": impact.uncovered,
        **({"gate": delta_json.gate(ruling)} if ruling else {}),
    }


def why(impact: Impact, scenario: str) -> Document:
    """One scenario. With no reasons it was not reached, or is not in the old suite."""
    return {
        "scenario": scenario,
        "new": scenario in impact.new,
        "witnesses": [change for change, each in impact.witnessed.items() if each.id == scenario],
        "exercised": list(map(_exercise, impact.exercised.get(scenario, ()))),
        **_scenarios({scenario: impact.owed.get(scenario, ())})[scenario],
    }


def _witness(witness: Witness) -> Document:
    return {"scenario": witness.id, "calls": witness.calls, "was": witness.was, "is": witness.now}


def _exercise(exercise: Exercise) -> Document:
    return {
        "class": exercise.how,
        "step": exercise.step,
        "member": exercise.member and _member(exercise.member),
        **({"file": exercise.file} if exercise.file else {"change": exercise.change or None}),
        **({"rewrite": asdict(exercise.rewrite)} if exercise.rewrite else {}),
    }


def _member(ref: Ref) -> Document:
    return {"kind": ref.kind, "name": ref.name, **({"member": ref.member} if ref.member else {})}


def _invalidation(impact: Impact) -> Document:
    if isinstance(impact.answer, Everything):
        first, *others = map(_cause, impact.answer.because)
        return {"invalidates": "whole", "because": first, **({"also_because": others} if others else {})}
    return {"invalidates": "narrowed", "scenarios": _scenarios(impact.owed)}


def _cause(cause: Cause) -> Document:
    origin = {"change": cause.change} if cause.change else {"scenario": cause.scenario}
    return {"reason": cause.ground, "construct": ref_document(cause.construct), **origin}


def _scenarios(owed: Mapping[str, Sequence[Reason]]) -> dict[str, Document]:
    # Many scenarios share a reason, and many reasons an edge, so each is built once.
    written = functools.cache(functools.partial(_reason, edge=functools.cache(_edge)))
    return {scenario: {"reasons": list(map(written, reasons))} for scenario, reasons in owed.items()}


def _reason(reason: Reason, edge: Callable[[Edge], Document]) -> Document:
    step = {"step": reason.step and asdict(reason.step)} if reason.reach is Reach.REWRITTEN else {}
    return {
        "change": reason.change or None,
        "target": ref_document(reason.target),
        "class": reason.reach,
        "edges": list(map(edge, reason.path)),
        **step,
    }


def _edge(edge: Edge) -> Document:
    return {
        "dependent": ref_document(edge.dependent),
        "relation": edge.verb,
        "dependency": ref_document(edge.dependency),
    }
