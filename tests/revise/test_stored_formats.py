"""A database as a released version wrote it. Every later version must open it."""

import contextlib
import sqlite3
from pathlib import Path

from ess.revise import schema
from tests.revise.support import REWRITE, TEXT, a_run, counts, record, revise, revise_json
from tests.support import ROOT

STORED = ROOT / "tests/stored_formats/revise"


def test_the_current_format_has_a_fixture():
    assert (STORED / f"history-{schema.FORMAT}.sql").is_file()


def test_format_0001_can_be_read_and_added_to(folder, monkeypatch):
    with contextlib.closing(sqlite3.connect("old.db")) as connection:
        connection.executescript((STORED / "history-0001.sql").read_text(encoding="utf-8"))
    monkeypatch.setenv("ESS_REVISE_DB", "old.db")
    Path("AGENTS.md").write_text(REWRITE)

    status = revise_json("status")
    versions = [(v["standing"], v["parent"], v["mean"]) for v in status["files"][0]["versions"]]
    assert versions == [("earlier", None, 0.5), ("current", 1, None)]
    jobs = [(job["state"], job["rewrite"], job["suggestions"]) for job in status["jobs"]]
    assert jobs == [("failed", None, []), ("succeeded", 2, ["Add a hook."])]

    revise("rollback")
    assert Path("AGENTS.md").read_text() == TEXT
    assert "déjà vu" in revise("prompt", "AGENTS.md").stdout
    record([a_run(1)])
    assert counts() == [3, 0]
