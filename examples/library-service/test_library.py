from pathlib import Path

import pytest
from server import app

import ess
from ess.target import HttpTarget
from ess.testing import conformance

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def library():
    with HttpTarget(ess.load(HERE / "../library"), app, HERE / "http.yaml") as target:
        yield target


test_library = conformance("../library", "library")
