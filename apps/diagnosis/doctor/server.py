"""Checks of this machine and its mail server."""

import asyncio
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from smtplib import SMTPAuthenticationError, SMTPNotSupportedError
from ssl import SSLError
from tempfile import TemporaryDirectory, TemporaryFile

from django.conf import settings
from django.core.mail import get_connection

from apps.agent.database import db
from apps.diagnosis.doctor.findings import Fault, Skipped
from apps.installation import sandboxing
from apps.tools.base import Environment
from apps.tools.commands import TryCommand, try_command
from apps.workspaces import git, reserve
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.layers import Layer, can_overlay
from apps.workspaces.sandbox import Sandbox, detect
from apps.workspaces.workspace import Workspace

OLDEST_GIT = (2, 38)
MAIL_SECONDS = 15
_GB = 2**30


async def sandbox() -> str:
    if settings.AGENTCHAT_SANDBOX == "none":
        raise Skipped("AGENTCHAT_SANDBOX is set to none.")
    # Probe afresh, since the server remembers what it found at its start.
    hidden = await db(sandboxing.hidden_paths)
    found = await asyncio.to_thread(detect, hidden, settings.AGENTCHAT_SANDBOX or None)
    if not found.sandbox:
        raise Fault(
            f"No sandbox works. {' '.join(found.reasons)}",
            "On Linux, install bubblewrap and allow user namespaces, then restart agentchat. "
            "See docs/reference/security.md.",
        )
    return f"{found.sandbox.label}: a command ran, and could not read outside its workspace."


async def layers() -> str:
    if not (in_use := await db(sandboxing.sandbox)):
        raise Skipped("Commands are off, so no layer is needed.")
    remedy = "Put AGENTCHAT_DATA_DIR on a local disk that has room, and that this user can write."
    try:
        # In the data folder, since overlays depend on its disk.
        with TemporaryDirectory(prefix="checks-", dir=settings.AGENTCHAT_DATA_DIR) as folder:
            workspace = Workspace(Path(folder))
            try:
                problem = await _try_layer(in_use, workspace)
                is_overlay = await can_overlay(in_use, workspace)
            finally:
                await asyncio.to_thread(workspace.delete)
    except (OSError, WorkspaceError) as error:
        problem = f"No layer could be made: {error}"
    if problem:
        raise Fault(problem, remedy)
    form = "an overlay" if is_overlay else "a copy, which is slower than an overlay"
    return f"A command's changes stayed in its layer, {form}."


async def _try_layer(in_use: Sandbox, workspace: Workspace) -> str:
    workspace.create()
    (workspace.root / "file").write_text("before")
    environment = Environment(workspace, workspace.logs / "log", in_use, layer=Layer(workspace))
    script = TryCommand(command="echo after >> file && cat file", timeout_seconds=30)
    result = await try_command(script, environment)
    if "beforeafter" not in result.text:
        return f"A command failed in a layer: {result.text}"
    return "" if workspace.text("file") == "before" else "A layer's change reached the workspace."


def disk() -> str:
    folder = settings.AGENTCHAT_DATA_DIR
    try:
        with TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"test")
    except OSError as error:
        remedy = "Free some space, and give the server's user the right to write there."
        raise Fault(f"{folder} can't be written: {error.strerror}.", remedy) from None
    space = reserve.disk(folder)
    free = f"{space.free / _GB:.1f} GB free in {folder}"
    if space.room <= 0:
        raise Fault(
            f"Only {free}, and agentchat keeps {space.reserve / _GB:.1f} GB in reserve.",
            "Delete old conversations, or move AGENTCHAT_DATA_DIR to a larger disk.",
        )
    return f"{free}."


def git_version() -> str:
    remedy = "Install git {}.{} or newer, on the server's PATH.".format(*OLDEST_GIT)
    try:
        said = subprocess.check_output(
            ["git", "--version"], env=git.environment(), text=True, timeout=30
        ).strip()
    except (OSError, subprocess.SubprocessError):
        raise Fault("git could not be run.", remedy) from None
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST_GIT:
        raise Fault(f"{said} is too old to merge changes.", remedy)
    return f"{said}."


def mail() -> str:
    if not settings.EMAIL_HOST:
        raise Skipped("EMAIL_HOST is not set, so no e-mail is sent.")
    address = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
    connection = get_connection(timeout=MAIL_SECONDS)
    try:
        connection.open()
    except (SMTPAuthenticationError, UnicodeEncodeError):
        remedy = "Check EMAIL_HOST_USER and EMAIL_HOST_PASSWORD."
        raise Fault(f"{address} refused the login.", remedy) from None
    except (SSLError, SMTPNotSupportedError) as error:
        remedy = "Port 587 usually needs EMAIL_USE_TLS, and port 465 needs EMAIL_USE_SSL."
        raise Fault(f"No secure login at {address}: {error}", remedy) from None
    except (OSError, ValueError) as error:
        remedy = "Check EMAIL_HOST, EMAIL_PORT and the firewall. Port 465 needs EMAIL_USE_SSL."
        raise Fault(f"{address} can't be reached: {error}", remedy) from None
    finally:
        with suppress(OSError):
            connection.close()
    has_login = settings.EMAIL_HOST_USER and settings.EMAIL_HOST_PASSWORD
    return f"{'Logged in at' if has_login else 'Connected to'} {address}. Nothing was sent."
