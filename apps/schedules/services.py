"""Making, changing, pausing and deleting schedules. `running` carries them out."""

import json
from collections.abc import Mapping, Sequence
from typing import TypedDict, Unpack
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps import llm, toolbox
from apps.accounts.models import User
from apps.agent.plans import from_template
from apps.audit import trail
from apps.contexts import copying
from apps.contexts.models import Context, is_url
from apps.errors import BadValues, Refusal, Stale, TooLarge
from apps.forges import hosts
from apps.inbox import notices
from apps.plans import terms
from apps.plans.models import Plan
from apps.plans.placeholders import fields as placeholders
from apps.plans.placeholders.filling import Filler
from apps.plans.services.reviews import colleagues
from apps.projects import access as projects
from apps.pull_requests import access as pull_requests
from apps.saved_plans import access as templates
from apps.saved_plans.models import Template
from apps.schedules import access, cron
from apps.schedules.models import Schedule, lock_file

MAX_PER_USER = 20
PAUSED_BY_OWNER = "You paused it."


class Fields(TypedDict, total=False):
    project: UUID
    cron: str
    values: Mapping[str, object]
    budget_usd: str
    reviewers: Sequence[User]
    opens_pull_request: bool
    template_digest: str
    """Of the template as the owner has seen it. Giving it approves that version."""
    project_digest: str
    """Likewise of its project. Choosing another project approves that one as it is."""


@transaction.atomic
def create(owner: User, template: Template, **fields: Unpack[Fields]) -> Schedule:
    """Approve the template as it is now. With no budget given, runs get a plan's default one."""
    # Locked, or two at once could each find room for itself.
    owner = User.objects.select_for_update(no_key=True).get(pk=owner.pk)
    if owner.schedules.count() >= MAX_PER_USER:
        raise TooLarge(f"You have {MAX_PER_USER} schedules, the limit. Delete one first.")
    schedule = Schedule(owner=owner, template_id=template.pk, budget_usd=terms.suggested_budget())
    fields.setdefault("template_digest", template.digest)
    return _save(schedule, fields)


@transaction.atomic
def change(schedule: Schedule, **fields: Unpack[Fields]) -> Schedule:
    """Change the given fields. If that removes the obstacle that paused it, resume it."""
    was_in_the_way = access.obstacle(schedule := schedule.locked())
    _save(schedule, fields)
    if schedule.pause_reason == was_in_the_way and not access.obstacle(schedule):
        return resume(schedule)
    return schedule


@transaction.atomic
def pause(schedule: Schedule) -> Schedule:
    """A run that is under way goes on."""
    schedule = schedule.locked()
    schedule.pause_reason, schedule.next_at = PAUSED_BY_OWNER, None
    schedule.save()
    return schedule


@transaction.atomic
def resume(schedule: Schedule) -> Schedule:
    """Go on from now. The times that passed during the pause are not made up for."""
    if not (schedule := schedule.locked()).paused:
        return schedule
    if reason := access.obstacle(schedule):
        raise Stale(f"The schedule can't be resumed. {reason}")
    schedule.pause_reason, schedule.failures = "", 0
    schedule.count_from(timezone.now())
    schedule.save()
    notices.withdraw(schedule.owner_id, schedule.get_absolute_url(), notices.Kind.PAUSED)
    _record(schedule, trail.Action.RESUMED_SCHEDULE)
    return schedule


@transaction.atomic
def delete(schedule: Schedule) -> None:
    """Its conversations stay, and one that is under way goes on."""
    schedule = schedule.locked()
    notices.withdraw(schedule.owner_id, schedule.get_absolute_url(), *notices.Kind)
    _record(schedule, trail.Action.UNSCHEDULED)
    lock_file(schedule.pk).unlink(missing_ok=True)
    schedule.delete()


def placeholders_of(owner: User, template: Template) -> list[placeholders.Field]:
    return placeholders.of(template.proposal.steps, toolbox.of(owner.pk))


def filled(owner: User, template: Template, values: Mapping[str, object]) -> Filler:
    """Try the values in the template's steps, as Execute will."""
    plan = Plan(context=Context(owner=owner), placeholders=placeholders_of(owner, template))
    filler = Filler.for_plan(plan, values)
    for step in template.proposal.steps if plan.placeholders else []:
        filler.step(step)
    return filler


def _save(schedule: Schedule, fields: Fields) -> Schedule:
    """Check all that would keep a run from starting, and record what was approved."""
    if "template_digest" in fields:
        _approve(schedule, fields["template_digest"])
    values = fields.get("values", schedule.values)
    if errors := filled(schedule.owner, schedule.approved, values).errors:
        raise BadValues(errors)
    schedule.values = llm.clean_json(dict(values))
    budget = terms.checked_budget(fields.get("budget_usd", schedule.budget_usd))
    schedule.budget_usd = f"{budget.normalize():f}" if budget else ""
    schedule.opens_pull_request = fields.get("opens_pull_request", schedule.opens_pull_request)
    _set_project(schedule, fields.get("project", schedule.project_id), fields.get("project_digest"))
    if (line := cron.checked(fields.get("cron", schedule.cron))) != schedule.cron:
        schedule.cron = line
        schedule.count_from(timezone.now())
    schedule.save()
    if (reviewers := fields.get("reviewers")) is not None:
        colleagues.check_count(len(reviewers))
        if schedule.owner in reviewers:
            raise Refusal("Nobody reviews their own plan. Name a colleague.")
        schedule.reviewers.set(reviewers)
    _record(schedule, trail.Action.SCHEDULED)
    return schedule


def _approve(schedule: Schedule, seen: str) -> None:
    template = templates.template(schedule.owner, schedule.template_id)
    if seen != template.digest:
        raise Stale("The template has been edited since you read it. Load it again.")
    if reason := from_template.obstacle(schedule.owner, template):
        raise Refusal(reason)
    schedule.name, schedule.proposal_json = template.name, template.proposal_json
    asked_for = {field["name"] for field in placeholders_of(schedule.owner, template)}
    schedule.values = {name: value for name, value in schedule.values.items() if name in asked_for}


def _set_project(schedule: Schedule, project_id: UUID | None, seen: str | None) -> None:
    if not project_id:
        raise Refusal("A schedule needs a project. Choose one.")
    project = projects.project(schedule.owner, project_id)
    if project.pk != schedule.project_id:
        # Locked, so that a change to it either comes first or finds this schedule.
        project, schedule.project_changes = project.locked(), ""
    elif seen:
        if seen != project.digest:
            raise Stale("The project has been changed since you read it. Load it again.")
        schedule.project_changes = ""
    schedule.project = project
    copying.check(schedule.owner, project.source, project.branch)
    if schedule.opens_pull_request and is_url(project.source):
        pull_requests.token(schedule.owner, hosts.locate(project.source, settings.AGENTCHAT_FORGES))


def _record(schedule: Schedule, action: trail.Action) -> None:
    details = {
        "schedule": str(schedule.pk),
        "project": f"{schedule.project} ({schedule.project_id})",
        "project_digest": schedule.project and schedule.project.digest,
        "cron": schedule.cron,
        "budget": schedule.budget_usd or "none",
        "reviewers": [reviewer.username for reviewer in schedule.reviewers.all()],
        "opens_pull_request": schedule.opens_pull_request,
        "values": schedule.values,
        "plan": json.loads(schedule.proposal_json),
    }
    subject = f"“{schedule}”, version {schedule.approved.digest}: {schedule.in_words}"
    text = json.dumps(details, ensure_ascii=False, indent=1)
    trail.record(schedule.owner, action, None, subject, text)
