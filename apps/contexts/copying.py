"""Copying or cloning a source with a user's rights, with progress that they can see and cancel."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts import git_tokens
from apps.accounts.models import User
from apps.contexts.models import Copy, is_url
from apps.errors import Missing, Refusal, Stale
from apps.installation import roots
from apps.text import clean, listing
from apps.workspaces.branching import agent_git
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.sources.folder import copy_folder, locate
from apps.workspaces.sources.remote import address, clone
from apps.workspaces.sources.rules import Progress
from apps.workspaces.sources.transport import allowed_host
from apps.workspaces.workspace import Workspace

_REPORT_SECONDS = 0.25
_ABANDONED_AFTER = timedelta(minutes=2)
_NAMES_KEPT = 40


class Cancelled(WorkspaceError, Stale):
    """A person has cancelled the copy."""


class Origin(NamedTuple):
    """What a conversation records of its source, in fields of the same names."""

    origin: str
    cloned_commit: str = ""
    cloned_branch: str = ""
    not_copied: str = ""
    credentials_left_out: str = ""


Copier = Callable[[Workspace, Progress], Origin]


def check(user: User, source: str, branch: str) -> None:
    """Refuse a source that the user may not copy, as far as that shows without asking its host."""
    if is_url(source):
        allowed_host(address(source), settings.AGENTCHAT_GIT_HOSTS)
    elif branch:
        raise Refusal("A branch goes with an https URL. A folder is copied as it stands.")
    elif source:
        locate(source, roots.bounds(user, source))


def max_bytes() -> int:
    """The size that a source may have, its git history included."""
    return int(settings.AGENTCHAT_SOURCE_MB * settings.MB)


def copier(user: User, source: str, branch: str, include_credentials: bool = False) -> Copier:
    """Read the user's rights, and return a function that copies, and needs no database."""
    login = git_tokens.login(user, source) if is_url(source) else None
    bounds = None if is_url(source) else roots.bounds(user, source)

    def fill(workspace: Workspace, progress: Progress) -> Origin:
        if bounds:
            copied = copy_folder(
                workspace,
                source,
                roots=bounds.roots,
                private=bounds.private,
                max_bytes=max_bytes(),
                include_credentials=include_credentials,
                progress=progress,
            )
            return Origin(
                clean(str(copied.folder)),
                agent_git.head(workspace),
                not_copied=listing(copied.left_out, _NAMES_KEPT),
                credentials_left_out=listing(copied.credentials, _NAMES_KEPT),
            )
        cloned = clone(
            workspace,
            source,
            branch or None,
            hosts=settings.AGENTCHAT_GIT_HOSTS,
            max_bytes=max_bytes(),
            seconds=settings.AGENTCHAT_CLONE_SECONDS,
            login=login,
            progress=progress,
        )
        return Origin(cloned.url, cloned.commit, clean(cloned.branch))

    return fill


@contextmanager
def reported(user: User, source: str) -> Iterator[Progress]:
    """Yield a function that shows the user a copy's progress, and raises once they cancel."""
    Copy.objects.filter(reported_at__lt=timezone.now() - timedelta(days=1)).delete()
    row = Copy.objects.filter(pk=Copy.objects.create(owner=user, source=clean(source)[:4096]).pk)
    due = time.monotonic() + _REPORT_SECONDS

    def report(text: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            if not row.update(progress=text, reported_at=timezone.now()):
                raise Cancelled("The copy was cancelled.")
            due = time.monotonic() + _REPORT_SECONDS

    try:
        yield report
    finally:
        row.delete()


def under_way(user: User) -> QuerySet[Copy]:
    """One that has been silent for long was cut off by a crash."""
    recent = Copy.objects.filter(owner=user, reported_at__gt=timezone.now() - _ABANDONED_AFTER)
    return recent.order_by("id")


def cancel(user: User, copy_id: UUID) -> None:
    if not Copy.objects.filter(owner=user, pk=copy_id).delete()[0]:
        raise Missing("There is no such copy. It may have finished.")
