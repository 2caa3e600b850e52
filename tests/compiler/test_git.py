import os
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


CLOSURE = ["type/library.notices.Topic/variant-added/Closure"]


def test_three_dots_name_the_merge_base(repository):
    git(repository, "branch", "work")
    git(repository, "commit", "--all", "--message", "main moves on")
    git(repository, "switch", "work")
    assert ids("--against", "main...", "my spec") == ids("--from", "main...:my spec", "--to", "my spec") == []
    assert ids("--from", "work...main:my spec", "--to", "main:my spec") == CLOSURE
    assert "--against main..." in command("diff", "--against", "main", "my spec").stderr
    git(repository, "switch", "main")
    assert command("diff", "--against", "work", "my spec").stderr == ""
    git(repository, "checkout", "--orphan", "apart")
    git(repository, "commit", "--message", "unrelated")
    assert "no commit in common" in command("diff", "--against", "main...", "my spec").stderr


@pytest.mark.parametrize(
    ("link", "old", "new", "path"),
    [
        ("now", "./my spec/", "v2/my spec", "now"),
        ("now", "{}/my spec", "v2/my spec", "now"),
        ("now", ".", "v2", "now/my spec"),
        ("now", "my spec", "../outside", "v2/../now"),
    ],
)
def test_a_link_leads_where_it_led_at_the_revision(link, old, new, path, repository, monkeypatch):
    shutil.copytree("my spec", "v2/my spec")
    shutil.copytree("my spec", "../outside")
    git(repository, "restore", "my spec")
    (repository / link).symlink_to(old.format(repository))
    git(repository, "add", ".")
    git(repository, "commit", "--message", "link")
    (repository / link).unlink()
    (repository / link).symlink_to(new)
    assert ids("--against", "main", path) == CLOSURE
    monkeypatch.setenv("PWD", os.path.normpath(repository / path))
    monkeypatch.chdir(path)
    assert ids("--against", "main") == CLOSURE


def test_a_link_that_git_does_not_keep_is_followed(repository):
    (repository.parent / "shortcut").symlink_to(repository)
    (repository / "local").symlink_to("my spec")
    assert ids("--against", "main", "../shortcut/my spec") == ids("--against", "main", "local") == CLOSURE


def test_a_link_that_left_the_repository_is_not_a_new_specification(repository):
    shutil.copytree("my spec", "../outside")
    (repository / "out").symlink_to("../outside")
    git(repository, "add", "out")
    git(repository, "commit", "--message", "link")
    result = command("diff", "--against", "main", "--allow-new", "out")
    assert (result.exit_code, "a link that leads to nothing in git" in result.stderr) == (1, True)


def test_a_stray_git_dir_is_ignored(repository, monkeypatch):
    git(repository.parent, "init", "other")
    monkeypatch.setenv("GIT_DIR", str(repository.parent / "other/.git"))
    assert ids("--against", "main", "my spec") == CLOSURE


@pytest.mark.parametrize(("folder", "path"), [("my spec", "."), ("..", "dépôt/my spec")])
def test_annotations_are_from_the_top_of_the_repository(folder, path, repository, monkeypatch):
    monkeypatch.chdir(folder)
    assert " file=my spec/notices.yaml," in command("diff", "--against=main", path, "--format=github").stdout
