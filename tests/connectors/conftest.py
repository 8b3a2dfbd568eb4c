import pytest

from apps.connectors import background
from apps.workspaces.workspace import Workspace
from tests.support import providers

from .member import Member


@pytest.fixture(scope="session")
def origin():
    with providers.http_server() as origin:
        yield origin


@pytest.fixture
def member(transactional_db, event_thread, tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    yield lambda name, **fields: Member(name, event_thread, workspace, **fields)
    background.shut_down()


@pytest.fixture
def ann(member):
    return member("ann")


@pytest.fixture
def bob(member):
    return member("bob")


@pytest.fixture
def root(member):
    return member("root", is_staff=True, is_superuser=True)


@pytest.fixture
def notes(ann, origin):
    """A provider over HTTP, to which ann is connected."""
    provider = providers.over_http(f"{origin}/mcp")
    ann.connect(provider)
    return provider
