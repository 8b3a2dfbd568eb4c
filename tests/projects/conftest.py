import pytest

from tests.support import hosts
from tests.support.gitserver import GitServer, commit


@pytest.fixture
def source(tmp_path, settings):
    # The same root for every test, since the sandbox is probed again for each new one.
    settings.AGENTCHAT_SOURCE_ROOTS = [tmp_path.parent]
    return commit(tmp_path / "code/shop", {"app.py": "one\n", "requirements.txt": "one\n"})


@pytest.fixture
def mirror(settings):
    """A host that the operator has listed. Its requests count the set-ups that have run."""
    with hosts.Site() as site:
        settings.AGENTCHAT_NETWORK_HOSTS = [site.host]
        yield site


@pytest.fixture
def make(owner, source):
    """Make a project on the source, and return its id."""

    def make(by=owner, **fields):
        response = by.call("POST", "/v1/projects", {"name": "Shop", "source": str(source)} | fields)
        assert response.status_code == 201, response.content
        return response.json()["id"]

    return make


@pytest.fixture
def company_proxy(monkeypatch, model):
    """With the server behind it, a name that resolves nowhere can stand for a public host."""
    with hosts.company_proxy() as proxy:
        monkeypatch.setenv("http_proxy", proxy.host)
        monkeypatch.setenv("no_proxy", "127.0.0.1,127.0.0.2")
        yield proxy


@pytest.fixture
def forge(tmp_path, settings, monkeypatch):
    with GitServer(tmp_path / "forge") as server:
        settings.AGENTCHAT_GIT_HOSTS = [server.host]
        monkeypatch.setenv("GIT_SSL_CAINFO", str(server.certificate))
        yield server


@pytest.fixture
def installing(mirror):
    """It leaves a program that names its own full path, and a file in HOME."""
    return (
        f"mkdir tools; {mirror.fetch} > tools/package; echo cached > ~/cache\n"
        'echo "cat $PWD/tools/package $HOME/cache $PWD/app.py" > tools/tool; chmod +x tools/tool'
    )
