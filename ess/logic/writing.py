"""Real text for the points of a solution."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice, product

from ess.logic.terms import Solution, Term
from ess.logic.texts import Test, Text, Texts, merged
from ess.logic.wording import MAX_TEXT, Spelling, utf8_size
from ess.model.evaluation import OPERATORS
from ess.model.predicates import Op, Reading

_ORDERINGS = frozenset({Op.LT, Op.LE, Op.GT, Op.GE})
_WIDER = {1: "é", 2: "€", 3: "😀"}
"""By the bytes that it takes beyond one."""
_SHORT_WORDS = 200


def write_texts(texts: Texts, solution: Solution) -> dict[Term, str]:
    """By point. Where no text passes the same tests, the start stands, for the evaluator to judge."""
    written = {solution[point]: value for value, point in texts.literals.items()}
    groups: dict[Fraction, list[Text]] = {}
    for text in texts.texts:
        groups.setdefault(solution[text.point], []).append(text)
    for place in _parts_first(texts, solution, sorted(groups)):
        if place not in written:
            written[place] = _Writer(texts, solution, groups[place], written).text()
    return {text.point: written[solution[text.point]] for text in texts.texts}


def _parts_first(texts: Texts, solution: Solution, places: list[Fraction]) -> list[Fraction]:
    wholes = {
        solution[test.left.point]
        for test in texts.tests.values()
        if isinstance(test.right, Text) and test.op in (Op.STARTS_WITH, Op.ENDS_WITH, Op.CONTAINS)
    }
    return sorted(places, key=lambda place: place in wholes)


class _Writer:
    """Finds one text for a group that the solution makes equal."""

    def __init__(
        self, texts: Texts, solution: Solution, group: list[Text], written: dict[Fraction, str]
    ) -> None:
        self.solution, self.group, self.written = solution, group, written
        self.place = solution[group[0].point]
        self.sizes = {
            reading: int(solution[size])
            for (point, reading), size in texts.sizes.items()
            if solution[point] == self.place
        }
        mine = [
            test for test in texts.tests.values() if self._is_mine(test.left) or self._is_mine(test.right)
        ]
        self.tests = [
            test for test in mine if None not in (self._side(test.left, ""), self._side(test.right, ""))
        ]
        self.is_ordered = any(test.op in _ORDERINGS for test in mine)
        self.below = max((at for at in written if at < self.place), default=None)
        self.above = min((at for at in written if at > self.place), default=None)

    def text(self) -> str:
        fitting = (text for text in self._candidates() if self._passes(text))
        return next(fitting, self.group[0].start)

    def _is_mine(self, side: Text | str) -> bool:
        return isinstance(side, Text) and self.solution[side.point] == self.place

    def _side(self, side: Text | str, candidate: str) -> str | None:
        if isinstance(side, str):
            return side
        return candidate if self._is_mine(side) else self.written.get(self.solution[side.point])

    def _agrees(self, test: Test, candidate: str) -> bool:
        holds = OPERATORS[test.op](self._side(test.left, candidate), self._side(test.right, candidate))
        return holds == bool(self.solution[test.truth])

    def _passes(self, candidate: str) -> bool:
        actual = {Reading.COUNT: len(candidate), Reading.UTF8_BYTES: utf8_size(candidate)}
        # A text that is ordered leaves room for those written after it.
        in_place = not self.is_ordered or self.above is None or candidate < self.written[self.above]
        return (
            in_place
            and all(actual[reading] == size for reading, size in self.sizes.items())
            and all(text.spelling.admits(candidate) for text in self.group)
            and all(self._agrees(test, candidate) for test in self.tests)
        )

    def _parts(self, op: Op) -> list[str]:
        """What the text must begin with, end with or contain, longest first."""
        passed = (t for t in self.tests if t.op is op and self._is_mine(t.left) and self.solution[t.truth])
        return sorted((self._side(test.right, "") or "" for test in passed), key=len, reverse=True)

    def _candidates(self) -> Iterator[str]:
        spelling = next((t.spelling for t in self.group if t.spelling.alphabet is not None), Spelling())
        yield from (text.start for text in self.group)
        head, tail = ([*self._parts(op), ""][0] for op in (Op.STARTS_WITH, Op.ENDS_WITH))
        heads = [head]
        if self.is_ordered and self.below is not None:
            lower = self.written[self.below]
            heads += [lower, *(lower[:cut] + chr(ord(lower[cut]) + 1) for cut in _cuts(lower))]
        for head in heads:
            for part in self._parts(Op.CONTAINS):
                head = head if part in head or part in tail else merged(head, part)
            yield merged(head, tail)
            yield from self._filled(head, tail, Spelling(alphabet=spelling.alphabet))

    def _filled(self, head: str, tail: str, spelling: Spelling) -> Iterator[str]:
        count, size = self.sizes.get(Reading.COUNT), self.sizes.get(Reading.UTF8_BYTES)
        start = self.group[0].start.removeprefix(head).removesuffix(tail)
        letters = spelling.alphabet or spelling.letters + "0 !~"
        if count is None and size is None:
            yield from (head + middle + tail for middle in (start, *letters))
            yield from (
                head + "".join(word) + tail for word in islice(product(letters, repeat=2), _SHORT_WORDS)
            )
            return
        room = count - len(head + tail) if count is not None else (size or 0) - utf8_size(head + tail)
        if not 0 <= room <= MAX_TEXT:
            return
        extra = 0 if size is None else size - utf8_size(head + tail) - room
        middles = [spelling.resized(start, room)]
        for middle in (*middles, *(letter * room for letter in letters[: MAX_TEXT // (room + 1)])):
            yield head + (middle if spelling.alphabet else _widened(middle, extra)) + tail
        if room <= 8:
            yield from (
                head + "".join(word) + tail for word in islice(product(letters, repeat=room), _SHORT_WORDS)
            )


def _cuts(text: str) -> list[int]:
    return [cut for cut in range(min(len(text), 8)) if ord(text[cut]) < 0xD7FF]


def _widened(text: str, extra: int) -> str:
    """With as many characters, and `extra` more bytes."""
    wide = _WIDER[3] * (extra // 3) + _WIDER.get(extra % 3, "") if extra > 0 else ""
    return text[: len(text) - len(wide)] + wide
