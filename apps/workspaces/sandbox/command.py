"""What to run, and within which bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from apps.workspaces.network import Proxy
from apps.workspaces.workspace import Workspace

SHELL = "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh"


@dataclass(frozen=True)
class Limits:
    seconds: int = 120
    max_seconds: int = 1800
    """The longest time-out that a call may ask for."""
    memory_bytes: int = 4 * 2**30
    """For each process."""
    file_bytes: int = 2**30
    """For each file."""
    is_disk_short: bool = False
    """Whether that is why `file_bytes` is no higher."""
    processes: int = 1024
    shared_bytes: int = 2**30
    """Of shared memory, for all of its processes together."""
    log_bytes: int = 100 * 2**20


@dataclass(frozen=True)
class Stack:
    """Folders to show in the workspace's place. Each holds a `files` and a `home`."""

    top: Path
    """Takes all that the command writes. With nothing below it, it is a whole copy."""
    below: Sequence[Path] = ()
    """Lowest first."""

    @property
    def work(self) -> Path:
        """Where an overlay keeps what it has half done."""
        return self.top.with_name("work")


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    workspace: Workspace
    limits: Limits = field(default_factory=Limits)
    whole_network: bool = False
    proxy: Proxy | None = None
    """The command's one way out, in a sandbox that `forces_proxy`."""
    stack: Stack | None = None
    """Only for a sandbox that `mounts`."""
    read_only: bool = False
    """Whether the workspace and its HOME are closed to writes."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Added to the clean environment. The sandbox's own programs get them too."""
    exports: Mapping[str, str] = field(default_factory=dict)
    """Variables that users chose. They are set only inside the sandbox, as one such as LD_PRELOAD
    would otherwise run code outside it. A value may refer to $PATH, $HOME and $PWD."""
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Set like `exports`, but exactly as they are."""
