"""Evidence files, and where they leave each scenario."""

import json
import random
import subprocess
import sys
import tracemalloc
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

import ess as api
from ess.conform import evidence
from ess.conform.runner import Result, Status
from ess.conform.standing import Builds, standings
from ess.target import Implementation
from tests.support import ess, kiln, kiln_file

RUN = ("conform", "run", "kiln.yaml", "--target", "model", "--evidence", "log")
MODEL = ("--implementation", "ess-interpreter")
LOG = Path("log")


@pytest.fixture(scope="module")
def suite():
    return api.synthesize(kiln())


@pytest.fixture
def project(tmp_path, monkeypatch, suite):
    monkeypatch.chdir(tmp_path)
    kiln_file(tmp_path / "kiln.yaml")
    api.write_suite(suite, "suite.json")
    return tmp_path


@pytest.fixture
def record(project, suite):
    """Append a result of the service for every scenario, or for the first few."""

    def append(
        version="1", at="2020-01-01", outcome="passed", *, name="service", first=None, file=LOG, **more
    ):
        when, build = datetime.fromisoformat(at).replace(tzinfo=UTC), Implementation(name, version)
        with evidence.Recorder(Path(file), more.pop("made", suite.provenance), build, when) as recorder:
            for scenario in list(suite.scenarios)[:first]:
                recorder.add(Result(scenario, Status(outcome), **more))

    return append


def asked(*words):
    return ess("conform", "status", "--suite", "suite.json", "--evidence", LOG, *words)


def counted(result):
    scenarios = json.loads(result.stdout)["scenarios"]
    return result.exit_code, Counter(each["standing"] for each in scenarios.values())


def status(*words):
    return counted(asked(*words, "--format", "json"))


def status_of_the_file(*words):
    return counted(
        ess("conform", "status", "kiln.yaml", "--evidence", LOG, "--format", "json", *MODEL, *words)
    )


@pytest.fixture
def total(suite):
    return len(suite.scenarios)


def test_only_a_pass_of_everything_on_this_digest_passes(project, total):
    ess(*RUN, "--scenario", "k.s.Fire/outcome/*")
    assert status_of_the_file() == (4, {"passed": 3, "owed": total - 3})
    ess(*RUN)
    assert status_of_the_file() == (0, {"passed": total})
    kiln_file(project / "kiln.yaml", "name: pong,", "name: pong, summary: Alive.,")
    assert status_of_the_file() == (4, {"owed": total})
    ess(*RUN)
    assert status(*MODEL) == (0, {"passed": total})


def test_not_reached_is_told_from_owed_and_is_no_pass(project):
    ess(*RUN)
    (project / "kiln.yaml").rename("old.yaml")
    kiln_file(project / "kiln.yaml", "may: [k.s.Fire]", "may: [k.s.Fire], naming: {display: Hand}")
    assert ess(*RUN, "--from", "old.yaml").exit_code == 0
    code, counts = status_of_the_file("--from", "old.yaml")
    assert (code, counts.keys()) == (4, {"passed", "not reached"})


def test_a_failure_on_this_digest_counts_though_the_suite_lacks_its_scenario(record, suite, total):
    def witnessed(outcome, at, version="1", name="witness/a-change"):
        when, build = datetime.fromisoformat(at).replace(tzinfo=UTC), Implementation("service", version)
        with evidence.Recorder(LOG, suite.provenance, build, when) as recorder:
            recorder.add(Result(name, Status(outcome), scenario_digest="what it is bound to"))

    record()
    witnessed("failed", "2019-01-01", version="0")
    witnessed("failed", "2020-01-01", name="k.s/authored/gone")
    assert status() == (0, {"passed": total})
    witnessed("failed", "2020-01-02")
    assert status() == (4, {"passed": total, "failed": 1})
    assert "witness/a-change  (2020-01-02T00:00:00Z; run it again" in asked().stdout
    witnessed("passed", "2020-01-03")
    assert status() == (0, {"passed": total})


def test_the_interpreter_counts_only_when_it_is_named(record, total):
    ess(*RUN)
    assert status() == (4, {"owed": total})
    assert "--implementation ess-interpreter" in asked().stdout
    record(outcome="failed", name="ess-interpreter")
    record()
    assert status() == (0, {"passed": total})


def test_an_implementation_is_judged_by_the_build_that_ran_last(record, total):
    record("2", "2020-01-02", first=3)
    record("1", "2020-01-01")
    assert status() == (4, {"passed": 3, "owed": total - 3})
    assert "not counted: service 1" in asked().stdout
    assert "(last run by service 1)" in asked().stdout
    assert status("--implementation-version", "1") == (0, {"passed": total})
    record("1", "2020-01-03", first=1)
    assert status() == (0, {"passed": total})


def test_the_last_ten_of_many_builds_are_named_and_any_can_be_judged(record, total):
    record("0", "2019-01-01")
    for minute in random.Random(0).sample(range(1, 150), 149):
        record(str(minute), f"2020-01-01T{minute // 60:02}:{minute % 60:02}", first=1)
    judged = json.loads(asked("--format", "json").stdout)
    named = [int(each["version"]) for each in (*judged["implementations"], *judged["not_counted"])]
    assert named == list(range(149, 139, -1))
    assert status("--implementation-version", "0") == (0, {"passed": total})


