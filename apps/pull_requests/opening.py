"""Pushing a branch and opening its request.

The two can't be one transaction. So all that can be checked is checked first, and each skips what
is already done: whatever cuts them off, the same call again finishes the job.
"""

from contextlib import suppress

from django.utils import timezone

from apps.accounts.models import User
from apps.audit import trail, unconfirmed
from apps.contexts.models import Context
from apps.contexts.revisions import changing
from apps.delivery import pushing
from apps.errors import Refusal, Stale, TooLarge
from apps.forges.base import Forge, NewRequest, Request
from apps.forges.client import ForgeError, RateLimited, Rejected
from apps.forges.hosts import Remote
from apps.pull_requests import access, reading
from apps.pull_requests.models import PullRequest
from apps.text import clean
from apps.workspaces.branching.places import branch_name

MAX_TITLE = 240
"""Forges take 255 characters, with the prefix that marks a draft."""
MAX_BODY = 60_000


def open_request(
    user: User,
    context: Context,
    *,
    title: str,
    body: str = "",
    branch: str = "",
    base: str = "",
    draft: bool = False,
    message: str = "",
    tree: str | None = None,
    squash: bool = False,
) -> PullRequest:
    """Push what is new, and return the branch's open request, which is made if there is none."""
    title, body = _title(title), _body(body)
    branch = branch_name(branch.strip() or pushing.suggested_branch(context))
    base = branch_name(base) if base.strip() else pushing.base_branch(context)
    remote = access.remote(context)
    token = access.token(user, remote)
    here = context.pull_requests.filter(host=remote.host, path=remote.path)
    if earlier := here.filter(branch=branch).first():
        reading.read_state(earlier)
        if earlier.state == PullRequest.State.MERGED:
            raise Stale(f"{branch} has been merged, as {earlier}. Name a new branch for more work.")
    with remote.connect(token) as forge:
        found = forge.find(branch)
        base = found.base if found else _checked_base(forge, remote, branch, base)
    # With nothing new, the push has still checked the tree and any required review.
    with suppress(pushing.NothingNew):
        pushing.push(
            user, context, branch=branch, message=message, tree=tree, squash=squash, remote=True
        )
    if found:
        return _record(user, context, remote, branch, found, "It was open already.")
    action, subject = (
        trail.Action.OPENED_REQUEST,
        f"{remote.url}, from {branch} into {base}: {title}",
    )
    try:
        with unconfirmed.if_cut_off(action, context, subject):
            made = _create(remote, token, NewRequest(title, body, branch, base, draft))
            return _record(user, context, remote, branch, made, body)
    except ForgeError as error:
        if not isinstance(error, Rejected | RateLimited):
            # It may have been made all the same, and nobody need try again.
            unconfirmed.record(action, context, subject, body)
        error.args = (
            f"The branch {branch} is pushed, but its pull request is not confirmed. {error} "
            "Trying again finishes the job, with no duplicate.",
        )
        raise


def add_to(
    user: User, request: PullRequest, *, message: str, tree: str | None, squash: bool
) -> None:
    """Push to a request's branch, unless nobody would see it there."""
    reading.read_state(request)
    if not request.is_open:
        raise Stale(f"{request} has been {request.state}. Reload, and open a new pull request.")
    context, branch = request.context, request.branch
    pushing.push(
        user, context, branch=branch, message=message, tree=tree, squash=squash, remote=True
    )


def _checked_base(forge: Forge, remote: Remote, branch: str, base: str) -> str:
    repository = forge.repository()
    if not repository.takes_requests:
        raise Refusal(f"{remote.path} is archived, or has pull requests turned off.")
    if not repository.may_write:
        raise Refusal(f"Your account on {remote.host} may not write to {remote.path}.")
    if (base := base or repository.default_branch) == branch:
        raise Refusal(f"A pull request can't go from {branch} into itself. Name a new branch.")
    if not (base and forge.has_branch(base)):
        raise Refusal(f"{remote.path} on {remote.host} has no branch “{base}” to merge into.")
    return base


def _create(remote: Remote, token: str, new: NewRequest) -> Request:
    try:
        with remote.connect(token) as forge:
            return forge.create(new)
    except RateLimited:
        raise
    except ForgeError:
        # Only the answer may be lost, or another tab may have got there first.
        with suppress(ForgeError), remote.connect(token) as forge:
            if found := forge.find(new.branch):
                return found
        raise


def _record(
    user: User, context: Context, remote: Remote, branch: str, found: Request, details: str
) -> PullRequest:
    ours = {"kind": remote.kind, "branch": branch, "read_at": None, "opened_at": timezone.now()}
    with changing(context.pk):
        request, is_new = context.pull_requests.update_or_create(
            host=remote.host,
            path=remote.path,
            number=found.number,
            defaults=found.model_dump() | ours,
        )
        if is_new:
            subject = f"{request.url}, from {branch} into {request.base}: {request.title}"
            trail.record(user, trail.Action.OPENED_REQUEST, context, subject, details)
    return request


def _title(typed: str) -> str:
    if not (title := " ".join(clean(typed).split())):
        raise Refusal("The pull request has no title yet. Type one first.")
    if len(title) > MAX_TITLE:
        raise TooLarge(f"A title can have {MAX_TITLE} characters; this one has {len(title):,}.")
    return title


def _body(typed: str) -> str:
    if len(typed) > MAX_BODY:
        raise TooLarge(f"A description can have {MAX_BODY:,} characters; this has {len(typed):,}.")
    return clean(typed).strip()
