"""What all sandboxes share."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

from apps.workspaces.errors import WorkspaceError
from apps.workspaces.sandbox import process
from apps.workspaces.sandbox.command import Command
from apps.workspaces.sandbox.environment import clean_environment, seed_home
from apps.workspaces.sandbox.paths import real
from apps.workspaces.sandbox.view import RecentView


class Unavailable(Exception):
    """This kind of sandbox can't be used here; the text says why."""


class Sandbox(ABC):
    name: str
    label: str
    description: str
    """What it stops and what it doesn't, for the set-up page and for the model."""
    confined = True
    supervised = True
    """False if it ends a command's children by itself, and dies with the server."""

    def __init__(self, private: Sequence[Path] = ()) -> None:
        self.private = tuple(map(real, private))
        self._view = RecentView(self.private)

    @abstractmethod
    def wrap(self, command: Command, temp: Path) -> list[str]:
        """Return the command line that runs `command` confined, with `temp` as its TMPDIR."""

    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> int | None:
        """Run `command` and return its exit code, or None if it ran out of time.

        `on_output` gets stdout and stderr as they come, on the event loop. However the call
        ends, cancellation included, the command and its children end with it.
        """
        try:
            async with process.temporary_folder() as temp:
                argv, variables = await asyncio.to_thread(self._prepare, command, temp)
                return await process.run(
                    argv, command, variables, on_output, supervised=self.supervised
                )
        except OSError as error:
            raise WorkspaceError(f"The command could not be run: {error.strerror}.") from error

    def _prepare(self, command: Command, temp: Path) -> tuple[list[str], dict[str, str]]:
        seed_home(command)
        return self.wrap(command, temp), clean_environment(command, temp, self.private)


class Unconfined(Sandbox):
    """For an administrator who opts out: the same environment and limits, and no walls."""

    name = "unconfined"
    label = "No sandbox"
    description = (
        "Commands run with all the rights of the server's user: they can use the network, and "
        "read and change its files, including secrets and other people's workspaces."
    )
    confined = False

    def wrap(self, command: Command, temp: Path) -> list[str]:
        return list(command.argv)
