"""Who may see a schedule, and whether its owner may still use what it needs."""

from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from apps.accounts.models import User
from apps.agent.plans import from_template
from apps.errors import Missing
from apps.projects import access as projects
from apps.saved_plans import access as templates
from apps.saved_plans import shipped
from apps.saved_plans.models import Template
from apps.schedules.models import Schedule
from apps.team.people import DEACTIVATED

PROJECT_CHANGED = "Someone else has changed its project. Edit the schedule to approve that."


def listed(user: User) -> QuerySet[Schedule]:
    return user.schedules.select_related("owner", "project").order_by("created_at", "id")


def schedule(user: User, schedule_id: UUID) -> Schedule:
    """The one way from a request to a schedule. Someone else's looks like none."""
    if found := listed(user).filter(pk=schedule_id).first():
        return found
    raise Missing("There is no such schedule.")


def template_of(found: Schedule) -> Template | None:
    """Return the template as it is today, if the schedule's owner can still see it."""
    try:
        return templates.template(found.owner, found.template_id)
    except Missing:
        return None


def edited_template(found: Schedule) -> Template | None:
    """Return the template if it is no longer the approved version."""
    current = template_of(found)
    return current if current and current.proposal_json != found.proposal_json else None


def is_obstructed() -> Q:
    """What others can put in a schedule's way, as a filter, so that its owner hears at once."""
    approved = Template.objects.filter(
        Q(owner=OuterRef("owner")) | Q(shared=True),
        pk=OuterRef("template_id"),
        proposal_json=OuterRef("proposal_json"),
    )
    is_private = Q(project__shared=False, owner__is_superuser=False) & ~Q(project__owner=F("owner"))
    has_template = Exists(approved) | Q(template_id__in=list(shipped.by_id()))
    return ~has_template | Q(project=None) | is_private | ~Q(project_changes="")


def obstacle(found: Schedule) -> str:
    """Say why the schedule can't run, or return ""."""
    if not found.owner.is_active:
        return DEACTIVATED
    if not (current := template_of(found)):
        return "Its template has been deleted or made private."
    if current.proposal_json != found.proposal_json:
        return "Its template has been edited. Read what changed, and approve the new version."
    if not found.project_id:
        return "Its project has been deleted. Choose another."
    try:
        projects.project(found.owner, found.project_id)
    except Missing:
        return "Its project has been made private. Choose another."
    if found.project_changes:
        return PROJECT_CHANGED
    return from_template.obstacle(found.owner, current)
