"""What all sandboxes share."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from apps.workspaces.errors import WorkspaceError
from apps.workspaces.paths import FIXED_HOME, FIXED_ROOT
from apps.workspaces.sandbox import process, proxying
from apps.workspaces.sandbox.command import Command
from apps.workspaces.sandbox.environment import clean_environment, seed_home, with_exports
from apps.workspaces.sandbox.paths import exists, real
from apps.workspaces.sandbox.process import Launch
from apps.workspaces.sandbox.view import View, survey
from apps.workspaces.workspace import Workspace

_FRESH_SECONDS = 30


class Unavailable(Exception):
    """This kind of sandbox can't be used here; the text says why."""


class Sandbox:
    name: str
    label: str
    description: str
    """What it stops and what it doesn't, for the set-up page and for the model."""
    confined = True
    mounts = False
    """Whether it can show a workspace at the fixed paths."""
    forces_proxy = False
    """Whether it can leave a command no way out but the server's proxy."""

    def __init__(self, private: Sequence[Path] = ()) -> None:
        self.private = tuple(map(real, private))
        self._lock = threading.Lock()
        self._view, self._expires = View([], [], {}), 0.0

    def view(self) -> View:
        """A survey costs more than the rest of a start, so commands share one for a while."""
        with self._lock:
            mounted = (*self._view.readable, *self._view.hidden)
            if time.monotonic() >= self._expires or not all(map(exists, mounted)):
                self._view, self._expires = survey(self.private), time.monotonic() + _FRESH_SECONDS
            return self._view

    def wrap(self, command: Command, temp: Path) -> list[str]:
        """Return the command line that runs `command`, with `temp` as its TMPDIR."""
        return list(command.argv)

    def uses_fixed_paths(self, workspace: Workspace) -> bool:
        return self.mounts and workspace.has_fixed_paths

    def places(self, workspace: Workspace) -> tuple[Path, Path]:
        """Return the workspace's root and its HOME, as commands see them."""
        if self.uses_fixed_paths(workspace):
            return FIXED_ROOT, FIXED_HOME
        return workspace.command_folders

    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> int | None:
        """Run `command` and return its exit code, or None if it ran out of time.

        `on_output` gets stdout and stderr as they come, on the event loop. However the call
        ends, cancellation included, the command and its children end with it.
        """
        try:
            async with (
                process.temporary_folder() as temp,
                proxying.connected(with_exports(command)) as (command, inherited),
            ):
                argv, variables = await asyncio.to_thread(self._prepare, command, temp)
                async with self._launching(Launch(argv, inherited), command, temp) as launch:
                    return await process.run(launch, command, variables, on_output)
        except OSError as error:
            raise WorkspaceError(f"The command could not be run: {error.strerror}.") from error

    @asynccontextmanager
    async def _launching(
        self, launch: Launch, command: Command, temp: Path
    ) -> AsyncIterator[Launch]:
        """Add to the launch whatever must stay open while the command runs."""
        yield launch

    def _prepare(self, command: Command, temp: Path) -> tuple[list[str], dict[str, str]]:
        seed_home(command)
        root, home = self.places(command.workspace)
        return self.wrap(command, temp), clean_environment(command, root, home, temp, self.private)


class Unconfined(Sandbox):
    """For an administrator who opts out: the same environment and limits, and no walls."""

    name = "unconfined"
    label = "No sandbox"
    description = (
        "Commands run with all the rights of the server's user: they can use the network, and "
        "read and change its files, including secrets and other people's workspaces."
    )
    confined = False
