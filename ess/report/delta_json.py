"""A delta as `ess-diff/1`: the reference implementation's document, with keys of ours added."""

from __future__ import annotations

from typing import Any, TypeAlias

from ess.delta import Added, Change, Compatibility, Delta, Dimension, Proof, Removed, Unclassified
from ess.delta.gate import Ruling
from ess.delta.renames import likely_renames
from ess.delta.wording import Written, written
from ess.model.commands import Effect, Source
from ess.model.data import Literal
from ess.model.spelling import spell_source
from ess.model.system import Model
from ess.model.types import Field
from ess.model.wiring import Failure

FORMAT = "ess-diff/1"
Document: TypeAlias = dict[str, Any]

_MEMBER_KEYS = {
    "input": "field",
    "terminal": "state",
    "grant": "command",
    "owns": "domain",
    "accepts": "command",
    "publishes": "event",
    "mapping": "target",
}


def document(delta: Delta, ruling: Ruling | None = None) -> Document:
    renames = [
        {
            "category": rename.category,
            "before": rename.before,
            "after": rename.after,
            **({"in": rename.holders} if rename.holders else {}),
            "changes": [change.id for change in rename.changes],
        }
        for rename in likely_renames(delta)
    ]
    return {
        "format": FORMAT,
        "before": _revision(delta.before),
        "after": _revision(delta.after),
        "changes": [_change(delta, change) for change in delta],
        **({"likely_renames": renames} if renames else {}),
        **({"gate": gate(ruling)} if ruling else {}),
    }


def gate(ruling: Ruling) -> Document:
    return {
        "fail_on": ruling.conditions,
        "failed": {offence.id: offence.why for offence in ruling.failed},
        "acknowledged": {offence.id: offence.why for offence in ruling.acknowledged},
    }


def _revision(model: Model) -> Document:
    return {"system": model.system, "specification_version": model.version, "spec_digest": model.digest}


def _change(delta: Delta, change: Change) -> Document:
    member = {_MEMBER_KEYS.get(change.part, change.part): change.member} if change.member else {}
    return {
        "id": change.id,
        "relation": change.relation,
        "change": {
            "category": change.subject.kind,
            "subject": change.subject.name,
            "changed": {"kind": change.kind, **member, **_values(delta, change)},
        },
        "sentence": change.sentence,
        "location": {side: place and place._asdict() for side, place in change.location._asdict().items()},
        **({"proof": _proof(change.proof)} if change.proof is not None else {}),
        **({"unproved": change.unproved} if change.unproved is not None else {}),
        "compatibility": _compatibility(change.compatibility),
    }


def _proof(proof: Proof) -> Document:
    return {"relation": proof.relation} | {side: dict(example) for side, example in proof.examples.items()}


def _compatibility(found: Compatibility) -> Document:
    verdicts = {whom.value: found.verdict(whom) for whom in Dimension}
    return {**verdicts, "because": found.because, **({"calls": found.calls} if found.calls else {})}


def _values(delta: Delta, change: Change) -> Document:
    match change:
        case Unclassified(before=before, after=after):
            sides = {"before": before, "after": after}
            return {"key": change.key} | {name: side.value for name, side in sides.items() if side}
        case Added(after=Field() as field):
            return {"type_ref": str(field.type)}
        case Added(part="mapping"):
            return {"value": _side(delta.after, change, change.after)}
        case Added() | Removed():
            return {}
    return {
        "before": _side(delta.before, change, change.before),
        "after": _side(delta.after, change, change.after),
    }


def _side(model: Model, change: Change, value: object) -> Written:
    """As a person reads it, but for the few values that the reference spells its own way."""
    if isinstance(value, Effect):
        return _effect(model, value)
    if isinstance(value, Failure):
        return _failure(value)
    return written(change.kind, value, _source)


def _source(source: Source) -> str:
    if isinstance(source, Literal) and isinstance(source.value, str):
        return f"literal `{source.value}`"
    return spell_source(source)


def _effect(model: Model, effect: Effect) -> str:
    words = f"{effect.act} {effect.entity}"
    if effect.transition is not None:
        route = written(
            "transition-route-changed", model.entities[effect.entity].transitions[effect.transition]
        )
        words += f" via {effect.transition} ({route})"
    if effect.into is not None:
        words += f" into {effect.into}"
    return f"{words}, instance from {'input' if effect.addresses_row else 'event field'} `{effect.instance}`"


def _failure(failure: Failure) -> str:
    details = (
        failure.policy.value,
        failure.escalation and f"publishing `{failure.escalation}`",
        failure.attempts and f"{failure.attempts} attempts",
        failure.final and "final " + ", ".join(f"`{name}`" for name in failure.final),
    )
    return ", ".join(str(detail) for detail in details if detail)
