import json
import re
import shutil
from pathlib import Path

import pytest

from ess.revise import importing
from ess.revise.transcripts import read_session
from tests.revise.support import (
    REWRITE,
    TEXT,
    commit,
    counts,
    propose,
    revise,
    revise_json,
    scripted,
    write_lines,
)
from tests.support import git

CLAUDE_CODE = Path(__file__).parent / "transcripts/claude-code.jsonl"
CODEX = CLAUDE_CODE.with_name("codex.jsonl")
each_agent = pytest.mark.parametrize("transcript", [CLAUDE_CODE, CODEX], ids=["claude-code", "codex"])


def records(transcript):
    return [json.loads(line) for line in transcript.read_text().splitlines()]


def troubles(session):
    return [(trouble.kind, session.turns[trouble.at].text.splitlines()[-1]) for trouble in session.troubles]


def shown(session):
    return [file.path.removeprefix("/home/dev/shop/") for file in session.shown]


def track(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    revise("track", path, "--guards", "failed-command")


def mean():
    return revise_json("scan", "AGENTS.md")["not_slipping"][0]["mean"]


def test_what_a_claude_code_transcript_shows():
    session = read_session(CLAUDE_CODE, pytest.fail)
    assert (session.id, session.started_at) == ("claude-code:5e55", "2026-03-02T09:00:00.000Z")
    assert troubles(session) == [
        ("failed-command", "2 failed"),
        ("tool-error", "<tool_use_error>File does not exist.</tool_use_error>"),
        ("rejected-edit", "The user doesn't want to proceed with this tool use."),
        ("interruption", "[Request interrupted by user]"),
    ]
    assert shown(session) == [
        "AGENTS.md",
        "docs/style.md",
        ".claude/rules/db.md",
        ".claude/skills/migrate/SKILL.md",
    ]
    assert session.turns[2].text == '[calls Bash] {"command": "DB_PASSWORD=[masked] pytest"}'


def test_what_a_codex_rollout_shows():
    session = read_session(CODEX, pytest.fail)
    assert (session.id, session.started_at) == ("codex:c0de", "2026-03-02T10:00:00.000Z")
    assert troubles(session) == [
        ("failed-command", "2 failed"),
        ("failed-command", "no rule"),
        ("tool-error", "apply_patch verification failed: no such lines"),
        ("rejected-edit", "patch rejected by user"),
        ("rejected-command", "[declined]"),
        ("interruption", "[interrupted the turn]"),
    ]
    assert shown(session) == ["AGENTS.md", ".agents/skills/refunds/SKILL.md"]
    assert [turn.text for turn in session.turns if turn.role == "user"][:-1] == ["Round refunds to the cent."]


def test_a_rollout_without_events_shows_the_same_failures(tmp_path):
    path = write_lines(tmp_path / "old.jsonl", [r for r in records(CODEX) if r["type"] != "event_msg"])
    kinds = [[trouble.kind for trouble in read_session(p, pytest.fail).troubles] for p in (path, CODEX)]
    assert kinds[0] == kinds[1][:-1]


def test_a_subagent_is_a_run_of_its_own(tmp_path):
    path = write_lines(
        tmp_path / "a.jsonl", [r | {"isSidechain": True, "agentId": "a7"} for r in records(CLAUDE_CODE)]
    )
    assert read_session(path, pytest.fail).id == "claude-code:5e55:a7"


def replaced(value, junk):
    """`value` again and again, each time with one part of it replaced by junk."""
    yield junk
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, part in parts:
        for other in replaced(part, junk):
            copy = value.copy()
            copy[key] = other
            yield copy


@each_agent
def test_records_of_an_unexpected_shape_do_no_harm(transcript, tmp_path):
    lines = records(transcript)
    odd = [other for junk in (None, 7, [[]], {}) for line in lines for other in replaced(line, junk)]
    odd = [line | {"uuid": None} if isinstance(line, dict) else line for line in odd]
    clean = read_session(transcript, pytest.fail)
    session = read_session(write_lines(tmp_path / "odd.jsonl", lines + odd), pytest.fail)
    assert session.troubles[: len(clean.troubles)] == clean.troubles


@each_agent
def test_a_run_counts_for_the_version_whose_text_it_was_shown(project, transcript):
    revise("track", "AGENTS.md", "--guards", "interruption")
    track("AGENTS.md", "# Rules\n")
    Path("AGENTS.md").write_text("Something else.")
    assert revise("import", transcript).stdout == "Recorded 1 run.\n"
    assert revise("import", transcript).stdout == "Recorded 0 runs, 1 already known.\n"
    assert counts() == [1, 0]


def test_a_file_that_existed_but_was_not_loaded_gets_no_run(project):
    path = write_lines("plain.jsonl", [r for r in records(CLAUDE_CODE) if r["type"] != "attachment"])
    assert "shows no tracked file being loaded" in revise("import", path).stderr
    assert counts() == [0]
    assert revise_json("import", path, "--loaded", "AGENTS.md")["updated"] == 1
    assert counts() == [1]


def test_a_file_of_another_checkout_needs_its_text_or_the_users_word(project):
    skill, rule = ".claude/skills/migrate/SKILL.md", ".claude/rules/db.md"
    track(skill, "Make a migration for $ARGUMENTS.")
    track(rule, "---\r\npaths: db/**\r\n---\r\nAdd migrations.\r\n")
    track("docs/style.md", "Another project's file of the same name.")
    revise("import", CLAUDE_CODE)
    assert (counts(rule), counts(skill), counts("docs/style.md")) == ([1], [0], [0])
    revise("import", CLAUDE_CODE, "--ran-in", "/home/dev/shop")
    assert counts(skill) == [1]


def test_codex_joins_the_files_from_the_root_down_even_on_windows(project):
    track("api/AGENTS.md", "## Skills\nNone.\n")
    track("web/AGENTS.md", "Run the tests.")
    Path("deep.jsonl").write_text(CODEX.read_text().replace("/home/dev/shop", "C:\\\\shop\\\\api"))
    revise("import", "deep.jsonl", "--ran-in", "C:\\shop")
    assert (counts(), counts("api/AGENTS.md"), counts("web/AGENTS.md")) == ([1], [1], [0])


def test_a_session_that_went_on_replaces_its_start_and_not_the_reverse(project):
    revise("track", "AGENTS.md", "--guards", "interruption")
    start = write_lines("start.jsonl", records(CLAUDE_CODE)[:5])
    means = []
    for path in (start, CLAUDE_CODE, start):
        revise("import", path)
        means.append(mean())
    assert (means, counts()) == ([1, 0.5, 0.5], [1])


def test_one_bad_file_or_line_does_not_stop_the_rest(project):
    Path("cut.jsonl").write_text(CODEX.read_text() + '{"type":')
    write_lines("undated.jsonl", [r | {"timestamp": None} for r in records(CLAUDE_CODE)])
    result = revise_json("import", "AGENTS.md", "absent", "undated.jsonl", "cut.jsonl", CLAUDE_CODE, status=1)
    places = [message.split(": ")[0] for message in result["refused"]]
    assert (places, counts()) == (["AGENTS.md", "absent", "undated.jsonl", "cut.jsonl:24"], [2])


def test_a_judge_adds_trouble_and_is_asked_once(project):
    judge = scripted({"troubles": [{"kind": "slip", "severity": 0.75, "at": 1}]})
    revise("import", CLAUDE_CODE)
    revise("import", CLAUDE_CODE, "--judge", judge)
    prompt = Path("prompt.txt").read_text()
    assert "mess\nslip" in prompt
    assert "turn 1, assistant:\n  I will run the tests." in prompt
    assert "hunter2" not in prompt
    revise("import", CLAUDE_CODE, "--judge", "false")
    revise("import", CLAUDE_CODE)
    assert mean() == 0.25


@pytest.mark.parametrize(
    "answer", ["Looks fine.", {"troubles": [{"kind": "slip", "severity": 0.5, "at": 99}]}]
)
def test_a_run_is_not_saved_as_clean_when_its_judge_fails(project, answer):
    assert "the judge failed" in revise("import", CODEX, "--judge", scripted(answer), status=1).stderr
    assert counts() == [0]


def session(path, folder, *, task="Fix it.", at="2026-03-02T09:00:00Z", text=TEXT):
    """A Claude Code session in `folder` that was shown `text` as its AGENTS.md."""
    files = [{"path": f"{folder}/AGENTS.md", **({"content": text} if text else {})}]
    lines = [
        {"type": "user", "message": {"content": task}},
        {"type": "attachment", "attachment": {"type": "instructions", "files": files}},
        {"type": "assistant", "message": {"content": "Done."}},
    ]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    common = {"sessionId": Path(path).stem, "cwd": str(folder), "timestamp": at}
    return write_lines(path, [common | line for line in lines])


def saved_by_claude(home, folder, name):
    return session(
        home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(folder)) / f"{name}.jsonl", folder
    )


