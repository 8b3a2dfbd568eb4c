"""The life of a set-up's row: queued, claimed by a worker, ended, and at last retired.

Each step is a conditional update, so a set-up that was cancelled or cut off never becomes ready.
"""

import hashlib
import json
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from apps.accounts.models import User
from apps.contexts import copying, quota
from apps.contexts.models import Context, Readiness
from apps.contexts.revisions import changing
from apps.errors import Missing, Refusal, Stale, TooLarge
from apps.installation import roots, sandboxing
from apps.projects.models import Project, SetUp

KEPT_PER_PROJECT = 2
KEPT_UNUSED = timedelta(days=30)
CUT_OFF = "The server stopped while the set-up was running."
Status = SetUp.Status


def terms(project: Project) -> list[object]:
    """The fields of a project on which its environment depends."""
    return [project.source, project.branch, project.setup, sorted(project.variables.items())]


def hidden_from(user: User, project: Project) -> list[str]:
    """The source's subfolders that this user can't copy. Their environment must not hold those."""
    if not (source := project.folder):
        return []
    return sorted(str(root) for root in roots.closed_to(user) if root.is_relative_to(source))


def key(project: Project, hidden: list[str], lock_files: str) -> str:
    """Return a digest of a set-up's inputs. Set-ups with the same one are interchangeable."""
    parts = [terms(project), hidden, lock_files]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def queue(user: User, project: Project, key: str, *, in_place: bool = False) -> SetUp:
    tell_workers()
    return project.set_ups.create(
        inputs=project.inputs, started_by=user, key=key, in_place=in_place, command=project.setup
    )


def rebuild(user: User, project: Project) -> SetUp:
    """Give up the project's environments, and make a new one from today's source."""
    sandbox = sandboxing.sandbox()
    if not project.setup:
        raise Refusal("This project has no set-up command, so there is nothing to build.")
    if sandbox and not sandbox.mounts:
        raise Refusal("In this server's sandbox the set-up runs in each conversation. Start one.")
    copying.check(user, project.source, project.branch)
    with transaction.atomic():
        project.locked()
        if project.set_ups.filter(status__in=SetUp.UNFINISHED, in_place=False).exists():
            raise Stale("The set-up is running already. Wait for it, or cancel it.")
        retire(project.set_ups.all())
        # Until the worker has read the lock files, they are taken to be the last set-up's.
        latest = project.latest_set_up()
        expected = key(project, hidden_from(user, project), latest.lock_files if latest else "")
        return queue(user, project, expected)


def cancel(user: User, rows: QuerySet[SetUp]) -> None:
    if not fail(rows, f"{user.display_name} cancelled the set-up."):
        raise Stale("No set-up is running. It may have just ended.")


def fail(rows: QuerySet[SetUp], problem: str, **fields: object) -> bool:
    """End those that are unfinished, and return whether there were any."""
    unfinished = rows.filter(status__in=SetUp.UNFINISHED)
    if ended := unfinished.update(status=Status.FAILED, problem=problem, **fields):
        tell_workers()
    return bool(ended)


def retire(rows: QuerySet[SetUp]) -> None:
    """No further conversation gets these. A worker removes their files."""
    if rows.filter(status=Status.READY).update(status=Status.RETIRED, disk_bytes=0):
        tell_workers()


def tell_workers() -> None:
    transaction.on_commit(import_string(settings.AGENTCHAT_PREPARE))


def waiting() -> list[UUID]:
    """Return the queued set-ups, oldest first, after failing those whose worker has died."""
    silent_since = timezone.now() - timedelta(seconds=settings.AGENTCHAT_LEASE_SECONDS)
    unfinished = SetUp.objects.filter(status__in=SetUp.UNFINISHED).order_by("created_at")
    rows = list(unfinished.values_list("pk", "status", "active_at"))
    if any(status == Status.RUNNING and at < silent_since for _, status, at in rows):
        fail(SetUp.objects.filter(status=Status.RUNNING, active_at__lt=silent_since), CUT_OFF)
    return [pk for pk, status, _ in rows if status == Status.QUEUED]


def claim(set_up_id: UUID) -> SetUp | None:
    row = SetUp.objects.filter(pk=set_up_id)
    if not row.filter(status=Status.QUEUED).update(status=Status.RUNNING, active_at=timezone.now()):
        return None
    if set_up := row.select_related("project", "started_by").first():
        # The project may have changed since the set-up was queued.
        row.update(command=set_up.project.setup, inputs=set_up.project.inputs)
    return set_up


def note_inputs(set_up: SetUp, hidden: list[str], lock_files: str) -> None:
    """Store the key again, since the source may have changed while the set-up was queued."""
    set_up.key = key(set_up.project, hidden, lock_files)
    _running(set_up).update(key=set_up.key, lock_files=lock_files)


def report(set_up: SetUp, log: str) -> bool:
    """Store the worker's heartbeat and log. Return whether the set-up should continue."""
    news = {"log": log} if log != set_up.log else {}
    if not _running(set_up).update(active_at=timezone.now(), **news):
        return False
    set_up.log = log
    waiters = set_up.contexts.filter(environment=Readiness.PREPARING)
    for context_id in waiters.values_list("pk", flat=True) if news else []:
        with suppress(Missing), changing(context_id):
            pass  # the new revision makes its page draw the log again
    return not set_up.in_place or waiters.exists()


def publish(set_up: SetUp, **fields: object) -> bool:
    """Make a set-up's result available, in the place of the project's oldest."""
    project = set_up.project
    with transaction.atomic():
        status = Status.RETIRED if set_up.in_place else Status.READY
        if not _running(set_up).update(status=status, active_at=timezone.now(), **fields):
            return False
        others = project.set_ups.filter(status=Status.READY).exclude(pk=set_up.pk)
        retire(others.filter(key=set_up.key))
        newest = others.order_by("-active_at").values_list("pk", flat=True)[: KEPT_PER_PROJECT - 1]
        retire(others.exclude(pk__in=list(newest)))
        try:
            quota.check(project.owner_id)
        except TooLarge:
            raise TooLarge(
                f"The environment does not fit in the disk quota of {project.owner.display_name}, "
                "who owns the project. Deleting conversations or projects makes room."
            ) from None
        tell_workers()
    return True


def prune() -> set[str]:
    """Give up what has long been unused. Return the names of the folders that are still needed."""
    retire(SetUp.objects.filter(active_at__lt=timezone.now() - KEPT_UNUSED))
    newer = SetUp.objects.filter(project=OuterRef("project"), created_at__gt=OuterRef("created_at"))
    ended = SetUp.objects.exclude(status__in=SetUp.REUSABLE)
    ended.filter(Exists(newer), contexts=None).delete()
    # In this order, since a conversation can begin to wait only for one that is still reusable.
    reusable = list(SetUp.objects.filter(status__in=SetUp.REUSABLE).values_list("pk", flat=True))
    awaited = Context.objects.filter(environment=Readiness.PREPARING).values_list(
        "set_up", flat=True
    )
    return set(map(str, [*reusable, *awaited]))


def _running(set_up: SetUp) -> QuerySet[SetUp]:
    return SetUp.objects.filter(pk=set_up.pk, status=Status.RUNNING)
