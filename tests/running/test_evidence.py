import json
import subprocess
import sys
from collections import Counter

import pytest

from tests.support import ess, kiln_file


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kiln_file(tmp_path / "kiln.yaml")
    return tmp_path


RUN = ("conform", "run", "--path", "kiln.yaml", "--target", "model", "--evidence", "log")


def status(*words):
    result = ess("conform", "status", "--path", "kiln.yaml", "--evidence", "log", "--format", "json", *words)
    return result.exit_code, Counter(
        each["standing"] for each in json.loads(result.stdout)["scenarios"].values()
    )


def test_only_a_pass_of_everything_on_this_digest_passes(project):
    ess(*RUN, "--scenario", "k.s.Fire/*")
    assert status() == (4, {"passed": 2, "owed": 20})
    ess(*RUN)
    assert status() == (0, {"passed": 22})
    (project / "kiln.yaml").rename("old.yaml")
    kiln_file(
        project / "kiln.yaml",
        "name: pong,",
        "name: pong, summary: Alive.,",
        "preconditions",
        "# preconditions",
    )
    assert status() == (4, {"owed": 22})


def test_not_reached_is_told_from_owed_and_is_no_pass(project):
    ess(*RUN)
    (project / "kiln.yaml").rename("old.yaml")
    kiln_file(project / "kiln.yaml", "may: [k.s.Fire]", "may: [k.s.Fire], naming: {display: Hand}")
    assert ess(*RUN, "--from", "old.yaml").exit_code == 0
    code, counts = status("--from", "old.yaml")
    assert (code, counts.keys()) == (4, {"passed", "not reached"})


def test_a_horizon_belongs_to_the_requirement(project):
    ess(*RUN, "--now", "2030-01-01")
    assert status("--now", "2030-03-01") == (0, {"passed": 22})
    assert status("--now", "2030-03-01", "--horizon", "30d") == (4, {"unknown": 22})
    (project / "pyproject.toml").write_text('[tool.ess.horizons]\n"k.s.Fire/*" = "1w"\n')
    assert status("--now", "2030-03-01") == (4, {"passed": 20, "unknown": 2})


def test_a_record_from_the_future_is_refused(project):
    ess(*RUN, "--now", "2030-01-01")
    result = ess("conform", "status", "--path", "kiln.yaml", "--evidence", "log", "--now", "2029-12-31")
    assert (result.exit_code, "log:1: the record is from the future" in result.stderr) == (1, True)


def test_a_record_torn_by_a_kill_is_no_record_and_the_next_run_mends_it(project):
    ess(*RUN)
    (project / "log").write_bytes((project / "log").read_bytes()[:-40])
    assert status() == (4, {"passed": 21, "owed": 1})
    ess(*RUN)
    assert status() == (0, {"passed": 22})


def test_runs_may_share_a_file(project):
    runs = [
        subprocess.Popen([sys.executable, "-m", "ess", *RUN], stdout=subprocess.DEVNULL) for _ in range(3)
    ]
    assert [each.wait() for each in runs] == [0, 0, 0]
    assert len([json.loads(line) for line in (project / "log").read_text().splitlines()]) == 66


def test_another_file_is_never_appended_to(project):
    (project / "log").write_text("notes\n")
    assert (ess(*RUN).exit_code, (project / "log").read_text()) == (1, "notes\n")