def test_our_own_sessions_are_no_runs(project):
    revise("import", CLAUDE_CODE, "--judge", scripted({"troubles": []}))
    session("own/judge.jsonl", project, task=Path("prompt.txt").read_text())
    propose()
    session("own/rewriter.jsonl", project, task="Do as this says.\n" + Path("prompt.txt").read_text())
    session("own/trial.jsonl", "/tmp/ess-revise-trial-x/y/shop")
    for paths in (["own"], Path("own").iterdir()):
        assert revise_json("import", *paths)["skipped"] == 3
    assert counts() == [1, 0]


def test_with_no_path_it_finds_this_projects_sessions_alone(project, home, monkeypatch):
    commit(project)
    git(project, "worktree", "add", "--detach", home / "elsewhere")
    for name, folder in enumerate([project, project / "api", home / "elsewhere", f"{project}-other"]):
        saved_by_claude(home, folder, name)
    (rollouts := home / ".codex/sessions/2026/03/02").mkdir(parents=True)
    shutil.copy(CODEX, rollouts / "of-another-project.jsonl")
    ours = CODEX.read_text().replace("/home/dev/shop", str(project)).replace("c0de", "ours")
    (rollouts / "still-being-written.jsonl").write_text(ours + '{"type":')
    assert revise("import").stdout == "Recorded 4 runs.\n"
    assert counts() == [3]

    saved_by_claude(home, project, "later")
    monkeypatch.setenv("ESS_REVISE_CHILD", "1")
    assert "nothing is imported" in revise("import").stderr
    assert counts() == [3]


