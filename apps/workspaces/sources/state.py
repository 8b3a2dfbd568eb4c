"""Where the repository in a fresh copy stands."""

from apps.text import clean, listing
from apps.workspaces import git
from apps.workspaces.workspace import Workspace


def git_state(workspace: Workspace) -> str:
    """Name the last commit and what is uncommitted, or return "" if there is no repository.

    This runs git outside the sandbox, so call it only before the agent has had the workspace.
    """
    if not (git_dir := workspace.root / ".git").is_dir():
        return ""
    commit = git.run(git_dir, "log", "-1", "--format=%h “%<(100,trunc)%s", check=False).rstrip()
    options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules")
    # A copied index describes the original's inodes, so git reads every file. Let it save the
    # refreshed index, or each later `git status` would do the same.
    env = git.environment() | {"GIT_OPTIONAL_LOCKS": "1"}
    status = git.run(git_dir, "status", *options, cwd=workspace.root, check=False, env=env)
    changed = [entry[3:] for entry in status.split("\0") if entry]
    last = f"The last commit is {commit}”." if commit else "There is no commit."
    return clean(f"{last} Uncommitted: {listing(changed) or 'nothing'}.")
