"""Command lines that were written for the Rust tool, and the two ways to name a specification."""

from pathlib import Path

import pytest

import ess as api
from tests.support import PAIR, answer, ess

BELL = """\
system: bell
domain: bell.tower
events: [{name: bell.tower.Rung}]
commands:
  - {name: bell.tower.Ring, outcomes: [{name: rung, emits: [bell.tower.Rung]}]}
"""
SYNTHESIZE = ("verify", "conform", "synthesize", "--path", "spec")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spec").mkdir()
    Path("spec/system.yaml").write_text(BELL)


@pytest.mark.parametrize(
    "words",
    [
        ("validate",),
        ("compile",),
        ("graph",),
        ("conform", "synthesize"),
        ("conform", "run", "--target", "interpreted"),
        ("conform", "status", "--evidence", "log", "--now", "2030-01-01"),
        ("diff", "--from", "spec"),
        ("impact", "--from", "spec"),
    ],
    ids=" ".join,
)
def test_the_specification_is_an_argument_or_an_option(words):
    bare, named = ess(*words, "spec"), ess(*words, "--path", "spec")
    assert (bare.exit_code, bare.stdout) == (named.exit_code, named.stdout)
    assert bare.exit_code in (0, 4)
    assert ess(*words, "spec", "--path", "spec").exit_code == 2


def test_the_specification_is_by_default_the_current_folder(monkeypatch):
    assert ess("conform", "run", "--target", "model").exit_code == 2
    monkeypatch.chdir("spec")
    assert answer("conform", "run", "--target", "model")["status"] == "passed"


def test_out_is_a_json_file_or_a_folder():
    Path("old.json").mkdir()
    for out in ("a/suite.JSON", "b", "old.json"):
        assert ess(*SYNTHESIZE, "--target", "ir", "--out", out).exit_code == 0
    assert {str(path) for path in Path().glob("*/suite.*")} == {
        "a/suite.JSON",
        "b/suite.json",
        "old.json/suite.json",
    }


def test_compact_is_the_same_suite_on_one_line():
    ess(*SYNTHESIZE, "--out", "one.json", "--compact")
    assert len(Path("one.json").read_text().splitlines()) == 1
    assert api.read_suite("one.json") == api.synthesize(api.load("spec"))


def test_check_compares_and_never_writes():
    check, file = (*SYNTHESIZE, "--out", "suite.json", "--check"), Path("suite.json")
    assert (ess(*check).exit_code, file.exists()) == (4, False)
    ess(*SYNTHESIZE, "--out", file)
    file.write_bytes(stored := file.read_bytes().replace(b"\n", b"\r\n"))
    assert ess(*check).exit_code == 0
    Path("spec/system.yaml").write_text(BELL.replace("rung,", "struck,"))
    assert (ess(*check).exit_code, file.read_bytes()) == (4, stored)


def test_compile_writes_its_json():
    printed = ess("specify", "compile", "--path", PAIR[1], "--format", "json", "--out", "model.json").stdout
    assert Path("model.json").read_text() == printed


@pytest.mark.parametrize(
    ("requires", "status"), [("ess 0.40", 0), ("ess 0.98.1", 0), ("ess 0.100", 1), ("ess 2.0", 1), ("any", 1)]
)
def test_strict_requires_goes_anywhere(requires, status):
    manifest = f"format: ess-inputs/2\nrequires: {requires}\nspecification: [system.yaml]\nscenarios: []\n"
    Path("spec/ess-inputs.yaml").write_text(manifest)
    assert [each["code"] for each in answer("validate", "spec")["warnings"]] == ["unmet_requirement"] * status
    for words in (
        ("specify", "validate", "spec"),
        ("verify", "diff", "--from=spec", "--to=spec"),
        SYNTHESIZE,
    ):
        for place in (0, 1, len(words)):
            assert ess(*words[:place], "--strict-requires", *words[place:]).exit_code == status


def test_strict_fails_a_run_whose_suite_leaves_something_out():
    run = ("verify", "conform", "run", "spec", "--target", "interpreted")
    assert ess(*run, "--strict").exit_code == 0
    never = "{name: never, when: {all: [n > 1, n < 1]}, emits: [bell.tower.Rung]}"
    guarded = f"input: [{{name: n, type: Integer}}], outcomes: [{never}, "
    Path("spec/system.yaml").write_text(BELL.replace("outcomes: [", guarded))
    assert [ess(*run, *flag).exit_code for flag in ([], ["--allow-incomplete"], ["--strict"])] == [0, 0, 3]


@pytest.mark.parametrize("words", [("--target", "go"), ("--suite-format", "5"), ("--component", "c")])
def test_what_is_not_honoured_is_refused(words):
    assert ess(*SYNTHESIZE, "--out", "out", *words).exit_code == 2
