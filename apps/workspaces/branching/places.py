"""Where a conversation's commits come from and go to: a remote, or a folder's repository."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from apps.errors import Stale
from apps.text import clean
from apps.workspaces import git, paths
from apps.workspaces.branching.mirror import Mirror
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.sources import history
from apps.workspaces.sources.history import Repository
from apps.workspaces.sources.remote import list_refs
from apps.workspaces.sources.rules import Bounds, unquoted
from apps.workspaces.sources.transport import DENIED, Login, Transport

MAX_BRANCH_BYTES = 200

_FETCH = ("fetch", "--quiet", "--no-tags", "--no-auto-gc", "--prune", "--no-write-fetch-head")
_FOLDER_REFS = ("refs/heads", "refs/tags", "refs/remotes")
_HTTPS = re.compile(r"https://(?:[^/@]*@)?(.+)", re.IGNORECASE)
_SSH = re.compile(r"ssh://(?:[^/@]*@)?([\w.-]+)(?::\d+)?/(.+)|[\w.-]+@([\w.-]+):/?(.+)")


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


class NoAnswer(WorkspaceError):
    """A push may have arrived all the same."""


class Taken(Stale):
    def __init__(self, branch: str) -> None:
        super().__init__(f"There is already a branch named {branch}. Choose another name.")


class Overtaken(Stale):
    def __init__(self, branch: str) -> None:
        super().__init__(
            f"Someone else has added commits to {branch}. Update from the source, and push again."
        )


@dataclass
class Remote:
    mirror: Mirror
    url: str
    """It follows a rename on the same host."""
    login: Login | None
    max_bytes: int
    seconds: int

    def __str__(self) -> str:
        return self.url

    def tips(self, *branches: str) -> dict[str, str]:
        """Ask where these branches are. One that doesn't exist is left out."""
        with self._transport() as transport:
            refs = (f"refs/heads/{branch}" for branch in branches)
            self.url, outcome = list_refs(transport, self.url, "HEAD", *refs)
        if not outcome.ok:
            raise self._refusal(outcome.output, "read")
        listed = re.findall(r"^([0-9a-f]+)\trefs/heads/(\S+)$", outcome.output, re.MULTILINE)
        return {name: commit for commit, name in listed if name in branches}

    def fetch_source(self, branch: str, commit: str, *, every_branch: bool) -> str:
        """Return the tip of the source's branch. For a tag, or a deleted branch, it is `commit`."""
        if tip := self.tips(branch).get(branch):
            tip = self._fetch_as("source", f"refs/heads/{branch}", tip)
        elif commit:
            tip = self._fetch_as("source", commit, commit)
        if every_branch:
            self._fetch("+refs/heads/*:refs/branches/*")
        return tip or ""

    def fetch_branch(self, branch: str) -> str:
        tip = self.tips(branch).get(branch)
        return self._fetch_as("branch", f"refs/heads/{branch}", tip) if tip else ""

    def check(self, branch: str) -> None:
        """Only the host can tell whether it takes a branch."""

    def send(self, branch: str, commit: str, old: str) -> None:
        """Move the branch forward from `old`, or make it if that is empty."""
        ref = f"refs/heads/{branch}"
        # Despite its name, a lease on nothing forces nothing: it means "only if there is no such
        # branch", checked by the host. A plain push would move a branch that is merely behind.
        options = ("--porcelain", *(() if old else (f"--force-with-lease={ref}:",)))
        with self._transport() as transport:
            command = (f"--git-dir={transport.folder}", "push", *options)
            output = transport.run(*command, "--", self.url, f"{commit}:{ref}").output
        if not (status := re.search(r"^([ *=!])\t\S+\t(.*)$", output, re.MULTILINE)):
            raise self._refusal(output, "push to")
        if status[1] == "!" and status[2].startswith("[rejected]"):
            raise Overtaken(branch) if old else Taken(branch)
        if status[1] == "!":
            said = " ".join(" ".join(re.findall(r"^remote: (.*)", output, re.MULTILINE)).split())
            cause = f"{status[2]} {said}".strip()[:500]
            raise WorkspaceError(f"The host refused the branch: {cause}")

    def _fetch_as(self, role: str, name: str, commit: str) -> str:
        if self.mirror.commit_at(f"refs/{role}") != commit:
            self._fetch(f"+{name}:refs/{role}")
        return self.mirror.commit_at(f"refs/{role}")

    def _fetch(self, refspec: str) -> None:
        with self._transport() as transport:
            outcome = transport.run(
                f"--git-dir={transport.folder}", *_FETCH, "--", self.url, refspec
            )
        if re.search(r"not our ref|unadvertised object", outcome.output):
            raise WorkspaceError(
                f"{self.url} no longer has the commit that was cloned. Download a patch instead."
            )
        if not outcome.ok:
            raise self._refusal(outcome.output, "read")

    @contextmanager
    def _transport(self) -> Iterator[Transport]:
        deadline = time.monotonic() + self.seconds
        try:
            yield Transport(self.mirror.git_dir, self.login, self.max_bytes, deadline)
        except TimeoutError as error:
            raise NoAnswer(
                f"{self.url} did not answer in {self.seconds} seconds. Try again."
            ) from error

    def _refusal(self, output: str, verb: str) -> WorkspaceError:
        if not DENIED.search(cause := git.complaint(output)):
            return WorkspaceError(f"Git could not {verb} {self.url}: {cause}")
        if self.login:
            return WorkspaceError(
                f"Your token for {self.login.host} may not {verb} {self.url}. "
                "Replace it on your account page."
            )
        return WorkspaceError(
            f"To {verb} {self.url}, agentchat needs a git token. Add one on your account page."
        )


