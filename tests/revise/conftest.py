import os
import shutil
import uuid

import pytest
import sqlalchemy as sa

from ess.revise.database import parse_url
from ess.revise.project import HOME
from tests.revise.support import TEXT, revise

GUARDS = ("--guards", "slip", "mess")


@pytest.fixture(scope="session")
def tracked_once(tmp_path_factory):
    """The folder of a database in which AGENTS.md is tracked, since a copy is much quicker."""
    root = tmp_path_factory.mktemp("revise")
    (root / "AGENTS.md").write_text(TEXT)
    revise("track", root / "AGENTS.md", "--root", root, *GUARDS)
    return root / HOME


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    """So that no test can find the sessions of whoever runs it."""
    monkeypatch.setenv("HOME", str(path := tmp_path_factory.mktemp("home")))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    return path


@pytest.fixture
def folder(tmp_path, monkeypatch, home):
    """A project with one instruction file and no database, as the working folder."""
    (tmp_path / ".git").mkdir()
    (tmp_path / "AGENTS.md").write_text(TEXT)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def postgres_url():
    server = parse_url(os.environ["ESS_TEST_POSTGRES"])
    engine, name = sa.create_engine(server, isolation_level="AUTOCOMMIT"), f"ess_{uuid.uuid4().hex}"
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield server.set(drivername="postgresql", database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def db(request, folder):
    """The URL of a database, of each kind, that has no tables yet."""
    if request.param == "sqlite":
        return f"sqlite:///{folder / HOME}/history.db"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def project(db, folder, tracked_once, monkeypatch):
    """AGENTS.md is tracked, in a database of each kind."""
    monkeypatch.setenv("ESS_REVISE_DB", db)
    if db.startswith("sqlite"):
        shutil.copytree(tracked_once, folder / HOME)
    else:
        revise("track", "AGENTS.md", *GUARDS)
    return folder
