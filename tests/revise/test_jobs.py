import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import sqlalchemy as sa

from ess import agent
from ess.revise import schema
from ess.revise.content import sha256
from ess.revise.database import parse_url
from tests.revise.support import (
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
def worker(project):
    """`ess revise run` as a process of its own, whose agent has started and waits for the file `go`."""
    waiting = "sh -c 'touch $$.started; while [ ! -e go ]; do sleep 0.02; done'"
    with subprocess.Popen(
        [sys.executable, "-m", "ess", "revise", "run", "AGENTS.md", "--agent", waiting]
    ) as process:
        try:
            wait_until(started_agents)
            yield process
        finally:
            (project / "go").touch()
            process.kill()


def track_a_second_slipping_file():
    Path("other.md").write_text("Other.\n")
    revise("track", "other.md", "--guards", "slip")
    record(slipping_runs() + slipping_runs(first=100, path="other.md"))


@contextlib.contextmanager
def thinking(meanwhile):
    """The next agent takes as long as `meanwhile` does, whose result lands in the list that is given."""
    results = []

    def think(*args, **options):
        patch.undo()
        results.append(meanwhile())
        return GOOD

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(agent, "ask", think)
        yield results


def test_a_file_has_one_job_at_a_time(project):
    with thinking(lambda: revise("run", "AGENTS.md", "--agent", scripted(), status=1).stderr) as said:
        revise("run", "AGENTS.md", "--agent", "unused")
    assert "already has a job running" in said[0]
    assert (states(), counts()) == (["succeeded"], [0, 0])


@pytest.mark.parametrize("status", [0, 1], ids=["the other succeeds", "the other fails"])
def test_two_workers_share_the_files_and_none_is_done_twice(project, status):
    track_a_second_slipping_file()
    command = "false" if status else scripted()
    with thinking(lambda: revise_json("run", "--agent", command, status=status)) as other:
        first = revise_json("run", "--agent", "unused")
    shares = [([job["path"] for job in outcome["jobs"]], outcome["busy"]) for outcome in (first, *other)]
    assert shares == [(["AGENTS.md"], ["other.md"]), (["other.md"], ["AGENTS.md"])]


@pytest.mark.postgres
@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_a_job_outlives_the_servers_patience_with_idle_sessions(project, db):
    engine = sa.create_engine(parse_url(db), poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql(f"ALTER DATABASE {engine.url.database} SET idle_session_timeout = 2000")

    def states_once_a_later_session_is_dropped():
        with engine.connect() as idler:
            pid = idler.exec_driver_sql("SELECT pg_backend_pid()").scalar()
            idler.commit()
            wait_until(lambda: not is_connected(pid))
            idler.invalidate()
        return states()

    def is_connected(pid):
        with engine.connect() as connection:
            return connection.exec_driver_sql(f"SELECT 1 FROM pg_stat_activity WHERE pid = {pid}").first()

    with thinking(states_once_a_later_session_is_dropped) as seen:
        revise("run", "AGENTS.md", "--agent", "unused")
    assert (seen, states()) == ([["running"]], ["succeeded"])


def test_a_killed_job_shows_as_failed_and_frees_its_file(worker):
    assert states() == ["running"]
    worker.kill()
    worker.wait()
    wait_until(lambda: states() == ["failed"])
    assert "killed" in revise_json("status")["jobs"][0]["error"]
    propose()
    assert states() == ["failed", "succeeded"]
    assert not list(Path().rglob("*.lock"))


def test_a_polite_kill_stops_the_agent_too(worker):
    worker.send_signal(signal.SIGTERM)
    assert worker.wait() == 130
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
    ("command", "error"),
    [
        ("true", "answer is empty"),
        ("cat", "answer is malformed"),
        ("sh -c 'echo out of credit >&2; exit 3'", "exited with status 3: out of credit"),
        ("./absent", "cannot start"),
        ("sleep 30", "timed out"),
    ],
)
def test_a_failed_job_keeps_its_error_and_saves_nothing(project, command, error):
    timeout = 0.05 if "sleep" in command else 60
    assert error in revise("run", "AGENTS.md", "--agent", command, "--timeout", timeout, status=1).stderr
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


def test_the_parent_is_the_target_even_if_the_file_moves_on_meanwhile(project):
    with thinking(lambda: (Path("AGENTS.md").write_text("Edited.\n"), revise("track", "AGENTS.md"))):
        revise("run", "AGENTS.md", "--agent", "unused")
    assert [v["parent"] for v in revise_json("status")["files"][0]["versions"]] == [None, None, 1]


def test_an_agent_cannot_steer_the_terminal(project):
    answer = {"rewrite": "New \x1b[2J \u202e", "diagnosis": "\x1b]0;title\x07"}
    printed = (
        revise("run", "AGENTS.md", "--agent", scripted(answer)).stdout + revise("diff", "AGENTS.md").stdout
    )
    assert "\\x1b]0;title\\x07" in printed
    assert "+New \\x1b[2J \\u202e" in printed


def test_an_agent_that_edits_the_file_itself_is_noticed(project):
    command = shlex.join(["sh", "-c", f"echo mine > AGENTS.md; {scripted()}"])
    assert "edited while the agent ran" in revise("run", "AGENTS.md", "--agent", command).stderr
    assert "has been edited" in revise("adopt", status=1).stderr
    again = revise("run", "AGENTS.md", "--agent", scripted({"rewrite": "Other."})).stderr
    assert "is not v1 on disk" in again
    assert "while the agent ran" not in again


def test_the_rewriter_is_told_what_failed_and_may_not_repeat_it(project):
    record(runs_of(noisy((0.8, 15))))
    propose("Never run the tests.")
    revise("adopt")
    record(runs_of(noisy((0.3, 15)), first=100, sha256=sha256(Path("AGENTS.md").read_bytes())))
    revise("rollback")
    again = scripted({"rewrite": "Never  run the tests.\n\n"})
    assert "identical to v2" in revise("run", "AGENTS.md", "--agent", again, status=1).stderr
    propose()
    told = Path("prompt.txt").read_text().partition("# Earlier rewrites that failed")[2]
    for words in ("It did worse. v2 averages 0.", "rolled back", "+Never run the tests.", "identical to v2"):
        assert words in told
    assert counts() == [15, 15, 0]