def test_a_newer_build_that_ran_on_another_digest_has_not_passed_this_one(record, total):
    record("1")
    other = api.synthesize(kiln("name: pong,", "name: pong, summary: Alive.,")).provenance
    record("9", "2020-01-02", name="retired", made=other)
    assert status() == (0, {"passed": total})
    record("2", "2020-01-02", made=other)
    assert status() == (4, {"owed": total})


def test_one_implementation_never_makes_up_for_another(record, total):
    record()
    record(name="port", first=2)
    assert status() == (4, {"passed": 2, "owed": total - 2})
    assert status("--implementation", "service") == (0, {"passed": total})


@pytest.mark.parametrize("version", ["1", "2"])
@pytest.mark.parametrize("files", [("log", "more"), ("more", "log")])
def test_a_tie_goes_to_the_worse_result(files, version, record, total):
    record(file=files[0])
    record(version, outcome="failed", file=files[1])
    assert status("--evidence", "more") == (4, {"failed": total})


def test_what_the_target_does_not_show_is_kept_and_named(record, total):
    record(unchecked=("events",))
    assert f"does not show it: events ({total} scenario(s))" in asked().stdout


def test_a_horizon_belongs_to_the_requirement(record, project, total):
    record(at="2030-01-01")
    assert status("--now", "2030-03-01") == (0, {"passed": total})
    assert status("--now", "2030-03-01", "--horizon", "30d") == (4, {"unknown": total})
    (project / "pyproject.toml").write_text('[tool.ess.horizons]\n"k.s.Fire/outcome/*" = "1w"\n')
    assert status("--now", "2030-03-01") == (4, {"passed": total - 3, "unknown": 3})


def test_a_clock_may_be_minutes_ahead_and_no_more(record):
    record(at="2030-01-01T12:10")
    assert asked("--now", "2030-01-01T12:00").exit_code == 0
    result = asked("--now", "2030-01-01T11:00")
    assert (result.exit_code, "log:1: the record is from the future" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text.replace(b"\n", b"\r").rstrip(),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"),
        lambda text: text.replace(b"\n", b"\n\xef\xbb\xbf"),
        lambda text: text.replace(b"\n", b"", 1),
        lambda text: text + b"\0" * 90,
    ],
)
def test_a_file_as_it_was_saved_reads_the_same_and_loses_no_byte(saved, record, total):
    record()
    before = saved(LOG.read_bytes())
    LOG.write_bytes(before)
    assert (status(), asked().stderr) == ((0, {"passed": total}), "")
    record(at="2020-01-02", outcome="error", first=1)
    assert LOG.read_bytes().startswith(before)
    assert status() == (4, {"passed": total - 1, "error": 1})


def test_a_record_torn_at_any_byte_costs_that_record_alone(record):
    record(first=2, name='café "crème" \N{BELL}', unchecked=("events",))
    one, two = LOG.read_bytes().replace(b"\\u00e9", "é".encode()).splitlines()
    for length in range(1, len(one)):
        for between in (b"", b"\n"):
            LOG.write_bytes(one[:length] + between + two)
            torn = []
            kept = [each.scenario for each in evidence.read_evidence(LOG, on_torn=torn.append)]
            assert (kept, torn) == ([json.loads(two)["scenario"]], [1])


def test_a_torn_record_is_warned_of_once_and_stays(record, total):
    record()
    before = LOG.read_bytes()[:-40]
    LOG.write_bytes(before)
    assert status() == (4, {"passed": total - 1, "owed": 1})
    record()
    assert (status(), LOG.read_bytes().startswith(before)) == ((0, {"passed": total}), True)
    assert asked().stderr == f"warning: log:{total}: a record was cut short, and does not count\n"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text + b"<<<<<<< HEAD\n", "not an evidence record"),
        (lambda text: text.replace(b"passed", b"fine"), "log:1: not an evidence record"),
        (lambda text: text.replace(b'Z"}', b'Z",}'), "log:1: not an evidence record"),
        (lambda text: text.replace(b"evidence/1", b"evidence/7"), "unknown evidence format"),
        (lambda text: text.decode().encode("utf-16"), "not UTF-8"),
        (lambda text: text + b"x" * (evidence.MAX_LINE_BYTES + 1), "longer than the limit"),
    ],
)
def test_what_is_no_record_refuses_the_file(spoil, words, record):
    record()
    LOG.write_bytes(spoil(LOG.read_bytes()))
    result = asked()
    assert (result.exit_code, words in result.stderr) == (1, True)


def test_no_record_is_written_that_could_not_be_read(record):
    with pytest.raises(api.EssError, match="longer than the limit"):
        record("v" * evidence.MAX_LINE_BYTES)
    assert LOG.read_bytes() == b""


def test_memory_does_not_follow_the_file(record, suite):
    record()
    LOG.write_bytes(LOG.read_bytes() * 200)
    tracemalloc.start()
    try:
        judged = standings(suite, lambda: evidence.read_evidence(LOG), datetime.now(UTC), builds=Builds())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert judged.passed
    assert peak < LOG.stat().st_size / 5


def test_runs_may_share_a_file(project, total):
    words = [sys.executable, "-m", "ess", *RUN, "--suite", "suite.json"]
    runs = [subprocess.Popen(words, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [each.wait() for each in runs] == [0, 0, 0]
    assert len([json.loads(line) for line in LOG.read_text().splitlines()]) == 3 * total


def test_another_file_is_never_appended_to(project):
    LOG.write_text("notes\n")
    assert (ess(*RUN).exit_code, LOG.read_text()) == (1, "notes\n")
