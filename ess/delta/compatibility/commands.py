"""Changes to a command's outcomes."""

from __future__ import annotations

from collections.abc import Iterator

from ess.delta.changes import Change
from ess.delta.compatibility import promises
from ess.delta.compatibility.uses import Revisions
from ess.delta.compatibility.values import PROOFS_OFF
from ess.delta.compatibility.verdicts import CALLERS, READERS, breaks, combined, unknown
from ess.delta.findings import Compatibility
from ess.delta.wording import quoted

REROUTING = ("added", "removed", "order-changed", "condition-changed")
"""The changes to an outcome after which another may answer a call."""
SELECTING = (*REROUTING, "subject-changed", "error-changed", "refuses-changed")
"""Those after which a call may be accepted or refused that was not."""
_PROMISING_NOTHING = ("accepts-changed",)


def judge_outcome(revisions: Revisions, change: Change) -> Compatibility | None:
    if change.aspect not in (*SELECTING, *promises.BY_ASPECT, *_PROMISING_NOTHING):
        return None
    if change.aspect not in SELECTING:
        return combined(_results(revisions, change), "Readers still get all that they were promised.")
    findings = [*_answers(revisions, change), *_results(revisions, change)]
    return combined(findings, "The command still accepts every call that it did.")


def _answers(revisions: Revisions, change: Change) -> Iterator[Compatibility]:
    is_rerouting = change.aspect in REROUTING
    if not revisions.prove:
        whom = [CALLERS, READERS] if is_rerouting else [CALLERS]
        yield unknown(
            whom, f"Whether the command answers every call as it did was not decided: {PROOFS_OFF}."
        )
        return
    from ess.delta.compatibility import acceptance

    yield acceptance.lost(revisions, change.subject.name, change.member)
    if is_rerouting:
        yield from acceptance.rerouted(revisions, change.subject.name, change.member)


def _results(revisions: Revisions, change: Change) -> Iterator[Compatibility]:
    was, now = (model.commands[change.subject.name] for model in (revisions.before, revisions.after))
    old, new = was.outcome(change.member), now.outcome(change.member)
    if old is not None and new is not None:
        if compare := promises.BY_ASPECT.get(change.aspect):
            yield from compare(revisions, old, new)
    elif new is not None and new.error not in (None, *(each.error for each in was.outcomes)):
        yield promises.new_error(new)
    elif old is not None:
        kept = {event for each in now.outcomes for event in each.emits}
        gone = (event for event in old.emits if event not in kept)
        yield from (breaks([READERS], f"The command no longer emits {quoted(event)}.") for event in gone)
