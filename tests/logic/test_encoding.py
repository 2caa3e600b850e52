"""The solver against every value of a small world, on random expressions of every operation."""

import random
from decimal import Decimal

import pytest

from ess.logic import Impossible, Possible, find, search
from ess.logic.symbolic import Symbolic, as_term
from ess.model.data import OPEN
from ess.model.predicates import Op
from ess.model.types import Named, OptionalOf, Primitive
from ess.semantics.evaluation import EVALUATOR
from ess.semantics.expressions import (
    Apply,
    Choice,
    Constant,
    First,
    Let,
    Operation,
    Part,
    Record,
    Some,
    Variable,
    apply,
    defined,
    negate,
    walk,
)
from ess.semantics.sources import fits
from tests.logic import finite

MODEL = finite.world(Small=finite.newtype(Primitive.INTEGER, finite.compare("value", Op.LE, 1)))
WORLDS = [("n", "m", "share"), ("n", "xs"), ("word", "other"), ("day", "due", "flag"), ("span", "m")]
O = Operation  # noqa: E741


class Writer:
    def __init__(self, dice, names):
        self.dice, self.names, self.items = dice, names, []

    def pick(self, depth, leaves, *nodes):
        return self.dice.choice(nodes)() if depth > 0 else self.dice.choice(leaves)

    def variables(self, *paths):
        found = [Variable(name, tuple(rest)) for name, *rest in (each.split(".") for each in paths)]
        return [each for each in found if each.name in self.names] * 3

    def number(self, depth):
        leaves = self.variables("n", "m", "share", "span.lo", "span.hi", "xs.0") + self.items * 6
        leaves += [Constant(self.dice.choice([0, 1, 2, -1, Decimal("0.5"), None, OPEN]))]
        mode, deeper = self.dice.choice(["half_even", "half_up", "down"]), depth - 1
        return self.pick(
            self.dice.choice([0, depth]),
            leaves,
            lambda: apply(
                self.dice.choice([O.ADD, O.SUBTRACT, O.MULTIPLY, O.DIVIDE]),
                self.number(deeper),
                self.number(deeper),
            ),
            lambda: apply(O.MODULO, self.number(deeper), Constant(2)),
            lambda: apply(O.ROUND, self.number(deeper), Constant(0), Constant(mode)),
            lambda: apply(O.BOUNDED, self.number(deeper)),
            lambda: Choice(self.truth(deeper), self.number(deeper), self.number(deeper)),
            lambda: apply(self.dice.choice([O.COUNT, O.UTF8_BYTES]), self.text(deeper)),
            lambda: apply(O.COUNT, self.list(deeper)),
            lambda: apply(O.INSTANT, self.instant(deeper)),
            lambda: apply(O.SECONDS, apply(O.DURATION, self.number(deeper))),
            lambda: apply(O.POSITION, self.text(deeper), Constant(["b", "a"])),
            lambda: self.search(First, deeper),
            lambda: Part(Record((("held", self.number(deeper)),)), ("held",)),
            lambda: Part(apply(O.INDEXED, self.list(0)), ("0", "item")),
            lambda: Let("kept", self.number(deeper), apply(O.ADD, Variable("kept"), Variable("kept"))),
        )

    def text(self, depth):
        leaves = [*self.variables("word", "other"), Constant(self.dice.choice(["a", " A", "ab", ""]))]
        return self.pick(
            self.dice.choice([0, depth]),
            leaves,
            lambda: apply(self.dice.choice([O.FOLDED, O.TRIMMED, O.ASCII]), self.text(depth - 1)),
            lambda: apply(O.BASE64URL, apply(O.SHA256, self.text(depth - 1), Constant(True))),
            lambda: Choice(self.truth(depth - 1), self.text(depth - 1), self.text(depth - 1)),
        )

    def instant(self, depth):
        leaves = [*self.variables("day", "due"), Constant(finite.DAYS[1])]
        later = apply(O.ADD, apply(O.INSTANT, self.dice.choice(leaves)), Constant(3600))
        return self.pick(self.dice.choice([0, depth]), leaves, lambda: apply(O.TIMESTAMP, later))

    def list(self, depth):
        leaves = [*self.variables("xs") * 2, apply(O.LIST, self.number(0), self.number(0))]
        return self.pick(
            self.dice.choice([0, 0, depth]), leaves, lambda: apply(O.APPEND, self.list(0), self.number(0))
        )

    def search(self, kind, depth, *more):
        over, item = self.list(depth), Variable(f"x{len(self.items)}")
        self.items.append(item)
        test = self.truth(depth)
        self.items.pop()
        return kind(over, item.name, test, *more)

    def compared(self, depth):
        sort = self.text if "word" in self.names else self.number
        ops = list(Op) if "word" in self.names else finite.ORDER
        if "day" in self.names:
            sides = (apply(O.INSTANT, self.instant(depth)) for _ in range(2))
            return apply(self.dice.choice(ops), *sides)
        return apply(self.dice.choice(ops), sort(depth), sort(depth))

    def truth(self, depth):
        deeper = depth - 1
        if depth <= 0:
            return self.compared(0)
        small = self.dice.choice([Named("s.Small"), OptionalOf(Named("s.Small")), Named("s.Digit")])
        return self.pick(
            depth,
            [],
            *[lambda: self.compared(depth)] * 5,
            lambda: apply(self.dice.choice([O.ALL, O.ANY]), self.truth(deeper), self.truth(deeper)),
            lambda: apply(self.dice.choice([O.NOT, O.HOLDS]), self.truth(deeper)),
            lambda: apply(O.AT_LEAST, Constant(2), *(self.truth(deeper) for _ in range(3))),
            lambda: apply(
                self.dice.choice([O.DEFINED, O.TRUTHY]), self.dice.choice([self.number, self.text])(deeper)
            ),
            lambda: self.search(Some, deeper, self.dice.choice([0, 1, 1, 2])),
            lambda: apply(O.DISTINCT, self.list(deeper), Constant(()), Constant(False)),
            lambda: apply(Op.EQ, self.list(deeper), self.list(deeper)),
            lambda: fits(MODEL, self.number(deeper), small),
            lambda: apply(O.ANY, defined(Variable("flag")), apply(O.UNMODELLED, Constant("key"))),
        )


