"""Proofs against every value of a small world."""

import random

import pytest

from ess.delta.findings import Unproved
from ess.delta.predicate_proofs import Side, compare_predicates
from ess.semantics import evaluate, value_at
from tests.logic import finite


@pytest.mark.parametrize("seed", range(8))
def test_no_proof_is_wrong(seed):
    dice, model, decided = random.Random(seed), finite.world(), 0
    for _ in range(40):
        names = finite.some_places(dice)
        scope = {name: finite.PLACES[name][0] for name in names}
        old, new = finite.predicate(dice, names), finite.predicate(dice, names)
        proof = compare_predicates(Side(model, scope, old), Side(model, scope, new))
        if isinstance(proof, Unproved):
            continue
        decided += 1
        for witness, (admits, refuses) in zip(
            (proof.gained, proof.lost), ((new, old), (old, new)), strict=True
        ):
            strays = [
                each
                for each in finite.every_value(names)
                if evaluate(admits, each) and not evaluate(refuses, each)
            ]
            assert (witness is None) == (not strays), (old, new)
            if witness is not None and "day" not in names and "due" not in names:
                assert any(
                    all(value_at(each, path.split(".")) == value for path, value in witness.items())
                    for each in strays
                )
    assert decided >= 30
