import asyncio
from dataclasses import replace

import pytest

from apps.tools import TOOLS, call
from apps.tools.base import Environment
from apps.workspaces.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    made = Workspace(tmp_path / "workspace")
    made.create()
    return made


@pytest.fixture
def environment(workspace):
    return Environment(workspace, workspace.logs / "call.log")


@pytest.fixture
def use(environment):
    """Call a tool as the model does. `settings` changes the environment."""

    def run(name, settings=None, **arguments):
        return asyncio.run(call(TOOLS[name], arguments, replace(environment, **settings or {})))

    return run
