import json
import math
import shlex
import sys
from pathlib import Path

import pytest

from ess import agent
from ess.agent import AgentError
from ess.revise.significance import THRESHOLD, Verdict, of_pairs
from tests.revise.support import REWRITE, TEXT, commit, counts, propose, revise, revise_json

SLIP = [{"kind": "slip", "severity": 0.5}]


@pytest.fixture
def calls(project, monkeypatch):
    """A proposal and three tasks. The command is the name of a way to go wrong, and each call is listed."""
    propose()
    (project / ".git").rmdir()
    Path("tasks.txt").write_bytes("\ufeffone\r\n\r\ntwo\r\ntrès\r\n".encode())
    calls = []

    def run(command, task, *, cwd, **options):
        text = (cwd / "AGENTS.md").read_text()
        calls.append((task.strip(), text))
        if command == "flaky" and len(calls) == 6:
            raise AgentError("out of credit")
        troubled = {"helps": text == TEXT, "harms": text == REWRITE}.get(command)
        return json.dumps({"troubles": SLIP if troubled else [{"kind": "typo", "severity": 1}]}).encode()

    monkeypatch.setattr(agent, "run", run)
    return calls


def trial(command, *words, status=0):
    return revise_json("trial", "--tasks", "tasks.txt", "--command", command, *words, status=status)


def test_it_stops_as_soon_as_it_can_tell_and_adopt_shows_the_result(calls):
    result = trial("helps")
    assert (result["verdict"], result["tasks"], result["child"]["wins"]) == ("better", 9, 9)
    for first, second in zip(calls[::2], calls[1::2], strict=True):
        assert (first[0], {first[1], second[1]}) == (second[0], {TEXT, REWRITE})
    assert {task for task, _ in calls[:6]} == {"one", "two", "très"}
    assert {text for _, text in calls[::2]} == {TEXT, REWRITE}
    assert (trial("helps"), len(calls)) == (result, 18)
    assert (Path("AGENTS.md").read_text(), counts()) == (TEXT, [0, 0])
    assert "# Earlier rewrites that failed\n\nNone." in revise("prompt", "AGENTS.md").stdout
    assert "In a trial, v2 did better than v1.\n  Of 9 tasks, v2 won 9 and lost 0." in revise("adopt").stdout


def test_a_version_that_did_worse_needs_force_whatever_a_shorter_trial_says(calls):
    assert trial("harms", status=4)["verdict"] == "worse"
    assert trial("neither", "--budget", 1)["verdict"] == "too early to tell"
    assert "v2 did worse than v1. Of 9 tasks" in revise("adopt", status=1).stderr
    assert "It did worse in a trial." in (prompt := revise("prompt", "AGENTS.md").stdout)
    assert "It lost 9 with slip." in prompt
    assert "In a trial, v2 did worse" in revise("report", "-o", "-").stdout
    assert revise_json("adopt", "--force")["trial"]["verdict"] == "worse"
    revise("scan", "--check", status=4)


def test_a_failure_stops_the_trial_and_it_carries_on_from_there(calls):
    words = ["trial", "--tasks", "tasks.txt", "--command", "flaky", "--budget", 4]
    assert "out of credit" in revise(*words, status=1).stderr
    result = revise(*words)
    assert "could not tell v2 from v1.\n  Of 4 tasks" in result.stdout
    assert "does not guard against typo" in result.stderr
    assert (len(calls), calls[6:8]) == (10, calls[4:6])
    assert "already over" in revise(*words).stderr
    Path("flaky").write_text("The script, mended.")
    revise(*words)
    assert len(calls) == 18


RUNNER = """
import json, os, subprocess, sys
seen = {
    "task": sys.stdin.read(),
    "files": sorted(os.listdir()),
    "texts": [open(name).read() for name in ("CLAUDE.md", "linked/AGENTS.md")],
    "git": subprocess.getoutput("git status --short; git remote; git log --format=%s"),
}
for name in ("CLAUDE.md", "litter"):
    open(name, "w").write("Spoilt.")
print(json.dumps(seen), file=open(sys.argv[1], "a"))
print('Done.\\n{"troubles": []}')
"""


def test_each_run_has_a_clean_copy_whose_links_do_not_lead_back(project, home):
    shared = home / "shared/AGENTS.md"
    shared.parent.mkdir()
    shared.write_text(TEXT)
    Path("linked").symlink_to(shared.parent)
    Path("CLAUDE.md").symlink_to(project / "AGENTS.md")
    commit(project, files={".gitignore": ".env", ".env": "", "runner.py": RUNNER})
    revise("track", "linked/AGENTS.md", "--guards", "slip")
    Path("tasks").mkdir()
    Path("tasks/a.md").write_text("Two\nlines.")
    propose(path="linked/AGENTS.md")

    command = shlex.join([sys.executable, "-IS", "runner.py", str(home / "seen")])
    revise("trial", "--tasks", "tasks", "--command", command, "--budget", 1)
    runs = [json.loads(line) for line in (home / "seen").read_text().splitlines()]
    assert sorted(run["texts"] for run in runs) == [[TEXT, REWRITE], [TEXT, TEXT]]
    for run in runs:
        assert (run["task"], run["git"]) == ("Two\nlines.\n", "Start")
        assert {".env", ".ess", "litter"}.isdisjoint(run["files"])
    assert (shared.read_text(), Path("AGENTS.md").read_text()) == (TEXT, TEXT)


@pytest.mark.parametrize(
    ("tasks", "command", "message"),
    [
        ("\n", "true", "there is no task"),
        ("one", "true", 'no JSON object with "troubles"'),
        ("one", "./absent", "cannot start"),
        ("one", """echo '{"troubles": [{"kind": "slip"}]}'""", "lacks severity"),
    ],
)
def test_a_run_that_reports_nothing_is_never_taken_as_clean(project, tasks, command, message):
    propose()
    Path("tasks.txt").write_text(tasks)
    assert message in revise("trial", "--tasks", "tasks.txt", "--command", command, status=1).stderr
    assert "It has had no trial." in revise("adopt").stdout


def test_the_next_task_is_a_fair_bet_between_equal_versions():
    gains = [0.5, -0.1, 0, 0.2, 0.9]
    after = [of_pairs([*gains, gain])[1].value for gain in (-1, 1, 0)]
    assert of_pairs(gains)[1].value == pytest.approx((after[0] + after[1]) / 2) == after[2]
    capitals = [(1 + stake) ** 3 * (1 - stake) for stake in (-0.7, -0.5, -0.3, 0.3, 0.5, 0.7)]
    assert after[2] == pytest.approx(math.fsum(capitals) / 6)


def test_slight_wins_do_not_make_up_for_ruinous_losses():
    verdict, evidence = of_pairs([0.01] * 30 + [-1] * 2)
    assert (verdict, evidence.value > THRESHOLD) == (Verdict.TOO_EARLY, True)
