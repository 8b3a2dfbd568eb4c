"""The part of the machine that a confined command may read, apart from its own folders."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from apps.workspaces.sandbox.environment import CERTIFICATE_VARIABLES
from apps.workspaces.sandbox.installed import is_broad, toolchain_paths
from apps.workspaces.sandbox.paths import entries, exists, links_to, outermost, real, within

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store"),
    # Runtimes size their heaps and thread pools from these.
    *("/sys/devices/system/cpu", "/sys/fs/cgroup"),
    # These often link to somewhere outside /etc.
    *("/etc/resolv.conf", "/etc/localtime", "/etc/ssl/certs"),
)
_CONFIGURATION = ("/etc", "/usr/local/etc")
# Hidden whatever their mode, which a command under Landlock may be able to change.
_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-"),
    *("/etc/ssl/private", "/etc/pki/tls/private"),
)


@dataclass(frozen=True)
class View:
    readable: list[Path]
    """Real paths, none below another."""
    hidden: list[Path]
    """Real paths below readable ones that must stay unreadable."""
    links: dict[Path, Path]
    """The links by which the readable paths are known, such as /bin."""

    def shows(self, path: Path) -> bool:
        return within(path, self.readable) and not within(path, self.hidden)


def survey(private: Sequence[Path]) -> View:
    """Find the system folders and toolchains as they are now. Nothing in `private` is shown."""
    system = tuple(map(Path, _SYSTEM))
    named = (Path(os.environ.get(name, "")) for name in CERTIFICATE_VARIABLES)
    extra = filter(exists, {*filter(Path.is_absolute, named), *toolchain_paths(private, system)})
    candidates = [*filter(exists, system), *(path for path in extra if not is_broad(path))]
    wanted = [path for path in candidates if not within(real(path), private)]
    readable = outermost(map(real, wanted))
    secret = [*private, *(real(Path(name)) for name in _SECRETS)]
    for name in _CONFIGURATION:
        secret += _not_for_everyone(real(Path(name)))
    hidden = outermost(path for path in secret if within(path, readable) and exists(path))
    return View(readable, hidden, links_to(wanted))


def _not_for_everyone(folder: Path) -> Iterator[Path]:
    """Yield what a stranger can't read. Commands run as the server's user, who may be root."""
    for entry in entries(folder):
        if entry.is_symlink():
            continue
        with suppress(OSError):
            if not entry.stat().st_mode & stat.S_IROTH:
                yield Path(entry)
            elif entry.is_dir():
                yield from _not_for_everyone(Path(entry))
