import pytest


@pytest.fixture
def refusing_model(standin):
    """The scripted model, for tests that make it refuse a request on purpose."""
    standin.reset()
    standin.window = 1_000_000
    return standin


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, tmp_path):
    """The stand-in speaks plain HTTP, and loading a CA bundle costs each new client 30 ms."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
