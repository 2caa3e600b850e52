"""Authored scenarios are owed, exercised and kept as evidence like any other."""

import json
import shutil

import pytest

import ess as library
from ess.target import Interpreter
from tests.authored.conftest import FARES, FITTER, HIRE, LATE, WORN, edit, hire, named
from tests.support import answer, ess, git

pytest_plugins = ["pytester"]
AUTHORED = ("spec", "--scenarios", "spec")
BY_MODEL = ("--evidence", "log", "--implementation", "ess-interpreter")
OF_FARES = f"scenarios/{FARES}.yaml"


def authored(names):
    return [name.rpartition("/")[2] for name in names if "/authored/" in name]


def standing(*words):
    found = json.loads(ess("conform", "status", *words, *BY_MODEL, "--format", "json").stdout)
    return {name: each["standing"] for name, each in found["scenarios"].items()}


def test_an_edit_of_the_file_voids_its_evidence_and_no_other(spec):
    ess("conform", "run", *AUTHORED, "--target", "model", "--evidence", "log")
    ess("conform", "synthesize", *AUTHORED, "--out", "suite.json")
    edit(spec / OF_FARES, "type:", "# A comment.\ntype:")
    assert set(standing(*AUTHORED).values()) == {"passed"}
    edit(spec / OF_FARES, "km: 7", "km: 8")
    assert [name for name, each in standing(*AUTHORED).items() if each != "passed"] == [named(FARES)]
    assert "its file has changed since it last ran" in ess("conform", "status", *AUTHORED, *BY_MODEL).stdout
    stale = ess("conform", "status", *AUTHORED, *BY_MODEL, "--suite", "suite.json")
    assert (stale.exit_code, f"does not have `{named(FARES)}` as its file now does" in stale.stderr) == (
        1,
        True,
    )
    failed = ess("conform", "run", *AUTHORED, "--target", "model")
    assert (failed.exit_code, f"claimed:  spec/{OF_FARES}:39:" in failed.stdout) == (1, True)


@pytest.mark.parametrize(
    ("swaps", "exercised"),
    [
        (("subject.km + input.km", "input.km"), [FARES]),
        (("km < 0", "km < 1"), [FARES]),
        (("[km desc]", "[km]"), [FARES, FITTER, LATE, WORN]),
        (("{name: recall, from: [Out]", "{name: recall, from: [Docked, Out]"), [LATE]),
        (("may: [hire.bikes.Add]", "may: []"), [FARES]),
    ],
)
def test_a_change_exercises_the_scenarios_that_evaluate_it(swaps, exercised):
    found = library.impact(hire(), hire(*swaps), scenarios=HIRE, prove=False)
    assert authored(found.exercised) == exercised
    assert found.exercised.keys() <= found.owed.keys()


def test_a_scenario_that_the_new_revision_refuses_is_dropped_and_cannot_be_run(spec):
    shutil.copytree(spec, "old")
    edit(spec / "system.yaml", "name: declined", "name: bounced")
    assert "has no outcome `declined`" in ess("impact", "--from", "old", "--to", *AUTHORED).stdout
    assert ess("conform", "run", *AUTHORED, "--from", "old", "--target", "model").exit_code == 1
    edit(spec / f"scenarios/{FITTER}.yaml", "outcome: declined", "outcome: bouncd")
    assert "did you mean `bounced`" in ess("impact", "--from", "old", "--to", *AUTHORED).stderr


def test_a_file_that_was_edited_or_added_since_a_git_revision_is_due(spec):
    edit(spec / "ess-inputs.yaml", f"  - scenarios/{WORN}.yaml\n", "")
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(spec.parent, *words)
    shutil.copy(HIRE / "ess-inputs.yaml", spec)
    edit(spec / OF_FARES, "km: 4}", "km: 5}", "km: 7}", "km: 8}")
    edit(spec / f"scenarios/{LATE}.yaml", "stays out", "is late")
    found = answer("impact", "--against", "HEAD", *AUTHORED)
    assert (authored(found["exercised"]), authored(found["new"])) == ([FARES, LATE], [WORN])
    ran = library.run_from("HEAD", "spec", Interpreter(hire()), scenarios="spec", scope="exercised")
    assert (list(ran.results), ran.passed) == ([named(FARES), named(LATE), named(WORN)], True)


def test_author_writes_them_alone_which_is_no_whole_suite(spec):
    assert answer("verify", "conform", "author", "--path", *AUTHORED, "--out", "a.json")["scenarios"] == 4
    assert (
        ess("conform", "run", "spec", "--suite", "a.json", "--target", "model", "--evidence", "log").exit_code
        == 0
    )
    judged = ess("conform", "status", "--suite", "a.json", *BY_MODEL)
    assert (judged.exit_code, "authored scenarios alone" in judged.stdout) == (4, True)


def test_pytest_makes_a_test_of_each(pytester):
    pytester.makepyfile(f"""
        import ess, ess.target, ess.testing, pytest

        @pytest.fixture
        def target():
            return ess.target.Interpreter(ess.load({str(HIRE)!r}))

        test_hire = ess.testing.conformance({str(HIRE)!r}, scenarios={str(HIRE)!r})
    """)
    pytester.runpytest_inprocess("-k", "bikes/authored").assert_outcomes(passed=4)