def test_a_folder_gives_the_sessions_that_ran_here_or_show_our_text(project):
    session("all/here.jsonl", project, text="Never tracked.")
    session("all/deep/teammate.jsonl", "/home/ann/shop")
    session("all/stranger.jsonl", "/home/ann/diary", text="Private.")
    write_lines("all/history.jsonl", [{"display": "hello"}])
    assert revise("import", "all").stdout == "Recorded 2 runs, 2 skipped as no task of this project.\n"


def test_only_a_file_that_changed_is_opened_again(project, home, monkeypatch):
    paths = [saved_by_claude(home, project, name) for name in "ab"]
    revise("import")
    revise("import", paths[1], "--loaded", "late.md")
    opened = []
    monkeypatch.setattr(
        importing, "read_session", lambda *given: opened.append(given[0]) or read_session(*given)
    )
    assert revise_json("import")["known"] == 2
    with paths[1].open("a") as file:
        file.write(json.dumps({"type": "user", "sessionId": "b", "message": {"content": "More."}}))
    assert (revise_json("import")["updated"], opened) == (1, paths[1:])
    track("late.md", "What the user vouched for still stands.")
    assert counts("late.md") == [1]


def test_a_verdict_that_was_paid_for_is_not_dropped(project):
    start = write_lines("start.jsonl", records(CLAUDE_CODE)[:5])
    revise("import", start, "--judge", scripted({"troubles": [{"kind": "slip", "severity": 0.75}]}))
    assert "import it with --judge" in revise("import", CLAUDE_CODE).stderr
    assert mean() == 0.25


