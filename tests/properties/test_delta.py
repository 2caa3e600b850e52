"""Properties of deltas and suites, over generated specifications and edits."""

import os
import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

import ess
from ess.delta import compare
from ess.testing import revisions, specifications
from ess.testing.dice import SeededDice
from ess.testing.editing import rearranged
from tests.support import EXAMPLES, PAIR

MIRRORS = {"added": "removed", "removed": "added"}


@settings(max_examples=40)
@given(specifications(), st.integers())
def test_the_order_of_files_and_declarations_means_nothing(specification, seed):
    model, again = specification.model, rearranged(specification, SeededDice(seed)).model
    assert compare(model, model) == compare(model, again) == ()
    assert model.digest == again.digest


@settings(max_examples=4)
@given(specifications(), st.integers())
def test_nor_does_it_to_the_suite(specification, seed):
    assert ess.synthesize(specification.model) == ess.synthesize(
        rearranged(specification, SeededDice(seed)).model
    )


@settings(max_examples=80)
@given(revisions())
def test_a_delta_is_empty_exactly_when_the_models_are_equal_and_reversing_mirrors_it(revision):
    before, after = revision.before.model, revision.after.model
    forward, backward = compare(before, after), compare(after, before)
    assert (before == after) == (not forward)
    assert len({change.id for change in forward}) == len(forward) == len(backward)
    for change in forward:
        head, dash, verb = change.aspect.rpartition("-")
        mirror = (
            change.subject,
            change.part,
            head + dash + MIRRORS.get(verb, verb),
            change.member,
            change.after,
            change.before,
        )
        assert mirror in [
            (each.subject, each.part, each.aspect, each.member, each.before, each.after) for each in backward
        ]


def test_output_does_not_depend_on_the_hash_seed():
    words = [sys.executable, "-m", "ess", "impact", *PAIR, "--format", "json"]
    assert (
        len({subprocess.check_output(words, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "123"})
        == 1
    )


def test_nor_does_a_thorough_suite(tmp_path):
    for seed in "12":
        words = [
            sys.executable,
            "-m",
            "ess",
            "conform",
            "synthesize",
            EXAMPLES / "kiln.yaml",
            "--thorough",
            "--out",
            tmp_path / seed,
        ]
        subprocess.run(words, env=os.environ | {"PYTHONHASHSEED": seed}, check=True, capture_output=True)
    assert (tmp_path / "1/suite.json").read_bytes() == (tmp_path / "2/suite.json").read_bytes()
