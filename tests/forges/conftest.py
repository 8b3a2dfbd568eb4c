import pytest

from apps.forges import hosts
from tests.support.forges import TOKEN, GitHubMock, GitLabMock


def served(kind, folder, monkeypatch):
    with kind(folder) as mock:
        monkeypatch.setenv("GIT_SSL_CAINFO", str(mock.certificate))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        mock.remote = hosts.locate(mock.url, {mock.host: mock.kind})
        mock.connect = lambda token=TOKEN: mock.remote.connect(token)
        yield mock
    hosts._ask.cache_clear()  # the next mock may get the same port


@pytest.fixture
def github(tmp_path, monkeypatch):
    yield from served(GitHubMock, tmp_path, monkeypatch)


@pytest.fixture
def gitlab(tmp_path, monkeypatch):
    yield from served(GitLabMock, tmp_path, monkeypatch)


@pytest.fixture(params=["github", "gitlab"])
def mock(request):
    return request.getfixturevalue(request.param)
