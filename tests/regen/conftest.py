import os
import shutil

import pytest

from tests.regen.support import Folder
from tests.support import EXAMPLES


@pytest.fixture(autouse=True)
def unsynced(monkeypatch):
    """Only a loss of power could tell, and waiting for the disk is a good part of these tests' time."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "project")


@pytest.fixture(scope="session")
def cached_example(tmp_path_factory):
    example = Folder(
        shutil.copytree(EXAMPLES / "regen-parcels", tmp_path_factory.mktemp("regen") / "parcels")
    )
    example.ok("cache", "rebuild")
    return example.root


@pytest.fixture
def parcels(folder, cached_example):
    """The example, up to date and with a full cache."""
    shutil.copytree(cached_example, folder.root)
    return folder
