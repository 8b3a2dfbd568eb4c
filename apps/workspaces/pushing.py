"""Pushing a workspace's changes as a new branch.

The commit is made in a temporary repository. The workspace's own .git plays no part.
"""

import os
import re
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from apps.errors import Stale
from apps.text import clean, listing
from apps.workspaces import git, snapshots
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.snapshots import Delta, attributes
from apps.workspaces.snapshots.deltas import LINK
from apps.workspaces.sources.remote import list_refs
from apps.workspaces.sources.rules import unquoted
from apps.workspaces.sources.transport import DENIED, Login, Transport, allowed_host
from apps.workspaces.workspace import Workspace

MAX_BRANCH_BYTES = 200

_SUBMODULE = "160000 "
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_MAX_POINTER_BYTES = 1024


@dataclass(frozen=True)
class Author:
    name: str
    email: str


@dataclass(frozen=True)
class Commit:
    parent: str
    """Empty if the cloned repository had no commit."""
    deltas: Sequence[Delta]
    message: str
    author: Author


@dataclass(frozen=True)
class Pushed:
    commit: str
    left_out: list[str]
    """Submodules with changes in them, which belong to other repositories."""
    url: str
    """Where the branch went, which differs from the source's URL after a rename."""


def branch_name(typed: str) -> str:
    """Return the name that was meant: spaces become hyphens, and quotes are dropped."""
    name = "-".join(unquoted(clean(typed)).strip("`").split()).removeprefix("refs/heads/")
    if not name:
        raise WorkspaceError("The branch has no name yet. Type one first.")
    if len(name.encode()) > MAX_BRANCH_BYTES:
        raise WorkspaceError(f"A branch's name can have {MAX_BRANCH_BYTES} bytes. Shorten it.")
    valid = git.run(
        Path(os.devnull), "check-ref-format", "--normalize", f"refs/heads/{name}", check=False
    ).removeprefix("refs/heads/")
    if valid in ("", "HEAD", "@") or valid.startswith(("-", "refs/")) or not valid.isprintable():
        raise WorkspaceError(
            f"Git does not take {name!r} as a branch's name. Try one such as fix/cart-total."
        )
    return valid


def push(
    workspace: Workspace,
    commit: Commit,
    url: str,
    branch: str,
    *,
    cloned_branch: str,
    login: Login | None,
    hosts: Sequence[str],
    max_bytes: int,
    seconds: int,
) -> Pushed:
    """Create `branch` at `url`, and change nothing else there. Raise Stale if it exists."""
    allowed_host(url, hosts)
    with tempfile.TemporaryDirectory(prefix="push-", dir=workspace.base.absolute()) as scratch:
        git_dir = Path(scratch, "git")
        object_format = "sha256" if len(commit.parent) == 64 else "sha1"
        git.run(git_dir, "init", "--bare", "--template=", f"--object-format={object_format}")
        transport = Transport(git_dir, login, max_bytes, time.monotonic() + seconds)
        try:
            # The repository may have been renamed since the clone.
            url, _ = list_refs(transport, url, "HEAD")
            if commit.parent:
                _fetch(transport, url, commit.parent, cloned_branch)
            pushed = Pushed(*_commit(workspace, git_dir, Path(scratch, "files"), commit), url)
            _create(transport, url, pushed.commit, branch)
        except TimeoutError as error:
            raise WorkspaceError(
                f"The push did not finish in {seconds} seconds. See whether the branch arrived."
            ) from error
    return pushed


def _fetch(transport: Transport, url: str, commit: str, branch: str) -> None:
    fetch = (f"--git-dir={transport.folder}", "fetch", "--quiet", "--no-tags", "--no-auto-gc")
    outcome = transport.run(*fetch, "--depth=1", "--", url, commit)
    # Older hosts give out a commit only as a part of its branch.
    if branch and "unadvertised object" in outcome.output:
        outcome = transport.run(*fetch, "--", url, f"refs/heads/{branch}")
    if git.run(transport.folder, "cat-file", "-t", commit, check=False) == "commit":
        return
    if outcome.ok or re.search(r"not our ref|couldn't find remote ref", outcome.output):
        raise WorkspaceError(
            f"{url} no longer has the commit that was cloned, {commit[:12]}. "
            "Download a patch instead."
        )
    raise _refusal(transport, url, outcome.output)


