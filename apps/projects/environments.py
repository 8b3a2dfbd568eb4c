"""A conversation's environment: waiting for a set-up, and receiving its result or its failure."""

from collections.abc import Mapping
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from apps.contexts import copying, quota
from apps.contexts.models import Context, Readiness
from apps.contexts.revisions import changing
from apps.errors import Refusal, Stale
from apps.installation import sandboxing
from apps.plans.services import reviews
from apps.projects import access, set_ups
from apps.projects.models import Project, SetUp
from apps.runs.services import queue
from apps.workspaces.environments import manifests


def join(context: Context, project: Project) -> None:
    """Make a conversation the project's, and have it wait for a set-up that fits its files."""
    if context.project_id:
        raise Stale("This conversation has a project already.")
    _prepare(context, project)


def retry(context: Context, *, anew: bool = False) -> None:
    """Get the project's present environment. With `anew`, run the set-up again for it."""
    if not ((project := access.project_of(context)) and project.setup):
        raise Refusal("This conversation has no project with a set-up command.")
    copying.check(context.owner, project.source, project.branch)
    if anew:
        set_ups.retire(project.set_ups.filter(contexts=context))
    _prepare(context, project)


def _prepare(context: Context, project: Project) -> None:
    if not project.fits(context):
        raise Refusal("This conversation has another source or branch than the project has.")
    sandbox = sandboxing.sandbox()
    in_place = bool(sandbox and not sandbox.uses_fixed_paths(context.workspace))
    lock_files = manifests.fingerprint(context.workspace, project.setup) if project.setup else ""
    key = set_ups.key(project, set_ups.hidden_from(context.owner, project), lock_files)
    with changing(context.pk):
        if is_preparing(context.pk):
            raise Stale("The environment is being prepared already.")
        reviews.before_workspace_change(context.pk)
        # Locked, or two conversations that start at once would each run the set-up.
        project.locked()
        context.project = project
        context.save(update_fields=["project"])
        if project.setup:
            fitting = None if in_place else _reuse(project, key)
            set_up = fitting or set_ups.queue(context.owner, project, key, in_place=in_place)
            _wait_for(context, set_up)


def cancel(context: Context) -> None:
    """Go on without the environment. The set-up ends unless another conversation waits for it."""
    with changing(context.pk):
        context.refresh_from_db(fields=["environment", "set_up"])
        if context.environment != Readiness.PREPARING:
            raise Stale("No set-up is running. It may have just ended.")
        waiters = Context.objects.filter(set_up=context.set_up_id, environment=Readiness.PREPARING)
        own = SetUp.objects.filter(pk__in=waiters.values("set_up"), started_by=context.owner)
        if own.exists() and waiters.count() == 1:
            set_ups.cancel(context.owner, own)
        else:
            problem = f"{context.owner.display_name} stopped waiting for the set-up."
            waiters.filter(pk=context.pk).update(set_up=None, environment_problem=problem)
            set_ups.tell_workers()


def note_refusals(context_id: UUID, refused: Mapping[str, bool]) -> None:
    """Call this inside `changing`. The page offers to allow these, until others replace them."""
    Context.objects.filter(pk=context_id).update(refused_hosts=refused)


def due() -> list[UUID]:
    """Return the conversations whose wait is over."""
    ended = Q(set_up=None) | ~Q(set_up__status__in=SetUp.UNFINISHED)
    waiting = Context.objects.filter(ended, environment=Readiness.PREPARING)
    return list(waiting.values_list("pk", flat=True))


def is_preparing(context_id: UUID) -> bool:
    return Context.objects.filter(pk=context_id, environment=Readiness.PREPARING).exists()


def result_for(context: Context) -> SetUp:
    """Return the set-up that succeeded for a conversation that is due, or refuse with the cause."""
    if not (set_up := context.set_up):
        raise Refusal(context.environment_problem or "The project was deleted during its set-up.")
    if set_up.status == SetUp.Status.FAILED:
        raise Refusal(set_up.problem)
    quota.check(context.owner_id, set_up.disk_bytes)
    return set_up


def settle(context: Context, state: Readiness, problem: str, size: int) -> None:
    with changing(context.pk):
        waiting = Context.objects.filter(pk=context.pk, environment=Readiness.PREPARING)
        waiting.update(environment=state, environment_problem=problem, disk_bytes=size)


def _reuse(project: Project, key: str) -> SetUp | None:
    fitting = project.set_ups.filter(key=key, in_place=False, status__in=SetUp.REUSABLE)
    # The update also locks the row, so it can't be retired before this conversation waits for it.
    fitting.filter(status=SetUp.Status.READY).update(active_at=timezone.now())
    return fitting.order_by("created_at").last()


def _wait_for(context: Context, set_up: SetUp) -> None:
    if set_up.in_place and queue.unfinished(context.pk):
        raise Stale("The set-up has to run in this workspace. Wait for the agent, or stop it.")
    context.set_up, context.environment = set_up, Readiness.PREPARING
    context.environment_problem = ""
    context.refresh_from_db(fields=["set_ups_given"])
    if set_up.inputs not in context.set_ups_given:
        context.set_ups_given.append(set_up.inputs)
    context.save(update_fields=["set_up", "environment", "environment_problem", "set_ups_given"])
    set_ups.tell_workers()
