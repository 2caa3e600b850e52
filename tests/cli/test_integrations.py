"""The GitHub action's script and the pre-commit hooks, run on git histories as their hosts would run them."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support import ROOT, ess, git, replaced

ACTION = YAML().load(ROOT / "action.yml")
HOOKS = {hook["id"]: hook for hook in YAML().load(ROOT / ".pre-commit-hooks.yaml")}
NO_COMMIT = "0" * 40
HEADER = "system: bell\n"
TOWER = """\
domain: bell.tower
events: [{name: bell.tower.Rung}]
commands:
  - {name: bell.tower.Ring, outcomes: [{name: rung, emits: [bell.tower.Rung]}]}
"""
# Starting ess is what takes time, so where only the choice of revision matters this stands in for it.
NOTE_THE_WORDS = '#!/bin/bash\nprintf "%s\\n" "$@" > "$RUNNER_TEMP/words"\n'


def command(name):
    return replaced(TOWER, "events: [{name: bell.tower.Rung}]\n", "", "Ring", name)


def sha(folder, ref):
    return subprocess.check_output(["git", "rev-parse", ref], cwd=folder, text=True).strip()


def commit(folder, name, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).unlink() if text is None else (folder / path).write_text(text)
    git(folder, "add", "--all")
    git(folder, "commit", "--message", name)
    git(folder, "tag", name)


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """blank - specified - forked - later (main); forked - own - breaks (work); later + own = merged."""
    folder = tmp_path_factory.mktemp("origin")
    git(folder, "init", "--initial-branch", "main")
    git(folder, "config", "uploadpack.allowAnySHA1InWant", "true")
    commit(folder, "blank", {"README": "bell"})
    commit(folder, "specified", {"spec/system.yaml": HEADER, "spec/tower.yaml": TOWER})
    commit(folder, "forked", {"spec/toll.yaml": command("Toll")})
    git(folder, "switch", "--create", "work")
    commit(folder, "own", {"spec/peal.yaml": command("Peal")})
    commit(folder, "breaks", {"spec/toll.yaml": None})
    git(folder, "switch", "main")
    commit(folder, "later", {"spec/muffle.yaml": command("Muffle")})
    for tag, base, head in (
        ("merged", "later", "own"),
        ("merged-breaking", "later", "breaks"),
        ("merged-first", "blank", "specified"),
    ):
        git(folder, "switch", "--detach", base)
        git(folder, "merge", "--no-ff", "--no-edit", head)
        git(folder, "tag", tag)
    git(folder, "switch", "main")
    return folder


class Job:
    """A checkout as `actions/checkout` makes it, by default of one commit, and the action's last step."""

    def __init__(self, origin, folder, ref, *, shallow=True):
        self.origin, self.temp, self.clone = origin, folder, folder / "clone"
        git(folder, "init", "clone")
        git(self.clone, "remote", "add", "origin", origin.as_uri())
        wanted = ["--depth=1"] if shallow else ["+refs/heads/*:refs/remotes/origin/*"]
        git(self.clone, "fetch", "--no-tags", "origin", *wanted, sha(origin, ref))
        git(self.clone, "checkout", "--detach", sha(origin, ref))

    def run(self, event, inputs=()):
        context = {f"inputs.{name}": each["default"] for name, each in ACTION["inputs"].items()}
        context |= {f"inputs.{name}": value for name, value in dict(inputs).items()}
        context |= {"github.event.repository.default_branch": "main"}
        for key, value in event.items():
            is_commit = key.endswith(("sha", "before")) and value != NO_COMMIT
            context[f"github.{key}"] = sha(self.origin, value) if is_commit else value
        step = ACTION["runs"]["steps"][-1]
        given = {
            name: context.get(re.fullmatch(r"\$\{\{ ([\w.-]+) \}\}", expression)[1], "")
            for name, expression in step["env"].items()
        }
        given |= {"RUNNER_TEMP": str(self.temp), "GITHUB_STEP_SUMMARY": str(self.temp / "summary.md")}
        words = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(words, cwd=self.clone, env=os.environ | given, capture_output=True, text=True)

    def install(self, script):
        (self.temp / "ess/bin").mkdir(parents=True)
        (self.temp / "ess/bin/ess").write_text(script)
        (self.temp / "ess/bin/ess").chmod(0o755)
        return self


def pull_request(head, base="forked", name="pull_request"):
    keys = {"head.sha": head, "base.sha": base, "base.ref": "main"}
    return {"event_name": name, **{f"event.pull_request.{key}": value for key, value in keys.items()}}


def push(branch, before):
    return {"event_name": "push", "ref": f"refs/heads/{branch}", "event.before": before}


PEAL, MUFFLE = "command/bell.tower.Peal/added", "command/bell.tower.Muffle/added"
NO_TOLL = "command/bell.tower.Toll/removed"
EVENTS = {
    "a pull request whose base lags": ("merged", pull_request("own"), [PEAL]),
    "a pull request that breaks": ("merged-breaking", pull_request("breaks"), [PEAL, NO_TOLL]),
    "a pull request's own head": ("own", pull_request("own", base="later"), [PEAL]),
    "a merge queue": (
        "merged",
        {"event_name": "merge_group", "event.merge_group.base_sha": "later"},
        [PEAL],
    ),
    "a push to main": ("later", push("main", "forked"), [MUFFLE]),
    "a forced push to main": ("forked", push("main", "own"), ["command/bell.tower.Peal/removed"]),
    "a push to a branch": ("breaks", push("work", "own"), [NO_TOLL]),
    "a new branch": ("own", push("work", NO_COMMIT), [PEAL]),
    "a rewritten branch": ("merged", push("work", "breaks"), [PEAL]),
    "a run by hand": ("breaks", {"event_name": "workflow_dispatch"}, [PEAL, NO_TOLL]),
}


