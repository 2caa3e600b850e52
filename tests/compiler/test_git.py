import shutil

import pytest

import ess
from tests.support import LIBRARY, answer, git
from tests.support import ess as command


@pytest.fixture
def repository(tmp_path, monkeypatch):
    root = tmp_path / "dépôt"
    root.mkdir()
    git(root, "init", "--initial-branch", "main")
    git(root, "commit", "--allow-empty", "--message", "nothing")
    shutil.copytree(LIBRARY, root / "my spec")
    git(root, "add", ".")
    git(root, "commit", "--message", "specify")
    notices = root / "my spec/notices.yaml"
    notices.write_text(notices.read_text().replace("Fine, Renewal]", "Fine, Renewal, Closure]"))
    monkeypatch.chdir(root)
    return root


def ids(*words):
    return [change["id"] for change in answer("diff", *words)["changes"]]


def test_each_spelling_reads_the_revision_and_leaves_the_work_tree(repository, monkeypatch):
    expected = ["type/library.notices.Topic/variant-added/Closure"]
    assert ids("--from", "main:my spec", "--to", "my spec") == expected
    assert ids("--against", "main", "my spec") == expected
    monkeypatch.chdir(repository / "my spec")
    assert ids("--against", "HEAD") == ids("--from", "HEAD:./", "--to", ".") == expected
    monkeypatch.chdir(repository.parent)
    assert ess.load(repository / "my spec", revision="main") == ess.load(LIBRARY)
    assert "Closure" in (repository / "my spec/notices.yaml").read_text()


def test_a_folder_without_a_manifest_and_a_single_file(repository):
    git(repository, "rm", "my spec/ess-inputs.yaml")
    (repository / "one.yaml").write_text("system: solo")
    (repository / "my spec/alias.yaml").symlink_to("../blank.txt")
    (repository / "blank.txt").touch()
    git(repository, "add", ".")
    git(repository, "commit", "--message", "scan")
    assert ess.load("HEAD:my spec") == ess.load("my spec")
    assert ess.load("HEAD:one.yaml").system == "solo"


@pytest.mark.parametrize(
    ("ref", "words"),
    [
        ("HEAD~1", "there is no `my spec` at `HEAD~1`"),
        ("mian", "no revision `mian`"),
        ("--help", "no revision"),
    ],
)
def test_what_git_does_not_have(ref, words, repository):
    result = command("impact", f"--against={ref}", "my spec")
    assert (result.exit_code, result.stdout) == (1, "")
    assert words in result.stderr


def test_a_shallow_clone_is_named(repository, monkeypatch):
    git(repository.parent, "clone", "--depth", "1", repository.as_uri(), "shallow")
    monkeypatch.chdir(repository.parent / "shallow")
    assert "shallow" in command("diff", "--against", "HEAD~1", "my spec").stderr
