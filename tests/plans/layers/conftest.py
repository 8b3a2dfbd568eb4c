import pytest

from tests.support import Reply
from tests.support.gitserver import commit
from tests.support.plans import delegated

from .steps import run


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """Conversations work on copies of it, so all tests can share it."""
    files = {"app.py": "good\n", "docs/a/one.md": "1\n", ".gitignore": "data/\ndist/\n"}
    return commit(tmp_path_factory.mktemp("code") / "shop", files)


@pytest.fixture
def execute(propose, model, source, settings):
    """Run a step's commands on a repository, and then any further steps."""
    settings.AGENTCHAT_SOURCE_ROOTS = [source.parent]

    def execute(writes, *commands, then=(), **fields):
        step = delegated("a", "execute_command", "create_file", writes=writes, **fields)
        plan = propose(step, *then, source=str(source), files={"data/results.csv": b"work\n"})
        model.when("Task-a", *(run(c) if isinstance(c, str) else Reply(c) for c in commands))
        plan.press("execute")
        return plan

    return execute
