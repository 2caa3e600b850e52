"""Two revisions in, their changes out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from attrs import evolve, field, frozen

from ess.delta.changes import Change, Unclassified
from ess.delta.comparers import Site, moved
from ess.delta.families import FAMILIES, HEADER
from ess.delta.findings import Proof, Unproved
from ess.delta.respelling import Respelling
from ess.errors import EssError
from ess.model.progress import Progress
from ess.model.refs import Kind, Ref
from ess.model.system import Model

if TYPE_CHECKING:
    from ess.delta.behaviour import Behaviour


class DifferentSystemsError(EssError):
    """The two specifications are not revisions of one system."""


@frozen
class Delta:
    """The changes from one revision to another, in order, each with its proof and its compatibility."""

    before: Model
    after: Model
    changes: tuple[Change, ...]
    behaviour: Behaviour = field(eq=False, repr=False)
    """What the changes do to calls and reads. It works each answer out when first asked."""
    on_the_wire: tuple[Delta, Respelling] | None = field(default=None, eq=False, repr=False)
    """What is left once the members that were renamed, and kept their spelling, have one name."""

    @behaviour.default
    def _behaviour(self) -> Behaviour:
        from ess.delta.behaviour import Behaviour

        return Behaviour(self.before, self.after, self.changes)

    def as_sent(self, change: Change) -> list[tuple[Delta, Change]]:
        """What the change comes to for those who only see the wire: itself, unless a rename is in it."""
        if self.on_the_wire is None:
            return [(self, change)]
        delta, respelling = self.on_the_wire
        return [(delta, each) for each in respelling.counterparts(change, delta.changes)]

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)


def diff(before: Model, after: Model, *, prove: bool = True, progress: Progress | None = None) -> Delta:
    """What moved, which way, and whom it breaks. Without `prove`, the solver is never asked."""
    from ess.delta import compatibility

    track = progress or (lambda changes, _: changes)
    changes: Sequence[Change] = compare(before, after)
    if prove:
        changes = [_with_proof(before, after, change) for change in track(changes, "Proving")]
    delta = Delta(before, after, tuple(changes))
    if (respelling := Respelling.of(before, after, changes)) is None:
        verdicts = compatibility.judge(delta.behaviour, changes, prove=prove)
    else:
        on_the_wire = diff(respelling.applied(before), respelling.applied(after), prove=prove)
        delta = evolve(delta, on_the_wire=(on_the_wire, respelling))
        verdicts = (compatibility.of_all(each for _, each in delta.as_sent(change)) for change in changes)
    judged = zip(track(changes, "Judging"), verdicts, strict=True)
    return evolve(delta, changes=tuple(evolve(change, compatibility=found) for change, found in judged))


def _with_proof(before: Model, after: Model, change: Change) -> Change:
    from ess.delta import proofs

    found: Proof | Unproved | None = proofs.prove(before, after, change)
    if isinstance(found, Unproved):
        return evolve(change, unproved=found.why)
    is_guard = change.kind == "outcome-condition-changed"
    outcome = after.commands[change.subject.name].outcome(change.member) if is_guard else None
    return evolve(change, proof=found, is_of_a_refusal=outcome is not None and outcome.error is not None)


def compare(before: Model, after: Model) -> tuple[Change, ...]:
    """The changes alone, by family, subject, kind and member. Empty exactly when the models are equal."""
    if before.system != after.system:
        raise DifferentSystemsError(
            f"`{before.system}` and `{after.system}` are two systems, and only revisions of one compare"
        )
    header = Site(before, after, Ref(Kind.SYSTEM, after.system))
    changes = sorted(
        (each for part in HEADER.parts for each in part.changes(header, before, after)), key=_order
    )
    for kind in FAMILIES:
        changes += sorted(_in_family(before, after, kind), key=_order)
    # In a file with the header and a domain, one `summary` is both's. That is one edit, and so one change.
    summaries = [(each.before, each.after) for each in changes if _is_summary_of(Kind.SYSTEM, each)]
    return tuple(
        each
        for each in changes
        if not (_is_summary_of(Kind.DOMAIN, each) and (each.before, each.after) in summaries)
    )


def _is_summary_of(kind: Kind, change: Change) -> bool:
    return (change.subject.kind, change.kind) == (kind, "summary-changed")


def _in_family(before: Model, after: Model, kind: Kind) -> Iterator[Change]:
    old, new = before.family(kind), after.family(kind)
    for name in moved(old, new):
        yield from FAMILIES[kind].among(Site(before, after, Ref(kind, name)), name, old, new)


def _order(change: Change) -> tuple[str, ...]:
    key = change.key if isinstance(change, Unclassified) else ""
    return change.subject.name, change.kind, change.member, key
