"""The variables that a command starts with. Nothing is inherited unless it is named here."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from apps.workspaces import git
from apps.workspaces.sandbox.command import SHELL, Command
from apps.workspaces.sandbox.installed import rustup_home, search_path

# Each names a file of certificate authorities, for a program that may read none of the others.
_BUNDLE_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "NODE_EXTRA_CA_CERTS",
)
CERTIFICATE_VARIABLES = (*_BUNDLE_VARIABLES, "SSL_CERT_DIR")
_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
_INHERITED = (*CERTIFICATE_VARIABLES, "PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "TZ")
_FIXED = {
    "EDITOR": "true",
    # Git takes the message or the list that it would have had edited. Unlike GIT_EDITOR and
    # GIT_SEQUENCE_EDITOR, these settings yield to an editor that the command itself names.
    "GIT_CONFIG_COUNT": "2",
    "GIT_CONFIG_KEY_0": "core.editor",
    "GIT_CONFIG_VALUE_0": "true",
    "GIT_CONFIG_KEY_1": "sequence.editor",
    "GIT_CONFIG_VALUE_1": """sh -c "$(git var GIT_EDITOR)"' "$@"' editor""",
    "GIT_TERMINAL_PROMPT": "0",
    "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "PYTHONUNBUFFERED": "1",
    "TERM": "dumb",
}
_EXPORTS = "AGENTCHAT_EXPORTS"
_REFERENCE = re.compile(r"(\$(?:PATH|HOME|PWD)\b|\$\{(?:PATH|HOME|PWD)\})")
_GIT_IDENTITY = f"[user]\n\tname = {git.AGENT_NAME}\n\temail = {git.AGENT_EMAIL}\n"


def seed_home(command: Command) -> None:
    """Give git an author. It is a file because variables would override a repository's own."""
    if command.read_only:
        return
    # Mode "x" neither replaces the agent's own file nor follows a link that it left there.
    with suppress(OSError), (command.workspace.home / ".gitconfig").open("x") as file:
        file.write(_GIT_IDENTITY)


def with_exports(command: Command) -> Command:
    """Have a shell inside the sandbox set the exports and secrets, from no command line."""
    words = {name: _quoted(value) for name, value in command.exports.items()}
    words |= {name: shlex.quote(value) for name, value in command.secrets.items()}
    if not words:
        return command
    script = " ".join(f"{shlex.quote(name)}={word}" for name, word in words.items())
    prelude = f'eval "export ${_EXPORTS}"; unset {_EXPORTS}; exec "$@"'
    return replace(
        command,
        argv=[SHELL, "-c", prelude, "sh", *command.argv],
        variables={**command.variables, _EXPORTS: script},
    )


def _quoted(value: str) -> str:
    """Quote a value for the shell, so that only its $PATH, $HOME and $PWD are expanded."""
    parts = _REFERENCE.split(value)
    return "".join(f'"{p}"' if _REFERENCE.fullmatch(p) else shlex.quote(p) for p in parts)


def clean_environment(
    command: Command, root: Path, home: Path, temp: Path, private: Sequence[Path]
) -> dict[str, str]:
    cache = home / ".cache"
    # What the agent installs comes last, so that it can't stand in for git or the shell.
    path = [*search_path(private), home / ".local" / "bin"]
    variables = {
        **(_certificates() if command.proxy or command.whole_network else {}),
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **_FIXED,
        "HOME": str(home),
        "PATH": os.pathsep.join(map(str, path)),
        "PWD": str(root),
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


def _certificates() -> dict[str, str]:
    """Have every program trust what the server trusts: pip, uv and Node bring their own lists."""
    named = (os.environ.get(name, "") for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"))
    bundles = [path for path in (*named, *_SYSTEM_BUNDLES) if Path(path).is_file()]
    return dict.fromkeys(_BUNDLE_VARIABLES, bundles[0]) if bundles else {}
