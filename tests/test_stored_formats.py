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
