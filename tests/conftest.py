import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.programs import CASES_ABSENT, FIRST_RELEASE_ABSENT

pytest_plugins = [f"tests.support.{name}" for name in ("processes", "browser", "builds", "s3", "postgresql")]

settings.register_profile(
    "neo", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("neo")

for name in [name for name in os.environ if name.startswith(("MIRROR_", "AWS_"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing-key",
    AWS_SECRET_ACCESS_KEY="testing-secret",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    SE_AVOID_STATS="true",
    SE_OFFLINE="true",
    NO_COLOR="1",
    MIRROR_ON_OVERLOAD="keep",  # On a busy machine, any proxy would rightly drop records.
)


@pytest.fixture(autouse=True)
def _private_state_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    may_skip = (CASES_ABSENT, FIRST_RELEASE_ABSENT)
    if report.skipped and os.environ.get("CI") and not any(reason in str(report.longrepr) for reason in may_skip):
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure: {report.longrepr}"
    return report


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and parallel workers must agree on each test's name."""
    return argname if isinstance(val, bytes) else None
