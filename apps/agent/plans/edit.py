"""A plan's next version, as its owner edited it. No run starts, and no model is called."""

import json
from functools import partial
from typing import Any

from asgiref.sync import async_to_sync

from apps import toolbox
from apps.agent.prompt import prompts
from apps.agent.rights import Rights
from apps.audit import trail
from apps.contexts import journal
from apps.contexts.models import Json, Message
from apps.contexts.revisions import changing
from apps.contexts.services import add_system_message
from apps.errors import Stale
from apps.plans import drafts, fitting, keeping, terms, versions
from apps.plans.models import Plan
from apps.plans.services import proposals
from apps.plans.terms import Terms
from apps.runs.services import queue
from apps.text import shorten
from apps.tools.planning import Proposal

_CHANGE_CHARACTERS = 1000


def edit(plan: Plan, fields: Json, **changed_terms: Any) -> Plan:
    """Return the next version. Fields and terms that are not given stay as they were."""
    plan.check_editable()
    given = plan.as_proposed().model_dump() | fields
    proposal = drafts.read(given, partial(_checked, plan))
    return put(plan, proposal, terms.after_edit(plan, proposal, **changed_terms))


def _checked(plan: Plan, given: Proposal) -> Proposal:
    """A person's edits of files are tried like the model's."""
    proposal = Rights.for_planning(plan.context).checked(given)
    begun = keeping.begun(plan if plan.started_at else keeping.last_started(plan), proposal.steps)
    if unfit := async_to_sync(fitting.faults)(proposal.steps, plan.context.workspace, begun):
        raise drafts.refusal(
            (("steps", proposal.steps.index(step), "calls", position), problem)
            for step, position, problem in unfit
        )
    return proposal


def put(plan: Plan, proposal: Proposal, start_from: Terms) -> Plan:
    """Store a checked edit, and a note that the model reads when it is next asked something."""
    context = plan.context
    with changing(context.pk) as revision:
        # The conversation is locked, so of two tabs the second reads what the first wrote.
        plan.refresh_from_db()
        plan.check_editable()
        # A note in the middle of a round would come between a call and its result.
        if queue.unfinished(context.pk):
            raise Stale("The agent hasn't finished in this conversation. Wait for it, or stop it.")
        journal.note(
            context.pk,
            revision,
            journal.Kind.EDIT,
            plan=str(plan.pk),
            proposal=proposal.model_dump(exclude_defaults=True),
            **start_from.as_dict(),
        )
        tools = toolbox.of(context.owner_id)
        edited = proposals.propose_edit(plan, revision, proposal, tools, start_from)
        changes = json.dumps(_changes(plan, edited), ensure_ascii=False)
        note = prompts.text(
            "edited",
            previous=plan.version,
            version=edited.version,
            changes=changes,
            plan=edited.as_json(),
        )
        add_system_message(context.pk, revision, Message.Topic.PLAN, sent=note, waits=True)
        terms.record(context.owner, trail.Action.EDITED, edited, f"Changes: {changes}")
    return edited


def _changes(old: Plan, new: Plan) -> Json:
    comparison = versions.compare(old, new)
    found = {"Plan": comparison.changes} | {
        f"{kind} step {step.as_proposed.id}": changes for kind, step, changes in comparison.steps
    }
    return {
        what: {
            field: {
                "was": shorten(was, _CHANGE_CHARACTERS),
                "now": shorten(now, _CHANGE_CHARACTERS),
            }
            for field, was, now in changes
        }
        for what, changes in found.items()
        if changes
    }