@dataclass
class Folder:
    """Git runs only plumbing here, with no hook. A push writes one pack and one ref."""

    mirror: Mirror
    repository: Repository
    bounds: Bounds

    def __str__(self) -> str:
        return clean(str(self.repository.top))

    @property
    def head(self) -> str:
        return self.repository.run("rev-parse", "--quiet", "--verify", "HEAD", check=False)

    @property
    def branch(self) -> str:
        ref = self.repository.run("symbolic-ref", "--quiet", "HEAD", check=False)
        return ref.removeprefix("refs/heads/")

    def remote_url(self) -> str:
        """Return the https address of `origin`, or of the only remote, without any password."""
        listed = self.repository.run("config", "--get-regexp", r"^remote\..*\.url$", check=False)
        urls = dict(re.findall(r"^remote\.(\S+)\.url (.+)$", listed, re.MULTILINE))
        url = urls.get("origin") or (next(iter(urls.values())) if len(urls) == 1 else "")
        parts = _HTTPS.fullmatch(url) or _SSH.fullmatch(url)
        return f"https://{'/'.join(filter(None, parts.groups()))}" if parts else ""

    def tips(self, *branches: str) -> dict[str, str]:
        question = ("rev-parse", "--quiet", "--verify")
        found = {
            b: self.repository.run(*question, f"refs/heads/{b}", check=False) for b in branches
        }
        return {branch: commit for branch, commit in found.items() if commit}

    def fetch_source(self, branch: str, commit: str, *, every_branch: bool) -> str:
        """Let the mirror read the folder's objects in place. Return what is checked out there."""
        repository, git_dir, head = self.repository, self.mirror.git_dir, self.head
        stores = history.object_stores(repository, self.bounds)
        refs = repository.run("for-each-ref", "--format=%(objectname)", *_FOLDER_REFS).split()
        named = sorted({*refs, head} - {""})
        files = {
            "objects/info/alternates": os.fsencode("".join(f"{store}\n" for store in stores)),
            "packed-refs": "".join(f"{each} refs/folder/{each}\n" for each in named).encode(),
            "shallow": paths.read(repository.common_dir, "shallow", 2**24),
            "info/attributes": paths.read(repository.common_dir, "info/attributes", 2**20),
        }
        for name, content in files.items():
            (git_dir / name).parent.mkdir(exist_ok=True)
            (git_dir / name).unlink(missing_ok=True)
            if content:
                (git_dir / name).write_bytes(content)
        history.copy_checkout_settings(repository, git_dir)
        return head

    def fetch_branch(self, branch: str) -> str:
        return self.tips(branch).get(branch, "")

    def check(self, branch: str) -> None:
        """Refuse a branch that can't be written, before it goes anywhere else."""
        layout = "--format=%(refname:lstrip=2) %(worktreepath)"
        listed = self.repository.run("for-each-ref", layout, "refs/heads").splitlines()
        checkouts = {name: place for name, _, place in (line.partition(" ") for line in listed)}
        if branch == self.branch or checkouts.get(branch):
            raise Stale(
                f"The branch {branch} is checked out in {self}, and Push leaves that alone. "
                "Switch to another branch there, or choose another name."
            )
        for other in checkouts:
            if other.startswith(f"{branch}/") or branch.startswith(f"{other}/"):
                raise Taken(clean(other))

    def send(self, branch: str, commit: str, old: str) -> None:
        """Move the branch forward from `old`, or make it if that is empty."""
        repository = self.repository
        with paths.explained(str(self)):
            (packs := repository.common_dir / "objects/pack").mkdir(exist_ok=True)
        if any(place.resolve() != place for place in (packs, repository.common_dir / "refs/heads")):
            raise WorkspaceError(
                f"The repository in {self} leads through a link. Download a patch."
            )
        self.mirror.pack(commit, ["--glob=refs/folder"], packs)
        # Since git 2.54, hooks can be in the configuration too, where core.hooksPath has no say.
        hooks = repository.run("config", "--name-only", "--get-regexp", r"^hook\.", check=False)
        switches = sorted({f"{name.rpartition('.')[0]}.enabled" for name in hooks.splitlines()})
        env = git.environment() | {"GIT_CONFIG_COUNT": str(len(switches))}
        for number, name in enumerate(switches):
            env |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": "false"}
        command = ("update-ref", "--no-deref", "-m", "agentchat: push", f"refs/heads/{branch}")
        git.run(repository.git_dir, *command, commit, old, env=env)


Place = Remote | Folder
