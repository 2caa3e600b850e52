"""Changes to entities, views and actors that are not about a value."""

from __future__ import annotations

from ess.delta.changes import Change
from ess.delta.compatibility import values
from ess.delta.compatibility.uses import ASKED, SENT, SHOWN, STORED, Revisions, Use
from ess.delta.compatibility.verdicts import CALLERS, READERS, breaks, combined, fine, unknown
from ess.delta.findings import Compatibility
from ess.delta.wording import quoted
from ess.model.members import Consistency, Transition
from ess.model.predicates import facts_read


def judge_entity(revisions: Revisions, change: Change) -> Compatibility | None:
    name = change.subject.name
    old, new = change.before, change.after
    match change.kind:
        case "invariants-changed":
            read = {
                fact.path[0]
                for each in revisions.before.entities[name].invariants
                for fact in facts_read(each.predicate)
            }
            return values.judge(
                revisions,
                change,
                Use(STORED.writers, SHOWN.consumers if revisions.shows(name, read) else frozenset()),
            )
        case "initial-state-changed":
            return _arrival(revisions, name, str(old), str(new))
        case "transition-removed":
            return breaks([CALLERS], "A move that callers could make is gone.")
        case "transition-route-changed" if isinstance(old, Transition) and isinstance(new, Transition):
            lost = [state for state in old.sources if state not in new.sources]
            findings = (
                [breaks([CALLERS], f"The move no longer starts from {quoted(lost[0])}.")] if lost else []
            )
            return combined(
                [*findings, _arrival(revisions, name, old.target, new.target)],
                "Every move that could be made still can.",
            )
        case "transition-added" | "terminal-added" | "terminal-removed":
            return fine("Every move that could be made still can.")
        case "relations-changed":
            return fine("A relation is neither checked nor cascaded at run time.")
    return values.judge(revisions, change, STORED)


def _arrival(revisions: Revisions, entity: str, old: str, new: str) -> Compatibility:
    """A row now gets to the state `new` where it got to `old`."""
    was, now = revisions.before.entities[entity].transitions, revisions.after.entities[entity].transitions
    lost = [
        name
        for name, move in was.items()
        if old in move.sources and name in now and new not in now[name].sources
    ]
    findings = []
    if old != new and lost:
        findings.append(
            breaks([CALLERS], f"The row is now {quoted(new)}, from which {quoted(lost[0])} cannot follow.")
        )
    if old != new and entity in revisions.before.projections:
        findings.append(breaks([READERS], f"Views have the row as {quoted(new)} where it was {quoted(old)}."))
    return combined(findings, "Every move that could follow still can, and no view shows the row.")


def judge_view(revisions: Revisions, change: Change) -> Compatibility | None:
    old, new = change.before, change.after
    match change.kind:
        case "filter-changed":
            if change.proof is None:
                return unknown(
                    [READERS], f"Which rows it lists was not decided: {change.unproved or values.PROOFS_OFF}."
                )
            return breaks(
                [READERS] if any(each is not None for each in change.proof) else [],
                "It lists other rows than it did.",
                "It lists the same rows.",
            )
        case "consistency-changed":
            whom = [READERS] if new is Consistency.EVENTUAL else []
            return breaks(
                whom,
                "Readers may no longer see their own writes at once.",
                "Readers see their writes sooner.",
            )
        case "params-changed":
            return values.field_list(revisions, change, ASKED)
        case "ranking-changed" if isinstance(old, tuple) and isinstance(new, tuple):
            return breaks(
                [] if new[: len(old)] == old else [READERS],
                "Rows come in another order.",
                "It only orders rows that tied.",
            )
        case "paging-changed" if old is None:
            return fine("A read that names no page still gets every row.")
        case "shape-changed":
            return fine("Only its fields matter to readers, and each is judged apart.")
        case "source-changed" | "grouping-changed" | "paging-changed" | "field-aggregate-changed":
            return breaks([READERS], "Its rows mean something else.")
    return values.judge(revisions, change, SHOWN)


def judge_actor(revisions: Revisions, change: Change) -> Compatibility | None:
    granted = change.member
    if change.kind == "grant-added":
        was_open = granted in revisions.before.views and granted not in revisions.before.grantees
        return breaks(
            [READERS] if was_open else [],
            "The view was open to all, and now only those who are granted it may read it.",
            "It takes nothing from anyone.",
        )
    if change.kind == "grant-removed" and granted in revisions.before.views:
        is_open = granted in revisions.after.views and granted not in revisions.after.grantees
        return breaks(
            [] if is_open else [READERS],
            "The actor may no longer read the view.",
            "The view is now open to all.",
        )
    if change.kind == "grant-removed":
        return breaks([CALLERS], "The actor may no longer send the command.")
    if change.kind == "attributes-changed":
        return values.field_list(revisions, change, SENT)
    return values.judge(revisions, change, SENT)
