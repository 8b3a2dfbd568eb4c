from functools import partial

import pytest

from tests.support import Call, Reply
from tests.support.gitserver import GitServer, commit

from .steps import TOKEN, save_token, sh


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


@pytest.fixture(params=["clone", "folder"])
def started(request, owner):
    """A conversation, and its source, in which numbers.txt counts to 20."""
    if request.param == "clone":
        start = request.getfixturevalue("clone")
        source = request.getfixturevalue("forge").repositories / "shop"
    else:
        source = request.getfixturevalue("shop")
        start = partial(owner.chat, source=str(source))
    sh(source, "seq 20 > numbers.txt; printf '\\0old' > logo.bin; git add .; git commit -qm Count")
    return start(), source


@pytest.fixture
def agent(model, runner):
    """Have the agent run a command that must succeed. Return its output."""

    def agent(chat, command):
        model.say(Reply(Call("execute_command", command=f"set -e; {command}")))
        assert chat.ask("Go on.")["outcome"] == "completed"
        result = model.requests[-1].results[0]
        assert not result.get("is_error"), result["text"]
        return result["text"]

    return agent