def _create(transport: Transport, url: str, commit: str, branch: str) -> None:
    ref = f"refs/heads/{branch}"
    # Despite its name, a lease on nothing forces nothing: it means "only if there is no such
    # branch", checked by the host. A plain push would move a branch that is merely behind.
    options = ("--porcelain", f"--force-with-lease={ref}:")
    output = transport.run(
        f"--git-dir={transport.folder}", "push", *options, "--", url, f"{commit}:{ref}"
    ).output
    if not (status := re.search(r"^([*=!])\t\S+\t(.*)$", output, re.MULTILINE)):
        raise _refusal(transport, url, output)
    if status[1] == "=" or "stale info" in status[2]:
        raise Stale(f"There is already a branch named {branch}. Choose another name.")
    if status[1] == "!":
        said = " ".join(" ".join(re.findall(r"^remote: (.*)", output, re.MULTILINE)).split())
        raise WorkspaceError(f"The host refused the branch: {f'{status[2]} {said}'.strip()[:500]}")


def _refusal(transport: Transport, url: str, output: str) -> WorkspaceError:
    if not DENIED.search(cause := git.complaint(output)):
        return WorkspaceError(f"The push failed: {cause}")
    if transport.login:
        return WorkspaceError(
            f"Your token for {transport.login.host} may not push to {url}. "
            "Replace it on your account page."
        )
    return WorkspaceError(f"Pushing to {url} needs a git token. Add one on your account page.")


def _commit(
    workspace: Workspace, git_dir: Path, files: Path, commit: Commit
) -> tuple[str, list[str]]:
    """Commit in `git_dir`, which has the parent. Return the id, and the submodules left out.

    Snapshots hold files as they were checked out. So the changed ones are written to the new
    folder `files`, where `git add` undoes what .gitattributes did to them, such as to line ends.
    """
    files.mkdir()
    run = partial(git.run, git_dir, f"--work-tree={files}", cwd=files)
    run("read-tree", commit.parent or "--empty")
    before = run("write-tree")
    deltas, left_out = _outside_submodules(commit.deltas, run("ls-files", "--stage", "-z"))
    removed = "".join(f"{delta.path}\0" for delta in deltas if not delta.after)
    run("update-index", "--force-remove", "-z", "--stdin", stdin=removed)
    snapshots.write(workspace, files, [d._replace(before=None) for d in deltas if d.after])
    _check_lfs(git_dir, files, [d.path for d in deltas if d.after and d.after.mode != LINK])
    run("add", "--force", "--ignore-removal", ".")
    if (tree := run("write-tree")) == before:
        raise WorkspaceError(
            "There is nothing to commit: the changes are in submodules, or only to line ends."
        )
    (message := git_dir / "MESSAGE").write_bytes(f"{commit.message}\n".encode())
    identity = ("-c", f"user.name={commit.author.name}", "-c", f"user.email={commit.author.email}")
    parent = ("-p", commit.parent) if commit.parent else ()
    return run(*identity, "commit-tree", *parent, "-F", message, tree), left_out


def _outside_submodules(deltas: Sequence[Delta], index: str) -> tuple[list[Delta], list[str]]:
    """Adding a file inside a submodule would put a plain folder in the place of its entry."""
    entries = (entry for entry in index.split("\0") if entry.startswith(_SUBMODULE))
    submodules = {entry.partition("\t")[2] for entry in entries}
    outside, touched = [], set()
    for delta in deltas:
        if around := submodules.intersection(map(str, PurePosixPath(delta.path).parents)):
            touched |= around
        else:
            outside.append(delta)
    return outside, sorted(map(clean, touched))


def _check_lfs(git_dir: Path, files: Path, paths: list[str]) -> None:
    """No filter runs here, so a file that is meant for LFS would enter the history whole."""
    filters = attributes.check(git_dir, files, ["filter"], paths)
    whole = [p for p, name in filters.items() if name == "lfs" and not _is_pointer(files / p)]
    if whole:
        raise WorkspaceError(
            f"Nothing was pushed, because Push can't store {clean(listing(whole, 10))} in Git LFS, "
            "as .gitattributes asks. Download a patch or a zip, and commit it with your own git."
        )


def _is_pointer(file: Path) -> bool:
    """LFS leaves an empty file as it is."""
    size = file.stat().st_size
    return not size or (size <= _MAX_POINTER_BYTES and file.read_bytes().startswith(_LFS_POINTER))
