"""No output replaces an input, no report outlives its run, and no target takes the run down with it."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

import ess as api
from ess import files
from ess.target import Implementation, Target
from tests.support import answer, ess

HEADER = "system: bell\n"
TOWER = """\
domain: bell.tower
events: [{name: bell.tower.Rung}]
commands:
  - {name: bell.tower.Ring, outcomes: [{name: rung, emits: [bell.tower.Rung]}]}
  - {name: bell.tower.Toll, outcomes: [{name: tolled, emits: [bell.tower.Rung]}]}
"""
RUN = ("conform", "run", "spec")
REPORTS = ("--json", "report.json", "--junit", "report.xml")
PROGRAM = (sys.executable, "-m", "ess")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for folder in ("spec", "old"):
        Path(folder).mkdir()
        Path(folder, "system.yaml").write_text(HEADER)
        Path(folder, "tower.yaml").write_text(TOWER)
    return tmp_path


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def verdicts():
    """What a reader of each report would conclude."""
    junit = ElementTree.parse("report.xml").getroot()
    is_green = junit.get("tests") != "0" == junit.get("errors") == junit.get("failures")
    return json.loads(Path("report.json").read_text())["status"], is_green


@pytest.mark.parametrize(
    "words",
    [
        (*RUN, "--target", "model", "--json", "spec/tower.json"),
        (*RUN, "--target", "model", "--junit", "spec/ess-inputs.yaml"),
        (*RUN, "--target", "model", "--json", "soft.json"),
        (*RUN, "--shard", "0", "--json", "spec/tower.json"),
        (*RUN, "--target", "model", "--json", "hard.json"),
        (*RUN, "--target", "model", "--evidence", "spec/empty.txt"),
        (*RUN, "--target", "model", "--from", "old", "--json", "old/system.yaml"),
        (*RUN, "--target", "model", "--suite", "suite", "--json", "suite/../suite/suite.json"),
        (*RUN, "--target", "model", "--json", "twice", "--evidence", "./twice"),
        (*RUN, "--target", "adapter:Bell", "--json", "adapter.py"),
        (*RUN, "--json", "serve", "--target", "process", "--", "./serve"),
        ("conform", "synthesize", "spec", "--out", "spec/tower.json"),
        ("compile", "spec", "--out", "spec/system.yaml"),
        ("diff", "--from", "old", "--to", "spec", "--acknowledge", "spec/empty.txt"),
        ("impact", "--from", "old", "--to", "spec", "--suite", "suite", "--acknowledge", "suite/suite.json"),
        (*RUN, "--target", "model", "--evidence", "log", "--json", "serve/report.json"),
        ("conform", "synthesize", "spec", "--out", "serve"),
    ],
    ids=" ".join,
)
def test_an_output_that_is_an_input_or_cannot_be_written_is_refused_first(words):
    Path("spec/tower.yaml").rename("spec/tower.json")
    listed = "specification: [system.yaml, tower.json, empty.txt]"
    Path("spec/ess-inputs.yaml").write_text(f"format: ess-inputs/1\n{listed}\nscenarios: []\n")
    Path("spec/empty.txt").touch()
    Path("soft.json").symlink_to("spec/tower.json")
    Path("hard.json").hardlink_to("spec/tower.json")
    Path("adapter.py").write_text("Bell = None\n")
    Path("serve").write_text("#!/bin/sh\n")
    assert ess("conform", "synthesize", "spec", "--out", "suite").exit_code == 0
    before = contents()
    assert ess(*words).exit_code == 2
    assert contents() == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--target", "missing:target"), "could not start"),
        (("--target", "model", "--target-dir", "nowhere"), "not a folder"),
        (("--target", "model", "--suite", "nothing.json"), "No such file"),
        (("--target", "model", "--scenario", "none"), "no scenario matches"),
        (("--target", "model", "--from", "old/tower.yaml"), "no file has a `system`"),
        (("--target", "model", "--shard", "5/4"), "is not I/N"),
        (("--tagret", "model"), "--tagret"),
        (("--target", "model", "--evidence", "spec/tower.yaml"), "would replace the input"),
        (("--target", "model", "--report-format", "2"), "leave out --report-format"),
    ],
)
def test_a_green_report_does_not_outlive_a_run_that_cannot_start(words, cause):
    ess(*RUN, *REPORTS, "--target", "model")
    assert verdicts() == ("passed", True)
    assert ess(*RUN, *REPORTS, *words).exit_code in (1, 2)
    assert verdicts() == ("error", False)
    assert cause in json.loads(Path("report.json").read_text())["unfinished"]


class Ringer(Target):
    """It does what a test has set as its `trouble` when it is asked to ring, and then answers."""

    implementation = Implementation(os.fsdecode(b"sonn\xe9"), "1")
    trouble = None

    def begin_scenario(self, scenario):
        pass

    def execute_command(self, request):
        if request.command.endswith("Ring"):
            type(self).trouble()
        return api.target.CommandResult(
            "rung" if request.command.endswith("Ring") else "tolled", [api.target.Event("bell.tower.Rung")]
        )


def raising(mishap):
    def trouble():
        raise mishap

    return trouble


def swallow_and_answer_late():
    with contextlib.suppress(BaseException):
        time.sleep(60)


def spin():
    while True:
        with contextlib.suppress(Exception):
            time.sleep(0.001)


class Unspeakable(Exception):
    def __str__(self):
        raise ValueError


def troubled(trouble, monkeypatch, *words):
    monkeypatch.setattr(Ringer, "trouble", trouble)
    return ess(*RUN, *REPORTS, "--target", f"{__name__}:Ringer", *words)


def statuses():
    return [each["status"] for each in json.loads(Path("report.json").read_text())["results"].values()]


@pytest.mark.parametrize(
    "mishap",
    [
        asyncio.CancelledError(),
        SystemExit(0),
        GeneratorExit(),
        BaseExceptionGroup("tasks", [asyncio.CancelledError()]),
        OSError(os.fsdecode(b"caf\xe9.db")),
        Unspeakable(),
    ],
    ids=lambda mishap: type(mishap).__name__,
)
def test_whatever_a_target_raises_costs_one_scenario(mishap, monkeypatch):
    assert troubled(raising(mishap), monkeypatch, "--evidence", "log", "-v").exit_code == 3
    assert (statuses(), verdicts()) == (["error", "passed"], ("error", False))
    assert "1 passed, 1 error" in ess("conform", "status", "spec", "--evidence", "log").stdout


@pytest.mark.parametrize("hang", [lambda: asyncio.run(asyncio.sleep(60)), swallow_and_answer_late, spin])
def test_a_python_target_that_hangs_costs_one_scenario(hang, monkeypatch):
    result = troubled(hang, monkeypatch, "--target-timeout", "0.3", "--scenario", "*Ring*")
    assert (result.exit_code, statuses()) == (3, ["error"])
    assert "no answer within 0.3 s" in result.stdout


def slow_to_start():
    time.sleep(1.2)
    return Ringer()


def test_a_factory_has_longer_than_an_answer():
    words = ("--target", f"{__name__}:slow_to_start", "--target-timeout", "1", "--scenario", "*Toll*")
    assert ess(*RUN, *words).exit_code == 0


def test_a_factory_that_hangs_does_not_start(monkeypatch):
    monkeypatch.setattr("ess.cli.targets._START_SECONDS", 0)
    result = ess(*RUN, "--target", f"{__name__}:spin", "--target-timeout", "0.1")
    assert (result.exit_code, "no answer within" in result.stderr) == (2, True)


def test_a_target_that_cannot_be_interrupted_ends_the_process():
    Path("deaf.py").write_text(
        "import signal, time\n"
        "from ess.conform import checked\n"
        "from ess.target import Implementation\n"
        "checked._GRACE_SECONDS = 0\n"
        "class Deaf:\n"
        "    implementation, execute_command = Implementation('deaf', '1'), None\n"
        "    def begin_scenario(self, scenario):\n"
        "        signal.signal(signal.SIGALRM, signal.SIG_IGN)\n"
        "        time.sleep(600)\n"
    )
    words = [*PROGRAM, *RUN, *REPORTS, "--target", "deaf:Deaf", "--target-timeout", "0.5"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 3
    assert ("could not be interrupted" in done.stderr, verdicts()) == (True, ("error", False))


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupted_run_leaves_no_green_report(sent, status, monkeypatch):
    troubled(lambda: None, monkeypatch)
    assert verdicts() == ("passed", True)
    trouble = raising(KeyboardInterrupt()) if sent == signal.SIGINT else lambda: signal.raise_signal(sent)
    assert (troubled(trouble, monkeypatch).exit_code, verdicts()) == (status, ("error", False))


def test_a_target_that_changes_folder_does_not_move_the_reports(monkeypatch, project):
    troubled(lambda: os.chdir("old"), monkeypatch, "--evidence", "log")
    os.chdir(project)
    assert (verdicts(), len(Path("log").read_text().splitlines())) == (("passed", True), 2)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_the_reports_are_written_when_standard_output_is_lost():
    with Path("/dev/full").open("w") as full:
        words = [*PROGRAM, *RUN, *REPORTS, "--target", "model"]
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: No space left on device\n")
    assert verdicts() == ("passed", True)


def test_a_file_that_is_being_written_has_no_name_for_a_kill_to_leave():
    if files._nameless_file(Path(), 0o600) is None:
        pytest.skip("this file system has no nameless files")
    before, meanwhile = contents(), []

    def pieces():
        yield b"x" * 2 * files.MEGABYTE
        meanwhile.append(contents())

    files.write_atomically(Path("big"), pieces())
    assert (meanwhile, contents().keys() - before.keys()) == ([before], {Path("big")})


def test_a_latin_1_file_name_is_reported():
    Path(os.fsdecode(b"spec/caf\xe9.yaml")).write_text(
        "domain: bell.cafe\nevents: [{name: bell.cafe.Opened}]\n"
    )
    (change, *_) = answer("diff", "--from", "old", "--to", "spec")["changes"]
    assert change["location"]["after"]["file"] == "caf\\udce9.yaml"
    for kind in ("text", "markdown", "github", "html"):
        assert "caf\\udce9.yaml" in ess("impact", "--from", "old", "--to", "spec", "--format", kind).stdout


def test_text_cannot_be_reversed_on_a_page():
    Path("spec/system.yaml").write_text(HEADER + 'summary: "safe \\u202e<b>efasnu\\u2066"\n')
    page = ess("impact", "--from", "old", "--to", "spec", "--format", "html").stdout
    assert "\\u202e&lt;b&gt;efasnu\\u2066" in page
    assert not {"\u202e", "\u2066"} & set(page)
