import os

import pytest

from apps.workspaces.errors import Missing, TooLarge, WorkspaceError
from apps.workspaces.sources.remote import clone
from tests.support import StandIn
from tests.support.gitserver import GitServer, commit, git, put


@pytest.fixture
def server(tmp_path, monkeypatch):
    with GitServer(tmp_path / "forge") as started:
        monkeypatch.setenv("GIT_SSL_CAINFO", str(started.certificate))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield started


@pytest.fixture
def shop(server):
    return server.publish("shop", {"cart.py": "on main"})


@pytest.fixture
def fetch(workspace, server):
    def run(url, branch=None, **limits):
        defaults = {"hosts": [server.host], "max_bytes": 2**20, "seconds": 20}
        clone(workspace, url, branch, **defaults | limits)
        return workspace.root

    return run


@pytest.mark.parametrize("branch", [None, "fix/total"])
def test_a_clone_is_on_the_chosen_branch(fetch, server, shop, workspace, branch):
    origin = server.repositories / "shop"
    git(origin, "switch", "-c", "fix/total")
    git(commit(origin, {"cart.py": "on fix/total"}), "switch", "main")

    root = fetch(f" {shop.replace('https', 'HTTPS')}/ ", branch)

    assert workspace.branch() == (branch or "main")
    assert (root / "cart.py").read_text() == f"on {branch or 'main'}"
    assert git(root, "log", "--format=%H") == git(origin, "log", "--format=%H", branch or "main")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://{host}/shop", "Only https"),
        ("git@{host}:shop", "Only https"),
        ("--upload-pack=true", "Only https"),
        ("https://ada:hunter2@{host}/shop", "Remove the username"),
        ("https://{host}\\.invalid/shop", "not a repository's URL"),
        ("https://{host}/sh\0op", "not a repository's URL"),
        ("https://{host}", "not a repository's URL"),
        ("https://forge.invalid/shop", "forge.invalid is not allowed"),
    ],
)
def test_a_bad_url_is_refused_before_any_request(fetch, server, url, cause):
    with pytest.raises(WorkspaceError, match=cause) as refusal:
        fetch(url.format(host=server.host))
    assert "hunter2" not in str(refusal.value)
    assert server.requests == []


def test_allowing_a_host_does_not_allow_its_other_ports(fetch, server):
    with pytest.raises(WorkspaceError, match="not allowed"):
        fetch(server.url("shop"), hosts=["127.0.0.1"])


def test_a_missing_repository_or_branch_is_named(fetch, server, shop, workspace):
    with pytest.raises(Missing, match="no public repository"):
        fetch(server.url("none"))
    with pytest.raises(Missing, match="no branch named --nope"):
        fetch(shop, "--nope")
    assert list(workspace.root.iterdir()) == []


def test_the_operators_credentials_are_never_sent(fetch, server, shop, tmp_path, monkeypatch):
    server.authorizations["shop"] = "Basic b3A6cHc="
    helper = '[credential]\nhelper = "!echo username=op; echo password=pw; :"\n'
    put(tmp_path, {".gitconfig": helper, ".netrc": "machine 127.0.0.1 login op password pw\n"})
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_ASKPASS", "echo")

    with pytest.raises(Missing, match="no public repository"):
        fetch(shop)

    assert {authorization for _, authorization in server.requests} == {None}


def test_a_redirect_is_followed_only_on_the_same_host(fetch, server, shop, tmp_path):
    with GitServer(tmp_path / "elsewhere") as other:
        server.redirects = {"old": shop, "away": other.url("shop"), "loop": server.url("loop")}
        with pytest.raises(WorkspaceError, match="redirects elsewhere"):
            fetch(server.url("away"))
        with pytest.raises(WorkspaceError, match="keeps redirecting"):
            fetch(server.url("loop"))
        assert other.requests == []
    assert (fetch(server.url("old")) / "cart.py").exists()


def test_submodules_are_not_fetched(fetch, server, shop):
    origin, library = server.repositories / "shop", server.publish("library", {"lib.py": "x"})
    git(origin, "submodule", "add", server.repositories / "library", "vendor")
    commit(origin, {".gitmodules": f'[submodule "vendor"]\npath = vendor\nurl = {library}\n'})
    assert list((fetch(shop) / "vendor").iterdir()) == []


@pytest.mark.parametrize("content", [os.urandom(300_000), bytes(300_000)], ids=["pack", "checkout"])
def test_a_clone_past_the_size_limit_leaves_nothing(fetch, server, workspace, content):
    with pytest.raises(TooLarge):
        fetch(server.publish("big", {"blob": content}), max_bytes=100_000)
    assert list(workspace.root.iterdir()) == []


def test_a_stalled_clone_is_given_up(fetch, server, workspace):
    server.stalled.add("shop")
    with pytest.raises(WorkspaceError, match="did not finish in 1 s"):
        fetch(server.url("shop"), seconds=1)
    assert list(workspace.root.iterdir()) == []


def test_only_the_operators_certificates_are_trusted(fetch, server, shop, monkeypatch):
    monkeypatch.delenv("GIT_SSL_CAINFO")
    with pytest.raises(WorkspaceError, match="certificate"):
        fetch(shop)
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    assert (fetch(shop) / "cart.py").exists()


def test_the_operators_proxy_is_used(fetch, server, shop, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.delenv("NO_PROXY", raising=False)
    with StandIn() as not_a_proxy:
        monkeypatch.setenv("https_proxy", not_a_proxy.url)
        with pytest.raises(WorkspaceError, match="CONNECT"):
            fetch(shop)
    assert server.requests == []
