"""Changes to what a value may be: its fields, variants, type, invariants and spelling."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ess.delta.changes import Change, Reconstrained, Reordered, Respelled, Retyped
from ess.delta.compatibility.uses import Revisions, Use
from ess.delta.compatibility.verdicts import breaks, combined, fine, unknown
from ess.delta.counterparts import counterparts, is_same_name
from ess.delta.findings import Compatibility, Proof, Unproved
from ess.delta.wording import quoted
from ess.model.system import Model
from ess.model.types import Enumeration, Field, Named, Struct, TypeRef, Variant
from ess.semantics.values import misfit

PROOFS_OFF = "proofs are off"
_ABSENCES = {"null_when_absent": {"null"}, "omitted_when_absent": {"omitted"}}


def judge(revisions: Revisions, change: Change, use: Use) -> Compatibility | None:
    """`None` for a change that is about something else."""
    if isinstance(change, Reordered):
        return fine("Members match by name, so their order breaks nobody.")
    if change.aspect == "presence-changed":
        return _presence(str(change.before), str(change.after), use)
    if isinstance(change, Respelled) or change.kind == "domain-changed":
        return breaks(use.everyone, "It is spelt differently on the wire.")
    if isinstance(change, Retyped | Reconstrained) or change.kind == "kind-changed":
        found = by_proof(change.proof or Unproved(change.unproved or PROOFS_OFF), use)
        return combined([found, *_replaced(revisions, change, use)], found.because)
    if change.kind == "variant-added":
        return breaks(
            use.consumers,
            "Readers may meet a variant that they do not know.",
            "No output holds the type, and every old value is still one.",
        )
    if change.kind == "variant-removed":
        return breaks(
            use.writers,
            "Values that were sent or stored may hold the variant.",
            "Nobody sends or stores the type.",
        )
    if isinstance(change.after, Field):
        return _added(revisions.after, change.after, use)
    return _removed(revisions.before, change.before, use) if isinstance(change.before, Field) else None


def by_proof(proof: Proof | Unproved, use: Use) -> Compatibility:
    if isinstance(proof, Unproved):
        return unknown(use.everyone, f"Which values it admits was not decided: {proof.why}.")
    findings = []
    if proof.lost is not None:
        findings.append(breaks(use.writers, "A value that could be sent or stored is no longer admitted."))
    if proof.gained is not None:
        findings.append(breaks(use.consumers, "Readers may meet a value that they could not before."))
    if not findings:
        return fine("Both revisions admit the same values.")
    return combined(
        findings,
        "Every old value is still admitted, and nobody reads the new ones."
        if proof.lost is None
        else "Nobody sends or stores the values that it lost.",
    )


def field_list(revisions: Revisions, change: Change, use: Use) -> Compatibility:
    """For a change that holds two whole lists of fields."""
    assert isinstance(change.before, tuple) and isinstance(change.after, tuple)
    return combined(
        _in_list(revisions, change.before, change.after, use), "Every old use of the fields still works."
    )


def _in_list(
    revisions: Revisions, before: Sequence[Field], after: Sequence[Field], use: Use
) -> Iterator[Compatibility]:
    old, new = {each.name: each for each in before}, {each.name: each for each in after}
    yield from (_added(revisions.after, each, use) for name, each in new.items() if name not in old)
    for name, was in old.items():
        if (now := new.get(name)) is None:
            yield _removed(revisions.before, was, use)
            continue
        yield from _spelling(was, now, use)
        yield from _spellings(revisions, was.type, now.type, use)
        if was.type != now.type and revisions.prove:
            from ess.delta.proofs import compare_types

            yield by_proof(compare_types(revisions.before, was.type, revisions.after, now.type, name), use)
        elif was.type != now.type:
            yield by_proof(Unproved(PROOFS_OFF), use)


def _replaced(revisions: Revisions, change: Change, use: Use) -> Iterator[Compatibility]:
    if change.kind == "kind-changed":
        itself = Named(change.subject.name)
        yield from _spellings(revisions, itself, itself, use, by_name=False)
    elif isinstance(change, Retyped) and change.before and change.after:
        yield from _spellings(revisions, change.before, change.after, use)


def _spellings(
    revisions: Revisions, before: TypeRef, after: TypeRef, use: Use, *, by_name: bool = True
) -> Iterator[Compatibility]:
    """A proof goes by declared names, and the type that takes over may spell them otherwise.

    `by_name` is as for `compare_types`: a change to a type that both sides name is reported apart.
    """
    if by_name and is_same_name(before, after):
        return
    for old, new in counterparts(revisions.before, before, revisions.after, after):
        was, now = _spelt_members(old.shape), _spelt_members(new.shape)
        # A text, or a map's key, is spelt as its value.
        was, now = was or _unspelt(now), now or _unspelt(was)
        for name in was:
            if name in now:
                yield from _spelling(was[name], now[name], use)


def _unspelt(members: Mapping[str, Field | Variant]) -> dict[str, Field | Variant]:
    return {name: Variant(name) for name in members}


def _spelt_members(shape: object) -> dict[str, Field | Variant]:
    members = (
        shape.fields
        if isinstance(shape, Struct)
        else shape.variants
        if isinstance(shape, Enumeration)
        else ()
    )
    return {each.name: each for each in members}


def _spelling(was: Field | Variant, now: Field | Variant, use: Use) -> Iterator[Compatibility]:
    if was.naming.wire != now.naming.wire:
        yield breaks(use.everyone, f"{quoted(was.name)} is spelt differently on the wire.")
    if isinstance(was, Field) and isinstance(now, Field):
        yield _presence(str(was.presence), str(now.presence), use)


def _added(model: Model, field: Field, use: Use) -> Compatibility:
    if misfit(model, field.type, None) is None:
        return fine(f"{quoted(field.name)} may be absent, and readers ignore fields that they do not know.")
    return breaks(
        use.writers,
        f"What was sent or stored lacks the required {quoted(field.name)}.",
        "Readers ignore fields that they do not know.",
    )


def _removed(model: Model, field: Field, use: Use) -> Compatibility:
    findings = [breaks(use.writers, f"What was sent or stored may hold {quoted(field.name)}.")]
    if misfit(model, field.type, None):
        findings.append(breaks(use.consumers, f"Readers no longer get {quoted(field.name)}."))
    return combined(findings, f"Nobody could count on {quoted(field.name)}.")


def _presence(before: str, after: str, use: Use) -> Compatibility:
    old, new = (_ABSENCES.get(each, {"null", "omitted"}) for each in (before, after))
    whom = (use.writers if old - new else frozenset()) | (use.consumers if new - old else frozenset())
    return breaks(
        whom,
        "An absent value is spelt differently on the wire.",
        "Everyone still understands how an absent value is spelt.",
    )
