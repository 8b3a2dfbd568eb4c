"""Pushing a workspace's changes as a new branch. The workspace's own .git plays no part."""

from apps.workspaces.pushing.branches import Pushed, branch_name, push
from apps.workspaces.pushing.commits import Author, Commit

__all__ = ["Author", "Commit", "Pushed", "branch_name", "push"]
