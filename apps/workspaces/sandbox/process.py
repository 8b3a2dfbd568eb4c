"""The server's side of a running command.

It watches file descriptors and not the child itself, because asyncio's child watchers depend on
the Python version, the thread and who else handles SIGCHLD.
"""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from apps.workspaces.sandbox.command import Command
from apps.workspaces.sandbox.paths import real

_SUPERVISOR = Path(__file__).parent / "scripts" / "supervise.py"
_CHUNK_BYTES = 2**16
_GRACE_SECONDS = 2


async def run(
    argv: Sequence[str],
    command: Command,
    variables: Mapping[str, str],
    on_output: Callable[[bytes], None],
) -> int | None:
    """Run `argv` under a supervisor. Return the exit code, or None after a time-out."""
    lifeline, far_end = socket.socketpair()
    with lifeline:
        with far_end:
            supervisor = _start(argv, command, variables, far_end)
        assert supervisor.stdout
        try:
            async with asyncio.timeout(command.limits.seconds):
                await _relay(supervisor.stdout.fileno(), lifeline.fileno(), on_output)
        except TimeoutError:
            return None
        finally:
            lifeline.close()
            supervisor.stdout.close()
            await asyncio.to_thread(_reap, supervisor)
    return supervisor.returncode


@asynccontextmanager
async def temporary_folder() -> AsyncIterator[Path]:
    # Not inside the workspace: programs put sockets here, and a socket's path must be short.
    folder = real(Path(tempfile.mkdtemp(prefix="agentchat-")))
    try:
        yield folder
    finally:
        await asyncio.to_thread(_remove, folder)


def _start(
    argv: Sequence[str], command: Command, variables: Mapping[str, str], lifeline: socket.socket
) -> subprocess.Popen[bytes]:
    limits = [str(command.limits.memory_bytes), str(command.limits.file_bytes)]
    return subprocess.Popen(
        # -I, or Python would import from HOME, which the agent writes, before the walls are up.
        [sys.executable, "-I", "-S", _SUPERVISOR, *limits, *argv],
        cwd=command.workspace.root,
        env=variables,
        stdin=lifeline.fileno(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


async def _relay(output: int, lifeline: int, on_output: Callable[[bytes], None]) -> None:
    """Pass output on, one chunk per turn of the loop, until the supervisor has gone."""
    os.set_blocking(output, False)
    while True:
        await _readable(output, lifeline)
        try:
            chunk = os.read(output, _CHUNK_BYTES)
        except BlockingIOError:
            # The supervisor has hung up, and only a child that escaped it holds the pipe.
            return
        if not chunk:
            return
        on_output(chunk)


async def _readable(*descriptors: int) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    for descriptor in descriptors:
        loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        for descriptor in descriptors:
            loop.remove_reader(descriptor)


def _reap(supervisor: subprocess.Popen[bytes]) -> None:
    try:
        supervisor.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        supervisor.kill()
        supervisor.wait()


def _remove(folder: Path) -> None:
    """Remove a tree, however deep, with the folders in it that a command left read-only."""
    remove = ["rm", "-rf", str(folder)]
    if subprocess.run(remove, capture_output=True).returncode:
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
        subprocess.run(remove, capture_output=True)
