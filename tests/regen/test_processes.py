"""Runs that overlap, and runs that are killed."""

import itertools
import os
import signal
from pathlib import Path

import pytest

from ess.regen.install import Change, writing
from ess.regen.project import Project
from tests.regen.support import AGENT, LEAFLET, QUOTE, RATES, exit_status, forked, recording, sh, wait_for

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def test_two_runs_at_once_generate_each_artifact_once(parcels):
    parcels.edit_node("parcels", "EUR", "CHF")
    parcels.edit_node("parcels/quote", "99", "98")
    # The first agent is held until the second run is at work on the other artifact of that rank.
    held = sh(f"touch ../first; until [ -f ../second ]; do sleep 0.01; done; {recording()}")
    first = parcels.start("run", "--agent", held, "--timeout", "60")
    wait_for((parcels.root / "../first").exists)
    second = parcels.start("run", "--agent", sh(f"touch ../second; {recording()}"), "--jobs", "2")
    assert (exit_status(first), exit_status(second)) == (0, 0)
    assert len(parcels.prompts()) == 3
    assert sorted(line["artifact"] for line in parcels.log()) == [LEAFLET, QUOTE, RATES]
    assert parcels.owed() == {}


def is_killed(work, step):
    """Do the work in a child that is killed just before its nth rename or deletion, if it has that many."""
    count = itertools.count()

    def deadly(operation):
        def call(*arguments, **options):
            if next(count) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return operation(*arguments, **options)

        return call

    def doomed():
        Path.replace, Path.unlink = deadly(Path.replace), deadly(Path.unlink)
        work()

    status = exit_status(forked(doomed))
    assert status in (0, -signal.SIGKILL)
    return status != 0


def test_a_kill_at_any_step_of_a_change_leaves_all_of_it_or_none(folder):
    folder.node("a", output="a")
    folder.node("b", output="b")
    project = Project(folder.root)
    folder.ok("write", "a", stdin="old")
    folder.ok("write", "b", stdin="old")
    before, ends = folder.snapshot(), set()

    def change_both():
        with writing(project), Change(project, "both") as change:
            for name in "ab":
                change.put(f"ARTIFACT/{name}", name, b"new", "another chain")
            change.record()

    for step in itertools.count():
        if not is_killed(change_both, step):
            break
        ends.add((len(folder.owed()), folder.read("a"), folder.read("b")))
        if folder.read("a") == "new":
            folder.ok("restore")
        assert folder.snapshot() == before
    assert ends == {(0, "old", "old"), (2, "new", "new")}


def test_a_kill_during_the_check_is_undone_by_the_next_command(parcels):
    parcels.change_two_words()
    before = parcels.snapshot()
    run = parcels.start("run", "--agent", AGENT, "--check", sh("kill -9 $PPID"))
    assert exit_status(run) == -signal.SIGKILL
    assert "grams >= 2000" in parcels.read("parcels/rates.py")
    assert parcels.owed() == {RATES: ["stale"]}
    assert parcels.snapshot() == before
    assert parcels.run() == {RATES: "written", QUOTE: "unchanged"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_check_and_takes_the_result_back(parcels, number):
    parcels.change_two_words()
    before = parcels.snapshot()
    run = parcels.start("run", "--agent", AGENT, "--check", sh("touch ../started; sleep 600"))
    wait_for((parcels.root / "../started").exists)
    os.kill(run.pid, number)
    assert (exit_status(run), parcels.snapshot()) == (130, before)
    assert parcels.log()[0]["check"] is None
