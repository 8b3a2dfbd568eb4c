"""The tool that reads git history.

The agent can write .git/config, and many of git's settings name a program to run. So git runs in
the sandbox with nothing to write to, and with each of those settings overridden.
"""

import asyncio
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import Field

from apps.text import clean, shorten
from apps.tools.base import Arguments, Environment, Permission, Result, Tool, ToolError
from apps.tools.commands import require_sandbox, run_command
from apps.workspaces import paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.sandbox import Command

_PATCH = ("--no-ext-diff", "--no-textconv", "--submodule=short", "--ignore-submodules=dirty")
_OPTIONS = {
    "log": ("--max-count=50", "--date=short", "--format=%h %ad %an%d: %s"),
    "show": ("--format=medium", "--stat", "--patch", *_PATCH),
    "diff": ("--stat", "--patch", *_PATCH),
    "blame": ("--date=short", "--no-textconv"),
}
_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "log.showSignature": "false",
}
_VARIABLES = {
    # No protocol: a partial clone would fetch what it lacks, through any program it names.
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_DIR": ".git",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_WORK_TREE": ".",
}
_LIST_SETTINGS = "git rev-parse --git-dir >/dev/null && git config --list --name-only"
_LONGEST_LISTING_BYTES = 2**20


class GitRead(Arguments):
    """Read git history. Actions: log (last 50 commits), show, diff (tracked files against a
    revision, or a range), blame (needs path)."""

    action: Literal["log", "show", "diff", "blame"]
    revision: str | None = Field(
        None, description="Or a range; default HEAD. show also takes REV:file."
    )
    path: str | None = None


async def git_read(arguments: GitRead, environment: Environment) -> Result:
    action, root = arguments.action, environment.workspace.root
    argv = ["git", "--no-pager", action, *_OPTIONS[action], *_operands(arguments, root)]
    # diff and blame run filters, and no option turns them off, so blank each filter's settings.
    names = await _setting_names(environment)
    settings = _SETTINGS | {name: "" for name in names if name.startswith("filter.")}
    result = await run_command(_command(argv, settings, environment), environment)
    # A path that is gone from the workspace may still have a history, so it is not refused.
    with suppress(WorkspaceError):
        if hint := await asyncio.to_thread(paths.near_miss, root, arguments.path or ""):
            return replace(result, text=f"{result.text}\n[{arguments.path} does not exist.{hint}]")
    return result


def _operands(arguments: GitRead, root: Path) -> list[str]:
    """Return the revision and the path, placed so that git can take neither for an option."""
    revision, path = clean(arguments.revision or ""), clean(arguments.path or "")
    if revision.startswith("-"):
        raise ToolError("A revision can't start with '-'. Give a commit, branch, tag or range.")
    if path.startswith("/"):
        with suppress(WorkspaceError):
            path = str(paths.resolve(root, path, follow=False))
    if path.startswith("/") or ".." in PurePosixPath(path).parts:
        raise ToolError("Give a path inside the workspace, relative to its root and without '..'.")
    if arguments.action == "blame" and not path:
        raise ToolError("blame needs the path of a file.")
    if arguments.action == "diff":
        # Without it, git would leave out the changes that are staged.
        revision = revision or "HEAD"
    return [word for word in (revision, "--", path) if word]


async def _setting_names(environment: Environment) -> list[str]:
    """List the repository's settings. Raise ToolError if there is no repository to read."""
    sandbox = require_sandbox(environment)
    if not os.access(environment.workspace.root / ".git", os.F_OK):
        raise ToolError("The workspace is not a git repository, so it has no history to read.")
    listing = bytearray()

    def collect(chunk: bytes) -> None:
        listing.extend(chunk)
        if len(listing) > _LONGEST_LISTING_BYTES:
            raise ToolError("The repository's .git/config is too large to be checked.")

    code = await sandbox.run(_command(["/bin/sh", "-c", _LIST_SETTINGS], {}, environment), collect)
    if code != 0:
        said = shorten(clean(listing.decode(errors="replace")).strip(), 1000)
        raise ToolError(f"git can't read the workspace's repository: {said or 'it timed out'}")
    return os.fsdecode(bytes(listing)).split("\n")


def _command(argv: Sequence[str], settings: Mapping[str, str], environment: Environment) -> Command:
    # Not -c, which can't express a name that holds "=".
    variables = {**_VARIABLES, "GIT_CONFIG_COUNT": str(len(settings))}
    for index, (name, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{index}": name, f"GIT_CONFIG_VALUE_{index}": value}
    return Command(
        argv, environment.workspace, environment.limits, read_only=True, variables=variables
    )


GIT_READ = Tool("git_read", GitRead, frozenset({Permission.READ_FILES}), git_read)
