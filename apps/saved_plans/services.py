"""Saving and changing templates. `agent/plans/from_template.py` makes a plan from one."""

from collections.abc import Sequence

from django.db import transaction

from apps.accounts.models import User
from apps.contexts.models import Json
from apps.errors import Stale, TooLarge
from apps.plans import drafts
from apps.plans.models import Plan
from apps.saved_plans import checks, choices, files
from apps.saved_plans.choices import Choice
from apps.saved_plans.models import Template

MAX_PER_USER = 100


def save(plan: Plan, name: str, chosen: Sequence[Choice] = (), *, shared: bool = False) -> Template:
    template = Template(name=checks.name(name), shared=shared)
    template.proposal_json = checks.as_stored(choices.applied(plan.as_proposed(), chosen))
    return _keep(plan.context.owner, template)


def import_file(owner: User, content: bytes) -> Template:
    """It starts out private."""
    return _keep(owner, files.load(content))


def _keep(owner: User, template: Template) -> Template:
    with transaction.atomic():
        # Locked, or two at once could each find room for itself.
        template.owner = User.objects.select_for_update(no_key=True).get(pk=owner.pk)
        if owner.templates.count() >= MAX_PER_USER:
            raise TooLarge(f"You have {MAX_PER_USER} templates, the limit. Delete one first.")
        template.save(force_insert=True)
    return template


def edit(template: Template, fields: Json, seen: str | None = None) -> Template:
    """Replace these fields of its plan. `seen` is the digest that it had when the edit began."""
    edited = checks.as_stored(drafts.read(template.proposal.model_dump() | fields, checks.checked))
    row = Template.objects.filter(pk=template.pk)
    # Two tabs can save at once; the row count picks the winner.
    unchanged = row.filter(proposal_json=template.proposal_json)
    if seen not in (None, template.digest) or not unchanged.update(proposal_json=edited):
        raise Stale("The template has been edited meanwhile, perhaps in another tab.")
    return row.get()


def change(template: Template, name: str | None = None, *, shared: bool | None = None) -> None:
    """Plans that were made from it are copies, and stay as they are."""
    row = Template.objects.filter(pk=template.pk)
    if name is not None:
        template.name = checks.name(name)
        row.update(name=template.name)
    if shared is not None:
        template.shared = shared
        row.update(shared=shared)
