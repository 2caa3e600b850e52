"""Files that lie beside a specification: passed over if they are not its own, and never if they may be."""

import pytest

import ess
from tests.support import ess as command
from tests.support import git

BELL = """\
system: bell
domain: bell.tower
events: [{name: bell.tower.Rung}]
commands: [{name: bell.tower.Ring, outcomes: [{name: rung, emits: [bell.tower.Rung]}]}]
"""
STAFF = "domain: bell.tower\nactors: [{name: bell.tower.Sexton, may: [bell.tower.Ring]}]\n"
GUEST = STAFF.replace("Sexton", "Guest")


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "system.yaml").write_text(BELL)
    (tmp_path / "staff.yaml").write_text(STAFF)
    return tmp_path


def test_what_tools_leave_behind_changes_nothing(spec):
    clean = ess.load(spec)
    (spec / "._staff.yaml").write_bytes(b"\0\5\26\7\xff")
    (spec / ".#staff.yaml").symlink_to("someone.4242")
    (spec / ".staff-copy.yaml").write_text(STAFF)
    (spec / ".system-copy.yaml").write_text(BELL + "errors: [{name: bell.tower.Cracked}]\n")
    (spec / ".pre-commit-config.yaml").write_text("repos: []\n")
    (spec / ".broken.yml").write_text("a: [")
    (spec / ".history").mkdir()
    (spec / ".history/staff.yaml").write_text(GUEST)
    (spec / ".venv").symlink_to(".history")
    assert ess.load(spec) == clean
    git(spec, "init")
    git(spec, "add", "--all")
    git(spec, "commit", "--message", "everything")
    assert ess.load(spec, revision="HEAD") == clean


def test_a_hidden_file_that_declares_something_is_read(spec):
    (spec / ".guest.yaml").write_text(GUEST)
    assert "bell.tower.Guest" in ess.load(spec).actors


@pytest.mark.parametrize(
    "text",
    [
        *(f"format: {stated}\n{GUEST}" for stated in ("37", "es/1", "ESS-1", "spec/1", "ess-inputs/1")),
        f"format: other/1\nowner: me\n{GUEST}",
        "format: core/1\ncomponents: [{name: belfry, owns: {domains: [bell.tower]}}]\n",
    ],
)
def test_a_mistyped_format_does_not_take_a_file_past_the_gate(text, spec, tmp_path_factory):
    before = tmp_path_factory.mktemp("before") / "bell.yaml"
    before.write_text(BELL + STAFF.partition("\n")[2])
    (spec / "more.yaml").write_text(text)
    result = command(
        "diff", "--from", before, "--to", spec, "--fail-on", "actor/*", "--fail-on", "component/*"
    )
    assert (result.exit_code, "`format` belongs in the header" in result.stderr) == (1, True)


def test_another_tools_file_is_left_alone(spec):
    clean = ess.load(spec)
    (spec / "board.yaml").write_text("format: dashboard/2\ntitle: Bells\nviews: [{name: today}]\n")
    assert ess.load(spec) == clean
