import os

import pytest

from apps.workspaces.workspace import MAX_INSTRUCTION_CHARACTERS
from tests.support.gitserver import commit, git, put


def test_delete_removes_read_only_folders_and_spares_what_links_point_to(workspace, outside):
    put(workspace.home, {"go/pkg/mod.go": "x", "sealed/a": "x"})
    (workspace.home / "go/pkg/link").symlink_to(outside)
    (workspace.home / "go/pkg").chmod(0o555)
    (workspace.home / "sealed").chmod(0)

    workspace.delete()
    workspace.delete()

    assert not workspace.base.exists()
    assert (outside / "secret.txt").exists()


def test_branch_follows_the_checkout(workspace):
    assert workspace.branch() is None
    git(commit(workspace.root, {"a": "x"}), "switch", "-c", "fix/größe")
    assert workspace.branch() == "fix/größe"
    git(workspace.root, "switch", "--detach")
    assert workspace.branch() is None


def test_a_pipe_in_place_of_head_does_not_hang(workspace):
    (workspace.root / ".git").mkdir()
    os.mkfifo(workspace.root / ".git/HEAD")
    assert workspace.branch() is None


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, None),
        ({"AGENTS.md": "First", "CLAUDE.md": "Second"}, ("AGENTS.md", "First")),
        ({"AGENTS.md": " \n", "CLAUDE.md": "Second"}, ("CLAUDE.md", "Second")),
        ({"AGENTS.md": "Café\r\nau lait\r\n".encode("utf-16")}, ("AGENTS.md", "Café\nau lait")),
        ({"AGENTS.md": b"Caf\xe9"}, ("AGENTS.md", "Café")),
    ],
)
def test_instructions_are_the_first_file_with_text(workspace, files, expected):
    put(workspace.root, files)
    assert workspace.instructions() == expected


def test_long_instructions_are_shortened(workspace):
    put(workspace.root, {"AGENTS.md": "rule\n" * 100_000})
    _, text = workspace.instructions()
    assert len(text) <= MAX_INSTRUCTION_CHARACTERS
    assert "left out" in text


def test_instructions_follow_only_links_that_stay_inside(workspace, outside):
    put(workspace.root, {"docs/rules.md": "Inside"})
    (workspace.root / "AGENTS.md").symlink_to(outside / "secret.txt")
    (workspace.root / "CLAUDE.md").symlink_to("docs/rules.md")
    assert workspace.instructions() == ("CLAUDE.md", "Inside")
