"""Changes to a command's outcomes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ess.delta.changes import Change
from ess.delta.compatibility.uses import Revisions
from ess.delta.compatibility.values import PROOFS_OFF
from ess.delta.compatibility.verdicts import CALLERS, READERS, breaks, combined, unknown
from ess.delta.findings import Compatibility
from ess.delta.wording import quoted
from ess.model.commands import Command, Outcome, Source, Unwritten

_SELECTING = (
    "added",
    "removed",
    "order-changed",
    "condition-changed",
    "subject-changed",
    "error-changed",
    "refuses-changed",
)


def judge_outcome(revisions: Revisions, change: Change) -> Compatibility:
    name = change.subject.name
    old, new = revisions.before.commands[name], revisions.after.commands[name]
    findings = list(_results(revisions, change, old, old.outcome(change.member), new.outcome(change.member)))
    if change.aspect not in _SELECTING:
        return combined(findings, "Readers still get all that they were promised.")
    if revisions.prove:
        from ess.delta.compatibility import acceptance

        findings.insert(0, acceptance.judge(revisions, name, change.member))
    else:
        findings.append(
            unknown(
                [CALLERS],
                f"Whether the command accepts every call that it did was not decided: {PROOFS_OFF}.",
            )
        )
    return combined(findings, "The command still accepts every call that it did.")


def _results(
    revisions: Revisions, change: Change, command: Command, old: Outcome | None, new: Outcome | None
) -> Iterator[Compatibility]:
    error = new.error if new is not None and change.aspect in ("added", "error-changed") else None
    if error is not None and (old is not None or error not in {each.error for each in command.outcomes}):
        yield breaks([READERS], f"Readers may meet the error {quoted(error)} where they could not before.")
    if old is None:
        return
    if new is None:
        kept = {event for each in revisions.after.commands[command.name].outcomes for event in each.emits}
        yield from (
            breaks([READERS], f"The command no longer emits {quoted(event)}.")
            for event in old.emits
            if event not in kept
        )
    elif change.aspect == "emits-changed":
        yield from (
            breaks([READERS], f"The outcome no longer emits {quoted(event)}.")
            for event in old.emits
            if event not in new.emits
        )
    elif change.aspect == "payload-changed":
        for message, sources in old.payload.items():
            for field in _withdrawn(sources, new.payload.get(message, {})):
                yield breaks(
                    [READERS], f"{quoted(field)} of {quoted(message)} no longer holds the value that it did."
                )
    elif change.aspect == "returns-changed" and old.returns:
        yield breaks([READERS], "The outcome no longer returns its response.")
    elif old.effect is not None:
        yield from _stored(revisions, change, old.effect.entity, old, new)


def _stored(
    revisions: Revisions, change: Change, entity: str, old: Outcome, new: Outcome
) -> Iterator[Compatibility]:
    if change.aspect == "subject-changed" and entity in revisions.before.projections:
        yield breaks([READERS], f"The views of {quoted(entity)} no longer show the effect that they did.")
    elif change.aspect == "sets-changed":
        # On a row that exists, a field that is not set was promised to keep its value.
        kept = [name for name in new.sets if name not in old.sets and old.effect and old.effect.addresses_row]
        for field in (*_withdrawn(old.sets, new.sets), *kept):
            if revisions.shows(entity, [field]):
                yield breaks(
                    [READERS], f"A view shows {quoted(field)}, which no longer gets the value that it did."
                )


def _withdrawn(old: Mapping[str, Source], new: Mapping[str, Source]) -> list[str]:
    return [
        name for name, source in old.items() if source is not Unwritten.GENERATED and new.get(name) != source
    ]
