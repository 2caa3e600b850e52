import shutil

import pytest

from tests.regen.support import Folder
from tests.support import EXAMPLES


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "project")


@pytest.fixture
def parcels(folder):
    """The example, up to date and with a full cache."""
    shutil.copytree(EXAMPLES / "regen-parcels", folder.root)
    folder.ok("cache", "rebuild")
    return folder
