"""Reading a request's state, checks and comments from its forge, when someone looks at it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import timedelta

from django.utils import timezone

from apps.contexts.models import Json
from apps.errors import Refusal
from apps.forges.base import Check, Comment, Forge, Request
from apps.forges.client import ForgeError, NotFound, RateLimited
from apps.pull_requests import access
from apps.pull_requests.models import PullRequest

AT_MOST_EVERY = timedelta(seconds=5)
WHILE_ACTIVE = timedelta(minutes=1)
WHILE_IDLE = timedelta(minutes=10)
ACTIVE_FOR = timedelta(hours=1)
MAX_ITEMS = 1000


def refresh(request: PullRequest, *, on_request: bool = False) -> None:
    """Read the request again if that is due. A failure is stored as its `problem`."""
    if not _is_due(request, on_request):
        return
    row = PullRequest.objects.filter(pk=request.pk)
    # Several tabs can ask at once; the row count picks the one that reads.
    if not row.filter(read_at=request.read_at).update(read_at=timezone.now()):
        return
    problems: list[str] = []
    try:
        found = read_state(request)
        checks = _gathered(_checks(request, found), request.checks, "checks", problems)
        comments = _gathered(_comments(request, found), request.comments, "comments", problems)
        row.update(checks=checks, comments=comments)
    except Refusal as refusal:
        problems.append(str(refusal))
        if isinstance(refusal, RateLimited):
            row.update(paused_until=timezone.now() + timedelta(seconds=refusal.seconds))
    row.update(problem=" ".join(problems))
    request.refresh_from_db()


def read_state(request: PullRequest) -> Request:
    """Read only the request itself. One that has been deleted counts as closed."""
    with _connect(request) as forge:
        try:
            found = forge.request(request.number)
        except NotFound:
            forge.repository()  # raises too, if it is the token that lacks the right
            known = {name: getattr(request, name) for name in ("number", "title", "base", "commit")}
            found = Request(**known, state="closed")
    # An earlier commit's checks say nothing of this one.
    outdated: Json = {"checks": []} if found.commit != request.commit else {}
    PullRequest.objects.filter(pk=request.pk).update(**found.model_dump(), **outdated)
    request.refresh_from_db()
    return found


def _connect(request: PullRequest) -> AbstractContextManager[Forge]:
    return request.remote.connect(access.token(request.context.owner, request.remote))


def _checks(request: PullRequest, found: Request) -> Iterator[Check]:
    with _connect(request) as forge:
        yield from forge.checks(found)


def _comments(request: PullRequest, found: Request) -> Iterator[Comment]:
    with _connect(request) as forge:
        yield from (each for each in forge.comments(found) if each.text)


def _is_due(request: PullRequest, on_request: bool) -> bool:
    now, context = timezone.now(), request.context
    if now < request.paused_until:
        return False
    if not request.read_at:
        return True
    if on_request:
        return now - request.read_at >= AT_MOST_EVERY
    if not request.is_open:
        return False
    pushed_at = (context.pushes.arrived().first() or request).created_at
    is_active = now - max(context.updated_at, pushed_at) < ACTIVE_FOR
    interval = WHILE_ACTIVE if is_active else WHILE_IDLE
    return pushed_at > request.read_at or now - request.read_at >= interval


def _gathered(
    items: Iterator[Check | Comment], known: list[Json], noun: str, problems: list[str]
) -> list[Json]:
    """One list can fail alone, as when the token has no right to it. Keep what could be read."""
    found: dict[str, Json] = {}
    try:
        for item in items:
            if len(found) == MAX_ITEMS:
                raise ForgeError(f"There are over {MAX_ITEMS:,}.")
            found[item.key] = item.model_dump()
    except RateLimited:
        raise
    except ForgeError as error:
        problems.append(f"Not all {noun} could be read. {error}")
        return list(found.values()) or known
    return list(found.values())
