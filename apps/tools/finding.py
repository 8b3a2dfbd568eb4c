"""list_dir and search."""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from pydantic import Field

import apps
from apps.text import listing
from apps.text.encoding import MAX_TEXT_BYTES
from apps.tools.base import Arguments, Environment, Permission, Result, Tool, ToolError
from apps.workspaces import files, finder
from apps.workspaces.finder import Findings, Query
from apps.workspaces.workspace import Workspace

MAX_ENTRIES = 500
MAX_MATCHES = 200
_READ = frozenset({Permission.READ_FILES})


class ListDir(Arguments):
    """List a folder, by default the workspace's top.

    With glob, find the files that match at any depth, leaving out what .gitignore ignores.
    """

    path: str = ""
    glob: str = Field("", description="Such as *.py, src/**/*.{ts,tsx}, or * for every file.")


class Search(Arguments):
    """Find the lines that match a regular expression, as path:number:text.

    Skips binary files, and what .gitignore ignores unless path names it.
    """

    pattern: str = Field(min_length=1, description="Python syntax; start with (?i) to ignore case.")
    path: str = Field("", description="A file or folder; by default the whole workspace.")
    glob: str = Field("", description="Only files that match, such as *.py.")


async def _list_dir(arguments: ListDir, environment: Environment) -> Result:
    if arguments.glob:
        query = Query(arguments.path, arguments.glob, None, MAX_ENTRIES, environment.search_seconds)
        return _report(await _find(environment.workspace, query), "No file matches.")
    entries = await asyncio.to_thread(files.entries, environment.workspace, arguments.path)
    lines = [_describe(entry) for entry in entries[:MAX_ENTRIES]]
    return _report(Findings(lines, more=len(entries) > MAX_ENTRIES), "The folder is empty.")


async def _search(arguments: Search, environment: Environment) -> Result:
    seconds = environment.search_seconds
    query = Query(arguments.path, arguments.glob, arguments.pattern, MAX_MATCHES, seconds)
    return _report(await _find(environment.workspace, query), "No matches.")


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


async def _find(workspace: Workspace, query: Query) -> Findings:
    """Run the finder. It ends, with its children, at the time-out or on cancellation."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", finder.__name__, workspace.base.absolute()),
        # `-m` imports from the working directory, so that must be this program's own.
        cwd=Path(apps.__file__).parents[1],
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(query.seconds):
            output, _ = await process.communicate(json.dumps(asdict(query)).encode())
    except TimeoutError as error:
        raise ToolError(
            f"Stopped after {query.seconds} s. Use a simpler pattern or a narrower path."
        ) from error
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    if process.returncode:
        raise ToolError("The search broke off. Use a simpler pattern or a narrower path.")
    return Findings(**json.loads(output))


LIST_DIR = Tool("list_dir", ListDir, _READ, _list_dir)
SEARCH = Tool("search", Search, _READ, _search)
