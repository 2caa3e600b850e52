"""Every pair of these types, proved, and compared with what each admits of a pool of values."""

from decimal import Decimal

import pytest

from ess.compiler import load_texts
from ess.compiler.type_expressions import parse_type
from ess.delta.findings import Unproved
from ess.delta.type_proofs import compare_types
from ess.semantics.values import misfit

MODEL = load_texts(
    {
        "k.yaml": """
system: k
types:
  - {name: k.Small, kind: newtype, of: Integer, invariants: [value >= 0, value <= 9]}
  - {name: k.Ab, kind: newtype, of: String, alphabet: ab}
  - {name: k.Abc, kind: newtype, of: String, alphabet: abc}
  - {name: k.Led, kind: newtype, of: String, prefix: a}
  - {name: k.Only, kind: newtype, of: String, invariants: [{value: {in: [a, ab]}}]}
  - {name: k.Pair, kind: enum, variants: [a, ab]}
  - {name: k.Point, kind: struct, fields: [{name: x, type: k.Small}]}
  - {name: k.Loose, kind: struct, fields: [{name: x, type: Integer}]}
  - {name: k.Spot, kind: struct, fields: [{name: x, type: k.Small}, {name: y, type: Optional<Integer>}]}
  - {name: k.Both, kind: struct, fields: [{name: x, type: k.Small}, {name: y, type: Integer}]}
  - name: k.Rising
    kind: struct
    fields: [{name: x, type: Integer}, {name: y, type: Integer}]
    invariants: [{x: {gt: {fact: y}}}]
  - {name: k.One, kind: union, tag: is, variants: {N: k.Small}}
  - {name: k.Wide, kind: union, tag: is, variants: {N: Integer}}
  - {name: k.Two, kind: union, tag: is, variants: {N: k.Small, None: null}}
  - {name: k.Unit, kind: union, tag: is, variants: {N: null}}
  - {name: k.Tagged, kind: union, tag: as, variants: {N: k.Small}}
"""
    }
)
UUID = "00000000-0000-4000-8000-000000000001"
FAMILIES = {
    "scalars": (
        "Integer Decimal k.Small Optional<k.Small> String k.Ab k.Abc k.Led k.Only k.Pair",
        [None, -1, 1, Decimal("0.5"), "a", "ab", "aa", "b", "c", "ac", "a~", "~"],
    ),
    "structs": (
        "k.Point k.Loose k.Spot k.Both k.Rising",
        [{"x": x} | rest for x in (-1, 1) for rest in ({}, {"y": -2}, {"y": 5})],
    ),
    "unions": (
        "k.One k.Wide k.Two k.Unit k.Tagged",
        [
            {"is": "N", "value": 1},
            {"is": "N", "value": -1},
            {"is": "None"},
            {"is": "N"},
            {"as": "N", "value": 1},
        ],
    ),
    "collections": (
        "List<k.Small> List<Integer> Map<String,k.Small> Map<String,Integer> Map<Uuid,Integer>",
        [[1], [-1], *({key: value} for key in ("a", UUID) for value in (1, -1))],
    ),
}
UNDECIDED = {
    *(("Map<Uuid,Integer>", other) for other in ("Map<String,k.Small>", "Map<String,Integer>")),
    *(("k.Only", other) for other in ("k.Ab", "k.Abc")),
}


def proved(old, new):
    return compare_types(MODEL, parse_type(old), MODEL, parse_type(new), "it")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_side_has_a_witness_exactly_when_it_has_a_value_of_its_own(family):
    names, pool = FAMILIES[family][0].split(), FAMILIES[family][1]
    admitted = {
        name: {at for at, value in enumerate(pool) if not misfit(MODEL, parse_type(name), value)}
        for name in names
    }
    for at, new in enumerate(names):
        for old in names[:at]:
            proof = proved(old, new)
            assert isinstance(proof, Unproved) == ((new, old) in UNDECIDED), (old, new, proof)
            if not isinstance(proof, Unproved):
                assert (proof.lost is not None) == bool(admitted[old] - admitted[new]), (old, new, proof)
                assert (proof.gained is not None) == bool(admitted[new] - admitted[old]), (old, new, proof)


@pytest.mark.parametrize(
    ("old", "new", "gained"),
    [
        ("k.Both", "k.Spot", {"it.y": None}),
        ("k.Point", "k.Spot", {"it.y": 1}),
        ("k.One", "k.Wide", {"it.value": -1}),
        ("k.One", "k.Two", {"it": {"is": "None"}}),
        ("Map<String,k.Small>", "Map<String,Integer>", {"it.key": -1}),
    ],
)
def test_a_witness_points_at_the_part_that_differs(old, new, gained):
    assert proved(old, new).gained == gained