def test_old_sessions_count_for_the_versions_in_git(project):
    Path("AGENTS.md").rename("RULES.md")
    commit(project, "2026-01-01", {"RULES.md": "Oldest.\n"})
    git(project, "mv", "RULES.md", "AGENTS.md")
    commit(project, "2026-01-02")
    for day, text in [("02-01", "Loaded by none.\n"), ("03-01", REWRITE), ("04-01", TEXT)]:
        commit(project, f"2026-{day}", {"AGENTS.md": text})
    session("old/shown.jsonl", project, text="Oldest.")
    session("old/dated.jsonl", project, text=None, at="2026-03-05T00:00:00Z")
    session("old/latest.jsonl", project, text=None, at="2026-04-05T00:00:00Z")
    revise("import", "old")
    assert revise("status").stdout.splitlines()[1:] == [
        "  v1 current, as first tracked: mean 1.00 over 1 run",
        "  v2 from git, committed on 2026-01-01: mean 1.00 over 1 run",
        "  v3 from git, committed on 2026-03-01: mean 1.00 over 1 run",
    ]
    assert "whether v1 does better than v3" in revise("compare").stdout
    assert "-Oldest.\n+# Rules" in revise("diff", "AGENTS.md", "--version", 3).stdout
    assert "no file has a proposal" in revise("adopt", status=1).stderr


def by_codex(command, exit_code, output):
    header = f"Wall time: 1 seconds\nProcess exited with code {exit_code}\nOutput:\n"
    items = [
        {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": command})},
        {"type": "function_call_output", "output": header + output},
    ]
    return records(CODEX)[:1] + [{"type": "response_item", "payload": i | {"call_id": "c"}} for i in items]


def by_codex_event(command, exit_code, output):
    item = {"type": "CommandExecution", "id": "c", "command": ["/bin/bash", "-lc", command]}
    item |= {
        "exit_code": exit_code,
        "status": "failed" if exit_code else "completed",
        "aggregated_output": output,
    }
    return [*records(CODEX)[:1], {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}]


def by_claude(command, exit_code, output):
    said = f"Exit code {exit_code}\n{output}" if exit_code else output
    blocks = [
        {"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": command}},
        {"type": "tool_result", "tool_use_id": "c", "is_error": bool(exit_code), "content": said},
    ]
    return [{"type": "user", "sessionId": "s", "message": {"content": [block]}} for block in blocks]


@pytest.mark.parametrize("written", [by_codex, by_codex_event, by_claude])
def test_what_a_shell_command_means(tmp_path, written):
    def meaning(*call):
        found = read_session(write_lines(tmp_path / "a.jsonl", written(*call)), pytest.fail)
        return [trouble.kind for trouble in found.troubles] + [(each.path, each.text) for each in found.shown]

    for search in ["rg -n 'a|b' src", "cd src && grep -r x .", "git grep x", "cat log | /bin/grep x"]:
        assert meaning(search, 1, "") == []
    for failure in [("rg '('", 2, ""), ("make && grep x log", 1, "No rule."), ("pytest -k grep", 1, "")]:
        assert meaning(*failure) == ["failed-command"]
    assert meaning("cat 'my skills/SKILL.md'", 0, "Decimals.\n") == [("my skills/SKILL.md", "Decimals.\n")]
    assert meaning("sed -n '1,200p' a/SKILL.md", 0, "Short.\n") == [("a/SKILL.md", "Short.\n")]
    assert meaning("sed -n '1,2p' a/SKILL.md", 0, "One.\nTwo.\n") == [("a/SKILL.md", None)]
    assert meaning("cd a && cat SKILL.md; ls", 0, "Mixed.") == [("a/SKILL.md", None)]
    assert meaning("cat a/SKILL.md", 1, "No such file") == ["failed-command"]
    for other in ["cat > a/SKILL.md <<END", "sed -i s/a/b/ a/SKILL.md", "wc a/SKILL.md", "head README.md"]:
        assert meaning(other, 0, "1") == []


def test_codex_writes_a_commands_folder_as_a_url(tmp_path):
    lines = by_codex_event("cat SKILL.md", 0, "Text.")
    lines[-1]["payload"]["item"]["cwd"] = "file:///home/dev/shop/caf%C3%A9%201"
    assert shown(read_session(write_lines(tmp_path / "a.jsonl", lines), pytest.fail)) == ["café 1/SKILL.md"]
