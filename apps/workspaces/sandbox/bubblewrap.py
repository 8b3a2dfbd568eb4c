"""Namespaces of the command's own, in which only what it may use exists."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from apps.workspaces.sandbox.base import Sandbox, Unavailable
from apps.workspaces.sandbox.command import Command
from apps.workspaces.sandbox.paths import links_to, real
from apps.workspaces.sandbox.view import View

_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent")


class Bubblewrap(Sandbox):
    name = "bubblewrap"
    label = "bubblewrap"
    description = (
        "Commands read only system folders, toolchains and the workspace, and write only the "
        "workspace, HOME and /tmp. They see no other process, and have no network but their own "
        "loopback unless it is granted."
    )
    supervised = False

    def __init__(self, private: Sequence[Path] = ()) -> None:
        super().__init__(private)
        if not (program := shutil.which("bwrap")):
            raise Unavailable(
                "bwrap is not installed. Install the bubblewrap package, "
                "for example with `sudo apt install bubblewrap`."
            )
        self._program = str(real(Path(program)))

    def wrap(self, command: Command, temp: Path) -> list[str]:
        return [
            self._program,
            *_ISOLATION,
            *(["--share-net"] if command.network else []),
            *(str(word) for mount in _mounts(command, temp, self._view.get()) for word in mount),
            *("--chdir", str(command.workspace.root), "--"),
            *command.argv,
        ]


def _mounts(command: Command, temp: Path, view: View) -> Iterator[tuple[str | Path, ...]]:
    """Yield the file system's parts in order: a later one covers an earlier one."""
    covered = [path for path in view.hidden if path.is_dir()]
    yield "--proc", "/proc"
    yield "--dev", "/dev"
    yield "--bind", temp, "/tmp"
    yield "--bind", temp, temp
    for path in view.readable:
        yield "--ro-bind", path, path
    for path in view.hidden:
        yield ("--tmpfs", path) if path in covered else ("--ro-bind", os.devnull, path)
    for link, target in (view.links | links_to(command.folders)).items():
        if not view.shows(link):
            yield "--symlink", target, link
    for path in map(real, command.folders):
        yield "--ro-bind" if command.read_only else "--bind", path, path
    # Last, because the workspace's mount point may have had to be made in one of them.
    for path in (*covered, Path("/")):
        yield "--remount-ro", path
