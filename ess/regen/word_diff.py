"""The words that differ between two texts, each with a few words around it."""

from __future__ import annotations

import bisect
import difflib
from collections import Counter
from collections.abc import Iterator, Sequence

_CONTEXT_WORDS = 6
# difflib's time grows faster than the product of the lengths, so a larger stretch is shown as one change.
_MOST_PAIRS = 250_000


def changed_words(old: str, new: str) -> str:
    """One line for each change, in the notation of `git diff --word-diff`."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    found = []
    for gone, come in _differences(old_lines, new_lines):
        found += _describe(old_lines[gone], new_lines[come], come.start + 1)
    return "".join(found)


def _describe(old_lines: list[str], new_lines: list[str], first_line: int) -> list[str]:
    old = " ".join(old_lines).split()
    numbered = [(word, number) for number, line in enumerate(new_lines, first_line) for word in line.split()]
    new = [word for word, _ in numbered]
    described = []
    for gone, come in _differences(old, new):
        removed, added = " ".join(old[gone]), " ".join(new[come])
        before = new[max(0, come.start - _CONTEXT_WORDS) : come.start]
        after = new[come.stop : come.stop + _CONTEXT_WORDS]
        change = (removed and f"[-{removed}-]") + (added and f"{{+{added}+}}")
        line = numbered[min(come.start, len(new) - 1)][1] if new else first_line
        described.append(f"line {line}: {' '.join([*before, change, *after])}\n")
    return described or [f"line {first_line}: only spacing or line breaks\n"]


def _differences(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[slice, slice]]:
    old_start = new_start = 0
    for old_end, new_end in [*_anchors(old, new), (len(old), len(new))]:
        for a, b, c, d in _between_anchors(old[old_start:old_end], new[new_start:new_end]):
            yield slice(old_start + a, old_start + b), slice(new_start + c, new_start + d)
        old_start, new_start = old_end + 1, new_end + 1


def _between_anchors(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int, int]]:
    head = _shared_length(old, new)
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) * len(new) > _MOST_PAIRS:
        yield head, head + len(old), head, head + len(new)
    elif old or new:
        for tag, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if tag != "equal":
                yield head + a, head + b, head + c, head + d


def _shared_length(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run, in order, of items that each side has exactly once, as in a patience diff."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {item: index for index, item in enumerate(new) if new_counts[item] == old_counts[item] == 1}
    pairs = [(index, places[item]) for index, item in enumerate(old) if item in places]
    ends: list[tuple[int, int]] = []
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect.bisect(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run, last = [], ends[-1] if ends else None
    while last:
        run.append(last)
        last = previous[last]
    return run[::-1]
