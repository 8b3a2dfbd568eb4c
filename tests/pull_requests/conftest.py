from datetime import timedelta

import pytest

from apps.forges.base import NewRequest
from apps.pull_requests import reading
from tests.delivery.steps import save_token
from tests.forges.conftest import served
from tests.support.forges import TOKEN, GitHubMock
from tests.support.gitea import Gitea

from .steps import opened


@pytest.fixture(scope="package")
def gitea(tmp_path_factory):
    with Gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def shop(gitea, owner, settings, monkeypatch):
    """A repository on Gitea, for which the owner has a token."""
    monkeypatch.setenv("GIT_SSL_CAINFO", str(gitea.certificate))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(reading, "AT_MOST_EVERY", timedelta(0))
    settings.AGENTCHAT_GIT_HOSTS = [gitea.host]
    save_token(owner, gitea.host, gitea.token())
    return gitea.repository({"cart.py": "import tax\ntotal = max(prices)\n"})


@pytest.fixture
def changed(owner, shop):
    return owner.chat({"cart.py": b"import tax\ntotal = sum(prices)\n"}, source=shop.url)


@pytest.fixture
def under_review(changed):
    opened(changed)
    return changed


@pytest.fixture
def github(chat, owner, tmp_path, settings, monkeypatch):
    """A mock on which `chat` has a request. It takes no git and no Gitea, so it is far cheaper."""
    monkeypatch.setattr(reading, "AT_MOST_EVERY", timedelta(0))
    for mock in served(GitHubMock, tmp_path, monkeypatch):
        settings.AGENTCHAT_GIT_HOSTS = [mock.host]
        save_token(owner, mock.host, TOKEN)
        with mock.connect() as forge:
            made = forge.create(NewRequest("Sum the prices", "", "fix/cart", "main", draft=False))
        chat.context.pull_requests.create(**vars(mock.remote), **dict(made), branch="fix/cart")
        yield mock
