import json
from pathlib import Path

import pytest

from ess.revise.transcripts import read_session
from tests.revise.support import counts, revise, revise_json, scripted, write_lines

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
