"""Verdicts with their reasons, and how several become one."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ess.delta.findings import Compatibility, Dimension, Verdict

CALLERS, READERS, HISTORY = Dimension.CALLERS, Dimension.READERS, Dimension.HISTORY
_SEVERITY = list(Verdict)


def fine(because: str) -> Compatibility:
    return _judged((), Verdict.COMPATIBLE, because)


def breaks(
    whom: Collection[Dimension], because: str, otherwise: str = "Nothing that exists today uses it."
) -> Compatibility:
    """`otherwise` is the reason when there is nobody to break."""
    return _judged(whom, Verdict.BREAKING, because if whom else otherwise)


def unknown(whom: Collection[Dimension], because: str) -> Compatibility:
    return _judged(whom, Verdict.UNKNOWN, because) if whom else breaks((), because)


def combined(findings: Iterable[Compatibility], otherwise: str) -> Compatibility:
    """The worst verdict in each dimension, with the reasons of all that are not harmless."""
    harmful = [each for each in findings if len(each.dimensions(Verdict.COMPATIBLE)) < len(Dimension)]
    if not harmful:
        return fine(otherwise)
    callers, readers, history = (
        max((each.verdict(whom) for each in harmful), key=_SEVERITY.index) for whom in Dimension
    )
    return Compatibility(callers, readers, history, " ".join(dict.fromkeys(each.because for each in harmful)))


def _judged(whom: Collection[Dimension], verdict: Verdict, because: str) -> Compatibility:
    callers, readers, history = (verdict if each in whom else Verdict.COMPATIBLE for each in Dimension)
    return Compatibility(callers, readers, history, because)
