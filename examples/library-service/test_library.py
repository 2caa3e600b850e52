import pytest
from adapter import Library

from ess.testing import conformance


@pytest.fixture(scope="session")
def library():
    with Library() as service:
        yield service


test_library = conformance("../library", "library")
