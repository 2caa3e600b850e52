"""Text, without z3's slow theory of strings.

A text is a point on a line that keeps the order of texts, so that equality and order are arithmetic, and
those with one prefix are an interval. Its sizes and other tests are functions of the point, held only by
facts that are true of all text. So no real solution is lost, though one found may have no text to match.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, permutations, product
from typing import NamedTuple

from ess.logic.terms import Script, Term, being, equal, every, negated, number, plus, related, some
from ess.logic.wording import Spelling, utf8_size
from ess.model.evaluation import OPERATORS, TEXT_TESTS
from ess.model.predicates import Op, Reading

_FEW_WORDS = 40
_PAST_EVERY_CHARACTER = 0x110000


class Text(NamedTuple):
    point: Term
    present: Term
    spelling: Spelling
    start: str


class Test(NamedTuple):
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
        if op not in TEXT_TESTS:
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
