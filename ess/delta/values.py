"""Whom a change to a value breaks: to its fields, variants, type, invariants or spelling."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from attrs import evolve, frozen

from ess.delta.changes import Change, Reconstrained, Reordered, Respelled, Retyped
from ess.delta.findings import (
    CALLERS,
    HISTORY,
    READERS,
    Compatibility,
    Dimension,
    Proof,
    Unproved,
    Verdict,
    breaks,
    combined,
    fine,
    unknown,
)
from ess.delta.type_proofs import compare_types, counterparts, is_same_name, only_adds_members
from ess.delta.wording import quoted
from ess.model.scopes import is_required
from ess.model.system import Model
from ess.model.types import Enumeration, Field, Named, Struct, TypeRef, Variant

PROOFS_OFF = "proofs are off"
_ABSENCES = {"null_when_absent": {"null"}, "omitted_when_absent": {"omitted"}}


@frozen
class Use:
    """Writers break when fewer values are admitted, and consumers when more are."""

    writers: frozenset[Dimension] = frozenset()
    consumers: frozenset[Dimension] = frozenset()

    @property
    def everyone(self) -> frozenset[Dimension]:
        return self.writers | self.consumers


SENT = Use(writers=frozenset({CALLERS}))
ASKED = Use(writers=frozenset({READERS}))
"""A view's params."""
SHOWN = Use(consumers=frozenset({READERS}))
STORED = Use(writers=frozenset({HISTORY}))
PUBLISHED = Use(STORED.writers, SHOWN.consumers)


class Revisions:
    """Uses are those of the old revision, since only what exists already can break."""

    def __init__(self, before: Model, after: Model, prove: bool) -> None:
        self.before, self.after, self.prove = before, after, prove

    def use_of(self, type_name: str) -> Use:
        found = [use for use, names in self._types_by_use if type_name in names]
        return Use(
            frozenset().union(*(each.writers for each in found)),
            frozenset().union(*(each.consumers for each in found)),
        )

    def shows(self, entity: str, fields: Iterable[str]) -> bool:
        """Whether some view of the entity publishes one of these fields."""
        published = {each.name for view in self.before.projections.get(entity, ()) for each in view.fields}
        return not published.isdisjoint(fields)

    @cached_property
    def _types_by_use(self) -> list[tuple[Use, set[str]]]:
        model = self.before
        commands, views = model.commands.values(), model.views.values()
        held: list[tuple[Use, list[tuple[Field, ...]]]] = [
            (
                SENT,
                [*(each.input for each in commands), *(each.attributes for each in model.actors.values())],
            ),
            (ASKED, [each.params for each in views]),
            (
                SHOWN,
                [
                    *(each.response for each in commands),
                    *(each.fields for each in views),
                    *(each.fields for each in model.errors.values()),
                ],
            ),
            (STORED, [each.readable for each in model.entities.values()]),
            (PUBLISHED, [each.fields for each in model.events.values()]),
        ]
        shapes = {each.shape for each in views if each.shape}
        return [
            (use, model.types_reached({field.type for fields in lists for field in fields}))
            for use, lists in held
        ] + [(SHOWN, shapes)]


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
        if isinstance(change, Retyped) and change.before and change.after:
            found = _as_read(revisions, change.before, change.after, found)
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
    return _removed(change.before, use) if isinstance(change.before, Field) else None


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


def _as_read(revisions: Revisions, old: TypeRef, new: TypeRef, found: Compatibility) -> Compatibility:
    """Readers ignore the members of a struct that they do not know, which a proof counts as new values."""
    if found.readers is not Verdict.BREAKING or not only_adds_members(
        revisions.before, old, revisions.after, new
    ):
        return found
    rest = evolve(found, readers=Verdict.COMPATIBLE)
    return combined([rest], "Readers ignore fields that they do not know.")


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
            yield _removed(was, use)
            continue
        yield from _spelling(was, now, use)
        yield from _spellings(revisions, was.type, now.type, use)
        if was.type != now.type and revisions.prove:
            proof = compare_types(revisions.before, was.type, revisions.after, now.type, name)
            yield _as_read(revisions, was.type, now.type, by_proof(proof, use))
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
    if not is_required(model, field.type):
        return fine(f"{quoted(field.name)} may be absent, and readers ignore fields that they do not know.")
    return breaks(
        use.writers,
        f"What was sent or stored lacks the required {quoted(field.name)}.",
        "Readers ignore fields that they do not know.",
    )


def _removed(field: Field, use: Use) -> Compatibility:
    findings = [
        breaks(use.writers, f"What was sent or stored may hold {quoted(field.name)}."),
        breaks(use.consumers, f"Readers no longer get {quoted(field.name)}."),
    ]
    return combined(findings, f"Nobody sends, stores or reads {quoted(field.name)}.")


def _presence(before: str, after: str, use: Use) -> Compatibility:
    old, new = (_ABSENCES.get(each, {"null", "omitted"}) for each in (before, after))
    whom = (use.writers if old - new else frozenset()) | (use.consumers if new - old else frozenset())
    return breaks(
        whom,
        "An absent value is spelt differently on the wire.",
        "Everyone still understands how an absent value is spelt.",
    )
