"""The paths that git tracks in a workspace.

The agent can write its .git, so git is never run there. It reads a copy of the index in an empty
repository. The answer is cached on disk, so no process starts until the index changes.
"""

import hashlib
import os
import re
import subprocess
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath

from apps.workspaces import git, paths

MAX_INDEX_BYTES = 2**26
_MAX_LISTING_BYTES = 2**27
_SECONDS = 30
# A small index can stand for very long paths. These are 2 GB of memory and 128 MB of output.
_LIMITED = ("sh", "-c", 'ulimit -v 2097152; ulimit -f 262144; exec "$@"', "sh")
_SHARED_INDEX = re.compile(r"sharedindex\.([0-9a-f]{40}|[0-9a-f]{64})")
_SHA256 = re.compile(rb"objectformat\s*=\s*sha256", re.IGNORECASE)
_SHA256_CONFIG = "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"


def paths_in(root: Path, folder: str, own_git_dir: Path) -> frozenset[str]:
    """Return the files that the repository at `folder` tracks, and the folders that hold them.

    Paths start at `root`. A folder's ends in a slash, and the top's is empty. A missing or damaged
    index has no paths.
    """
    if not (index := paths.read(root, f"{folder}.git/index", MAX_INDEX_BYTES)):
        return frozenset()
    digest = hashlib.sha256(index).digest()
    cache = own_git_dir / f"tracked-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}"
    with suppress(FileNotFoundError):
        if (cached := cache.read_bytes()).startswith(digest):
            return _with_folders(cached.removeprefix(digest), folder)
    with tempfile.TemporaryDirectory(dir=own_git_dir.absolute()) as scratch:
        copy = Path(scratch)
        copy_index(root, f"{folder}.git", copy, index)
        if (listing := _list(copy)) is None:
            return frozenset()
        (copy / "cache").write_bytes(digest + listing)
        (copy / "cache").replace(cache)
    return _with_folders(listing, folder)


def copy_index(root: Path, git_dir: str, copy: Path, index: bytes = b"") -> None:
    """Make `copy` a repository with the other's index, which may be given, and nothing else."""
    index = index or paths.read(root, f"{git_dir}/index", MAX_INDEX_BYTES)
    for name in ("refs", "objects"):
        (copy / name).mkdir()
    (copy / "HEAD").write_text("ref: refs/heads/main\n")
    if index:
        (copy / "index").write_bytes(index)
    if _SHA256.search(paths.read(root, f"{git_dir}/config", MAX_INDEX_BYTES)):
        (copy / "config").write_text(_SHA256_CONFIG)
    # A split index keeps most entries in a second file, which it names by its hash.
    with suppress(OSError), paths.open_folder(root, PurePosixPath(git_dir)) as opened:
        shared = filter(None, map(_SHARED_INDEX.fullmatch, os.listdir(opened)))  # noqa: PTH208
        if used := next((name[0] for name in shared if bytes.fromhex(name[1]) in index), None):
            (copy / used).write_bytes(paths.read(root, f"{git_dir}/{used}", MAX_INDEX_BYTES))


def _list(git_dir: Path) -> bytes | None:
    command = git.command(f"--git-dir={git_dir}", "-c", "index.threads=1", "ls-files", "-z")
    with tempfile.TemporaryFile(dir=git_dir) as output, suppress(subprocess.SubprocessError):
        subprocess.run(
            [*_LIMITED, *command],
            cwd=git_dir / "refs",
            env=git.environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            timeout=_SECONDS,
            check=True,
        )
        output.seek(0)
        return output.read(_MAX_LISTING_BYTES)
    return None


@lru_cache(maxsize=4)
def _with_folders(listing: bytes, prefix: str) -> frozenset[str]:
    found: set[str] = set()
    room = _MAX_LISTING_BYTES  # the folders of one deep path take far more room than the path
    for path in os.fsdecode(listing).split("\0"):
        while path and prefix + path not in found and room > 0:
            found.add(prefix + path)
            room -= len(path)
            path = path[: path.rfind("/", 0, -1) + 1]
    return frozenset(found)