def drawn(seed, count):
    dice = random.Random(seed)
    for _ in range(count):
        names = dice.choice(WORLDS)
        yield names, Writer(dice, names).truth(2)


def as_truth(value):
    return value if isinstance(value, bool) else None


def test_the_expressions_that_are_drawn_skip_no_operation():
    nodes = [node for seed in range(4) for _, test in drawn(seed, 70) for node in walk(test)]
    assert {node.operation for node in nodes if isinstance(node, Apply)} == {*Operation, *Op}


@pytest.mark.parametrize("seed", range(4))
def test_both_readings_and_the_solver_agree(seed, monkeypatch):
    monkeypatch.setattr(search, "nearby", lambda question: None)
    decided = asked = 0
    for names, test in drawn(seed, 70):
        reading = Symbolic(MODEL)
        term = as_term(
            reading.value(test, {name: reading.variable(name, finite.PLACES[name][0]) for name in names})
        )
        truths = set()
        for values in finite.every_value(names):
            truth = as_truth(EVALUATOR.value(test, values))
            assert as_truth(EVALUATOR.value(term, values)) is truth, (test, values)
            truths.add(truth)
        for wanted in (True, False):
            answer = find(MODEL, reading.scope, [term if wanted else negate(term)])
            assert not (isinstance(answer, Impossible) and wanted in truths), (test, wanted)
            assert not (isinstance(answer, Possible) and wanted not in truths), (test, wanted)
            asked, decided = asked + 1, decided + isinstance(answer, Impossible | Possible)
    assert decided >= 0.8 * asked
