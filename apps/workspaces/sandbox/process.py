"""The server's side of a running command.

It watches file descriptors and not the child itself, because asyncio's child watchers depend on
the Python version, the thread and who else handles SIGCHLD.
"""

import asyncio
import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apps.workspaces.errors import WorkspaceError
from apps.workspaces.sandbox import watchdog
from apps.workspaces.sandbox.command import Command, Limits
from apps.workspaces.sandbox.paths import real
from apps.workspaces.workspace import remove_tree

_SUPERVISOR = Path(__file__).parent / "scripts" / "supervise.py"
_ENV = "/usr/bin/env"
_CHUNK_BYTES = 2**16
_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    inherited: Sequence[int]
    """The file descriptors that the program gets besides its output."""
    supervised: bool = True
    """A supervisor ends all that the command started, but takes longer to start than most commands
    take to run. Leave it out if `argv` takes its children with it, and dies with the server."""
    ruleset: int = -1
    """Which of the inherited descriptors, if any, holds Landlock rules for the supervisor."""


async def run(
    launch: Launch,
    command: Command,
    variables: Mapping[str, str],
    on_output: Callable[[bytes], None],
) -> int | None:
    """Run the program within the command's limits. Return its exit code, or None on a time-out."""
    lifeline, far_end = socket.socketpair()
    with lifeline:
        with far_end:
            child = _start(launch, command, variables, far_end)
        assert child.stdout
        watched = [lifeline.fileno()] if launch.supervised else []
        try:
            if not launch.supervised:
                _limit(child.pid, command.limits)
                lifeline.send(b"\n")
            async with asyncio.timeout(command.limits.seconds):
                relaying = _relay(child.stdout.fileno(), watched, on_output)
                if excess := await _first_of(relaying, watchdog.watch(child.pid, command)):
                    on_output(f"\n[Killed, as {excess}]\n".encode())
                    return 128 + signal.SIGKILL
        except TimeoutError:
            return None
        finally:
            lifeline.close()
            child.stdout.close()
            if not launch.supervised:
                # Its output ends only when it does, so this changes no exit code.
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
            await asyncio.to_thread(_reap, child)
    return child.returncode


@asynccontextmanager
async def temporary_folder() -> AsyncIterator[Path]:
    # Not inside the workspace: programs put sockets here, and a socket's path must be short.
    folder = real(Path(tempfile.mkdtemp(prefix="agentchat-")))
    try:
        yield folder
    finally:
        with suppress(OSError):
            (folder / folder.name).rmdir()  # bubblewrap's mount point, if the folder is in /tmp
        try:
            folder.rmdir()  # most commands leave it empty
        except OSError:
            with suppress(WorkspaceError):
                await asyncio.to_thread(remove_tree, folder)


def _launcher(launch: Launch, limits: Limits, variables: Mapping[str, str]) -> list[str]:
    if not launch.supervised:
        # It waits for a line, so that its limits are set before it starts anything. It is not
        # bash, which would run the agent's ~/.bashrc, so it drops names that only bash knows.
        dropped = [
            f"{name}={value}" for name, value in variables.items() if not name.isidentifier()
        ]
        return ["/bin/sh", "-c", 'read -r go && exec "$@" </dev/null', "sh", _ENV, *dropped]
    numbers = (limits.memory_bytes, limits.file_bytes, launch.ruleset)
    # -I, or Python would import from HOME, which the agent writes, before the walls are up.
    return [sys.executable, "-I", "-S", str(_SUPERVISOR), *map(str, numbers)]


def _limit(pid: int, limits: Limits) -> None:
    wanted = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: limits.file_bytes,
        resource.RLIMIT_DATA: limits.memory_bytes,
    }
    for kind, limit in wanted.items():
        _, hard = resource.getrlimit(kind)
        lowest = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
        resource.prlimit(pid, kind, (lowest, lowest))


def _start(
    launch: Launch, command: Command, variables: Mapping[str, str], lifeline: socket.socket
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [*_launcher(launch, command.limits, variables), *launch.argv],
        cwd=command.workspace.command_folders[0],
        env=variables,
        stdin=lifeline.fileno(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=launch.inherited,
        start_new_session=True,
    )


async def _first_of(*jobs: Coroutine[Any, Any, str | None]) -> str | None:
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def _relay(output: int, lifelines: list[int], on_output: Callable[[bytes], None]) -> None:
    """Pass output on, one chunk per turn of the loop, until it ends or the supervisor goes."""
    os.set_blocking(output, False)
    while True:
        await readable(output, *lifelines)
        try:
            chunk = os.read(output, _CHUNK_BYTES)
        except BlockingIOError:
            # The supervisor has hung up, and only a child that escaped it holds the pipe.
            return
        if not chunk:
            return
        on_output(chunk)


async def readable(*descriptors: int) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    for descriptor in descriptors:
        loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        for descriptor in descriptors:
            loop.remove_reader(descriptor)


def _reap(child: subprocess.Popen[bytes]) -> None:
    try:
        child.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
