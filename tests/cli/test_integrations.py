"""The GitHub action's script and the pre-commit hooks, run as their hosts would run them."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support import ROOT, ess, git


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ess("init")
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "--message", "specify")
    orders = tmp_path / "spec/orders.yaml"
    orders.write_text(orders.read_text().replace("when: quantity >= 1", "when: quantity >= 2"))
    return tmp_path


@pytest.mark.parametrize(("conditions", "status"), [("", 0), ("actor/*\n", 0), ("widening\nbreaking", 4)])
def test_the_action(conditions, status, project):
    step = YAML().load(ROOT / "action.yml")["runs"]["steps"][-1]
    (project / "ess").symlink_to(Path(sys.executable).parent.parent)
    given = {"SPECIFICATION": "spec", "AGAINST": "HEAD", "FAIL_ON": conditions, "ACKNOWLEDGEMENTS": ""}
    assert given.keys() == step["env"].keys()
    environment = os.environ | given | {"RUNNER_TEMP": str(project), "GITHUB_STEP_SUMMARY": "summary.md"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]], env=environment, capture_output=True, text=True
    )
    assert done.returncode == status
    assert "file=spec/orders.yaml" in done.stdout
    assert "owed again" in (project / "summary.md").read_text()


def test_the_hooks(project):
    hooks = YAML().load(ROOT / ".pre-commit-hooks.yaml")
    statuses = {hook["id"]: ess(*shlex.split(hook["entry"])[1:], *hook["args"]).exit_code for hook in hooks}
    assert statuses == {"ess-validate": 0, "ess-diff": 4}