def replayed(job, monkeypatch):
    """What ess answers to the words that the script gave it."""
    monkeypatch.chdir(job.clone)
    return ess(*(job.temp / "words").read_text().splitlines())


@pytest.mark.parametrize("shallow", [True, False], ids=["shallow", "whole"])
@pytest.mark.parametrize(("ref", "event", "changes"), EVENTS.values(), ids=EVENTS)
def test_each_event_is_charged_with_its_own_changes(
    ref, event, changes, shallow, origin, tmp_path, monkeypatch
):
    job = Job(origin, tmp_path, ref, shallow=shallow).install(NOTE_THE_WORDS)
    done = job.run(event, {"fail-on": "command/*"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall(r"fails the gate: (\S+)", replayed(job, monkeypatch).stderr) == changes


@pytest.mark.parametrize(
    ("ref", "event"),
    [("merged-first", pull_request("specified", base="blank")), ("specified", push("main", NO_COMMIT))],
)
def test_the_change_that_adds_the_specification_passes(ref, event, origin, tmp_path, monkeypatch):
    job = Job(origin, tmp_path, ref).install(NOTE_THE_WORDS)
    assert job.run(event, {"fail-on": "command/*"}).returncode == 0
    result = replayed(job, monkeypatch)
    assert (result.exit_code, "`bell` is new" in result.stderr) == (0, True)
    assert "file=spec/tower.yaml" in result.stdout


def test_a_checkout_without_the_pull_request_is_not_a_pass(origin, tmp_path):
    job = Job(origin, tmp_path, "later").install(NOTE_THE_WORDS)
    done = job.run(pull_request("breaks", name="pull_request_target"))
    assert (done.returncode, "not checked out" in done.stdout) == (1, True)


def test_a_base_that_cannot_be_had_is_not_a_pass(origin, tmp_path):
    job = Job(origin, tmp_path, "later").install(NOTE_THE_WORDS)
    git(job.clone, "remote", "remove", "origin")
    done = job.run(push("main", "forked"))
    assert (done.returncode, "No revision to compare with" in done.stdout) == (1, True)


def test_the_action_annotates_summarizes_and_gates(origin, tmp_path, monkeypatch):
    job = Job(origin, tmp_path, "merged-breaking").install(f'#!/bin/bash\n"{sys.executable}" -m ess "$@"\n')
    inputs = {"fail-on": "widening\r\n\nbreaking\n", "acknowledgements": "reviewed.json"}
    done = job.run(pull_request("breaks"), inputs)
    assert (done.returncode, "::error file=spec/toll.yaml" in done.stdout) == (4, True)
    assert "The gate failed" in (tmp_path / "summary.md").read_text()
    monkeypatch.chdir(job.clone)
    ess("diff", "--against", sha(origin, "later"), "spec", "--acknowledge", "reviewed.json")
    job.temp.joinpath("ess/bin/ess").write_text(NOTE_THE_WORDS)
    job.run({"event_name": "schedule"}, inputs | {"against": sha(origin, "later")})
    assert replayed(job, monkeypatch).exit_code == 0


def test_the_action_brings_a_python_that_ess_runs_on():
    setup, install, _ = ACTION["runs"]["steps"]
    least = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    assert int(setup["with"]["python-version"].split(".")[1]) >= int(least.split(".")[1])
    assert f"steps.{setup['id']}.outputs.python-path" in install["env"]["PYTHON"]


def hook(name, *args):
    return ess(*shlex.split(HOOKS[name]["entry"])[1:], *(args or HOOKS[name]["args"])).exit_code


@pytest.fixture
def work_tree(origin, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(origin, tmp_path / "work"))


def test_the_hooks_see_a_commit_that_only_deletes(work_tree):
    assert all(each["always_run"] for each in HOOKS.values())
    assert (hook("ess-validate"), hook("ess-diff")) == (0, 0)
    Path("spec/toll.yaml").unlink()
    assert (hook("ess-validate"), hook("ess-diff")) == (0, 4)
    Path("spec/tower.yaml").unlink()
    assert hook("ess-validate") == 1


def test_args_of_ones_own_keep_the_gate_or_choose_another(work_tree):
    Path("spec/toll.yaml").unlink()
    assert hook("ess-diff", "./spec") == 4
    assert hook("ess-diff", "--fail-on", "actor/*", "spec") == 0


def test_a_repositorys_first_commit_passes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git(tmp_path, "init")
    ess("init")
    assert (hook("ess-validate"), hook("ess-diff")) == (0, 0)


def test_a_specification_that_has_moved_is_not_new(work_tree):
    Path("spec").rename("model")
    assert hook("ess-diff", "model") == 0
    Path("model/tower.yaml").write_text(replaced(TOWER, "tower.Ring", "tower.Strike"))
    assert hook("ess-diff", "model") == 4
