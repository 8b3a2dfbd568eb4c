import os

import pytest
from hypothesis import settings

from tests.support import StandIn

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI everything is installed, so a skip would only hide a fault."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI. {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def standin():
    with StandIn() as server:
        yield server


@pytest.fixture
def model(standin):
    """The scripted model. A test also fails if the API would have refused a request's shape."""
    standin.reset()
    standin.window = 1_000_000
    yield standin
    assert [r for r in standin.refusals if not r.startswith("prompt is too long")] == []
