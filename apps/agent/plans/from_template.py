"""Putting a template's plan into a conversation. No run starts, and no model is called."""

from typing import Any

from apps import toolbox
from apps.accounts.models import User
from apps.agent.prompt import prompts
from apps.agent.rights import Rights
from apps.contexts import journal
from apps.contexts.models import Context, Message
from apps.contexts.revisions import changing
from apps.contexts.services import add_system_message, name_after
from apps.errors import Refusal, Stale
from apps.plans.models import Plan
from apps.plans.services import proposals
from apps.projects import services as projects
from apps.runs.services import queue
from apps.saved_plans import checks
from apps.saved_plans.models import Template
from apps.tools.base import ToolError
from apps.tools.planning import Proposal


def use(context: Context, template: Template) -> Plan:
    return put(context, template.name, _checked(context.owner, template))


def use_in_new(owner: User, template: Template, **options: Any) -> Plan:
    """Start a conversation with a template. It is checked first, so a refusal creates nothing."""
    proposal = _checked(owner, template)
    return put(projects.start(owner, **options), template.name, proposal)


def obstacle(user: User, template: Template) -> str:
    """Return why this user can't use it, or ""."""
    try:
        _checked(user, template)
    except Refusal as refusal:
        return str(refusal)
    return ""


def _checked(user: User, template: Template) -> Proposal:
    """Validate the template against this user's tools and rights, like a plan from the model."""
    rights = Rights.for_planning(Context(owner=user))
    plannable = rights.plannable
    for name in (name for name in template.tools_needed if name not in plannable):
        raise Refusal(f"This template needs {name}. {_why_not(rights, name)}")
    try:
        return rights.checked(template.proposal)
    except ToolError as error:
        raise Refusal(checks.in_a_line(error)) from None


def _why_not(rights: Rights, tool: str) -> str:
    if tool not in rights.tools:
        return "Connect its provider on the Connections page first."
    if rights.lacks_sandbox_for(tool):
        return "Commands are off, as this server has no sandbox."
    return "An administrator has left it out of the Actor's tools."


def put(context: Context, name: str, proposal: Proposal) -> Plan:
    """Store a checked proposal, and a note that the model reads when it is next asked something."""
    with changing(context.pk) as revision:
        # A note in the middle of a round would come between a call and its result.
        if queue.unfinished(context.pk):
            raise Stale("The agent hasn't finished in this conversation. Wait for it, or stop it.")
        given = proposal.model_dump(exclude_defaults=True)
        journal.note(context.pk, revision, journal.Kind.TEMPLATE, name=name, proposal=given)
        request = f"Use the template “{name}”."
        context.messages.create(revision=revision, speaker=Message.Speaker.USER, text=request)
        plan = proposals.propose(context, revision, proposal, toolbox.of(context.owner_id), name)
        note = prompts.text("from_template", version=plan.version, name=name, plan=plan.as_json())
        add_system_message(context.pk, revision, Message.Topic.PLAN, sent=note, waits=True)
        name_after(context, name)
    return plan
