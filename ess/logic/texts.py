"""Text, without z3's slow theory of strings.

A text is a point on a line that keeps the order of texts, so that equality and order are arithmetic, and
those with one prefix are an interval. Its sizes and other tests are functions of the point, held only by
facts that are true of all text. So no real solution is lost, though one found may have no text to match.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import combinations, islice, permutations, product

from attrs import frozen

from ess.logic.terms import Script, Solution, Term, being, equal, every, negated, number, plus, related, some
from ess.model.predicates import ORDERINGS, TEXT_OPS, Op, Reading
from ess.model.types import Newtype
from ess.semantics.operations import OPERATORS

MAX_TEXT = 4_000_000
"""The longest text that a witness may hold."""

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_MARK = 4


@frozen
class Spelling:
    """What the newtypes around a text ask of its characters."""

    prefixes: tuple[str, ...] = ()
    alphabet: str | None = None

    @staticmethod
    def of(newtypes: Iterable[Newtype]) -> Spelling:
        layers = list(newtypes)
        alphabets = [set(layer.alphabet) for layer in layers if layer.alphabet is not None]
        return Spelling(
            tuple(layer.prefix for layer in layers if layer.prefix),
            "".join(sorted(set.intersection(*alphabets))) if alphabets else None,
        )

    @property
    def prefix(self) -> str:
        return max(self.prefixes, key=len, default="")

    @property
    def letters(self) -> str:
        return _LETTERS if self.alphabet is None else self.alphabet

    def can_spell(self, text: str) -> bool:
        return self.alphabet is None or set(text) <= set(self.alphabet)

    def admits(self, text: str) -> bool:
        return self.can_spell(text) and all(map(text.startswith, self.prefixes))

    def resized(self, text: str, size: int) -> str:
        """`text` at `size` characters. What is cut or added depends on all of it, to keep texts apart."""
        if size == len(text) or not self.letters:
            return text[:size]
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
        filler = "".join(self.letters[byte % len(self.letters)] for byte in digest)
        kept = text if size > len(text) else text[: max(size - _MARK, min(size, len(self.prefix)))]
        return (kept + filler * (size // len(filler) + 1))[:size]


def utf8_size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


_FEW_WORDS = 40
_PAST_EVERY_CHARACTER = 0x110000


@frozen
class Text:
    point: Term
    present: Term
    spelling: Spelling
    start: str


@frozen
class Test:
    """A comparison of a text with a literal or another text, and the constant for its truth."""

    left: Text
    op: Op
    right: Text | str
    truth: Term


class Texts:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.texts: list[Text] = []
        self.literals: dict[str, Term] = {}
        self.tests: dict[tuple[Term, Op, Text | str], Test] = {}
        self.sizes: dict[tuple[Term, Reading], Term] = {}
        self._prefix_ends: dict[str, Term] = {}
        self._patterns: dict[tuple[Op, str], None] = {}
        self._functions: dict[object, str] = {}
        self.literal("")

    def new(self, present: Term, spelling: Spelling, start: str) -> Text:
        text = Text(self.script.constant("Real"), present, spelling, start)
        self.texts.append(text)
        for prefix in spelling.prefixes:
            self.script.require(self.test(text, Op.STARTS_WITH, prefix), given=present)
        return text

    def literal(self, value: str) -> Term:
        if value not in self.literals:
            self.literals[value] = self.script.constant("Real")
        return self.literals[value]

    def size(self, text: Text, reading: Reading) -> Term:
        if (text.point, reading) not in self.sizes:
            self.sizes[text.point, reading] = self.script.named(self._size(text.point, reading), "Int")
        return self.sizes[text.point, reading]

    def test(self, left: Text, op: Op, right: Text | str) -> Term:
        key = (left.point, op, right)
        if key not in self.tests:
            self.tests[key] = Test(left, op, right, self.script.named(self._test(left, op, right), "Bool"))
        return self.tests[key].truth

    def finish(self) -> None:
        """States what is true of all text, once every literal and test is known."""
        for text in self.texts:
            self._list_short_words(text)
        for text in self.texts:
            self.script.require(
                every([*self._bounds(text), *self._overlaps(text), *self._alphabet(text)]), text.present
            )
        for value, point in self.literals.items():
            self.script.require(every(self._known(value, point)))
        places = {tuple(map(ord, value)): point for value, point in self.literals.items()}
        places |= {(*map(ord, value), _PAST_EVERY_CHARACTER): end for value, end in self._prefix_ends.items()}
        for index, place in enumerate(sorted(places)):
            self.script.require(equal(places[place], number(index)))

    def _test(self, left: Text, op: Op, right: Text | str) -> Term:
        if op not in TEXT_OPS:
            return related(left.point, op, self.literal(right) if isinstance(right, str) else right.point)
        if isinstance(right, str):
            self.literal(right)
            self._patterns[op, right] = None
            return self._matches(left.point, op, right)
        holds = f"({self._function(op, 'Real Real', 'Bool')} {left.point} {right.point})"
        alike = equal(left.point, right.point)
        longer = related(self._size(left.point), Op.GT, self._size(right.point))
        self.script.require(some([alike, longer]), given=holds)
        self.script.require(holds, given=some([alike, equal(right.point, self.literal(""))]))
        return holds

    def _function(self, key: object, arguments: str, sort: str) -> str:
        if key not in self._functions:
            self._functions[key] = self.script.function(arguments, sort)
        return self._functions[key]

    def _size(self, point: Term, reading: Reading = Reading.COUNT) -> Term:
        return f"({self._function(reading, 'Real', 'Int')} {point})"

    def _matches(self, point: Term, op: Op, part: str) -> Term:
        if op is not Op.STARTS_WITH:
            return f"({self._function((op, part), 'Real', 'Bool')} {point})"
        if part not in self._prefix_ends:
            self._prefix_ends[part] = self.script.constant("Real")
        return f"(and (<= {self.literal(part)} {point}) (< {point} {self._prefix_ends[part]}))"

    def _known(self, value: str, point: Term) -> Iterator[Term]:
        yield equal(self._size(point), number(len(value)))
        yield equal(self._size(point, Reading.UTF8_BYTES), number(utf8_size(value)))
        for op, part in self._patterns:
            if op is not Op.STARTS_WITH:
                yield being(self._matches(point, op, part), OPERATORS[op](value, part))

    def _bounds(self, text: Text) -> Iterator[Term]:
        point, empty = text.point, self.literal("")
        count, size = self._size(point), self._size(point, Reading.UTF8_BYTES)
        widths = [utf8_size(letter) for letter in text.spelling.alphabet or ""] or [1, 4]
        yield some([equal(point, empty), every([related(point, Op.GT, empty), related(count, Op.GT, "0")])])
        yield f"(<= (* {min(widths)} {count}) {size} (* {max(widths)} {count}))"
        for op, part in self._patterns:
            longer = related(count, Op.GT, number(len(part)))
            wide = related(size, Op.GE, plus(count, utf8_size(part) - len(part)))
            matches = self._matches(point, op, part)
            yield some([negated(matches), equal(point, self.literal(part)), every([longer, wide])])
            if not part:
                yield matches

    def _overlaps(self, text: Text) -> Iterator[Term]:
        """What passing one test says about another."""
        matches = {pattern: self._matches(text.point, *pattern) for pattern in self._patterns}
        for (op, part), (other_op, other) in permutations(matches, 2):
            if other_op in (op, Op.CONTAINS) and OPERATORS[other_op](part, other):
                yield some([negated(matches[op, part]), matches[other_op, other]])
            elif op is Op.STARTS_WITH and other_op is Op.ENDS_WITH:
                room = related(self._size(text.point), Op.GE, number(len(merged(part, other))))
                yield some([negated(matches[op, part]), negated(matches[other_op, other]), room])
        endings = [part for op, part in matches if op is Op.ENDS_WITH]
        for one, other in combinations(endings, 2):
            if not one.endswith(other) and not other.endswith(one):
                yield negated(every([matches[Op.ENDS_WITH, one], matches[Op.ENDS_WITH, other]]))

    def _alphabet(self, text: Text) -> Iterator[Term]:
        for value, point in self.literals.items():
            if not text.spelling.can_spell(value):
                yield related(text.point, Op.NE, point)
        for op, part in self._patterns:
            if not text.spelling.can_spell(part):
                yield negated(self._matches(text.point, op, part))

    def _list_short_words(self, text: Text) -> None:
        """A small alphabet has so few short words that comparisons can rule out all of them."""
        letters, prefix = text.spelling.alphabet, text.spelling.prefix
        if letters is None or not any(text in (test.left, test.right) for test in self.tests.values()):
            return
        for size in range(1, 6):
            if len(letters) ** size > _FEW_WORDS:
                break
            words = (prefix + "".join(word) for word in product(letters, repeat=size))
            sized = equal(self._size(text.point), number(len(prefix) + size))
            listed = some([equal(text.point, self.literal(word)) for word in words])
            self.script.require(listed, given=every([text.present, sized]))


def merged(head: str, tail: str) -> str:
    """The shortest text that begins with `head` and ends with `tail`."""
    shared = next(size for size in range(len(tail), -1, -1) if head.endswith(tail[:size]))
    return head + tail[shared:]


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
        self.is_ordered = any(test.op in ORDERINGS for test in mine)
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
