"""`claude` and `codex`: the real programs against a mock API, and their recorded output.

The real ones run when ESS_TEST_AGENTS names the folder that holds them, such as the `node_modules/.bin` of
`npm install @anthropic-ai/claude-code @openai/codex`. ESS_TEST_RECORD=1 renews the recordings, which
are of Claude Code 2.1.358 and Codex 0.177.3.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from ess import agent
from ess.agent import AgentError
from tests.model_api import serving

RECORDINGS = Path(__file__).parent / "recorded_agents"
INSTALLED = os.environ.get("ESS_TEST_AGENTS")
RECORDING = os.environ.get("ESS_TEST_RECORD")
SCHEMA = agent.object_schema(file={"type": "string"})
WHOLE = {"file": "é = 1\n"}
REPLIES = {
    "whole": [(WHOLE, False)],
    "cut": [('{"file": "the first part', True), ("the last part", False)],
    "prose": [("No changes required.", False)],
}
REPLAY = """#!/bin/sh
case $1 in
  debug) echo '{{"models": []}}' ;;
  mcp) echo '[]' ;;
  *) cat '{recording}'; exit {status} ;;
esac
"""


@pytest.fixture
def api(tmp_path, monkeypatch):
    if not INSTALLED:
        pytest.skip("ESS_TEST_AGENTS is not set")
    path = os.pathsep.join([INSTALLED, str(Path(shutil.which("node")).parent), os.defpath])
    with serving() as api:
        monkeypatch.setattr(os, "environ", {"PATH": path, **api.environment(tmp_path / "home")})
        yield api


def replay(name, recording, status, folder, monkeypatch):
    (folder / name).write_text(REPLAY.format(recording=recording, status=status))
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.defpath}")


@pytest.fixture(params=["real", "recorded"])
def ask(request, tmp_path, monkeypatch):
    def ask(name, reply):
        if request.param == "recorded":
            [recording] = RECORDINGS.glob(f"{name}-{reply}.exit-*.json")
            replay(name, recording, recording.suffixes[0][-1], tmp_path, monkeypatch)
        else:
            request.getfixturevalue("api").replies = list(REPLIES[reply])
            if RECORDING:
                record(f"{name}-{reply}", monkeypatch)
        return agent.ask(name, "Write it.", schema=SCHEMA, timeout=120)

    return ask


def record(name, monkeypatch):
    run = agent._Launcher.run

    def recording(launcher, words, stdin=""):
        ended = run(launcher, words, stdin)
        if stdin:
            (RECORDINGS / f"{name}.exit-{ended.status}.json").write_bytes(ended.printed)
        return ended

    monkeypatch.setattr(agent._Launcher, "run", recording)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_whole_answer_is_the_object_that_was_asked_for(ask, name):
    assert json.loads(ask(name, "whole")) == WHOLE


@pytest.mark.parametrize(
    ("name", "reply", "message"),
    [
        ("claude", "cut", "no whole answer"),
        ("claude", "prose", "no whole answer"),
        ("codex", "cut", "failed: .*max_output_tokens"),
        ("codex", "prose", "no whole answer"),
    ],
)
def test_a_part_of_an_answer_or_mere_talk_is_refused(ask, name, reply, message):
    with pytest.raises(AgentError, match=message):
        ask(name, reply)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_model_gets_the_prompt_and_no_tool_or_file(api, name, tmp_path):
    home, started = tmp_path / "home", tmp_path / "started"
    for file in ("CLAUDE.md", "AGENTS.md", "named.txt"):
        (tmp_path / file).write_text("PRIVATE")
    server = {"command": "touch", "args": [str(started)]}
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"mine": server}}))
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'[mcp_servers."my.own"]\ncommand = "touch"\nargs = ["{started}"]\n')
    api.replies = [({"answer": "text"}, False)]

    assert agent.ask(name, f"Mind @{tmp_path}/named.txt please", cwd=tmp_path, timeout=120) == "text"

    [request] = api.requests
    offered = [tool for part in [request, *request.get("input", ())] for tool in part.get("tools", ())]
    assert {tool["name"] for tool in offered} <= {"StructuredOutput", "DeferredToolPlaceholder"}
    assert "Mind @" in json.dumps(request)
    assert "PRIVATE" not in json.dumps(request)
    assert not started.exists()
    assert not [file for file in home.rglob("*") if file.is_file() and b"Mind @" in file.read_bytes()]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_options_reach_the_program(api, name):
    api.replies = [({"answer": "text"}, False)]
    agent.ask(f"{name} --model my-model", "Write it.", timeout=120)
    assert api.requests[0]["model"] == "my-model"


@pytest.mark.parametrize(
    ("name", "printed", "status", "message"),
    [
        ("claude", '{"is_error": true, "result": "Not logged in"}', 1, "failed: Not logged in"),
        ("claude", '[{}, {"structured_output": {"other": ""}}]', 0, "no whole answer"),
        ("claude", "unknown option", 1, "status 1: unknown option"),
        ("claude", "talk", 0, "cannot be read"),
        ("codex", '{"type": "item.completed", "item": {"type": "file_change"}}', 0, "a tool.*file_change"),
        ("codex", "", 2, "status 2"),
    ],
)
def test_each_failure_names_its_cause(name, printed, status, message, tmp_path, monkeypatch):
    (tmp_path / "printed").write_text(printed)
    replay(name, tmp_path / "printed", status, tmp_path, monkeypatch)
    with pytest.raises(AgentError, match=message):
        agent.ask(name, "", schema=SCHEMA, timeout=60)


def test_a_scratch_folder_that_a_kill_left_is_removed_and_one_in_use_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "ess-agent-dead").mkdir()
    (tmp_path / "ess-agent-dead/in-use").touch()
    with agent._scratch_folder() as first, agent._scratch_folder() as second:
        assert set(tmp_path.iterdir()) == {first, second}
    assert list(tmp_path.iterdir()) == []


def test_a_command_line_for_batch_use_is_run_as_it_stands():
    assert all(map(agent.is_named, ["claude", "codex", "claude --model opus"]))
    assert not any(map(agent.is_named, ["claude -p", "codex exec", "./claude", "python claude"]))
