import os
import select
import threading

import pytest

from ess import agent
from ess.agent import AgentError


def ask(command, prompt="", timeout=60, **options):
    return agent.ask(command, prompt, timeout=timeout, **options)


def test_a_large_prompt_comes_back_whole():
    prompt = "é\r\n" * 500_000
    assert ask("cat", prompt) == prompt


def test_an_agent_need_not_read_its_prompt():
    assert ask("echo hi", "x" * 1_000_000) == "hi\n"


def test_no_shell_reads_the_command():
    assert ask("echo '$HOME  x' ; `id` *") == "$HOME  x ; `id` *\n"


def test_it_runs_where_and_with_what_it_is_told(tmp_path, monkeypatch):
    (tmp_path / "here").touch()
    monkeypatch.setenv("INHERITED", "a")
    assert ask("sh -c 'echo * $INHERITED $GIVEN'", cwd=tmp_path, variables={"GIVEN": "b"}) == "here a b\n"


def test_a_byte_order_mark_is_not_part_of_the_answer():
    assert ask("cat", "\ufeffhi") == "hi"


def test_run_allows_silence():
    assert agent.run("true", "", timeout=60) == b""


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "the command is empty"),
        ("echo 'open", "cannot read the command"),
        ("no-such-agent", "cannot start `no-such-agent`"),
        ("sh -c 'echo said; echo why >&2; exit 3'", "exited with status 3: said\nwhy"),
        ("sh -c 'kill -9 $$'", "killed by signal 9"),
        ("echo ' '", "answer is empty"),
        ("printf '\\377'", "not UTF-8"),
    ],
)
def test_each_failure_names_its_cause(command, message):
    with pytest.raises(AgentError, match=message):
        ask(command)


def test_time_runs_out():
    with pytest.raises(AgentError, match=r"timed out after 0\.05 s"):
        ask("sleep 600", timeout=0.05)


def test_a_caller_can_stop_it():
    stop = threading.Event()
    stop.set()
    with pytest.raises(AgentError, match="interrupted"):
        ask("sleep 600", stop=stop)


def test_output_has_a_limit(monkeypatch):
    monkeypatch.setattr(agent, "OUTPUT_LIMIT", 10)
    with pytest.raises(AgentError, match="more than the limit"):
        ask("sh -c 'echo more than ten bytes; sleep 600'")


def test_what_an_agent_leaves_running_is_ended_and_not_waited_for(tmp_path):
    # The pipe's reader sees its end only when the last process that holds it has gone.
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert ask("sh -c 'exec 3>pipe; sleep 600 & echo done'", cwd=tmp_path) == "done\n"
    assert select.select([reader], [], [], 60)[0]
    assert os.read(reader, 1) == b""
    os.close(reader)
