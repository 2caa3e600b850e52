"""Witnesses and verdicts, held to random call sequences. The benchmark runs thousands of pairs."""

from collections import Counter

from benchmarks import witnesses
from benchmarks.random_calls import are_told_apart, harmed
from ess.testing.dice import SeededDice
from tests.support import kiln

SEEDS = (2, 4, 5, 6)


def test_the_three_properties_hold():
    counts = sum(map(witnesses.tally, SEEDS), Counter())
    assert counts["witnessed"] >= 10
    assert [each for each in (*witnesses.FAULTS, witnesses.NO_WITNESS) if counts[each]] == []


def test_random_sequences_see_what_they_are_there_to_see():
    stricter, counting = kiln("height > 50", "height > 2"), kiln("increment: 1", "increment: 2")
    assert harmed(kiln(), stricter, SeededDice(0)) == {"callers"}
    assert harmed(stricter, kiln(), SeededDice(0)) == set()
    assert harmed(kiln(), counting, SeededDice(0)) == {"readers"}
    assert are_told_apart(stricter, kiln(), SeededDice(0))
    assert not are_told_apart(kiln(), kiln("height > 50", "height >= 51"), SeededDice(0))
