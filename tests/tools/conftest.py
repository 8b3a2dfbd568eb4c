import asyncio
from dataclasses import replace

import pytest

from apps.tools import TOOLS, call
from apps.tools.base import Environment
from apps.workspaces.workspace import Workspace
from tests.support.sandboxes import Bench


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


@pytest.fixture
def kind():
    """With no walls, whatever a command starts leaves a trace. The sandbox marks override this."""
    return "unconfined"


@pytest.fixture
def bench(tmp_path, kind):
    return Bench(tmp_path, kind)
