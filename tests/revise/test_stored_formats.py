"""Dumps of databases as released versions wrote them. Every later version must open them, whole."""

import contextlib
import sqlite3
from pathlib import Path

import pytest
import sqlalchemy as sa

from ess.revise import schema
from ess.revise.database import parse_url
from tests.revise.support import REWRITE, TEXT, a_run, counts, propose, record, revise, revise_json
from tests.support import ROOT

STORED = ROOT / "tests/stored_formats/revise"


def restore(url, stored_format):
    if url.drivername == "sqlite":
        Path(url.database).parent.mkdir(parents=True)
        with contextlib.closing(sqlite3.connect(url.database)) as connection:
            connection.executescript((STORED / f"{stored_format}.sqlite.sql").read_text(encoding="utf-8"))
    else:
        with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
            connection.exec_driver_sql((STORED / f"{stored_format}.postgres.sql").read_text(encoding="utf-8"))


def cells(url):
    """Every value in the database, with its table, row and column."""
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        select = connection.exec_driver_sql
        return {
            (table, position, column, repr(value))
            for table in set(sa.inspect(connection).get_table_names()) - {schema.FORMAT_TABLE}
            for position, row in enumerate(select(f"SELECT * FROM {table} ORDER BY 1").mappings())
            for column, value in row.items()
        }


@pytest.mark.parametrize("stored_format", [f"{n:04}" for n in range(1, int(schema.FORMAT) + 1)])
def test_a_stored_database_keeps_every_value_and_can_be_added_to(db, stored_format, monkeypatch):
    restore(parse_url(db), stored_format)
    before = cells(parse_url(db))
    monkeypatch.setenv("ESS_REVISE_DB", db)
    Path("AGENTS.md").write_text(REWRITE)

    status = revise_json("status")
    assert before <= cells(parse_url(db))
    # Of the two sessions that loaded v2, one was the rewriter's own.
    versions = [(v["standing"], v["parent"], v["runs"], v["mean"]) for v in status["files"][0]["versions"]]
    assert versions == [("earlier", None, 2, 0.5), ("current", 1, 1, 1), ("proposed", 2, 0, None)]
    jobs = [(job["state"], job["rewrite"], job["suggestions"]) for job in status["jobs"]]
    assert jobs == [("failed", None, []), ("succeeded", 2, ["Add a hook."]), ("succeeded", 3, [])]

    assert "v3 leaves text out" in revise("adopt", status=1).stderr
    revise("rollback")
    assert Path("AGENTS.md").read_text() == TEXT
    assert "déjà vu" in revise("prompt", "AGENTS.md").stdout
    record([a_run(1)])
    propose("Something new.")
    assert counts() == [3, 1, 0, 0]
