from decimal import Decimal

import pytest

import ess
from ess.compiler import load_texts
from ess.delta import Verdict
from ess.logic import Undecided
from tests.support import kiln

TYPES = """
system: k
types:
  - {name: k.Small, kind: newtype, of: Integer, invariants: [value >= 0, value <= 9]}
  - {name: k.Whole, kind: newtype, of: Integer}
  - {name: k.Code, kind: newtype, of: String, prefix: a, alphabet: ab}
  - {name: k.Pair, kind: enum, variants: [a, ab]}
  - {name: k.Odd, kind: enum, variants: [a, c]}
  - {name: k.Point, kind: struct, fields: [{name: x, type: k.Small}]}
  - {name: k.Spot, kind: struct, fields: [{name: x, type: Integer}, {name: y, type: Optional<Integer>}]}
  - {name: k.Tree, kind: struct, fields: [{name: more, type: List<k.Tree>}]}
  - {name: k.Bush, kind: struct, fields: [{name: more, type: List<k.Bush>}]}
  - {name: k.Box, kind: struct, fields: [{name: it, type: "%s"}, {name: other, type: "%s"}], invariants: [%s]}
"""


def box(of, invariant=""):
    return load_texts({"k.yaml": TYPES % (of, of if invariant else "String", invariant)})


def proof(before, after):
    (change,) = ess.diff(before, after)
    return change.proof or change.unproved


@pytest.mark.parametrize(
    ("old", "new", "relation", "gained"),
    [
        ("Integer", "Decimal", "expanded", {"it": Decimal("0.5")}),
        ("Integer", "Optional<Integer>", "expanded", {"it": None}),
        ("Integer", "k.Whole", "equivalent", None),
        ("k.Small", "Integer", "expanded", {"it": -1}),
        ("List<k.Small>", "List<k.Whole>", "expanded", {"it.0": -1}),
        ("Uuid", "String", "expanded", {"it": "value"}),
        ("k.Pair", "k.Code", "expanded", ...),
        ("k.Odd", "k.Code", "incomparable", ...),
        ("k.Point", "k.Spot", "expanded", {"it.x": -1}),
        ("k.Tree", "k.Bush", "equivalent", None),
        ("Boolean", "Integer", "incomparable", {"it": 1}),
        ("String", "Json", "expanded", ...),
    ],
)
def test_types(old, new, relation, gained):
    forward, backward = proof(box(old), box(new)), proof(box(new), box(old))
    assert forward.relation == relation
    assert gained in (..., forward.gained)
    assert (backward.gained, backward.lost) == (forward.lost, forward.gained)


@pytest.mark.parametrize(
    ("of", "old", "new", "relation"),
    [
        ("Integer", "it > 0", "it >= 1", "equivalent"),
        ("Decimal", "it > 0", "it >= 1", "narrowed"),
        ("k.Small", "it < 10", "it < 50", "equivalent"),
        ("Optional<Integer>", "always", "{any: [it > 0, it <= 0]}", "narrowed"),
        ("k.Pair", "it != a", "it == ab", "equivalent"),
        ("String", "{it: {starts_with: ab}}", "{it: {starts_with: a}}", "expanded"),
        ("String", "{it: {starts_with: ab}}", "it.count >= 2", "expanded"),
        (
            "Timestamp",
            "{it: {gt: '2030-01-01T01:00:00+01:00'}}",
            "{it: {gte: '2030-01-01T00:00:00Z'}}",
            "expanded",
        ),
        ("Integer", "{it: {lt: {fact: other}}}", "{it: {ne: {fact: other}}}", "expanded"),
        (
            "List<Integer>",
            "{forall: {in: it, as: x, that: x > 0}}",
            "{exists: {in: it, as: x, that: x > 0}}",
            "incomparable",
        ),
    ],
)
def test_invariants(of, old, new, relation):
    assert proof(box(of, old), box(of, new)).relation == relation


def test_a_witness_holds_only_what_is_read():
    assert proof(kiln(), kiln("height >= 1", "height >= 3")) == ess.Proof(lost={"height": 1})


def test_a_guard_on_the_subject():
    before = kiln(
        "when: level == 0",
        "when: level == 1",
        "when_subject_state: Wet",
        "when_subject: {predicate: [state == Wet, firings < 2]}",
    )
    assert proof(before, kiln("when: level == 0", "when: level == 1")).gained == {
        "firings": 2,
        "state": "Wet",
    }


def test_what_is_not_modelled_has_no_proof_and_says_why():
    change = next(
        each
        for each in ess.diff(kiln(), kiln("height >= 1", "{odd: height}", lenient=True))
        if each.kind == "invariants-changed"
    )
    assert change.proof is None
    assert "not modelled" in change.unproved
    assert len(change.compatibility.dimensions(Verdict.UNKNOWN)) == 3


def test_without_proofs_nothing_is_guessed():
    (change,) = ess.diff(kiln(), kiln("height > 50", "height > 60"), prove=False)
    assert (change.proof, change.compatibility.callers) == (None, "unknown")


def test_a_guard_on_both_the_input_and_the_subject():
    def guarded(most):
        both = f"when: heat < {most}, when_subject_state: Wet"
        return kiln(
            "when_subject_state: Wet",
            both,
            "PotId}]\n    outcomes",
            "PotId}, {name: heat, type: Integer}]\n    outcomes",
        )

    assert proof(guarded(5), guarded(6)) == ess.Proof(gained={"input.heat": 5, "state": "Wet"})


def test_a_guard_on_another_row():
    def guarded(test):
        related = f"when_related: {{via: input.like, predicate: {test}}}"
        return kiln(
            "when: size.height > 50", related, "note, type: Optional<String>", "like, type: k.s.PotId"
        )

    assert proof(guarded("firings > 1"), guarded("firings > 2")) == ess.Proof(lost={"firings": 2})


def test_a_transition_is_proved_by_the_state_that_it_loses():
    assert proof(kiln(), kiln("from: [Wet, Dry]", "from: [Wet]")) == ess.Proof(lost={"state": "Dry"})


def test_a_question_that_the_solver_leaves_open_is_no_proof(monkeypatch):
    monkeypatch.setattr("ess.delta.predicate_proofs.find", lambda *_, **__: Undecided("out of steps"))
    assert proof(kiln(), kiln("height >= 1", "height >= 3")) == "out of steps"
