"""Running git on the server's behalf, without the operator's configuration or any hook."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

from apps.text import clean
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.workspace import Workspace

AGENT_NAME, AGENT_EMAIL = "agentchat", "agentchat@localhost"
"""Who the agent's commits are by. A push puts the user in that author's place."""
AS_AGENT = ("-c", f"user.name={AGENT_NAME}", "-c", f"user.email={AGENT_EMAIL}")
SUBMODULE = "160000"

_SECONDS = 120
# These outrank a repository's own configuration.
_OVERRIDES = ("-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
_CONFIG_VARIABLES = (
    *("HOME", "XDG_CONFIG_HOME"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"),
)
# No ref leads to a snapshot, so git would take them all for garbage.
_OWN_CONFIG = """\
[core]
bare = true
[gc]
auto = 0
pruneExpire = never
[maintenance]
auto = false
"""


class GitError(WorkspaceError):
    """Git failed; the text is its last word on why."""


def command(*arguments: str | Path) -> list[str]:
    return ["git", *_OVERRIDES, *map(str, arguments)]


def environment() -> dict[str, str]:
    """Return an environment with no configuration, credentials, prompts or network."""
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": os.devnull,
        "LC_ALL": "C",
        "GIT_ALLOW_PROTOCOL": "none",
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_TERMINAL_PROMPT": "0",
    }


def run(
    git_dir: Path,
    *arguments: str | Path,
    cwd: Path | None = None,
    check: bool = True,
    stdin: str | IO[bytes] = "",
    env: dict[str, str] | None = None,
    stdout: IO[bytes] | int = subprocess.PIPE,
) -> str:
    """Return git's output. Naming `git_dir` stops git from looking for a repository itself.

    That also lets it read a repository of another user, whatever `safe.directory` says.
    """
    try:
        done = subprocess.run(
            command(f"--git-dir={git_dir.absolute()}", *arguments),
            cwd=cwd or "/",
            env=env or environment(),
            input=os.fsencode(stdin) if isinstance(stdin, str) else None,
            stdin=None if isinstance(stdin, str) else stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise GitError(f"git did not finish in {_SECONDS} seconds.") from error
    if check and done.returncode:
        raise GitError(f"git failed: {complaint(os.fsdecode(done.stderr))}")
    return os.fsdecode(done.stdout or b"").removesuffix("\n")


@contextmanager
def output(git_dir: Path, *arguments: str | Path) -> Iterator[IO[bytes]]:
    """Yield git's exact output, of any size, in a temporary file."""
    with tempfile.TemporaryFile(dir=git_dir) as file:
        run(git_dir, *arguments, stdout=file)
        file.seek(0)
        yield file


def complaint(errors: str) -> str:
    """Pick the line that says why git gave up."""
    lines = errors.splitlines()
    fatal = [line.removeprefix("fatal: ") for line in lines if line.startswith("fatal: ")]
    return clean((fatal or lines or ["no reason given"])[0])[:500]


def own_repository(workspace: Workspace) -> Path:
    """Return the server's git folder for this workspace, which no command can reach."""
    git_dir = workspace.base / "git"
    ready = git_dir / "ready"
    if ready.exists():
        return git_dir
    with workspace.locked():
        if not ready.exists():
            # What `git init --bare` makes, without the cost of a process.
            for folder in ("refs/heads", "objects"):
                (git_dir / folder).mkdir(parents=True, exist_ok=True)
            (git_dir / "HEAD").write_text("ref: refs/heads/master\n")
            (git_dir / "config").write_text(_OWN_CONFIG)
            ready.touch()
    return git_dir


def global_file(git_dir: Path, top: Path, name: Literal["ignore", "attributes"]) -> Path:
    """Return the file that the operator's own git uses in the working tree `top`.

    Nothing else is read from their configuration. The file need not exist.
    """
    env = {key: value for key, value in environment().items() if key not in _CONFIG_VARIABLES}
    env |= {key: os.environ[key] for key in _CONFIG_VARIABLES if key in os.environ}
    home = env.setdefault("HOME", os.path.expanduser("~"))  # noqa: PTH111
    default = Path(env.get("XDG_CONFIG_HOME") or f"{home}/.config", "git", name)
    setting = "core.excludesFile" if name == "ignore" else "core.attributesFile"
    question = ("config", "--type=path", f"--default={default}", "--get", setting)
    return top / (run(git_dir, *question, env=env) or os.devnull)


def unignored(git_dir: Path, top: Path, folder: Path, ignore_file: Path | None = None) -> list[str]:
    """Name what is tracked or not ignored in `folder`, which lies in the working tree `top`.

    A nested repository or a submodule is one name, that of its folder. node_modules counts as
    ignored even where no rule says so. `ignore_file` serves as the global ignore file.
    """
    options = ("-z", "--cached", "--others", "--exclude-standard", "--exclude=node_modules/")
    settings = ("-c", f"core.excludesFile={ignore_file}") if ignore_file else ()
    work_tree = f"--work-tree={top.absolute()}"
    listing = run(git_dir, *settings, work_tree, "ls-files", *options, cwd=folder)
    return sorted({name.removesuffix("/") for name in listing.split("\0")} - {"", "."})
