"""Rules that the kernel enforces without namespaces, so they work in most containers."""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from apps.workspaces.sandbox.base import Sandbox, Unavailable
from apps.workspaces.sandbox.command import Command
from apps.workspaces.sandbox.paths import entries, within
from apps.workspaces.sandbox.process import Launch

if TYPE_CHECKING:
    from landlockpy import Ruleset

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
# What a command can still do on a kernel that is older than the ABI version.
_CLOSED_BY_ABI = (
    (3, "empty files outside"),
    (4, "use TCP"),
    (6, "signal other processes"),
    (9, "reach local services through Unix sockets"),
    (10, "use UDP"),
)


class Landlock(Sandbox):
    name = "landlock"
    label = "Landlock (weaker)"

    def __init__(self, private: Sequence[Path] = ()) -> None:
        super().__init__(private)
        if not (abi := _abi_version()):
            raise Unavailable("it needs Linux 5.13 or later, with landlock in the kernel's lsm=.")
        self.description = describe(abi)

    @asynccontextmanager
    async def _launching(
        self, launch: Launch, command: Command, temp: Path
    ) -> AsyncIterator[Launch]:
        """The server builds the rules: loading landlockpy for each command would be slow."""
        with await asyncio.to_thread(self._rules, command, temp) as rules:
            yield Launch(launch.argv, [*launch.inherited, rules.fileno()], ruleset=rules.fileno())

    def _rules(self, command: Command, temp: Path) -> "Ruleset":
        """Deny all that this kernel can deny, except what the command may use."""
        from landlockpy import AccessFS, AccessNet, Ruleset, Scope

        everything = AccessFS(sum(AccessFS))
        read = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.READ_DIR
        write = everything & ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV)
        on_files = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
        view, own = self.view(), command.workspace.command_folders
        shown = [part for path in view.readable for part in _around(path, view.hidden)]
        allowed = {
            # Landlock keeps the memory and environment of processes outside closed, even in /proc.
            read: [*shown, Path("/proc"), *own],
            write: [temp, *([] if command.read_only else own)],
            AccessFS.READ_FILE | AccessFS.WRITE_FILE: list(map(Path, _DEVICES)),
        }
        network = AccessNet.NONE if command.whole_network else AccessNet(sum(AccessNet))
        rules = Ruleset(handled_fs=everything, handled_net=network, scoped=Scope(sum(Scope)))
        for rights, paths in allowed.items():
            for path in paths:
                # A path that can't be opened simply stays closed.
                with suppress(FileNotFoundError, PermissionError):
                    rules.allow_path(path, rights if path.is_dir() else rights & on_files)
        return rules


def describe(abi: int) -> str:
    """Say what a kernel with this Landlock ABI version stops, and what it leaves open."""
    gaps = "".join(f"{gap}, " for version, gap in _CLOSED_BY_ABI if abi < version)
    network = "; TCP is blocked, loopback too, unless network is granted" if abi >= 4 else ""
    return (
        "Commands read only system folders, toolchains and the workspace, and write only the "
        f"workspace, HOME and $TMPDIR (not /tmp){network}. They can still {gaps}list processes, "
        "use network protocols other than TCP and UDP, and see and change the modes and times "
        "of files outside."
    )


def _abi_version() -> int:
    if sys.platform != "linux":
        return 0
    import landlockpy  # Installed on Linux only.

    try:
        return landlockpy.abi_version()
    except landlockpy.LandlockError:
        return 0


def _around(path: Path, hidden: Sequence[Path]) -> Iterator[Path]:
    """Yield paths that cover all of `path` but `hidden`: a rule can allow, and never deny."""
    below = [secret for secret in hidden if within(secret, [path])]
    if not below:
        yield path
    elif path not in below:
        for entry in entries(path):
            # A rule for a link would open up its target.
            if not entry.is_symlink():
                yield from _around(Path(entry), below)
