import pytest

from tests.support.gitserver import GitServer, commit

from .steps import TOKEN, save_token


@pytest.fixture
def forge(tmp_path, settings, monkeypatch):
    """A git host with the private repository `shop`."""
    with GitServer(tmp_path / "forge") as server:
        monkeypatch.setenv("GIT_SSL_CAINFO", str(server.certificate))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        settings.AGENTCHAT_GIT_HOSTS = [server.host]
        server.publish("shop", {"cart.py": "old\n", "gone.txt": "bye\n"})
        server.require_token("shop", TOKEN)
        yield server


@pytest.fixture
def clone(owner, forge):
    """Start a conversation from `shop`, and put these files in it."""
    save_token(owner, forge.host)
    return lambda files=None: owner.chat(files, source=forge.url("shop"))


@pytest.fixture
def shop(tmp_path, settings):
    """A repository in a writable root."""
    settings.AGENTCHAT_DATA_DIR = tmp_path / "data"
    settings.AGENTCHAT_SOURCE_ROOTS = [tmp_path / "code"]
    settings.AGENTCHAT_WRITABLE_ROOTS = [tmp_path / "code"]
    files = {"cart.py": "old\n", "gone.txt": "bye\n", "lib/tax.py": "19\n", ".gitignore": "*.log"}
    return commit(tmp_path / "code/shop", files)
