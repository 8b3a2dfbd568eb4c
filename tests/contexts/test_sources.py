import pytest

from apps.contexts.models import Context
from tests.support.gitserver import GitServer, commit, git, put


@pytest.fixture
def root(tmp_path, settings):
    """A source root, with the data folder inside it."""
    settings.AGENTCHAT_DATA_DIR = put(tmp_path / "code/data", {"secret_key": "hush"})
    settings.AGENTCHAT_SOURCE_ROOTS = [tmp_path / "code"]
    return tmp_path / "code"


@pytest.fixture
def forge(tmp_path, settings, monkeypatch):
    with GitServer(tmp_path / "forge") as server:
        monkeypatch.setenv("GIT_SSL_CAINFO", str(server.certificate))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        settings.AGENTCHAT_GIT_HOSTS = [server.host]
        server.publish("shop", {"cart.py": "on main"})
        yield server


@pytest.fixture
def refused(owner, root):
    """Return the status and the error, having checked that nothing is left behind."""

    def create(source, **fields):
        response = owner.call("POST", "/v1/contexts", {"source": str(source), **fields})
        assert not Context.objects.exists()
        assert list(root.glob("data/workspaces/*")) == []
        return f"{response.status_code} {response.json()['error']}"

    return create


def test_folder_is_copied_with_its_history_and_never_written(owner, root):
    shop = commit(root / "shop", {"cart.py": "old", ".gitignore": ".env"}, "Add the cart")
    put(shop, {".env": "TOKEN=1"})

    chat = owner.chat({"cart.py": b"new"}, source=f"'{shop}' ")

    assert chat.state()["source"] == str(shop)
    assert "Add the cart" in git(chat.workspace, "log")
    assert not (chat.workspace / ".env").exists()
    assert (shop / "cart.py").read_text() == "old"


def test_chosen_branch_is_cloned(owner, forge):
    git(forge.repositories / "shop", "switch", "--create", "sale")
    url = forge.publish("shop", {"cart.py": "on sale"})
    git(forge.repositories / "shop", "switch", "main")

    chat = owner.chat(source=url, branch="sale")

    assert (chat.workspace / "cart.py").read_text() == "on sale"


def test_data_folder_is_no_source_and_is_left_out_of_one(owner, root, refused):
    put(root, {"notes.txt": "open"})

    assert refused(root / "data").startswith("400")
    assert [path.name for path in owner.chat(source=str(root)).workspace.iterdir()] == ["notes.txt"]


def test_bad_folders_are_refused(root, refused):
    (root / "exit").symlink_to(put(root.parent / "outside", {"a.txt": "a"}))

    assert "outside the source folders" in refused(root / "../outside")
    assert "outside the source folders" in refused(root / "exit")
    assert "full path" in refused("shop")
    assert "A branch goes with an https URL" in refused(root, branch="main")
    assert refused(root / "absent").startswith("404")
    assert refused(root / ("x" * 5000)).startswith("400")


def test_source_over_the_limit_is_refused(root, refused, forge, settings):
    settings.AGENTCHAT_SOURCE_MB = 1
    files = {"video.bin": bytes(2**20 + 1)}

    assert refused(put(root / "large", files)).startswith("413")
    assert refused(forge.publish("large", files)).startswith("413")


def test_bad_urls_are_refused(refused, forge):
    assert "Only https" in refused(f"http://{forge.host}/shop")
    assert "Only https" in refused(f"file://{forge.repositories}/shop")
    assert "Remove the username" in refused(f"https://ada:hunter2@{forge.host}/shop")
    assert "not allowed" in refused(f"https://localhost:{forge.server_port}/shop")
    assert forge.requests == []
    assert "no public repository" in refused(forge.url("absent"))
    assert "no branch named sale" in refused(forge.url("shop"), branch="sale")
