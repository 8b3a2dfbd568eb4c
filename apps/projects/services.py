"""Making, changing and deleting projects, and starting conversations on them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypedDict, Unpack
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from apps.accounts.encryption import encrypt
from apps.accounts.models import User
from apps.audit import trail
from apps.changes import baseline
from apps.contexts import copying
from apps.contexts.models import Context
from apps.contexts.revisions import changing
from apps.errors import Missing, Refusal, Stale
from apps.plans.models import Plan
from apps.plans.services import reviews
from apps.projects import access, environments, set_ups, values
from apps.projects.models import Project
from apps.workspaces import intents
from apps.workspaces.network import Policy
from apps.workspaces.sources.rules import unquoted

MAX_PROJECTS = 500
"""For each owner."""
_START_INTENT = "start"


class Fields(TypedDict, total=False):
    name: str
    source: str
    branch: str
    setup: str
    variables: Mapping[str, str]
    secrets: Mapping[str, str | None]
    """Only those to change. None removes one."""
    hosts: Sequence[str]
    web_domains: Sequence[str]
    notes: str
    shared: bool


def create(owner: User, **fields: Unpack[Fields]) -> Project:
    if owner.projects.count() >= MAX_PROJECTS:
        raise Refusal(f"You have {MAX_PROJECTS} projects, which is the limit. Delete one first.")
    with transaction.atomic():
        return _save(owner, Project(owner=owner), fields)


def change(user: User, project: Project, **fields: Unpack[Fields]) -> Project:
    """Change the given fields. Environments that the old values made are retired."""
    with transaction.atomic():
        current = project.locked()
        terms, effects = set_ups.terms(current), _effects(current)
        was_shared, steering = current.shared, current.steering
        _save(user, current, fields)
        if set_ups.terms(current) != terms:
            set_ups.retire(current.set_ups.all())
        contexts = Context.objects.filter(project=current)
        if _effects(current) != effects:
            _outdate_approvals(user, contexts)
        elif was_shared != current.shared:
            _outdate_approvals(user, contexts.exclude(owner=current.owner_id))
        if changed := [label for label, now in current.steering.items() if now != steering[label]]:
            current.schedules.exclude(owner=user).await_approval(changed)
    return current


def _effects(project: Project) -> object:
    """All that can change what a plan does."""
    return set_ups.terms(project), project.encrypted_secrets, project.notes


def _outdate_approvals(user: User, contexts: QuerySet[Context]) -> None:
    """End the approvals of these conversations' plans, since their project has changed.

    If an approved plan is running, refuse the change, but only to a user who needs review.
    """
    reviewed = Plan.objects.filter(context__in=contexts).exclude(terms_digest="")
    live = reviewed.filter(status__in=[*Plan.STARTABLE, Plan.Status.RUNNING])
    for context_id in sorted(set(live.values_list("context", flat=True))):
        with suppress(Missing), changing(context_id):
            if user.needs_review:
                reviews.before_workspace_change(context_id)
            else:
                reviews.outdate(Plan.objects.filter(context=context_id))


def allow_hosts(user: User, project: Project, hosts: Sequence[str]) -> Project:
    if not hosts:
        raise Refusal("No host is chosen. Tick at least one.")
    with transaction.atomic():
        return change(user, project, hosts=[*project.locked().hosts, *hosts])


def create_from(context: Context, **fields: Unpack[Fields]) -> Project:
    """Make a project of a conversation's source, and set that conversation up."""
    if context.project_id:
        raise Stale("This conversation has a project already.")
    fields["source"], fields["branch"] = context.source, context.cloned_branch
    project = create(context.owner, **fields)
    try:
        environments.join(context, project)
    except Refusal:
        project.delete()
        raise
    return project


def delete(user: User, project: Project) -> None:
    """Its conversations stay, with the files that they have and its limit on web domains."""
    with transaction.atomic():
        contexts = Context.objects.filter(project=project)
        _outdate_approvals(user, contexts)
        if domains := project.locked().web_domains:
            contexts.update(kept_web_domains=domains)
        project.delete()
        set_ups.tell_workers()


