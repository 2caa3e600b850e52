import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ess.revise import jobs, schema
from ess.revise.answer import AnswerError, read_answer
from ess.revise.model import Version
from tests.revise.support import (
    PAST,
    REWRITE,
    TEXT,
    counts,
    noisy,
    propose,
    record,
    revise,
    revise_json,
    runs_of,
    scripted,
    slipping_runs,
)

PARENT = Version(1, 1, TEXT.encode(), "", None, PAST)
GOOD = json.dumps({"rewrite": REWRITE})


def states():
    return [job["state"] for job in revise_json("status")["jobs"]]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def started_agents():
    return [int(path.stem) for path in Path().glob("*.started")]


@pytest.fixture
def start(project):
    """Starts `ess revise run` as a process of its own, with an agent that waits for the file `go`."""
    command, processes = [sys.executable, "-m", "ess", "revise", "run", "--agent", scripted(waits=True)], []

    def start(*words):
        pipe = subprocess.PIPE
        processes.append(subprocess.Popen([*command, *words], stdout=pipe, stderr=pipe, text=True))
        return processes[-1]

    yield start
    (project / "go").touch()
    for process in processes:
        process.kill()
        process.communicate()


def track_a_second_slipping_file():
    Path("other.md").write_text("Other.\n")
    revise("track", "other.md", "--guards", "slip")
    record(slipping_runs() + slipping_runs(first=100, path="other.md"))


def test_of_two_jobs_started_at_once_one_runs(start):
    both = [start("AGENTS.md"), start("AGENTS.md")]
    wait_until(lambda: started_agents() and any(process.poll() is not None for process in both))
    assert states() == ["running"]
    Path("go").touch()
    assert sorted(process.wait() for process in both) == [0, 1]
    assert "already has a job" in "".join(process.stderr.read() for process in both)
    assert (states(), len(started_agents()), counts()) == (["succeeded"], 1, [0, 0])


def test_a_killed_job_shows_as_failed_and_frees_its_file(start):
    track_a_second_slipping_file()
    process = start()
    wait_until(started_agents)
    assert states() == ["running", "queued"]
    process.kill()
    process.wait()
    wait_until(lambda: states() == ["failed", "failed"])
    assert "killed" in revise_json("status")["jobs"][0]["error"]
    propose()
    assert states() == ["failed", "failed", "succeeded"]
    assert not list(Path().rglob("*.lock"))


def test_a_polite_kill_stops_the_agent_too(start):
    process = start("AGENTS.md")
    wait_until(started_agents)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 130
    assert revise_json("status")["jobs"][0]["error"] == "interrupted"
    with pytest.raises(ProcessLookupError):
        os.kill(started_agents()[0], 0)


def test_no_job_starts_without_a_target(project):
    record(runs_of(noisy((0.7, 30))))
    assert "no job was started" in revise("run", "--agent", scripted()).stdout
    assert "other.md is not tracked" in revise("run", "other.md", "--agent", scripted(), status=1).stderr
    assert states() == []
    assert not Path("prompt.txt").exists()


def test_a_failure_does_not_stop_the_next_file_and_a_proposal_is_not_asked_for_twice(project):
    track_a_second_slipping_file()
    outcome = revise_json("run", "--agent", scripted({"rewrite": TEXT}), status=1)
    assert [job["state"] for job in outcome["jobs"]] == ["failed", "succeeded"]
    assert [job["path"] for job in revise_json("run", "--agent", scripted())["jobs"]] == ["AGENTS.md"]


@pytest.mark.parametrize(
    ("agent", "error"),
    [
        ("true", "answer is empty"),
        ("cat", "answer is malformed"),
        ("sh -c 'echo out of credit >&2; exit 3'", "exited with status 3: out of credit"),
        ("./absent", "cannot start"),
        ("sleep 30", "timed out"),
    ],
)
def test_a_failed_job_keeps_its_error_and_saves_nothing(project, agent, error):
    timeout = 0.05 if "sleep" in agent else 60
    assert error in revise("run", "AGENTS.md", "--agent", agent, "--timeout", timeout, status=1).stderr
    (job,) = revise_json("status")["jobs"]
    assert job["state"] == "failed"
    assert error in job["error"]
    assert counts() == [0]


