"""Predicates as they are written, evaluated in three values."""

from decimal import Decimal

import pytest

from ess.compiler import load_texts
from ess.semantics import evaluate

FIELDS = {
    "n": "Integer",
    "m": "Optional<Integer>",
    "d": "Decimal",
    "s": "String",
    "xs": "List<Integer>",
    "t": "Timestamp",
    "u": "Timestamp",
}
FACTS = {
    "n": 2,
    "m": None,
    "d": Decimal("0.1"),
    "s": "é-b",
    "xs": [1, 2],
    "t": "2030-01-01T01:00:00+01:00",
    "u": "2030-01-01T00:00:00Z",
}


def predicate(written):
    fields = ", ".join(f"{{name: {name}, type: {of}}}" for name, of in FIELDS.items())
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
        ("t == u", True),
        ("t > u - 90m", True),
    ],
)
def test_truth(written, truth):
    assert evaluate(predicate(written), FACTS) is truth


@pytest.mark.parametrize("written", ["[n > 1]", "{all: [n > 1]}", "not not n > 1", "{n: {gt: 1}}", "n>1.0"])
def test_spellings_of_one_predicate(written):
    assert predicate(written) == predicate("n > 1")
