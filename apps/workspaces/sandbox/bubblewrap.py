"""Namespaces of the command's own, in which only what it may use exists."""

import asyncio
import os
import re
import shutil
import subprocess
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from apps.workspaces.sandbox import process, proxying
from apps.workspaces.sandbox.base import Sandbox, Unavailable
from apps.workspaces.sandbox.command import SHELL, Command
from apps.workspaces.sandbox.paths import links_to, real
from apps.workspaces.sandbox.process import Launch
from apps.workspaces.sandbox.view import View

_THREADS_PER_PROCESS = 4
_EXIT_SECONDS = 10
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent")


class Bubblewrap(Sandbox):
    name = "bubblewrap"
    label = "bubblewrap"
    description = (
        "Commands read only system folders, toolchains and the workspace, and write only the "
        "workspace, HOME and /tmp. They see no other process, and have no network but their own "
        "loopback unless it is granted."
    )
    mounts = forces_proxy = True

    def __init__(self, private: Sequence[Path] = ()) -> None:
        super().__init__(private)
        if not (program := shutil.which("bwrap")):
            raise Unavailable(
                "bwrap is not installed. Install the bubblewrap package, "
                "for example with `sudo apt install bubblewrap`."
            )
        self._program = str(real(Path(program)))
        usage = subprocess.run([self._program, "--help"], capture_output=True).stdout
        self._has_sizes = b"--size" in usage  # from version 0.7

    def wrap(self, command: Command, temp: Path) -> list[str]:
        root, _ = places = self.places(command.workspace)
        mounts = _mounts(command, places, temp, self.view(), self._has_sizes)
        # Set inside the namespace, the limit counts this command's tasks alone. It spares root.
        limit = f"ulimit -u {command.limits.processes * _THREADS_PER_PROCESS} 2>/dev/null"
        return [
            self._program,
            *_ISOLATION,
            *(["--share-net"] if command.whole_network else []),
            *(str(word) for mount in mounts for word in mount),
            *("--chdir", str(root), "--"),
            *([] if command.read_only else [SHELL, "-c", f'{limit}; exec "$@"', "sh"]),
            *command.argv,
        ]

    @asynccontextmanager
    async def _launching(
        self, launch: Launch, command: Command, temp: Path
    ) -> AsyncIterator[Launch]:
        """Exit only once all of the command's processes have ended.

        bwrap exits a moment before the kernel has killed the processes in its namespace. The
        namespace's first process, whose id bwrap reports, is the last of them to end.
        """
        reading, writing = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        try:
            argv = [launch.argv[0], "--info-fd", str(writing), *launch.argv[1:]]
            yield Launch(argv, [*launch.inherited, writing], supervised=False)
        finally:
            os.close(writing)
            with os.fdopen(reading, "rb") as info:
                first = re.search(rb'"child-pid": (\d+)', info.read() or b"")
            if first:
                with suppress(OSError), os.fdopen(os.pidfd_open(int(first[1])), "rb") as handle:
                    async with asyncio.timeout(_EXIT_SECONDS):
                        await process.readable(handle.fileno())


def _mounts(
    command: Command, places: tuple[Path, Path], temp: Path, view: View, sizes: bool
) -> Iterator[tuple[str | Path, ...]]:
    """Yield the file system's parts in order: a later one covers an earlier one."""
    covered = [path for path in view.hidden if path.is_dir()]
    yield "--proc", "/proc"
    yield "--dev", "/dev"
    yield *(("--size", str(command.limits.shared_bytes)) if sizes else ()), "--tmpfs", "/dev/shm"
    yield "--bind", temp, "/tmp"
    yield "--bind", temp, temp
    for path in view.readable:
        yield "--ro-bind", path, path
    for path in view.hidden:
        yield ("--tmpfs", path) if path in covered else ("--ro-bind", os.devnull, path)
    for path in proxying.python_files() if command.proxy else []:
        if not view.shows(path):
            yield "--ro-bind", path, path
    own = command.workspace.command_folders
    at_real_paths = places == own
    for link, target in (view.links | links_to(places if at_real_paths else [])).items():
        if not view.shows(link):
            yield "--symlink", target, link
    bind, stack = "--ro-bind" if command.read_only else "--bind", command.stack
    for folder, place in zip(own, places, strict=True):
        name, target = folder.name, real(folder) if at_real_paths else place
        if stack and stack.below:
            yield from (("--overlay-src", real(lower / name)) for lower in stack.below)
            yield "--overlay", real(stack.top / name), real(stack.work / name), target
        else:
            yield bind, real(stack.top / name if stack else folder), target
    # Last, because the workspace's mount point may have had to be made in one of them.
    for path in (*covered, Path("/dev"), Path("/")):
        yield "--remount-ro", path
