"""The variables that a command starts with. Nothing is inherited unless it is named here."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from apps.workspaces.sandbox.command import Command
from apps.workspaces.sandbox.installed import rustup_home, search_path

CERTIFICATE_VARIABLES = (
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
)
_INHERITED = (*CERTIFICATE_VARIABLES, "PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "TZ")
_FIXED = {
    "GIT_TERMINAL_PROMPT": "0",
    "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "PYTHONUNBUFFERED": "1",
    "TERM": "dumb",
}
_GIT_IDENTITY = "[user]\n\tname = agentchat\n\temail = agentchat@localhost\n"


def seed_home(command: Command) -> None:
    """Give git an author. It is a file because variables would override a repository's own."""
    if command.read_only:
        return
    # Mode "x" neither replaces the agent's own file nor follows a link that it left there.
    with suppress(OSError), (command.workspace.home / ".gitconfig").open("x") as file:
        file.write(_GIT_IDENTITY)


def clean_environment(command: Command, temp: Path, private: Sequence[Path]) -> dict[str, str]:
    home = command.workspace.home
    cache = home / ".cache"
    # What the agent installs comes last, so that it can't stand in for git or the shell.
    path = [*search_path(private), home / ".local" / "bin"]
    variables = {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **_FIXED,
        "HOME": str(home),
        "PATH": os.pathsep.join(map(str, path)),
        "TMPDIR": str(temp),
        # In the workspace, these caches would count as changes outside a step's scope.
        "PYTHONPYCACHEPREFIX": str(cache / "python"),
        "PYTEST_ADDOPTS": shlex.join(["-o", f"cache_dir={cache / 'pytest'}"]),
        "MYPY_CACHE_DIR": str(cache / "mypy"),
        "RUFF_CACHE_DIR": str(cache / "ruff"),
        # The JVM looks at neither HOME nor TMPDIR.
        "JAVA_TOOL_OPTIONS": f'-Duser.home="{home}" -Djava.io.tmpdir="{temp}"',
    }
    if rustup := rustup_home():
        variables["RUSTUP_HOME"] = str(rustup)
    if shutil.which("pyenv"):
        # pyenv rewrites its shims after `pip install`, and fails the install if they are read-only.
        variables["BASH_FUNC_pyenv-rehash%%"] = "() { :; }"
    return {**variables, **command.variables}
