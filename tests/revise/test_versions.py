from pathlib import Path

import pytest

from ess.revise.content import sha256
from tests.revise.support import (
    REWRITE,
    TEXT,
    commit,
    noisy,
    propose,
    record,
    revise,
    revise_json,
    runs_of,
)
from tests.support import git

FILE = Path("AGENTS.md")


@pytest.mark.parametrize(
    "words",
    [["--guards", "a", "B"], ["--guards=a", "b"], ["--guards", "a,b"], ["--guards", "b", "--guards", "a"]],
)
def test_ways_to_give_guards(project, words):
    assert revise_json("track", FILE, *words)["guards"] == ["a", "b"]


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_only_new_content_is_a_new_version(project):
    numbers = []
    for content in [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), "Edited.", TEXT]:
        FILE.write_bytes(content.encode())
        numbers.append(revise_json("track", FILE)["version"])
    assert numbers == [1, 1, 2, 1]


def test_a_file_has_one_name_however_it_is_reached(project, monkeypatch):
    Path("CLAUDE.md").symlink_to(FILE)
    Path("src").mkdir()
    monkeypatch.chdir("src")
    for path in ["../AGENTS.md", "../CLAUDE.md", project / FILE]:
        assert revise_json("track", path)["path"] == "AGENTS.md"


@pytest.mark.parametrize(
    ("content", "words", "message"),
    [
        (b"Fine.", [], "--guards"),
        (b"ok\ncaf\xe9", ["--guards", "a"], "new.md:2: not UTF-8"),
        ("text".encode("utf-16-le"), ["--guards", "a"], "not UTF-8"),
        (b"x" * (2**20 + 1), ["--guards", "a"], "limit of 1 MB"),
    ],
    ids=["no guards", "latin-1", "utf-16", "too large"],
)
def test_a_refused_file_leaves_nothing_behind(project, content, words, message):
    Path("new.md").write_bytes(content)
    assert message in revise("track", "new.md", *words, status=1).stderr
    assert len(revise_json("status")["files"]) == 1


def test_a_file_outside_the_project_is_refused(project):
    assert "outside the project" in revise("track", "../other.md", "--guards", "a", status=1).stderr


def test_adopt_and_rollback_never_overwrite_an_edit(project):
    propose()
    FILE.write_text(TEXT + "Mine.\n")
    assert "has been edited since v1" in revise("adopt", status=1).stderr
    assert FILE.read_text() == TEXT + "Mine.\n"
    assert "AGENTS.md is not v1 on disk" in revise("scan").stderr

    FILE.write_text(TEXT)
    revise("adopt")
    FILE.write_text(REWRITE + "Mine.\n")
    assert "has been edited since v2" in revise("rollback", status=1).stderr
    assert FILE.read_text() == REWRITE + "Mine.\n"
    assert revise_json("status")["files"][0]["current"] == 2


def test_a_proposal_goes_stale_when_an_edit_is_tracked(project):
    propose()
    FILE.write_text("Mine.\n")
    revise("track", FILE)
    assert "no rewrite of its current version, v3" in revise("adopt", FILE, status=1).stderr
    assert "v2 is not a rewrite" in revise("adopt", FILE, "--version", 2, status=1).stderr
    assert FILE.read_text() == "Mine.\n"


def test_a_deleted_file_stays_deleted(project):
    propose()
    FILE.unlink()
    assert "No such file" in revise("adopt", status=1).stderr
    assert not FILE.exists()


def test_adopt_finishes_what_a_killed_adopt_began(project):
    propose()
    FILE.write_text(REWRITE)
    assert revise_json("adopt")["version"] == 2


def test_a_checkout_keeps_its_line_ends_and_byte_order_mark(project):
    propose()
    windows = ("\ufeff" + TEXT.replace("\n", "\r\n")).encode()
    FILE.write_bytes(windows)
    revise("adopt")
    assert FILE.read_bytes() == ("\ufeff" + REWRITE.replace("\n", "\r\n")).encode()
    revise("rollback")
    assert FILE.read_bytes() == windows


def test_choosing_among_proposals_and_walking_back(project):
    propose("Second.")
    propose("Third.")
    revise("adopt", "--version", 2)
    propose("Fourth.")
    revise("adopt")
    assert FILE.read_text() == "Fourth.\n"
    assert [revise_json("rollback")["version"] for _ in range(2)] == [2, 1]
    assert "no file has an adopted rewrite" in revise("rollback", status=1).stderr


def test_adopt_does_not_guess_between_files(project):
    Path("other.md").write_text("Other.\n")
    revise("track", "other.md", "--guards", "slip")
    propose()
    propose(path="other.md")
    assert "name one of: AGENTS.md, other.md" in revise("adopt", status=1).stderr


def test_a_rewrite_that_did_worse_fails_the_gate_and_comes_back_only_by_force(project):
    record(runs_of(noisy((0.8, 15))))
    propose()
    revise("adopt")
    record(runs_of(noisy((0.3, 15)), first=100, sha256=sha256(Path("AGENTS.md").read_bytes())))
    assert revise("scan", "--check", status=4).stdout.startswith("AGENTS.md v2: worse than v1\n")
    assert [found["version"] for found in revise_json("scan")["worse"]] == [2]
    revise("rollback")
    revise("scan", "--check")
    for words in ([], ["--version", 2]):
        assert "v2 did worse than v1" in revise("adopt", FILE, *words, status=1).stderr
    assert FILE.read_text() == TEXT
    assert revise_json("adopt", FILE, "--force")["version"] == 2


def test_a_rewrite_that_loses_most_of_the_file_is_pointed_out(project):
    propose("Run tests.")
    assert "v2 has 2 words, and v1 had 5" in revise("adopt").stderr


def test_someone_who_has_not_pulled_cannot_undo_the_teams_version(db, folder, home, monkeypatch):
    def theirs(*words, status=0):
        return revise("track", home / "clone/AGENTS.md", "--root", home / "clone", *words, status=status)

    monkeypatch.setenv("ESS_REVISE_DB", str(home / "team.db") if db.startswith("sqlite") else db)
    commit(folder)
    git(home, "clone", folder, "clone")
    revise("track", FILE, "--guards", "slip")
    propose()
    revise("adopt")
    commit(folder, "2026-01-02")
    assert "holds the text of v1, and the shared database has moved on to v2" in theirs(status=1).stderr
    (home / "clone/AGENTS.md").write_text(TEXT + "An edit of the old text.\n")
    assert "comes from an older commit" in theirs(status=1).stderr

    git(home / "clone", "checkout", ".")
    git(home / "clone", "pull")
    assert "is still v2" in theirs().stdout
    (home / "clone/AGENTS.md").write_text(REWRITE + "An edit of the new text.\n")
    assert "is now v3" in theirs().stdout
    (home / "clone/AGENTS.md").write_text(TEXT)
    assert "is now v1" in theirs("--force").stdout
