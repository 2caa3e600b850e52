import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def same_environment_everywhere():
    """The programs that tests start read these, and would answer one way on a laptop and another in CI."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("GIT_", "ESS_REVISE_", "HYPOTHESIS_")) or "COLOR" in name:
                patch.delenv(name)
        patch.setenv("CI", "true")
        patch.setenv("COLUMNS", "80")
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        yield
