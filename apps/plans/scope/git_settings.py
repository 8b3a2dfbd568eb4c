"""The files through which one step could make a later step's git run a program."""

import os
import posixpath
import subprocess
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath

from apps.workspaces import git, paths
from apps.workspaces.workspace import Workspace

_CONFIG_BYTES = 2**20
_SETTINGS = {"config", "config.worktree", "attributes", "commondir", "gitdir"}
_NAMED_BY_USERS = {"refs", "logs"}


def hooks_folders(workspace: Workspace) -> list[str]:
    """Return the folders that `core.hooksPath` names, in the workspace or in HOME."""
    folders = []
    for root, name in ((workspace.root, ".git/config"), (workspace.home, ".gitconfig")):
        with suppress(OSError), paths.open_regular(root, PurePosixPath(name)) as file:
            if b"hookspath" in (config := file.read(_CONFIG_BYTES)).lower():
                command = git.command("config", "--file=-", "--no-includes", "core.hooksPath")
                done = subprocess.run(
                    command, input=config, capture_output=True, cwd="/", env=git.environment()
                )
                folders += os.fsdecode(done.stdout).splitlines()
    # Husky's hooks, in .husky/_, just call the scripts in .husky.
    return [posixpath.normpath(folder).removesuffix("/_") for folder in folders]


def is_setting_or_hook(path: str, *, in_home: bool, is_link: bool, hooks: Collection[str]) -> bool:
    """Whether the file is git configuration or a hook. Any link in .git could lead to one."""
    names = path.casefold().split("/")
    if in_home and (names == [".gitconfig"] or names[:2] in ([".config"], [".config", "git"])):
        return True
    if ".git" not in names:
        place = f"~/{path}" if in_home else path
        return any(f"{place}/".startswith(f"{folder}/") for folder in hooks)
    inside = names[names.index(".git") + 1 :]
    if is_link or not inside:  # a file named .git points to a repository elsewhere
        return True
    return inside[0] not in _NAMED_BY_USERS and ("hooks" in inside or inside[-1] in _SETTINGS)
