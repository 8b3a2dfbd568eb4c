"""The toolchains on the operator's PATH, and the files that they need in order to run."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from apps.workspaces.sandbox.paths import entries, exists, real, within

_WELL_KNOWN = (
    *("python3", "pip", "uv", "poetry", "node", "npm", "pnpm", "yarn", "corepack"),
    *("bun", "deno"),
    *("go", "cargo", "java", "mvn", "gradle", "dotnet", "ruby", "php", "swift"),
    *("gcc", "clang", "make", "cmake", "git", "rg"),
)
_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin")
# One of these beside a program folder shows that the parent holds a toolchain and nothing else:
# pyenv and its kin, conda, Homebrew, Go, a JDK, Maven.
_MARKERS = ("shims", "conda-meta", "Cellar", "pkg/tool", "lib/jvm.cfg", "bin/m2.conf")
# Any other parent may be a project or hold credentials, as ~/.cargo does, so only these are taken.
_PARTS = ("lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")


def toolchains(private: Sequence[Path] = ()) -> list[str]:
    """Name the well-known programs that commands will find on their PATH."""
    path = os.pathsep.join(map(str, search_path([real(folder) for folder in private])))
    return [name for name in _WELL_KNOWN if shutil.which(name, path=path)]


def search_path(private: Sequence[Path]) -> list[Path]:
    """Return the operator's PATH without what is relative, missing, private or too broad."""
    folders = dict.fromkeys(map(Path, [*os.get_exec_path(), "/usr/bin", "/bin"]))
    return [
        folder
        for folder in folders
        if folder.is_absolute()
        and exists(folder)
        and not within(real(folder), private)
        and not is_broad(folder)
    ]


def is_broad(folder: Path) -> bool:
    """Whether `folder` is or holds a place where all sorts of files are kept, such as a home."""
    folder = real(folder)
    return any(within(place, [folder]) for place in _places(Path.home(), tempfile.gettempdir()))


@lru_cache(maxsize=1)
def _places(home: Path, temp: str) -> list[Path]:
    return list(map(real, (home, home / ".config", home / ".local" / "share", Path(temp))))


def rustup_home() -> Path | None:
    """Return where rustup keeps its compilers, which it can't find once HOME has changed."""
    folder = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    return folder if shutil.which("rustup") and exists(folder) else None


def toolchain_paths(private: Sequence[Path], system: tuple[Path, ...]) -> list[Path]:
    """Return the PATH's folders, what their programs link to, and the installations of both."""
    found = [rustup] if (rustup := rustup_home()) else []
    pending = search_path(private)
    seen: set[Path] = set()
    while pending:
        found.append(named := pending.pop())
        if (folder := real(named)) in seen or within(folder, private) or not exists(folder):
            continue
        seen.add(folder)
        if folder.name in _PROGRAM_FOLDERS and not is_broad(prefix := folder.parent):
            is_toolchain = any(exists(prefix / marker) for marker in _MARKERS)
            found += [prefix] if is_toolchain else [prefix / part for part in _PARTS]
        pending += _base_of_virtualenv(folder)
        for link, target in _linked_programs(folder, folder.stat().st_mtime_ns, system).items():
            found.append(link)
            if target.parent.name in _PROGRAM_FOLDERS:
                pending.append(target.parent)
    return found


def _base_of_virtualenv(folder: Path) -> list[Path]:
    """A virtualenv that holds a copy of Python, not a link, still needs the original's library."""
    try:
        settings = (folder.parent / "pyvenv.cfg").read_text(errors="replace")
    except OSError:
        return []
    return [Path(home) for home in re.findall(r"^home *= *(/.*)$", settings, re.MULTILINE)]


@lru_cache(maxsize=256)
def _linked_programs(folder: Path, modified: int, system: tuple[Path, ...]) -> dict[Path, Path]:
    """Map links to their programs outside `system`. Cached, as /usr/bin has hundreds of links."""
    targets = {
        Path(entry): real(Path(entry))
        for entry in entries(folder)
        if entry.is_symlink() and os.access(entry, os.X_OK) and entry.is_file()
    }
    return {link: target for link, target in targets.items() if not within(target, system)}
