"""What an outcome promised, and another does not: the same one revised, or one that now takes its calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ess.delta.compatibility.uses import Revisions
from ess.delta.compatibility.verdicts import CALLERS, READERS, breaks, unknown
from ess.delta.findings import Compatibility
from ess.delta.wording import quoted
from ess.model.commands import Outcome, Source, Unwritten

_Findings = Iterator[Compatibility]


def _error(_: Revisions, old: Outcome, new: Outcome) -> _Findings:
    if new.error not in (None, old.error):
        yield new_error(new)


def new_error(outcome: Outcome) -> Compatibility:
    return breaks(
        [READERS], f"Readers may meet the error {quoted(outcome.error)} where they could not before."
    )


def _events(_: Revisions, old: Outcome, new: Outcome) -> _Findings:
    for event in old.emits:
        if event not in new.emits:
            yield breaks([READERS], f"The outcome no longer emits {quoted(event)}.")


def _payload(_: Revisions, old: Outcome, new: Outcome) -> _Findings:
    for message, sources in old.payload.items():
        for field in _withdrawn(sources, new.payload.get(message, {})):
            yield breaks(
                [READERS], f"{quoted(field)} of {quoted(message)} no longer holds the value that it did."
            )


def _response(_: Revisions, old: Outcome, new: Outcome) -> _Findings:
    if old.returns and not new.returns:
        yield breaks([READERS], "The outcome no longer returns its response.")


def _effect(revisions: Revisions, old: Outcome, new: Outcome) -> _Findings:
    if old.effect == new.effect:
        return
    for effect in filter(None, (old.effect, new.effect)):
        entity = effect.entity
        # A new row takes nothing from anyone, and any other write may.
        if effect is new.effect and not effect.addresses_row:
            continue
        if entity in revisions.before.projections:
            yield breaks([READERS], f"The views of {quoted(entity)} no longer show the effect that they did.")
        if entity in revisions.reading.addressed:
            yield unknown([CALLERS], f"Later calls may find a {quoted(entity)} other than they did.")


def _stored_values(revisions: Revisions, old: Outcome, new: Outcome) -> _Findings:
    if old.effect is None:
        return
    # On a row that exists, a field that is not set was promised to keep its value.
    kept = [name for name in new.sets if name not in old.sets and old.effect.addresses_row]
    for field in (*_withdrawn(old.sets, new.sets), *kept):
        if (old.effect.entity, field) in revisions.reading.published:
            yield breaks(
                [READERS], f"Readers depend on {quoted(field)}, which no longer gets the value that it did."
            )
        if (old.effect.entity, field) in revisions.reading.guarded:
            yield unknown(
                [CALLERS], f"A guard reads {quoted(field)}, so later calls may be answered otherwise."
            )


def _withdrawn(old: Mapping[str, Source], new: Mapping[str, Source]) -> list[str]:
    return [
        name for name, source in old.items() if source is not Unwritten.GENERATED and new.get(name) != source
    ]


BY_ASPECT: Mapping[str, Callable[[Revisions, Outcome, Outcome], _Findings]] = {
    "error-changed": _error,
    "emits-changed": _events,
    "payload-changed": _payload,
    "returns-changed": _response,
    "subject-changed": _effect,
    "sets-changed": _stored_values,
}


def broken(revisions: Revisions, old: Outcome, new: Outcome) -> list[Compatibility]:
    return [finding for compare in BY_ASPECT.values() for finding in compare(revisions, old, new)]
