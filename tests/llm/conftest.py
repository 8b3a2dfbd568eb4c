import pytest


@pytest.fixture
def refusing_model(standin):
    """The scripted model, for tests that make it refuse a request on purpose."""
    standin.reset()
    standin.window = 1_000_000
    return standin