def start(user: User, *, project: UUID | None = None, **options: Any) -> Context:
    """Make a conversation. A project's source is copied as it is today, with the user's rights."""
    if not project:
        return baseline.create_context(user, **options)
    found = access.project(user, project)
    if options.get("source") or options.get("branch"):
        raise Refusal("A project has its own source and branch. Give either those or the project.")
    options |= {"source": found.source, "branch": found.branch}
    try:
        with intents.recording(settings.AGENTCHAT_DATA_DIR, _START_INTENT) as note:
            options["announce"] = lambda context_id: note({"context": str(context_id)})
            environments.join(context := baseline.create_context(user, **options), found)
    except Exception:
        remove_unjoined()
        raise
    return context


def remove_unjoined() -> None:
    """Remove each conversation that was cut off between its copy and joining its project."""
    intents.recover(settings.AGENTCHAT_DATA_DIR, _START_INTENT, _remove_unjoined)


def _remove_unjoined(intent: intents.Facts) -> None:
    row = Context.objects.filter(pk=intent["context"])
    # One that someone has begun to use stays.
    row.filter(project=None, runs=None, uploads=None).delete()
    if not row.exists():
        Context(pk=UUID(intent["context"])).workspace.delete()


def policy(project: Project | None) -> Policy:
    """Return the hosts that a project's commands, or those of no project, may reach."""
    return Policy(settings.AGENTCHAT_NETWORK_HOSTS, project.hosts if project else ())


def _save(user: User, project: Project, fields: Fields) -> Project:
    """Check every value, and record who changed the hosts or the web domains."""
    _set_source(project, fields.get("source", project.source), fields.get("branch", project.branch))
    project.name = values.name(fields.get("name", project.name))
    project.setup = values.text(fields.get("setup", project.setup), "The set-up command")
    project.notes = values.text(fields.get("notes", project.notes), "The text of the notes")
    project.variables = values.variables(fields.get("variables", project.variables))
    old_domains = project.web_domains
    project.web_domains = values.web_domains(fields.get("web_domains", old_domains))
    project.shared = fields.get("shared", project.shared)
    _set_secrets(project, fields.get("secrets", {}))
    old_hosts = project.hosts
    project.hosts = values.hosts(fields.get("hosts", old_hosts), known=old_hosts)
    added = [host for host in project.hosts if host not in old_hosts]
    if added and not access.may_allow_hosts(user):
        raise Refusal(f"On this server only an administrator can allow a host, such as {added[0]}.")
    project.save()
    where = f"For the project “{project}” ({project.pk}) of {project.owner.username}."
    for host in added:
        trail.record(user, trail.Action.ALLOWED_HOST, None, host, where)
    for host in sorted(set(old_hosts) - set(project.hosts)):
        trail.record(user, trail.Action.REMOVED_HOST, None, host, where)
    if set(project.web_domains) != set(old_domains):
        now, before = (", ".join(each) or "Any" for each in (project.web_domains, old_domains))
        details = f"{where}\nBefore: {before}\nNow: {now}"
        trail.record(user, trail.Action.SET_WEB_DOMAINS, None, now, details)
    return project


def _set_source(project: Project, source: str, branch: str) -> None:
    source = unquoted(values.text(source, "The source", values.MAX_LINE))
    branch = unquoted(values.text(branch, "The branch", values.MAX_LINE))
    if not source:
        raise Refusal("A project needs a source: a folder on the server, or an https git URL.")
    if (source, branch) != (project.source, project.branch):
        copying.check(project.owner, source, branch)
    project.source, project.branch = source, branch


def _set_secrets(project: Project, changes: Mapping[str, str | None]) -> None:
    new = values.secrets({name: value for name, value in changes.items() if value is not None})
    kept = {
        name: stored for name, stored in project.encrypted_secrets.items() if name not in changes
    }
    project.encrypted_secrets = kept | {name: encrypt(value) for name, value in new.items()}
    values.variables(project.secrets(), "secrets")
    if both := project.variables.keys() & project.encrypted_secrets.keys():
        raise Refusal(f"{min(both)} is both a variable and a secret. Remove one of them.")
