"""list_dir and search."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import ClassVar

from pydantic import Field

import apps
from apps.text import listing
from apps.text.encoding import MAX_TEXT_BYTES
from apps.tools.base import Arguments, Environment, Permission, Result, Tool, ToolError
from apps.workspaces import files
from apps.workspaces.finder import Findings, Query

MAX_ENTRIES = 500
MAX_MATCHES = 200
MAX_CONTEXT_LINES = 50
IDLE_SECONDS = 60
_MAX_IDLE = 2
_ADVICE = "Use a simpler pattern or a narrower path."
_READ = frozenset({Permission.READ_FILES})


class ListDir(Arguments):
    """List a folder, by default the root.

    With glob, find files at any depth, except ignored ones.
    """

    path: str = ""
    glob: str = Field("", description="Such as *.py or src/**/*.{ts,tsx}.")


class Search(Arguments):
    """Find lines that match a regex.

    Skips binaries, and ignored files unless path names them.
    """

    pattern: str = Field(min_length=1, description="Python syntax; (?i) ignores case.")
    path: str = Field("", description="Only this file or folder.")
    glob: str = Field("", description="Only these files, e.g. *.py.")
    context: int | None = Field(
        None, ge=0, le=MAX_CONTEXT_LINES, description="Lines around each match."
    )


async def _list_dir(arguments: ListDir, environment: Environment) -> Result:
    if arguments.glob:
        return _report(await _find(arguments, None, MAX_ENTRIES, environment), "No file matches.")
    entries = await asyncio.to_thread(files.entries, environment.workspace, arguments.path)
    lines = [_describe(entry) for entry in entries[:MAX_ENTRIES]]
    return _report(Findings(lines, more=len(entries) > MAX_ENTRIES), "The folder is empty.")


async def _search(arguments: Search, environment: Environment) -> Result:
    found = await _find(arguments, arguments.pattern, MAX_MATCHES, environment, arguments.context)
    return _report(found, "No matches.")


def _describe(entry: files.Entry) -> str:
    if entry.is_link:
        return f"{entry.path}{'/' if entry.is_dir else ''} (link)"
    return f"{entry.path}/" if entry.is_dir else f"{entry.path} ({entry.size:,} bytes)"


def _report(findings: Findings, nothing: str) -> Result:
    if findings.error:
        raise ToolError(findings.error)
    lines = list(findings.lines or [nothing])
    if findings.more:
        lines.append(f"[These are the first {len(lines)}. Narrow it down to see the rest.]")
    if findings.too_large:
        names = ", ".join(findings.too_large)
        lines.append(f"[Only the first {MAX_TEXT_BYTES // 2**20} MB were searched of: {names}]")
    if findings.documents:
        lines.append(f"[Not searched, but read_file can open: {listing(findings.documents)}]")
    return Result("\n".join(lines))


async def _find(
    arguments: ListDir | Search,
    pattern: str | None,
    limit: int,
    environment: Environment,
    context: int | None = None,
) -> Findings:
    base, seconds = str(environment.workspace.base.absolute()), environment.search_seconds
    process = _FinderProcess.take()
    try:
        async with asyncio.timeout(seconds):
            found = await process.ask(
                Query(base, arguments.path, arguments.glob, pattern, limit, seconds, context or 0)
            )
    except BaseException as error:
        process.kill()
        if isinstance(error, TimeoutError):
            raise ToolError(f"Stopped after {seconds} s. {_ADVICE}") from error
        if isinstance(error, ConnectionError):
            raise ToolError(f"The search broke off. {_ADVICE}") from error
        raise
    process.give_back()
    return found


class _FinderProcess:
    """Starting Python takes longer than most searches, so a process is kept for the next one."""

    _idle: ClassVar[list["_FinderProcess"]] = []
    _lock = threading.Lock()

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "apps.workspaces.finder"],
                # `-m` imports from the working directory, so that must be this program's own.
                cwd=Path(apps.__file__).parents[1],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                start_new_session=True,
            )

    @classmethod
    def take(cls) -> "_FinderProcess":
        with cls._lock:
            while cls._idle:
                (kept := cls._idle.pop())._expiry.cancel()
                if kept._process.poll() is None:
                    return kept
                kept._socket.close()
        return cls()

    def give_back(self) -> None:
        with self._lock:
            seconds = IDLE_SECONDS if len(self._idle) < _MAX_IDLE else 0
            self._idle.append(self)
            self._expiry = threading.Timer(seconds, self._expire)
            self._expiry.daemon = True
            self._expiry.start()

    def _expire(self) -> None:
        with self._lock:
            if self in self._idle:
                self._idle.remove(self)
                self.kill()

    def kill(self) -> None:
        """End it, with its children."""
        with suppress(ProcessLookupError, PermissionError):  # macOS's answer for a zombie
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._socket.close()

    async def ask(self, query: Query) -> Findings:
        loop, answer = asyncio.get_running_loop(), bytearray()
        await loop.sock_sendall(self._socket, f"{json.dumps(asdict(query))}\n".encode())
        while not answer.endswith(b"\n"):
            if not (received := await loop.sock_recv(self._socket, 2**16)):
                raise ConnectionError
            answer += received
        return Findings(**json.loads(answer))


LIST_DIR = Tool("list_dir", ListDir, _READ, _list_dir)
SEARCH = Tool("search", Search, _READ, _search)
