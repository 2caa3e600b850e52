"""The example service passes its suite, and each bug planted in it fails the scenario one would expect."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support import EXAMPLES, LIBRARY, ess, replaced

BUGS = [
    ("lending.py", "MOST_LOANS = 2", "MOST_LOANS = 3", "library.lending.Borrow/outcome/at-the-limit"),
    ("lending.py", "FINE_CENTS = 50", "FINE_CENTS = 5", "library.lending.ChargeFine/outcome/charged"),
    ("lending.py", "reverse=True", "reverse=False", "library.lending.OpenLoans/view/order/due_at"),
    (
        "lending.py",
        "> LONGEST_LOAN",
        ">= LONGEST_LOAN",
        "library.lending.Borrow/outcome/lent/with/due_at==lent_at+672h",
    ),
    (
        "catalogue.py",
        '== "Shelved":\n        return done("already-there")',
        '== "Lost":\n        return done("already-there")',
        "library.catalogue.Copy/state/Shelved/refuses/library.catalogue.Reshelve",
    ),
    ("library.py", "attempts=3", "attempts=4", "announce-a-fine/binding/on-failure"),
    (
        "library.py",
        ', "/lending/views/Members"]',
        "]",
        "library.lending.Members/grant/denied/library.lending.Visitor",
    ),
]


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    ess("conform", "synthesize", LIBRARY, "--thorough", "--out", folder)
    return folder


def run(suite, service, *words):
    command = [
        sys.executable,
        "-m",
        "ess",
        "conform",
        "run",
        "--suite",
        suite,
        "--path",
        LIBRARY,
        "--target-dir",
        service,
        "--target",
        "server:app",
        "--binding",
        service / "http.yaml",
        *words,
    ]
    return subprocess.run(command, capture_output=True, text=True)


def test_it_passes_with_nothing_unchecked(suite):
    done = run(suite, EXAMPLES / "library-service", "--format", "json")
    assert done.returncode == 0, done.stdout
    report = json.loads(done.stdout)
    assert list(report["results"]) == list(json.loads((suite / "suite.json").read_text())["scenarios"])
    assert not report["unchecked"]


@pytest.mark.parametrize(("file", "old", "new", "scenario"), BUGS, ids=[each[3] for each in BUGS])
def test_a_planted_bug(file, old, new, scenario, suite, tmp_path):
    service = shutil.copytree(EXAMPLES / "library-service", tmp_path / "service")
    (service / file).write_text(replaced((service / file).read_text(), old, new))
    done = run(suite, service, "--scenario", scenario)
    assert done.returncode == 1
    assert f"failed {scenario}" in done.stdout
    assert "examples/library/" in done.stdout
