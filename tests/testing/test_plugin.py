import subprocess
import sys

import pytest

import ess
from tests.support import git, kiln, kiln_file

TOTAL = len(ess.synthesize(kiln()).scenarios)
TESTS = """
import pathlib, pytest, ess
from ess.target import Interpreter
from ess.testing import conformance

@pytest.fixture(scope="session")
def target():
    return Interpreter(ess.load(pathlib.Path(__file__).with_name("built.yaml")))

test_kiln = conformance("kiln.yaml")
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "test_kiln.py").write_text(TESTS)
    kiln_file(tmp_path / "kiln.yaml")
    kiln_file(tmp_path / "built.yaml")
    git(tmp_path, "init", "--initial-branch", "main")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "--message", "specify")
    return tmp_path


def run(project, *words):
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *words], cwd=project, capture_output=True, text=True
    )


@pytest.mark.parametrize("workers", ["0", "2"])
def test_only_what_a_change_reached_is_run(workers, project):
    kiln_file(project / "kiln.yaml", "error: k.s.Cracked", "error: k.s.Done")
    done = run(project, "--ess-from", "main", "--ess-evidence", "log", "-n", workers)
    assert done.returncode == 1
    assert "FAILED test_kiln.py::test_kiln[k.s.Fire/outcome/cracked]" in done.stdout
    assert "kiln.yaml:" in done.stdout
    records = (project / "log").read_text().splitlines()
    ran = sum("witness/" not in each for each in records)
    assert 0 < ran == len(records) - 1 < TOTAL
    assert f"ess: {TOTAL - ran} scenario(s) deselected" in done.stdout


def test_the_exercised_scope_leaves_out_what_is_only_owed(project):
    kiln_file(project / "kiln.yaml", "error: k.s.Cracked", "error: k.s.Done")
    done = run(project, "--ess-from", "main", "--ess-scope", "exercised", "--collect-only")
    assert ("k.s.Fire/outcome/cracked" in done.stdout, "k.s.Fire/outcome/fired" in done.stdout) == (
        True,
        False,
    )


def test_nothing_reached_is_no_failure_and_no_pass(project):
    done = run(project, "--ess-from", "main")
    assert (done.returncode, f"{TOTAL} deselected" in done.stdout, "not a pass" in done.stdout) == (
        0,
        True,
        True,
    )


def test_a_refused_specification_stops_collection_with_its_errors(project):
    kiln_file(project / "kiln.yaml", "initial: Wet", "initial: Wett")
    done = run(project)
    assert (done.returncode, "did you mean `Wet`" in done.stdout, "Traceback" in done.stdout) == (
        2,
        True,
        False,
    )
