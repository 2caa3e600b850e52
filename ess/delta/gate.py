"""The gate: which changes a reviewer has to acknowledge before they pass."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from attrs import frozen

from ess.delta.findings import Dimension, Verdict

if TYPE_CHECKING:
    from ess.delta.changes import Change
    from ess.delta.differ import Delta

BREAKING = "breaking"
BREAKING_OR_UNKNOWN = "breaking-or-unknown"
WIDENING = "widening"
DROPPED = "dropped"
UNWITNESSED = "unwitnessed"
WORDS = (BREAKING, BREAKING_OR_UNKNOWN, WIDENING)
IMPACT_WORDS = (DROPPED, UNWITNESSED)

_VERDICTS = {BREAKING: [Verdict.BREAKING], BREAKING_OR_UNKNOWN: [Verdict.BREAKING, Verdict.UNKNOWN]}
_VERBS = {Verdict.BREAKING: "breaks", Verdict.UNKNOWN: "may break"}


@frozen
class Offence:
    id: str
    """Of a change, or of a dropped scenario."""
    why: str
    changes: tuple[str, ...]
    """Those that must all be acknowledged for it to pass. With none, it cannot."""

    def is_covered_by(self, acknowledged: Collection[str]) -> bool:
        return bool(self.changes) and all(change in acknowledged for change in self.changes)


@frozen
class Ruling:
    conditions: tuple[str, ...]
    failed: tuple[Offence, ...]
    acknowledged: tuple[Offence, ...]


@frozen
class Gate:
    conditions: tuple[str, ...]
    """Each is one of `WORDS` or `IMPACT_WORDS`, or a pattern of change ids."""
    dimensions: tuple[Dimension, ...] = tuple(Dimension)

    def offences(
        self, delta: Delta, dropped: Mapping[str, Collection[str]], untested: Mapping[str, str]
    ) -> Iterator[Offence]:
        """`dropped` gives, for each scenario that is no longer obliged, the changes behind that.

        `untested` gives, for each change that may matter and has no witness, the reason.
        """
        for change in delta:
            reasons = dict.fromkeys(why for each in self.conditions for why in self._why(each, delta, change))
            if UNWITNESSED in self.conditions and change.id in untested:
                reasons[f"has no witness ({untested[change.id]})"] = None
            if reasons:
                yield Offence(change.id, "; ".join(reasons), (change.id,))
        if DROPPED in self.conditions:
            yield from (Offence(name, "is dropped", tuple(causes)) for name, causes in dropped.items())

    def rule(self, offences: Sequence[Offence], acknowledged: Collection[str]) -> Ruling:
        return Ruling(
            self.conditions,
            tuple(each for each in offences if not each.is_covered_by(acknowledged)),
            tuple(each for each in offences if each.is_covered_by(acknowledged)),
        )

    def _why(self, condition: str, delta: Delta, change: Change) -> Iterator[str]:
        from ess.delta.authority import widening
        from ess.delta.patterns import matches

        if condition in _VERDICTS:
            for verdict in _VERDICTS[condition]:
                if hit := [
                    each for each in change.compatibility.dimensions(verdict) if each in self.dimensions
                ]:
                    yield f"{_VERBS[verdict]} {', '.join(hit)}"
        elif condition == WIDENING:
            if how := widening(delta, change):
                yield how
        elif matches(condition, change.id):
            yield f"matches {condition}"
