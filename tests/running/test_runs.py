"""Runs, their reports, and targets that misbehave."""

import json
import sys
from xml.etree import ElementTree

import pytest

import ess as api
from ess.target import Interpreter, Unsupported
from tests.support import PAIR, answer, ess, kiln, kiln_file

FIRED = "k.s.Fire/outcome/fired"
# It serves the model, and misbehaves once it is asked to begin the scenario `cracked`.
CHILD = """
import os, sys, time, ess
from ess.target import Interpreter, serve
class Flaky(Interpreter):
    def begin_scenario(self, scenario):
        print("chatter")
        if scenario.endswith("cracked"):
            {}
        super().begin_scenario(scenario)
serve(Flaky(ess.load(sys.argv[1])))
"""


@pytest.fixture
def spec(tmp_path):
    return kiln_file(tmp_path / "kiln.yaml")


def test_a_failure_shows_the_step_both_values_and_the_line():
    problem = (
        api.run(api.synthesize(kiln()), Interpreter(kiln("increment: 1", "increment: 2")), model=kiln())
        .results[FIRED]
        .problem
    )
    assert problem.step.startswith("expect in k.s.Pots")
    assert ("`firings` is 1" in problem.expected, "`firings` is 2" in problem.seen) == (True, True)
    assert problem.location.file == "kiln.yaml"


@pytest.mark.parametrize(
    ("mishap", "status"),
    [(Unsupported("no"), "unsupported"), (KeyError("x"), "error"), (SystemExit(0), "error")],
)
def test_only_an_answer_can_pass(mishap, status):
    class Broken(Interpreter):
        def query_view(self, request):
            raise mishap

    run = api.run(api.synthesize(kiln()), Broken(kiln()), only=[FIRED])
    assert (run.results[FIRED].status, run.passed) == (status, False)


@pytest.mark.parametrize(("lag", "passes"), [(3, True), (10**9, False)])
def test_an_eventual_view_is_polled_to_a_deadline(lag, passes):
    class Lagging(Interpreter):
        asked = 0

        def is_settled(self):
            return False

        def query_view(self, request):
            self.asked += request.view == "k.s.Totals"
            result = super().query_view(request)
            return type(result)([]) if request.view == "k.s.Totals" and self.asked <= lag else result

    assert (
        api.run(api.synthesize(kiln()), Lagging(kiln()), only=[FIRED], deadline=30 if passes else 0.02).passed
        is passes
    )


@pytest.mark.parametrize("mishap", ["os._exit(3)", "time.sleep(60)"])
def test_a_program_that_crashes_or_hangs_costs_one_scenario(mishap, spec):
    words = (
        "conform",
        "run",
        "--path",
        spec,
        "--scenario",
        "k.s.Fire/*ed",
        "--target-timeout",
        4,
        "--format",
        "json",
    )
    result = ess(*words, "--target", "process", "--", sys.executable, "-c", CHILD.format(mishap), spec)
    statuses = {name: each["status"] for name, each in json.loads(result.stdout)["results"].items()}
    assert (result.exit_code, statuses) == (3, {"k.s.Fire/outcome/cracked": "error", FIRED: "passed"})


@pytest.mark.parametrize(
    "target", [("process", "--", sys.executable, "-c", "print('hello')"), ("no.such:thing",)]
)
def test_a_target_that_does_not_start(target, spec):
    assert ess("conform", "run", "--path", spec, "--target", *target).exit_code == 2


def test_junit_holds_only_what_ran(spec, tmp_path):
    ess("conform", "synthesize", spec, "--out", tmp_path)
    faulty = kiln_file(tmp_path / "faulty.yaml", "increment: 1", "increment: 2")
    result = ess(
        "conform",
        "run",
        "--suite",
        tmp_path,
        "--path",
        faulty,
        "--target",
        "model",
        "--scenario",
        "k.s.Fire/*ed",
        "--junit",
        tmp_path / "j.xml",
    )
    report = ElementTree.parse(tmp_path / "j.xml")
    assert (result.exit_code, len(report.findall(".//testcase")), len(report.findall(".//failure"))) == (
        1,
        2,
        1,
    )


def test_from_runs_what_is_owed_and_the_witnesses():
    ran = answer("conform", "run", "--from", PAIR[1], "--path", PAIR[3], "--target", "model")["results"]
    impact = answer("impact", *PAIR)
    witnesses = {each["scenario"] for each in impact["witnessed"].values()}
    assert witnesses and ran.keys() == {*impact["invalidation"]["scenarios"], *witnesses}
