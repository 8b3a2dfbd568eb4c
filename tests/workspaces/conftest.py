import pytest

from apps.workspaces.workspace import Workspace
from tests.support.gitserver import put


@pytest.fixture
def workspace(tmp_path):
    made = Workspace(tmp_path / "data" / "workspace")
    made.create()
    return made


@pytest.fixture
def outside(tmp_path):
    """A folder that no workspace may reach, holding secret.txt."""
    return put(tmp_path / "outside", {"secret.txt": "classified\n"})
