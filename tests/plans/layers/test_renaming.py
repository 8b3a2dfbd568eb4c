"""A command can rename a folder, although an overlay can't."""

import pytest

from tests.support import Call
from tests.support.layers import in_forms

from .steps import results

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("layer_form")]


# Like a script, this renames a folder though the command's text doesn't show it.
INDIRECT_RENAME = "verb=mv; git $verb docs/a docs/b"


@pytest.mark.parametrize(
    ("layer_form", "command"),
    [
        ("overlay", "mv docs/a docs/b"),
        ("overlay", "git mv docs/a docs/b 2>/dev/null || true"),
        ("overlay", """python3 -c 'import os; os.rename("docs/a", "docs/b")' 2>/dev/null"""),
        ("overlay", INDIRECT_RENAME),
        # A copy renames a folder in the same way, whatever asks for it.
        ("mounted copy", INDIRECT_RENAME),
        ("swapped copy", INDIRECT_RENAME),
    ],
    indirect=["layer_form"],
)
def test_a_folder_can_be_renamed(execute, command):
    plan = execute(["docs"], f"echo once >> docs/count; {command}")

    assert plan.steps("files_changed") == {"a": ["docs/a/one.md", "docs/b/one.md", "docs/count"]}
    assert plan.chat.file("docs/count") == "once\n"
    assert not (plan.chat.workspace / "docs/a").exists()


@in_forms("overlay", "mounted copy")
def test_a_folder_can_be_renamed_by_a_command_with_network(execute):
    plan = execute(["docs"], Call("execute_command", command="git mv docs/a docs/b", network=True))

    plan.chat.answer("allow")

    assert plan.steps("files_changed") == {"a": ["docs/a/one.md", "docs/b/one.md"]}


def test_a_rename_that_cannot_be_retried_is_explained(execute):
    plan = execute(["docs"], Call("execute_command", command=INDIRECT_RENAME, network=True))

    plan.chat.answer("allow")

    assert "Move the folder with `mv`" in results()[0]
    assert plan.chat.file("docs/a/one.md") == "1\n"
