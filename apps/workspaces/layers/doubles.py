"""A double is a layer that is a workspace of its own, so that file tools work in it too."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from apps.workspaces import snapshots
from apps.workspaces.layers import swapping
from apps.workspaces.layers.layer import copy_into
from apps.workspaces.sandbox import Sandbox
from apps.workspaces.sandbox.command import Command, Stack
from apps.workspaces.sandbox.environment import seed_home
from apps.workspaces.threads import to_the_end
from apps.workspaces.workspace import Workspace


def make(real: Workspace, double: Workspace) -> None:
    """Copy the files, ignored ones and HOME included, with what the server knows about them."""
    double.create(fixed_paths=False)
    with real.locked():
        copy_into(real.root, double.root)
        copy_into(real.home, double.home)
        for record in filter(Path.is_file, real.base.iterdir()):
            shutil.copyfile(record, double.base / record.name)
    snapshots.share(real, double)


class InPlaceOf(Sandbox):
    """Shows a double's commands the real workspace's paths, which a virtualenv may have in it.

    If the sandbox can't mount, the double is swapped in while a command runs. So hold the run's
    lease, and do nothing else in the double meanwhile.
    """

    def __init__(self, real: Workspace, sandbox: Sandbox) -> None:
        self._real, self._sandbox = real, sandbox
        self.confined, self.mounts = sandbox.confined, sandbox.mounts

    def places(self, workspace: Workspace) -> tuple[Path, Path]:
        return self._sandbox.places(self._real)

    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> int | None:
        seed_home(command)
        double, moved = command.workspace.base, replace(command, workspace=self._real)
        if self.mounts:
            mounted = replace(moved, stack=command.stack or Stack(double))
            return await self._sandbox.run(mounted, on_output)
        try:
            await to_the_end(swapping.swap_in, self._real, double)
            return await self._sandbox.run(moved, on_output)
        finally:
            await to_the_end(swapping.swap_back, self._real, double)
