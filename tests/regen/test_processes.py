"""Runs that overlap, and runs that are killed."""

import itertools
import os
import signal
from pathlib import Path

import pytest

from ess.regen import steps
from ess.regen.project import Project
from tests.regen.support import AGENT, LEAFLET, QUOTE, RATES, recording, sh, wait_for


def test_two_runs_at_once_generate_each_artifact_once(parcels):
    parcels.edit_node("parcels", "EUR", "CHF")
    parcels.edit_node("parcels/quote", "99", "98")
    # The first agent is held until the second run is at work on the other artifact of that rank.
    held = sh(f"touch ../first; until [ -f ../second ]; do sleep 0.01; done; {recording()}")
    first = parcels.start("run", "--agent", held, "--timeout", "60")
    wait_for((parcels.root / "../first").exists)
    second = parcels.start("run", "--agent", sh(f"touch ../second; {recording()}"), "--jobs", "2")
    printed = b"".join(run.communicate()[0] for run in (first, second))
    assert (first.returncode, second.returncode) == (0, 0), printed
    assert len(parcels.prompts()) == 3
    assert sorted(line["artifact"] for line in parcels.log()) == [LEAFLET, QUOTE, RATES]
    assert parcels.owed() == {}


def write_and_be_killed(root, step):
    """Write in a child that is killed just before its nth rename or deletion, if it has that many."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    count = itertools.count()

    def deadly(operation):
        def call(*arguments, **options):
            if next(count) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return operation(*arguments, **options)

        return call

    Path.replace, Path.unlink = deadly(Path.replace), deadly(Path.unlink)
    try:
        steps.write(Project(root), LEAFLET, b"new\n")
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_step_of_a_write_leaves_the_old_state_or_the_new(parcels):
    old, manifest = parcels.read("leaflet.md"), parcels.read("code-from-spec/.manifest")
    parcels.edit_node("parcels/leaflet", "customers", "senders")
    parcels.ok("write", RATES, stdin=parcels.read("parcels/rates.py"))
    parcels.ok("cache", "rebuild")
    files, ends = set(parcels.snapshot()), set()
    for step in itertools.count():
        if not write_and_be_killed(parcels.root, step):
            break
        ends.add((str(parcels.owed()), parcels.read("leaflet.md")))
        assert set(parcels.snapshot()) == files
        parcels.put("leaflet.md", old)
        parcels.put("code-from-spec/.manifest", manifest)
    assert ends == {(str({LEAFLET: ["stale"]}), old), ("{}", "new\n")}


def test_a_kill_during_the_check_is_undone_by_the_next_command(parcels):
    parcels.change_two_words()
    before = parcels.snapshot()
    run = parcels.start("run", "--agent", AGENT, "--check", sh("kill -9 $PPID"))
    run.communicate()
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
    run.send_signal(number)
    assert run.communicate(timeout=60)[0] == b"Interrupted.\n"
    assert (run.returncode, parcels.snapshot()) == (130, before)
    assert parcels.log()[0]["check"] is None
