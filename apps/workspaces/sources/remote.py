"""Cloning from a git host that the operator allows."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urljoin

from apps.workspaces import git
from apps.workspaces.errors import Missing, WorkspaceError
from apps.workspaces.sources.rules import Progress, unquoted
from apps.workspaces.sources.transport import DENIED, URL, Login, Outcome, Transport, allowed_host
from apps.workspaces.workspace import Workspace

_MAX_REDIRECTS = 3
_CLONE = ["clone", "--quiet", "--template=", "--single-branch", "--no-recurse-submodules"]
_LOCATION = re.compile(r"<= Recv header: location: *(\S+)", re.IGNORECASE)
_NAMED = re.compile(r"https://([\w.-]{1,39})@(([^/@]+)/([^/]+).*)", re.ASCII | re.IGNORECASE)
# What hosts add to the address of a page. Any other query is refused, as it may hold a token.
_PAGE_SUFFIX = re.compile(r"(\?(tab|ref_type|at|plain)=[\w%./-]*)?(#[\w%./:-]*)?\Z")
# A page in a repository, on GitLab (after "/-") or on GitHub, Bitbucket and Forgejo.
_PAGE = re.compile(
    r"(?P<repository>https://.+?(?=/-/)|https://[^/]+(/[^/]+){1,2})(/-)?/(?:"
    r"(tree|blob|commits/branch|commits|src/branch|src/tag|src|branch|releases/tag)/(?P<path>.+)"
    r"|(commit|pulls?|pull-requests|merge_requests|issues)/.+)"
)


@dataclass(frozen=True)
class Cloned:
    """What a clone started from. An empty repository has no commit, and a tag no branch."""

    url: str
    commit: str
    branch: str


def address(typed: str) -> str:
    """Drop what a host's Clone button or a browser adds to a URL, where it can't be a secret."""
    url = _PAGE_SUFFIX.sub("", unquoted(typed), count=1)
    # Bitbucket adds the user's name, and Azure DevOps repeats the organisation's. On other hosts,
    # what stands before the @ is often a token, so it stays for `allowed_host` to refuse.
    if named := _NAMED.fullmatch(url):
        name, rest, host, owner = named.groups()
        if host.lower() == "bitbucket.org" or name == owner:
            return f"https://{rest}"
    return url


def clone(
    workspace: Workspace,
    url: str,
    branch: str | None,
    *,
    hosts: Sequence[str],
    max_bytes: int,
    seconds: int,
    login: Login | None = None,
    progress: Progress = lambda text: None,
) -> Cloned:
    """Clone one branch, by default the remote's own, over https.

    `url` may be that of a page which shows a branch, as in https://host/owner/name/tree/main.
    No host but the URL's, which must be in `hosts`, is contacted. No credential is sent but
    `login`, and that only if its own host asks for one.
    """
    url, branch = address(url), unquoted(branch or "")
    allowed_host(url, hosts)
    if not branch.isprintable():
        raise WorkspaceError("The branch name holds a character that no branch can have.")
    # Git takes the scheme for the name of a program, so its case matters.
    url = f"https{url[5:]}"
    deadline = time.monotonic() + seconds
    transport = Transport(workspace.root.absolute(), login, max_bytes, deadline, progress)
    workspace.create()
    try:
        url, branch = _behind_page(transport, url, branch)
        command = [*_CLONE, f"--branch={branch}"] if branch else _CLONE
        url, outcome = _follow(transport, command, url, str(transport.folder))
        if not outcome.ok:
            raise _refusal(outcome.output, url, branch, login)
        # The agent has not had this .git yet, so it can still be trusted.
        head = git.run(workspace.root / ".git", "rev-parse", "-q", "--verify", "HEAD", check=False)
        return Cloned(url, head, workspace.branch() or "")
    except TimeoutError as error:
        workspace.clear()
        raise WorkspaceError(f"The clone did not finish in {seconds} seconds.") from error
    except WorkspaceError:
        workspace.clear()
        raise


def list_refs(transport: Transport, url: str, *refs: str) -> tuple[str, Outcome]:
    """Ask for these refs. Return the repository's present URL on the same host, and the answer."""
    return _follow(transport, ["ls-remote"], url, *refs)


def _behind_page(transport: Transport, url: str, branch: str) -> tuple[str, str]:
    """Return the repository and the branch that a page shows. A given `branch` wins."""
    if not (page := _PAGE.fullmatch(url)):
        return url, branch
    # Only the host knows where a branch's name ends and a folder's begins.
    parts = [part for part in unquote(page["path"] or "").split("/") if part.isprintable()]
    names = ["/".join(parts[:end]) for end in range(len(parts), 0, -1)]
    refs = {f"refs/{kind}/{name}": name for name in names for kind in ("heads", "tags")}
    repository, outcome = list_refs(transport, page["repository"], "HEAD", *refs)
    if not outcome.ok:
        # A repository in nested groups can have an address that looks like a page's.
        if transport.run("ls-remote", "--", url, "HEAD").ok:
            return url, branch
        raise _refusal(outcome.output, repository, branch, transport.login)
    listed = re.findall(r"^[0-9a-f]+\t(\S+)$", outcome.output, re.MULTILINE)
    if branch := branch or next((name for ref, name in refs.items() if ref in listed), ""):
        return repository, branch
    raise Missing(
        f"That is the address of a page, and it names no branch or tag. Give {repository} instead."
    )


def _follow(transport: Transport, command: list[str], url: str, *rest: str) -> tuple[str, Outcome]:
    """Repeat a git command wherever its host redirects. Return the last URL and outcome."""
    host = url.split("/")[2].lower()
    for _ in range(_MAX_REDIRECTS + 1):
        # The trace of headers is the only place where git tells where a redirect leads.
        outcome = transport.run(*command, "--", url, *rest, trace=True)
        if outcome.ok or not (redirect := _LOCATION.search(outcome.output)):
            return url, outcome
        url = _moved_to(url, redirect[1], host)
    raise WorkspaceError(f"{host} keeps redirecting. Check the repository's address.")


def _moved_to(url: str, location: str, host: str) -> str:
    """Git can follow every redirect or none, so one that stays on the host is followed here."""
    with suppress(ValueError):
        target = urljoin(f"{url.rstrip('/')}/info/refs", location).partition("/info/refs")[0]
        if (parts := URL.fullmatch(target)) and parts[1].lower() == host:
            return f"https{target[5:]}"
    raise WorkspaceError(
        f"{host} redirects elsewhere, and agentchat doesn't follow to another host. "
        "Start a conversation from the repository's current address."
    )


def _refusal(errors: str, url: str, branch: str, login: Login | None) -> WorkspaceError:
    cause = git.complaint(errors)
    if cause.startswith("Remote branch"):
        return Missing(f"{url} has no branch named {branch}.")
    if not DENIED.search(cause):
        return WorkspaceError(f"The clone failed: {cause}")
    if login:
        return Missing(
            f"There is no repository at {url} that your token for {login.host} can read. "
            "Check the address, or replace the token on your account page."
        )
    return Missing(
        f"There is no public repository at {url}. Check the address, "
        "or for a private one add a git token on your account page."
    )
