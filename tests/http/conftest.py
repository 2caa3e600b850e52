import pytest

from ess.target import HttpTarget
from tests.http.support import MODEL


@pytest.fixture
def bound(tmp_path):
    """Makes a target of the lockers, from a service and the text of its binding."""

    def target(service, binding, **options):
        header = "" if "type: ess-http" in binding else "type: ess-http/1\n"
        (tmp_path / "http.yaml").write_text(header + binding, encoding="utf-8", newline="")
        return HttpTarget(MODEL, service, tmp_path / "http.yaml", **options)

    return target
