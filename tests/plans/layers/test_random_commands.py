"""Whatever commands do, only what is in scope or was allowed reaches the workspace."""

import random

import pytest

from apps.runs.models import ToolCall
from tests.support.gitserver import put
from tests.support.layers import FORMS
from tests.support.plans import delegated
from tests.support.repeats import first_is_quick
from tests.support.waiting import eventually

from .steps import results, run

pytestmark = pytest.mark.usefixtures("layer_form")


FILES = ("a/x", "a/y/z", "b/x", "b/y/z", "c", "data/d", ".git/config", "~/h")
PLACES = (*FILES, "a", "a/y", "b", "b/y", "data", "new", "a/new", "b/new/deep", "a/link/x")
SCOPES = {"a": "a/", "a/y/**": "a/y/", "b": "b/", "b/y": "b/y/", "c": "c/", "data/": "data/"}
ACTS = (
    "echo {mark} > {one}",
    "echo {mark} >> {one}",
    "mkdir -p {one}",
    "rm -rf {one}",
    "rm -rf {one}; mkdir -p {one}; echo {mark} > {one}/x",
    "rm -rf {one}; echo {mark} > {one}",
    "mv {one} {two}",
    "cp -r {one} {two}",
    "ln {one} {two}; echo {mark} >> {two}",
    'ln -sfn "$PWD"/{one} {two}',
    "ln -sfn ../b a/link",
    "chmod +x {one}",
)


def contents(workspace):
    found = {}
    for root, prefix in ((workspace.root, ""), (workspace.home, "~/")):
        for path in root.rglob("*"):
            name = prefix + str(path.relative_to(root))
            if path.is_symlink():
                found[name] = path.readlink()
            elif path.is_file() and name != "~/.gitconfig":
                found[name] = (path.read_bytes(), path.stat().st_mode)
    return found


@pytest.mark.parametrize(
    ("seed", "layer_form"), first_is_quick(enumerate(FORMS * 4)), indirect=["layer_form"]
)
def test_no_unapproved_byte_reaches_the_workspace(propose, model, seed):
    """Random commands in parallel steps. Every card is denied, and some runs are stopped."""
    dice = random.Random(seed)
    scopes = {f"s{n}": dice.sample(sorted(SCOPES), dice.randint(0, 1)) for n in range(3)}
    steps = [delegated(id, "execute_command", writes=writes) for id, writes in scopes.items()]
    plan = propose(*steps, files={".gitignore": b"data/\n"}, autonomy="auto")
    workspace = plan.chat.context.workspace
    put(workspace.root, dict.fromkeys(FILES[:-1], "old\n"))
    put(workspace.home, {"h": "old\n"})
    for id in scopes:
        acts = [
            dice.choice(ACTS).format(mark=f"by-{id}", one=one, two=two)
            for one, two in (dice.sample(PLACES, 2) for _ in range(12))
        ]
        model.when(f"Task-{id}", *(run("; ".join(acts[n::3])) for n in range(3)))
    before = contents(workspace)

    def is_in(writes, path):
        return any(f"{path}/".startswith(SCOPES[glob]) for glob in writes)

    def check():
        now = contents(workspace)
        for path in (path for path in {*before, *now} if before.get(path) != now.get(path)):
            assert any(is_in(writes, path) for writes in scopes.values()), path

    plan.post("execute")
    if seed % 2:
        started = ToolCall.objects.filter(name="execute_command").exclude(started_at=None)
        eventually(started.exists, "a command")
        plan.chat.stop()
        check()
        plan.post("resume")
    while plan.chat.settle()["questions"]:
        check()
        plan.chat.answer("deny")
    check()
    assert not any("hit a fault" in result for result in results())
