"""The folders that belong to one conversation."""

import fcntl
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from apps.text.encoding import MAX_TEXT_BYTES, text_of
from apps.workspaces import paths
from apps.workspaces.errors import WorkspaceError

_FIXED_PATHS_MARK = "fixed-paths"


@dataclass(frozen=True)
class Workspace:
    """Only `root` and `home` are within the agent's reach; the rest is the server's."""

    base: Path

    @property
    def root(self) -> Path:
        """The files that the agent works on."""
        return self._own("files")

    @property
    def home(self) -> Path:
        """HOME for commands, so that caches and installed packages outlive one call."""
        return self._own("home")

    @property
    def command_folders(self) -> tuple[Path, Path]:
        """Where `root` and `home` are, except while a layer's copy stands in for them."""
        return self.base / "files", self.base / "home"

    @property
    def set_aside(self) -> Path:
        """Holds `root` and `home` while a layer's copy stands in for them."""
        return self.base / "set-aside"

    def _own(self, name: str) -> Path:
        moved = self.set_aside / name
        return moved if moved.exists() else self.base / name

    @property
    def logs(self) -> Path:
        return self.base / "logs"

    @property
    def has_fixed_paths(self) -> bool:
        """Whether a sandbox may mount it at FIXED_ROOT.

        The oldest workspaces are not marked so, as their virtualenvs name their real paths.
        """
        return (self.base / _FIXED_PATHS_MARK).exists()

    def create(self, *, fixed_paths: bool = True) -> None:
        """Make the folders. A workspace that exists already keeps its kind of paths."""
        is_new = not self.home.exists()
        for folder in (self.root, self.home, self.logs):
            folder.mkdir(parents=True, exist_ok=True)
        if is_new and fixed_paths:
            (self.base / _FIXED_PATHS_MARK).touch()

    def delete(self) -> None:
        """Remove everything, read-only folders too. What links point to is left alone."""
        remove_tree(self.base)

    def clear(self) -> None:
        """Leave `root` empty."""
        remove_tree(self.root)
        self.create()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep out the server's other writers, in every thread and process. Not re-entrant."""
        with (self.base / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def branch(self) -> str | None:
        """Return the checked-out branch, or None with no repository or a detached HEAD."""
        head = re.fullmatch(r"ref: refs/heads/(\S{1,255})", self.text(".git/HEAD"))
        return head[1] if head else None

    def text(self, path: str) -> str:
        """Return a file's stripped text, or nothing if it is missing, binary or out of bounds."""
        try:
            with paths.open_regular(self.root, paths.resolve(self.root, path)) as file:
                return (text_of(file.read(MAX_TEXT_BYTES)) or "").strip()
        except (WorkspaceError, OSError):
            return ""


def remove_tree(folder: Path) -> None:
    # Unlike shutil.rmtree, these two cope with folders nested to any depth.
    target = folder.absolute()
    remove = ["rm", "-rf", str(target)]
    if subprocess.run(remove, capture_output=True).returncode:
        subprocess.run(["chmod", "-R", "u+rwX", target], capture_output=True)
        if subprocess.run(remove, capture_output=True).returncode:
            raise WorkspaceError("Some of the workspace's files could not be removed.")
