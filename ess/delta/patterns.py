"""Patterns of change ids, such as `actor/*`. One that can match no change is a typo, and is refused."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from ess.delta.families import kinds_by_family
from ess.errors import did_you_mean, nearest
from ess.model.refs import Kind
from ess.model.system import FAMILIES, Model

_WILDCARD = re.compile(r"[*?[]")
_CLOSE, _LOOSE = 0.85, 0.6


def matches(pattern: str, change_id: str) -> bool:
    """`*` also crosses `/`, and the leading segments of an id stand for all that is below them."""
    return fnmatchcase(change_id, pattern) or fnmatchcase(change_id, f"{pattern.rstrip('/')}/*")


def flaw(pattern: str, words: Iterable[str]) -> str | None:
    """Why the pattern would match nothing. `words` are what else might have been meant."""
    kinds = {family.value: known for family, known in kinds_by_family().items()}
    start = _WILDCARD.split(pattern)[0]
    if not pattern or not any(f"{family}/".startswith(start[: len(family) + 1]) for family in kinds):
        return _unknown(pattern, "condition or pattern of change ids", [*words, *(f"{f}/*" for f in kinds)])
    segments = start.split("/")
    if start == pattern and segments[0] not in kinds:
        return _unknown(pattern, "condition or family", [*words, *(f"{f}/*" for f in kinds)])
    if len(segments) > 2:
        is_whole = len(segments) > 3 or start == pattern
        own = kinds[segments[0]]
        if segments[2] and not any(
            kind == segments[2] if is_whole else kind.startswith(segments[2]) for kind in own
        ):
            return _unknown(segments[2], f"kind of {segments[0]} change", own)
    return _misspelt_kind(pattern, sorted({kind for known in kinds.values() for kind in known}))


def doubt(pattern: str, revisions: Iterable[Model]) -> str | None:
    """That it names a subject which no revision declares. It may be there to guard against one to come."""
    start = _WILDCARD.split(pattern)[0]
    family, _, rest = start.partition("/")
    subject = rest.partition("/")[0]
    if not subject or family not in FAMILIES:
        return None
    names = [name for model in revisions for name in model.family(Kind(family))]
    is_whole = start == pattern or subject != rest
    if any(name == subject if is_whole else name.startswith(subject) for name in names):
        return None
    return f"`{pattern}` matches no {family} of either revision{did_you_mean(subject, names)}"


def _misspelt_kind(pattern: str, kinds: list[str]) -> str | None:
    """Past a wildcard a word may be a name, so only one that is nearly a kind is taken for a typo."""
    for word in re.split(r"[/*]", pattern.partition("*")[2]):
        is_fragment = _WILDCARD.search(word) or any(word in kind for kind in kinds)
        if not is_fragment and nearest(word, kinds, likeness=_CLOSE):
            return _unknown(word, "kind of change", kinds)
    return None


def _unknown(word: str, what: str, known: list[str]) -> str:
    advice = did_you_mean(word, known, likeness=_LOOSE) or f"; choose from {', '.join(known)}"
    return f"`{word}` is no {what}{advice}"
