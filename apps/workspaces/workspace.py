"""The folders that belong to one conversation."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workspace:
    """Only `root` and `home` are within the agent's reach; the rest is the server's."""

    base: Path

    @property
    def root(self) -> Path:
        """The files that the agent works on."""
        return self.base / "files"

    @property
    def home(self) -> Path:
        """HOME for commands, so that caches and installed packages outlive one call."""
        return self.base / "home"

    @property
    def logs(self) -> Path:
        return self.base / "logs"

    def create(self) -> None:
        for folder in (self.root, self.home, self.logs):
            folder.mkdir(parents=True, exist_ok=True)
