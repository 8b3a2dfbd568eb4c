"""What to run, and within which bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from apps.workspaces.workspace import Workspace


@dataclass(frozen=True)
class Limits:
    seconds: int = 120
    max_seconds: int = 1800
    """The longest time-out that a call may ask for."""
    memory_bytes: int = 4 * 2**30
    """For each process."""
    file_bytes: int = 2**30
    """For each file."""
    log_bytes: int = 100 * 2**20


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    workspace: Workspace
    limits: Limits = field(default_factory=Limits)
    network: bool = False
    read_only: bool = False
    """Whether the workspace and its HOME are closed to writes."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Added to the clean environment."""

    @property
    def folders(self) -> tuple[Path, Path]:
        """The parts of the workspace that the command reaches."""
        return self.workspace.root, self.workspace.home
