import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ess.revise import recording, run_format
from ess.revise.model import ReviseError
from ess.revise.run_format import read_run
from tests.revise.support import (
    FUTURE,
    REWRITE,
    TEXT,
    a_run,
    counts,
    propose,
    record,
    revise,
    revise_json,
    runs_of,
)


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_recording_is_idempotent_and_the_first_of_an_id_stays(project):
    record([a_run(1, 0.25), a_run(1, 0.25)])
    result = record([a_run(1, 0.75)])
    assert result.stdout == "Recorded 0 runs, 1 already known.\n"
    assert "runs.jsonl:1: a different run with this id" in result.stderr
    (version,) = revise_json("status")["files"][0]["versions"]
    assert (version["runs"], version["mean"]) == (1, 0.25)


def test_bad_lines_are_reported_by_number_and_good_ones_kept(project):
    good = [json.dumps(a_run(number, said="caf\xe9 \u2028 \0 \ud800")).encode() for number in range(3)]
    lines = [good[0], b"{oops", b"", b"[]", b'"caf\xe9"', b"[" * 100_000, good[1], b"9" * 5000, good[2]]
    Path("runs.jsonl").write_bytes(b"\n".join(lines))
    result = revise_json("record", "absent.jsonl", "runs.jsonl", status=1)
    places = [message.split(": ")[0] for message in result["refused"]]
    assert places == ["absent.jsonl", *(f"runs.jsonl:{number}" for number in (2, 4, 5, 6, 8))]
    assert counts() == [3]


def test_a_line_past_the_limit_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(run_format, "LINE_LIMIT", 10)
    (tmp_path / "lines").write_text(f'1\n"{"x" * 40}"\n3\n')
    refused = []
    assert list(run_format.read_lines(tmp_path / "lines", refused.append)) == [(1, 1), (3, 3)]
    assert [":2: the line is longer" in message for message in refused] == [True]


@pytest.mark.parametrize("end", ["\r\n", "\r", "\n\n", "\n\ufeff"])
def test_files_as_people_save_them(project, end):
    text = "\ufeff" + end.join(json.dumps(run, ensure_ascii=False) for run in runs_of([1, 1], said="é\u2028"))
    assert revise("record", "-", stdin=text.encode()).stdout == "Recorded 2 runs.\n"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"id": ""}, "id must be"),
        ({"id": "a\nb"}, "id must be"),
        ({"id": True}, "id must be"),
        ({"started_at": "01/02/2026"}, "started_at must be an ISO 8601"),
        ({"started_at": float("nan")}, "started_at must be"),
        ({"started_at": 10**400}, "started_at must be"),
        ({"started_at": "0001-01-01T00:00:00+05:00"}, "started_at must be"),
        ({"loaded": "AGENTS.md"}, "loaded must be a list"),
        ({"loaded": [{"file": "x"}]}, r"loaded\[0\] lacks path"),
        ({"loaded": [{"path": "x", "sha256": "abc"}]}, "64 hexadecimal digits"),
        ({"troubles": None}, "troubles must be a list"),
        *(
            ({"troubles": [{"kind": "k", "severity": severity}]}, r"troubles\[0\].severity must be")
            for severity in (1.5, -0.1, "0.5", True, float("nan"), None)
        ),
        ({"troubles": [{"kind": "k", "severity": 1, "at": -1}]}, "index of a turn"),
        ({"transcript": [{"role": "user", "text": 3}]}, r"transcript\[0\].text must be"),
        ({"synthetic": "no"}, "true or false"),
    ],
)
def test_a_wrong_field_is_named(fields, message):
    with pytest.raises(ReviseError, match=message):
        read_run(a_run(1, **fields), pytest.fail)


@pytest.mark.parametrize(
    ("spelling", "warns"),
    [
        ("2026-03-01T09:30:00Z", False),
        ("2026-03-01t11:30:00.000+02:00", False),
        ("2026-03-01 09:30:00 UTC", False),
        (1772357400, False),
        (1772357400000, False),
        ("2026-03-01 09:30", True),
    ],
)
def test_spellings_of_a_time(spelling, warns):
    warnings = []
    run = read_run(a_run(1, started_at=spelling), warnings.append)
    assert (run.started_at, bool(warnings)) == (datetime(2026, 3, 1, 9, 30, tzinfo=UTC), warns)


def test_only_a_run_that_loaded_the_file_counts(project):
    spellings = ["./AGENTS.md", "src\\..\\AGENTS.md", str(project / "AGENTS.md"), "src/AGENTS.md"]
    runs = [a_run(number, path=path) for number, path in enumerate(spellings)]
    assert (
        "runs.jsonl:4: the run loaded no file that is tracked" in record([*runs, a_run(9, loaded=[])]).stderr
    )
    assert counts() == [3]


def test_runs_can_arrive_before_the_file_is_tracked(project):
    record([a_run(1, path="late.md", sha256=sha256("Late."))])
    Path("late.md").write_text("Late.")
    revise("track", "late.md", "--guards", "slip")
    assert counts("late.md") == [1]


def test_a_run_without_a_hash_counts_for_the_version_current_when_it_started(project):
    moments = []
    for step in (propose, lambda: revise("adopt"), lambda: revise("rollback")):
        step()
        moments.append(datetime.now(UTC).isoformat())
    record([a_run(0), *(a_run(number, started_at=at) for number, at in enumerate(moments, start=1))])
    assert counts() == [3, 1]


def test_a_hash_outranks_the_date(project):
    propose()
    revise("adopt")
    texts = [TEXT, TEXT.replace("\n", "\r\n"), "never tracked"]
    runs = [a_run(number, start=FUTURE, sha256=sha256(text).upper()) for number, text in enumerate(texts)]
    record(
        [*runs, a_run(5, loaded=[{"path": "AGENTS.md"}, {"path": "AGENTS.md", "sha256": sha256(REWRITE)}])]
    )
    assert counts() == [2, 1]
    assert "1 run loaded content that is no tracked version" in revise("scan").stderr


def test_a_score_comes_from_the_severity_of_guarded_trouble(project):
    troubles = [{"kind": kind, "severity": 0.5} for kind in ("slip", "MESS", "other")]
    record([a_run(1, troubles=troubles)])
    assert revise_json("scan")["not_slipping"][0]["mean"] == 0.25
    revise("track", "AGENTS.md", "--guards", "typo")
    assert revise_json("scan")["not_slipping"][0]["mean"] == 1
    assert "which are: mess, other, slip" in revise("scan").stderr


def test_every_run_counts_however_many_batches_they_take(project, monkeypatch):
    monkeypatch.setattr(recording, "_BATCH_RUNS", 4)
    assert record(runs_of([1] * 9) * 2).stdout == "Recorded 9 runs, 9 already known.\n"
    assert counts() == [9]


def test_a_turn_without_text_does_not_cost_the_run(project):
    record([a_run(1, said=None)])
    assert counts() == [1]


def test_indented_json_is_named_as_the_cause(project):
    said = revise("record", "-", stdin=json.dumps([a_run(1)], indent=2), status=1).stderr
    assert "-:1: this JSON goes on over several lines" in said
