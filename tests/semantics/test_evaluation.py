"""Predicates as they are written, evaluated in three values."""

from decimal import Decimal

import pytest

from ess.compiler import load_texts
from ess.model.data import OPEN
from ess.model.predicates import Op
from ess.semantics import evaluate
from ess.semantics.expressions import Constant, Operation
from ess.semantics.operations import MEANINGS

FIELDS = {
    "n": "Integer",
    "m": "Optional<Integer>",
    "d": "Decimal",
    "s": "String",
    "xs": "List<Integer>",
    "t": "Timestamp",
    "u": "Timestamp",
    "ys": "Optional<List<Integer>>",
    "gaps": "List<Optional<Integer>>",
    "prices": "Map<String,Integer>",
    "open": "List<Integer>",
    "ts": "List<Timestamp>",
}
FACTS = {
    "n": 2,
    "m": None,
    "d": Decimal("0.1"),
    "s": "é-b",
    "xs": [1, 2],
    "t": "2030-01-01T01:00:00+01:00",
    "u": "2030-01-01T00:00:00Z",
    "ys": None,
    "gaps": [1, None],
    "prices": {"tea": 3},
    "open": OPEN,
    "ts": ["2030-01-01T01:00:00+01:00", "2030-01-01T00:00:00Z"],
}


def predicate(written):
    fields = ", ".join(f"{{name: {name}, type: '{of}'}}" for name, of in FIELDS.items())
    struct = f"{{name: k.T, kind: struct, fields: [{fields}], invariants: [{written}]}}"
    text = f"format: ess/37\nsystem: k\ntypes: [{struct}]"
    return load_texts({"k.yaml": text}).types["k.T"].body.invariants[0].predicate


@pytest.mark.parametrize(
    ("written", "truth"),
    [
        ("n >= 2", True),
        ("m > 0", None),
        ("not m > 0", None),
        ("missing(m)", True),
        ("[m > 0, n > 5]", False),
        ("{any: [m > 0, n > 1]}", True),
        ("{none: [m > 0, n > 5]}", None),
        ("d == 0.10", True),
        ("d < 0.1000000000000000000001", True),
        ("{n: [1, 3]}", False),
        ("{n: {gt: 1, lt: 3}}", True),
        ("s.count == 3", True),
        ("s.utf8_bytes == 4", True),
        ("{s: {ends_with: -b}}", True),
        ("xs.1 == n", True),
        ("xs.2 == n", None),
        ("{forall: {in: xs, as: x, that: x < n}}", False),
        ("{exists: {in: xs, as: x, that: x >= n - 1}}", True),
        ("{n: [1, 2]}", True),
        ("{n: {none_of: [1, 2]}}", False),
        ("always", True),
        ("never", False),
        ("{forall: {in: xs, as: x, that: x <= n}}", True),
        ("{exists: {in: xs, as: x, that: x < n}}", True),
        ("{forall: {in: ys, as: y, that: y > 0}}", None),
        ("{exists: {in: open, as: y, that: y > 0}}", None),
        ("{exists: {in: gaps, as: y, that: y > 1}}", None),
        ("{exists: {in: prices, as: p, that: p == 3}}", True),
        ("defined(open.0)", None),
        ("{distinct: {in: xs, as: x}}", True),
        ("{distinct: {in: ts, as: x}}", False),
        ("{distinct: {in: ys, as: x}}", None),
        ("t == u", True),
        ("t > u - 90m", True),
    ],
)
def test_truth(written, truth):
    assert evaluate(predicate(written), FACTS) is truth


@pytest.mark.parametrize("written", ["[n > 1]", "{all: [n > 1]}", "not not n > 1", "{n: {gt: 1}}", "n>1.0"])
def test_spellings_of_one_predicate(written):
    assert predicate(written) == predicate("n > 1")


@pytest.mark.parametrize(
    ("operation", "arguments", "expected"),
    [
        (Op.EQ, (True, 1), False),
        (Op.NE, ("1", 1), True),
        (Op.LT, (False, True), None),
        (Op.LT, ("1", 2), None),
        (Op.CONTAINS, (12, 1), None),
        (Op.EQ, ({"a": [Decimal("1.0")], "b": None}, {"a": [1]}), True),
        (Op.EQ, ({"a": [True]}, {"a": [1]}), False),
        (Op.EQ, ([{"a": None}], [{}]), True),
        (Op.NE, ([OPEN], [1]), None),
        (Operation.AT_LEAST, (2, True, None, False), None),
        (Operation.AT_LEAST, (2, True, False, False), False),
        (Operation.AT_LEAST, (2, True, None, True), True),
        (Operation.ADD, (OPEN, 1), OPEN),
        (Operation.ADD, (OPEN, None), None),
        (Operation.ADD, (Decimal("0.1"), 10**30), Decimal(f"{10**30}.1")),
        (Operation.ROUND, (Decimal("-2.5"), 0, "half_up"), -3),
        (Operation.ROUND, (Decimal("-2.99"), 1, "down"), Decimal("-2.9")),
        (Operation.INSTANT, ("noon",), None),
        (Operation.INSTANT, ("1970-01-01T00:00:01.25Z",), Decimal("1.25")),
        (Operation.TIMESTAMP, (10**13,), OPEN),
        (Operation.SECONDS, ("-P1W1DT1H1M1.5S",), Decimal("-694861.5")),
        (Operation.SECONDS, ("P1M",), OPEN),
        (Operation.SECONDS, ("P1Y",), OPEN),
        (Operation.DURATION, (-90,), "-PT90S"),
        (Operation.DURATION, (0,), "PT0S"),
        (Operation.SHA256, ("abc", True), "ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0="),
        (Operation.BOUNDED, (-(2**127),), -(2**127)),
        (Operation.TRUTHY, (0,), False),
        (Operation.TRUTHY, (None,), None),
        (Operation.TRUTHY, (OPEN,), None),
        (Operation.APPEND, (OPEN, 1), OPEN),
        (Operation.POSITION, ("b", ["a", "b"]), 1),
        (Operation.POSITION, ("c", ["a", "b"]), None),
        (Operation.DISTINCT, ([1, OPEN], (), False), None),
        (Operation.FOLDED, ("ÉaZ",), "Éaz"),
        (Operation.TRIMMED, ("\v\u00a0a \r",), "\u00a0a"),
        (Operation.DISTINCT, ([None, None], (), False), None),
        (Operation.DISTINCT, ([None], (), False), True),
        (Operation.DISTINCT, ([1, OPEN, 1], (), False), False),
    ],
)
def test_operations(operation, arguments, expected):
    result = MEANINGS[operation](*arguments)
    assert (result, isinstance(result, bool)) == (expected, isinstance(expected, bool))


def test_constants_are_equal_when_their_values_are():
    assert Constant([Decimal("1.0")]) == Constant([1])
    assert len({Constant(each) for each in (1, True, "1", [1], [True], OPEN, "open")}) == 7
