import contextlib
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from ess.revise import schema
from ess.revise.database import Database, DatabaseError, parse_url
from ess.revise.project import open_project
from ess.revise.recording import record
from tests.revise.support import PAST, commit, counts, revise, revise_json, runs_of, write_lines


@pytest.fixture
def database(project, db):
    with contextlib.closing(Database(parse_url(db), create=False)) as opened:
        yield opened


def test_the_migrations_make_the_tables_that_the_code_uses(database):
    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.FORMAT_TABLE})
        assert context.get_current_revision() == schema.FORMAT
        assert compare_metadata(context, schema.metadata) == []


def test_the_database_forbids_two_versions_with_one_number(database):
    twin = schema.versions.insert().values(file_id=1, number=1, content=b"", sha256="", created_at=PAST)
    with pytest.raises(DatabaseError, match=r"(?i)unique"), database.writing() as connection:
        connection.execute(twin)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"state": "running"}, "unique"),
        ({"state": "failed", "error": "x", "target_id": None}, "null"),
        ({"state": "failed", "error": "x", "target_id": 9}, "foreign key"),
        ({"state": "succeeded"}, "revise_job_rewrite"),
        ({"state": "failed"}, "revise_job_error"),
    ],
)
def test_the_database_forbids_a_job_that_cannot_be(database, values, message):
    job = {
        "file_id": 1,
        "target_id": 1,
        "state": "queued",
        "owner": 1,
        "agent": "",
        "reason": "",
        "queued_at": PAST,
    }
    with database.writing() as connection:
        connection.execute(schema.jobs.insert().values(job))
    with pytest.raises(DatabaseError, match=f"(?i){message}"), database.writing() as connection:
        connection.execute(schema.jobs.insert().values(job | values))


def test_writers_at_once_lose_nothing_and_count_nothing_twice(project, db):
    runs = runs_of([0.5] * 200)
    paths = [Path(write_lines("forwards", runs)), Path(write_lines("backwards", runs[::-1]))]

    def recorded(path):
        with open_project(project, db, create=True) as opened:
            return record(opened, [path]).recorded

    with ThreadPoolExecutor() as pool:
        assert sum(pool.map(recorded, paths * 2)) == 200
    assert counts() == [200]


def test_an_unknown_format_is_refused(database):
    with database.writing() as connection:
        connection.execute(sa.text(f"UPDATE {schema.FORMAT_TABLE} SET version_num = '9999'"))
    assert "has format '9999'" in revise("scan", status=1).stderr


def test_the_default_database_is_in_the_project_and_out_of_git(folder, monkeypatch):
    assert revise_json("scan")["slipping"] == []
    assert "nothing to check" in revise("scan", "--check", status=1).stderr
    assert "no version to rewrite" in revise("run", "--agent", "true", status=1).stderr
    assert not Path(".ess").exists()
    Path("src").mkdir()
    monkeypatch.chdir("src")
    revise("track", "../AGENTS.md", "--guards", "slip")
    assert (folder / ".ess/revise/history.db").is_file()
    assert (folder / ".ess/revise/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("AGENTS.md", "file is not a database"),
        (".git", "unable to open"),
        ("mysql://me:hunter2@db/x", "must be sqlite or postgresql"),
        ("postgresql://me:hunter2@db:port/x", "cannot read the database URL"),
        ("sqlite://", "in memory"),
    ],
)
def test_a_wrong_database_gets_a_message(folder, location, message):
    said = revise("scan", "--db", location, status=1).stderr
    assert message in said
    assert "hunter2" not in said


@pytest.mark.postgres
def test_a_refused_login_does_not_show_the_password(folder, postgres_url):
    url = sa.make_url(postgres_url).set(password="hunter2").render_as_string(hide_password=False)
    said = revise("scan", "--db", url, status=1).stderr
    assert "authentication failed" in said
    assert "hunter2" not in said


def test_a_missing_driver_names_its_extra(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert '".[postgres]"' in revise("scan", "--db", f"postgresql:///x?host={folder}", status=1).stderr


@pytest.mark.parametrize("words", [[], ["--db", "data/our [runs].db"]], ids=["default", "named"])
def test_the_database_and_the_report_are_private_and_ignored_by_git(folder, words):
    commit(folder)
    Path("revise-report.html").touch(0o644)
    revise("track", "AGENTS.md", "--guards", "slip", *words)
    files = [Path(words[1] if words else ".ess/revise/history.db"), Path("revise-report.html")]
    assert stat.S_IMODE(files[0].stat().st_mode) == 0o600
    files[0].chmod(0o644)
    revise("report", *words)
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600, 0o600]
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""
