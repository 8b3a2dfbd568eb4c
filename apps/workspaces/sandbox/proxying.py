"""Joining a command that has no network to the server's proxy.

A script opens listening sockets inside the sandbox and hands them to the server, which accepts
the command's connections itself. So no relay has to run beside the command.
"""

import asyncio
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from apps.workspaces.network import Proxy
from apps.workspaces.sandbox import process
from apps.workspaces.sandbox.command import Command
from apps.workspaces.sandbox.paths import exists, real

# The script is passed as text, because the sandbox may not show this package.
_LISTEN = (Path(__file__).parent / "scripts" / "listen.py").read_text(encoding="utf-8")
_PYTHON = real(Path(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info)))


@cache
def python_files() -> list[Path]:
    """Return what the sandbox must show for the script to run on the server's own Python."""
    libraries = (real(Path(sys.base_prefix, name)) for name in ("lib", "lib64"))
    return [_PYTHON, *filter(exists, libraries)]


@asynccontextmanager
async def connected(command: Command) -> AsyncIterator[tuple[Command, list[int]]]:
    """Serve the command's proxy, if it has one. Yield what to run, and the descriptors it needs."""
    if not (proxy := command.proxy):
        yield command, []
        return
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ports = ",".join(map(str, proxy.policy.loopback_ports))
        listen = [str(_PYTHON), "-I", "-S", "-c", _LISTEN, str(theirs.fileno()), ports]
        serving = asyncio.create_task(_serve(proxy, ours))
        try:
            yield replace(command, argv=[*listen, *command.argv]), [theirs.fileno()]
        finally:
            serving.cancel()
            await asyncio.wait([serving])


async def _serve(proxy: Proxy, channel: socket.socket) -> None:
    await process.readable(channel.fileno())
    _, descriptors, _, _ = socket.recv_fds(channel, 1, 1 + len(proxy.policy.loopback_ports))
    await proxy.serve(*(socket.socket(fileno=descriptor) for descriptor in descriptors))
