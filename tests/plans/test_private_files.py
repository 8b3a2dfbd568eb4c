"""A file that only its owner may read stays so, however it gets into the workspace."""

import stat

import pytest

from apps.changes.models import Change, deltas_of, reversal_of
from apps.contexts.models import Context
from apps.workspaces import snapshots
from tests.support import Call, Reply
from tests.support.layers import in_every_form
from tests.support.plans import delegated

MAKE = "echo open > notes.txt; umask 077; echo secret > key.txt"


def modes():
    files = Context.objects.get(parent=None).workspace.root.glob("*.txt")
    return {file.name: stat.S_IMODE(file.stat().st_mode) for file in files}


@pytest.fixture
def held(propose, model, layer_form):
    plan = propose(delegated("a", "execute_command", writes=["docs/**"]))
    model.when("Task-a", Reply(Call("execute_command", command=MAKE)))
    plan.press("execute")
    return plan


@in_every_form
def test_by_allow(held):
    held.chat.answer("allow")

    assert modes().items() >= {"notes.txt": 0o644, "key.txt": 0o600}.items()


def test_by_redo(held):
    held.chat.answer("allow")
    workspace, changes = Context.objects.get(parent=None).workspace, list(Change.objects.all())

    snapshots.apply(workspace, reversal_of(changes))
    assert "key.txt" not in modes()
    snapshots.apply(workspace, deltas_of(changes))

    assert modes()["key.txt"] == 0o600
