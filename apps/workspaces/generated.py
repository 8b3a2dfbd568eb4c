"""Files that are never changes: installed dependencies, and what a project's set-up made."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from apps.workspaces import git, paths
from apps.workspaces.workspace import Workspace

_RECORD = "generated.json"
_OF_VIRTUALENV = re.compile(
    r"pyvenv\.cfg|lib64|(lib|include)/(site/|python3[.\w]*/)|bin/([aA]ctivate|python)[.\w]*"
)
_RUNS_ITS_PYTHON = re.compile(rb"#!(?!/usr/|/bin/)\S*/bin/python|#!/bin/sh\n'''exec'")
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK


def is_virtualenv(folder: str | Path, parent: int | None = None) -> bool:
    """`folder` may be relative to the open folder `parent`."""

    def has(name: str) -> bool:
        return os.access(f"{folder}/{name}", os.F_OK, dir_fd=parent)

    # A test's fixture may have the settings file and nothing else.
    return has("pyvenv.cfg") and any(map(has, ("bin", "lib", "Scripts", "Lib")))


def holds_dependencies(folder: str | Path, parent: int | None = None) -> bool:
    return str(folder).rpartition("/")[2] == "node_modules" or is_virtualenv(folder, parent)


def is_of_root_virtualenv(root: Path, path: str) -> bool:
    """After `python -m venv .`, bin/ and lib/ hold both its files and the project's own.

    A folder's path ends in a slash.
    """
    is_script = path.rpartition("/")[0] == "bin"
    if not (is_script or _OF_VIRTUALENV.fullmatch(path)) or not is_virtualenv(root):
        return False
    with suppress(OSError), paths.open_regular(root, PurePosixPath(path)) as file:
        if _RUNS_ITS_PYTHON.match(file.read(1024)):
            return True
    return bool(_OF_VIRTUALENV.fullmatch(path))


def recorded(workspace: Workspace) -> frozenset[str]:
    """Return the files and folders that set-ups have made in this workspace."""
    try:
        return frozenset(json.loads((workspace.base / _RECORD).read_bytes()))
    except FileNotFoundError:
        return frozenset()


def record(workspace: Workspace, made: Collection[str]) -> None:
    """Keep these out of snapshots, searches and `git status` from now on."""
    known = recorded(workspace)
    if not (new := sorted(set(made) - known)):
        return
    patterns = (re.sub(r"[\r\n]", "?", re.sub(r"([\\*?\[ ])", r"\\\1", path)) for path in new)
    rules = os.fsencode("".join(f"\n/{pattern}" for pattern in patterns) + "\n")
    _exclude(git.own_repository(workspace), PurePosixPath("info"), rules)
    if (workspace.root / ".git").is_dir():
        # The agent can write to this .git, so it may be in any state.
        with suppress(OSError):
            _exclude(workspace.root, PurePosixPath(".git/info"), rules)
    # Last, so that a repeat after a crash writes the rules too.
    draft = workspace.base / f"{_RECORD}.draft"
    draft.write_text(json.dumps([*known, *new]))
    draft.replace(workspace.base / _RECORD)


def _exclude(root: Path, info: PurePosixPath, rules: bytes) -> None:
    with (
        paths.open_folder(root, info, create=True) as folder,
        os.fdopen(os.open("exclude", _APPEND, 0o666, dir_fd=folder), "ab") as file,
    ):
        file.write(rules)
