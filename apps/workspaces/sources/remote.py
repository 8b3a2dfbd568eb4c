"""Cloning from a git host that the operator allows."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

from apps.text import clean
from apps.workspaces import git
from apps.workspaces.errors import Missing, WorkspaceError
from apps.workspaces.sources.rules import check_size, unquoted
from apps.workspaces.workspace import Workspace

_MAX_REDIRECTS = 3
_POLL_SECONDS = 0.2
# Narrow on purpose: there is no URL in here that curl and this module could read differently.
_URL = re.compile(r"https://([a-z0-9.-]+(?::[0-9]+)?)(/[\w.~%+/-]+)", re.ASCII | re.IGNORECASE)
_LOCATION = re.compile(r"<= Recv header: location: *(\S+)", re.IGNORECASE)
_NETWORK_VARIABLES = {
    *("git_ssl_cainfo", "git_ssl_capath", "git_proxy_ssl_cainfo", "ssl_cert_file", "ssl_cert_dir"),
    *("https_proxy", "all_proxy", "no_proxy"),
}


def clone(
    workspace: Workspace,
    url: str,
    branch: str | None,
    *,
    hosts: Sequence[str],
    max_bytes: int,
    seconds: int,
) -> None:
    """Clone one branch, by default the remote's own, of a public repository over https.

    No host but the URL's, which must be in `hosts`, is contacted, and no credential is sent.
    """
    url, branch = unquoted(url), unquoted(branch or "")
    host = _allowed_host(url, hosts)
    if not branch.isprintable():
        raise WorkspaceError("The branch name holds a character that no branch can have.")
    deadline = time.monotonic() + seconds
    workspace.create()
    try:
        for _ in range(_MAX_REDIRECTS + 1):
            if (errors := _attempt(workspace.root, url, branch, max_bytes, deadline)) is None:
                return
            if not (redirect := _LOCATION.search(errors)):
                raise _refusal(errors, url, branch)
            url = _moved_to(url, redirect[1], host)
        raise WorkspaceError(f"{host} keeps redirecting. Check the repository's address.")
    except TimeoutError as error:
        workspace.clear()
        raise WorkspaceError(f"The clone did not finish in {seconds} seconds.") from error
    except WorkspaceError:
        workspace.clear()
        raise


def _allowed_host(url: str, hosts: Sequence[str]) -> str:
    if not url.lower().startswith("https://"):
        raise WorkspaceError("Only https URLs can be cloned, such as https://host/owner/name.")
    if "@" in url.split("/")[2]:
        raise WorkspaceError("Remove the user name and password from the URL.")
    if not (parts := _URL.fullmatch(url)):
        raise WorkspaceError("That is not a repository's URL, such as https://host/owner/name.")
    if (host := parts[1].lower()) not in map(str.lower, hosts):
        allowed = ", ".join(hosts) or "none"
        raise WorkspaceError(f"Cloning from {host} is not allowed. Allowed hosts: {allowed}.")
    return host


def _moved_to(url: str, location: str, host: str) -> str:
    """Git can follow every redirect or none, so one that stays on the host is followed here."""
    with suppress(ValueError):
        target = urljoin(f"{url.rstrip('/')}/info/refs", location).partition("/info/refs")[0]
        if (parts := _URL.fullmatch(target)) and parts[1].lower() == host:
            return target
    raise WorkspaceError(f"{host} redirects elsewhere. Give the repository's current address.")


def _attempt(target: Path, url: str, branch: str, max_bytes: int, deadline: float) -> str | None:
    """Run git clone within the limits. Return its error output if it fails."""
    options = ["--quiet", "--template=", "--single-branch", "--no-recurse-submodules"]
    if branch:
        options.append(f"--branch={branch}")
    # Git takes the scheme for the name of a program, so its case matters.
    arguments = ("clone", *options, "--", f"https{url[5:]}", str(target.absolute()))
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            git.command("-c", "http.followRedirects=false", *arguments),
            cwd="/",
            env=_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
        _supervise(process, target, max_bytes, deadline)
        errors.seek(0)
        return clean(os.fsdecode(errors.read(2**20))) if process.returncode else None


def _supervise(
    process: subprocess.Popen[bytes], target: Path, max_bytes: int, deadline: float
) -> None:
    try:
        while process.returncode is None:
            if time.monotonic() > deadline:
                raise TimeoutError
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            check_size(_size(target), max_bytes)
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _environment() -> dict[str, str]:
    network = {key: value for key, value in os.environ.items() if key.lower() in _NETWORK_VARIABLES}
    # Not every build of curl reads SSL_CERT_FILE.
    if certificates := network.get("SSL_CERT_FILE"):
        network.setdefault("GIT_SSL_CAINFO", certificates)
    # The trace of headers is the only place where git tells where a redirect leads.
    trace = {"GIT_TRACE_CURL": "1", "GIT_TRACE_CURL_NO_DATA": "1"}
    return git.environment() | network | trace | {"GIT_ALLOW_PROTOCOL": "https"}


def _size(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            # Git renames its temporary files as it goes.
            with suppress(FileNotFoundError):
                size += os.lstat(f"{parent}/{name}").st_size
    return size


def _refusal(errors: str, url: str, branch: str) -> WorkspaceError:
    cause = git.complaint(errors)
    if cause.startswith("Remote branch"):
        return Missing(f"{url} has no branch named {branch}.")
    # Forges ask for a login rather than admit that a repository doesn't exist.
    if re.search(r"not found$|could not read Username|error: 40[134]$|is this a git repo", cause):
        return Missing(f"There is no public repository at {url}. Check the address.")
    return WorkspaceError(f"The clone failed: {cause}")
