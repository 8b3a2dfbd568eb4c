"""Choosing the best sandbox that really works on this machine."""

import asyncio
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from apps.text import shorten
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.sandbox.base import Sandbox, Unavailable
from apps.workspaces.sandbox.bubblewrap import Bubblewrap
from apps.workspaces.sandbox.command import Command, Limits
from apps.workspaces.sandbox.landlock import Landlock
from apps.workspaces.sandbox.seatbelt import Seatbelt
from apps.workspaces.workspace import Workspace

_KINDS: tuple[type[Sandbox], ...] = (Bubblewrap, Landlock, Seatbelt)
_NATIVE = (Seatbelt,) if sys.platform == "darwin" else (Bubblewrap, Landlock)


@dataclass(frozen=True)
class Detection:
    sandbox: Sandbox | None
    reasons: list[str]
    """Why each better candidate was passed over, and what to do about it."""


def detect(private: Sequence[Path], only: str | None = None) -> Detection:
    """Return the first sandbox that passes the probe; with `only`, try just the one so named.

    Commands in it can read nothing in `private`, except their own workspace.
    """
    if only == "none":
        return Detection(None, ["AGENTCHAT_SANDBOX is set to none."])
    kinds = [kind for kind in _KINDS if kind.name == only] if only else _NATIVE
    if not kinds:
        names = ", ".join(kind.name for kind in _KINDS)
        return Detection(None, [f"AGENTCHAT_SANDBOX is {only!r}; use {names} or none."])
    reasons: list[str] = []
    for kind in kinds:
        try:
            sandbox = kind(private)
            probe(sandbox)
        except (Unavailable, WorkspaceError) as error:
            reasons.append(f"{kind.name}: {error}")
        else:
            return Detection(sandbox, reasons)
    return Detection(None, reasons)


def probe(sandbox: Sandbox) -> None:
    """Raise Unavailable unless a command runs, reads its workspace and can't read beside it."""
    with tempfile.TemporaryDirectory(prefix="agentchat-probe-") as folder:
        workspace = Workspace(Path(folder))
        workspace.create()
        inside, outside = workspace.root / "probe", workspace.logs / "probe"
        inside.write_text("<read inside>")
        outside.write_text("<read outside>")
        command = Command(["cat", inside.name, str(outside)], workspace, Limits(seconds=10))
        printed = bytearray()
        # In a thread of its own, because the caller's may already be running an event loop.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, sandbox.run(command, printed.extend)).result()
    output = printed.decode(errors="replace")
    if "<read outside>" in output:
        raise Unavailable("a test command could read a file outside its workspace.")
    if "<read inside>" not in output:
        raise Unavailable(
            f"a test command failed ({shorten(output.strip(), 300) or 'no output'}). "
            "A container or a security policy may forbid it; see docs/reference/security.md."
        )
