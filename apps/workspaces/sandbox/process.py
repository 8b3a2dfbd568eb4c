"""The server's side of a running command.

It watches file descriptors and not the child itself, because asyncio's child watchers depend on
the Python version, the thread and who else handles SIGCHLD.
"""

import asyncio
import os
import re
import resource
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apps.workspaces import reserve
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.sandbox.command import Command, Limits
from apps.workspaces.sandbox.paths import real
from apps.workspaces.workspace import remove_tree

_SUPERVISOR = Path(__file__).parent / "scripts" / "supervise.py"
_ENV = "/usr/bin/env"
_CHUNK_BYTES = 2**16
_GRACE_SECONDS = 2
_LOOK_SECONDS = 0.2
_SHARED = re.compile(rb"^(?:RssShmem|Pss_Shmem):\s+(\d+) kB", re.MULTILINE)
_WRITTEN = re.compile(rb"^wchar: (\d+)", re.MULTILINE)
_FEW_BYTES = 2**16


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
                if excess := await _first_of(relaying, _Watchdog(child.pid, command).watch()):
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


class _Watchdog:
    """Keeps the bounds that no resource limit gives: on processes, shared memory and disk."""

    def __init__(self, pid: int, command: Command) -> None:
        self._pid, self._limits, self._folder = pid, command.limits, command.workspace.base
        self._written, self._free = 0, reserve.disk(self._folder).free

    async def watch(self) -> str:
        """Return once the process and its descendants are past a limit, and say which."""
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            if excess := await asyncio.to_thread(self._excess):
                return excess

    def _excess(self) -> str:
        limits, processes = self._limits, [Path(f"/proc/{self._pid}")]
        for process in processes:
            processes += _children(process)
            if len(processes) > limits.processes:
                return f"it had more than {limits.processes:,} processes"
        # The first is quick, but counts a page once for each process that maps it.
        shared = (_total(processes, name, _SHARED) * 1024 for name in ("status", "smaps_rollup"))
        if all(size > limits.shared_bytes for size in shared):
            return f"it had more than {limits.shared_bytes // 2**20:,} MB of shared memory"
        if self._eats_the_reserve(processes):
            return "the server's disk is nearly full"
        return ""

    def _eats_the_reserve(self, processes: list[Path]) -> bool:
        """Not every way of writing is counted, so in the end all commands go while space does."""
        disk, written = reserve.disk(self._folder), _total(processes, "io", _WRITTEN)
        is_writing, is_filling = written > self._written + _FEW_BYTES, disk.free < self._free
        is_fast = disk.free < self._free - _FEW_BYTES
        self._written, self._free = written, disk.free
        return disk.room < 0 and ((is_writing and is_filling) or (disk.is_full and is_fast))


def _children(process: Path) -> Iterator[Path]:
    """There are none where there is no /proc. A process may end while it is read."""
    with suppress(OSError):
        for task in (process / "task").iterdir():
            with suppress(OSError):
                yield from (Path("/proc", pid) for pid in (task / "children").read_text().split())


def _total(processes: list[Path], report: str, figure: re.Pattern[bytes]) -> int:
    total = 0
    for process in processes:
        with suppress(OSError):
            total += sum(map(int, figure.findall((process / report).read_bytes())))
    return total
