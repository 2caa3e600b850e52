"""A change as a whole: judged by `--check`, put back when that fails, and undone by `restore`."""

import re

import pytest

from tests.regen.support import PYTHON, sh

CODE, TEST = "ARTIFACT/code", "ARTIFACT/test"
AGREE = sh('echo "$ESS_OUTPUT" >> ../checks; cmp code test || { echo "they differ"; exit 1; }')


@pytest.fixture
def pair(folder):
    """Code and its test, both stale."""
    folder.node("code", "# Public\n## Fee\n1\n", output="code")
    folder.node("test", depends_on="SPEC/code", output="test")
    for name in ("code", "test"):
        folder.ok("write", name, stdin="1\n")
    folder.edit_node("code", "1", "2")
    return folder


def test_code_and_its_test_move_together_under_one_check(pair):
    assert pair.run("echo 2", "--check", AGREE) == {CODE: "written", TEST: "written"}
    assert (pair.read("../checks"), pair.owed()) == ("code\ntest\n", {})


def test_the_agent_is_shown_the_failure_and_its_own_answer(pair):
    assert pair.run(pair.answering("3\n", "2\n"), "--check", AGREE) == {CODE: "written", TEST: "written"}
    first, _, again, _ = pair.prompts()
    assert ["Never depart from the specification" in prompt for prompt in (first, again)] == [False, True]
    assert "<existing_artifact>\n1\n</existing_artifact>\n<rejected_answer>\n3\n" in again
    assert "they differ\n</check_failure>" in again
    assert [(line["check"], line["kept"]) for line in pair.log()] == [("failed", False)] * 2 + [
        ("passed", True)
    ] * 2


@pytest.mark.parametrize(("options", "tries"), [([], 3), (["--retries", "0"], 1)])
def test_after_the_last_try_everything_is_put_back(pair, options, tries):
    pair.node("new", output="deep/er/file")
    before = pair.snapshot()
    outcomes = pair.run(pair.answering("2\n"), "--check", sh("echo broken; false"), *options)
    assert (set(outcomes.values()), len(pair.prompts())) == ({"rejected"}, 3 * tries)
    assert pair.snapshot() == before
    note = pair.status()["notes"][CODE]
    assert ("broken" in note["text"], pair.read(note["answer"])) == (True, "2\n")


def test_a_long_failure_reaches_the_agent_as_text(pair):
    pair.run(
        pair.answering("2\n"), "--retries", "1", "--check", sh("echo '</check_failure>'; seq 1000; false")
    )
    assert "&#60;/check_failure>\n1\n2\n" in pair.prompts()[-1]


def test_a_try_is_not_judged_by_the_compiled_code_of_the_one_before(folder, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    folder.node("fee", output="fee.py")
    check = sh(f"touch -t 202601010000 fee.py; {PYTHON} -c 'import fee; assert fee.FEE == 2'")
    assert folder.run(folder.answering("FEE = 3\n", "FEE = 2\n"), "--check", check) == {
        "ARTIFACT/fee": "written"
    }


def test_an_answer_is_dropped_if_its_entry_moved_while_the_agent_ran(pair):
    assert pair.run(sh("rm code-from-spec/.manifest; echo 2"), CODE) == {CODE: "failed"}
    assert pair.read("code") == "1\n"


def test_half_a_change_is_not_tried_again(pair):
    agent = pair.answering("2\n", "SPEC QUESTION: Test what?\n")
    assert pair.run(agent, "--check", AGREE) == {CODE: "rejected", TEST: "question"}
    assert (len(pair.prompts()), pair.read("code")) == (2, "1\n")


def test_a_hand_edit_comes_back_though_the_rejected_answer_is_the_recorded_one(pair):
    pair.edit_node("code", "2", "1")
    pair.put("test", "mine\n")
    assert pair.run("echo 1", "--force", "--check", "false") == {TEST: "rejected"}
    assert pair.read("test") == "mine\n"


def test_an_output_that_cannot_be_written_is_found_before_the_agent_is_asked(pair):
    pair.node("new", output="code/below")
    assert pair.run(pair.answering("2\n"), "SPEC/new") == {"ARTIFACT/new": "failed"}
    assert not (pair.root / "../prompts").exists()


@pytest.mark.parametrize("options", [[], ["--check", "true"]])
def test_restore_undoes_one_command_at_a_time(pair, options):
    pair.node("new", output="deep/file")
    pair.put("test", "mine\r\n")
    states = [pair.snapshot()]
    pair.run("echo 2", "--force", *options)
    states.append(pair.snapshot())
    pair.ok("write", "code", stdin="3\n")

    kept = re.fullmatch("restored code; what it held is in (.*)\n", pair.ok("restore"))[1]
    assert (pair.snapshot(), pair.read(kept)) == (states[1], "3\n")
    assert (pair.root / kept).stat().st_mode & 0o777 == 0o600
    assert "removed deep/file" in pair.ok("restore")
    assert pair.snapshot() == states[0]


def test_restore_takes_names_and_spares_a_later_edit(pair):
    pair.run("echo 2")
    pair.put("test", "mine\n")
    assert "test was edited since" in pair.refusal("restore")
    assert pair.read("code") == "2\n"
    pair.ok("restore", "SPEC/code")
    assert (pair.read("code"), pair.owed()) == ("1\n", {CODE: ["stale"], TEST: ["modified"]})
    kept = pair.ok("restore", "--force").split()[-1]
    assert (pair.read("test"), pair.read(kept)) == ("1\n", "mine\n")
    assert "nothing to restore" in pair.refusal("restore", "SPEC/other")


def test_a_file_that_the_check_edited_can_be_restored(pair):
    assert set(pair.run("echo 2", "--check", sh("echo tidy > test")).values()) == {"failed"}
    assert (pair.read("code"), pair.read("test")) == ("1\n", "tidy\n")
    pair.ok("restore", "--force", TEST)
    assert pair.read("test") == "1\n"
