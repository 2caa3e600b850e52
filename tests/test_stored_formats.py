"""Files that a release wrote. Every later one must open them, so they are never written again."""

import json
from pathlib import Path

import ess as api
from ess.target import Interpreter
from tests.support import answer, ess

STORED = Path(__file__).parent / "stored_formats"
SPEC = STORED / "library-1"


def test_a_suite():
    suite, model = api.read_suite(STORED / "suite-1.json"), api.load(SPEC)
    assert suite.provenance.spec_digest == model.digest
    assert (
        suite.scenarios.keys()
        == json.loads((STORED / "suite-1.json").read_text(encoding="utf-8"))["scenarios"].keys()
    )
    assert api.run(suite, Interpreter(model)).passed


def test_a_suite_in_the_rust_tools_format():
    suite = api.read_suite(STORED / "conformance-1.json")
    assert api.run(suite, Interpreter(api.load(STORED / "before-1.yaml"))).passed
    assert not api.run(suite, Interpreter(api.load(STORED / "after-1.yaml"))).passed


def test_evidence():
    words = (
        "--suite",
        STORED / "suite-1.json",
        "--evidence",
        STORED / "evidence-1.jsonl",
        "--implementation",
        "ess-interpreter",
    )
    assert {each["standing"] for each in answer("conform", "status", *words)["scenarios"].values()} == {
        "passed"
    }


def test_acknowledgements():
    gate = (
        "diff",
        "--from",
        STORED / "before-1.yaml",
        "--to",
        STORED / "after-1.yaml",
        "--fail-on",
        "breaking",
    )
    assert ess(*gate).exit_code == 4
    assert ess(*gate, "--acknowledgements", STORED / "acknowledgements-1.json").exit_code == 0


# As release 0.1.0 wrote them, untouched. The evidence is of a service that was built to `after`.
RELEASED = STORED / "0.1.0"
PAIR = ("--from", RELEASED / "before", "--to", RELEASED / "after")


def test_a_released_suite_opens_whole():
    suite = api.read_suite(RELEASED)
    written = json.loads((RELEASED / "suite.json").read_text(encoding="utf-8"))["scenarios"]
    assert {name: len(each.steps) for name, each in suite.scenarios.items()} == {
        name: len(each["steps"]) for name, each in written.items()
    }
    assert api.run(suite, Interpreter(api.load(RELEASED / "before"))).passed
    assert answer("impact", *PAIR, "--suite", RELEASED)["invalidation"]["scenarios"]


def test_released_evidence_opens_whole_and_is_appended_to(tmp_path):
    stored = (RELEASED / "evidence.jsonl").read_bytes()
    (tmp_path / "log").write_bytes(stored)
    words = ("--suite", RELEASED, "--path", RELEASED / "before", "--evidence", tmp_path / "log")
    assert ess("conform", "run", *words, "--target", "model").exit_code == 0
    judged = json.loads(ess("conform", "status", *words, "--format", "json").stdout)
    recorded = {each["scenario"]: each["status"] for each in map(json.loads, stored.splitlines())}
    assert {name: each["standing"] for name, each in judged["scenarios"].items()} == recorded
    assert {"passed", "failed"} <= set(recorded.values())
    assert judged["implementations"] == [{"name": "vélos", "version": "1.4"}]
    assert (tmp_path / "log").read_bytes().startswith(stored)


def test_released_acknowledgements_still_hold():
    gate = ("diff", *PAIR, "--fail-on", "breaking")
    assert ess(*gate).exit_code == 4
    assert ess(*gate, "--acknowledgements", RELEASED / "acknowledgements.json").exit_code == 0