def test_a_rewrite_is_saved_with_its_job_or_not_at_all(project, monkeypatch):
    def breaks():
        raise RuntimeError("the last step")

    monkeypatch.setattr(schema.suggestions, "insert", breaks)
    with pytest.raises(RuntimeError):
        revise("run", "AGENTS.md", "--agent", scripted({"rewrite": REWRITE, "suggestions": ["More."]}))
    assert (states(), counts()) == (["failed"], [0])


def test_the_parent_is_the_target_even_if_the_file_moves_on_meanwhile(project, monkeypatch):
    def edit_then_answer(*args, **options):
        Path("AGENTS.md").write_text("Edited meanwhile.\n")
        subprocess.run([sys.executable, "-m", "ess", "revise", "track", "AGENTS.md"], check=True)
        return GOOD

    monkeypatch.setattr(jobs.agent, "ask", edit_then_answer)
    revise("run", "AGENTS.md", "--agent", "unused")
    assert [v["parent"] for v in revise_json("status")["files"][0]["versions"]] == [None, None, 1]


def test_an_agent_cannot_steer_the_terminal(project):
    answer = {"rewrite": "New \x1b[2J \u202e", "diagnosis": "\x1b]0;title\x07"}
    printed = (
        revise("run", "AGENTS.md", "--agent", scripted(answer)).stdout + revise("diff", "AGENTS.md").stdout
    )
    assert "\\x1b]0;title\\x07" in printed
    assert "+New \\x1b[2J \\u202e" in printed


@pytest.mark.parametrize(
    "answer",
    [
        f"Here it is:\n\n```json\n{json.dumps({'rewrite': REWRITE}, indent=2)}\n```\nGood luck.",
        f'{{"progress": 1}}\n{{not json\n{GOOD}',
        GOOD.replace("\\n", "\n"),
        GOOD.replace("\\n", "\\r\\n"),
    ],
)
def test_answers_as_models_really_give_them(answer):
    assert read_answer(answer, PARENT).content == REWRITE.encode()


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ("Sorry, I cannot help.", "malformed"),
        (GOOD[:-5], "malformed"),
        (f"{GOOD}\n{GOOD}", "more than one"),
        ({"rewrite": None}, "malformed"),
        ({"rewrite": "a\0b"}, "malformed"),
        ({"rewrite": REWRITE, "suggestions": "one"}, "malformed"),
        ({"rewrite": REWRITE, "diagnosis": 3}, "malformed"),
        ({"rewrite": " \n"}, "empty"),
        ({"rewrite": TEXT}, "identical"),
        ({"rewrite": TEXT.replace("\n", " \r\n")}, "identical"),
        ({"rewrite": "x" * 2**20}, "limit"),
    ],
)
def test_answers_that_are_failures(answer, error):
    with pytest.raises(AnswerError, match=error):
        read_answer(answer if isinstance(answer, str) else json.dumps(answer), PARENT)


def test_a_skill_must_keep_its_front_matter():
    with pytest.raises(AnswerError, match="front matter"):
        read_answer(GOOD, Version(1, 1, b"---\nname: deploy\n---\nDeploy.\n", "", None, PAST))


def test_an_agent_that_edits_the_file_itself_is_noticed(project):
    agent = shlex.join(["sh", "-c", f"echo mine > AGENTS.md; {scripted()}"])
    assert "edited while the agent ran" in revise("run", "AGENTS.md", "--agent", agent).stderr
    assert "has been edited" in revise("adopt", status=1).stderr
    again = revise("run", "AGENTS.md", "--agent", scripted()).stderr
    assert "is not v1 on disk" in again
    assert "while the agent ran" not in again
