"""Facts that change during a conversation. They go in as notes, since the prefix is frozen."""

from django.utils import timezone

from apps.agent import limits, prompts
from apps.agent.rights import Rights
from apps.agent.state import Agent
from apps.contexts.models import Message
from apps.text import clean


def news(agent: Agent, rights: Rights) -> dict[Message.Topic, str]:
    """Return the notes that differ from what the model was last told."""
    if agent.history.paused:
        return {}
    workspace = agent.context.workspace
    notes = {Message.Topic.SITUATION: facts(agent, rights), **limits.note(agent)}
    if agent.history.intent == Message.Intent.REFINE:
        plan = agent.context.plans.order_by("card_id").last()
        if plan and plan.awaits_next_version:
            note = prompts.text("refine", version=plan.version, plan=plan.as_json())
            notes[Message.Topic.PLAN] = note
    if found := workspace.instructions():
        notes[Message.Topic.INSTRUCTIONS] = prompts.text(
            "instructions", name=found[0], text=found[1]
        )
    return {t: note for t, note in notes.items() if agent.history.notes.get(t) != clean(note)}


def facts(agent: Agent, rights: Rights) -> str:
    zone = rights.owner.zone
    unloaded = ", ".join(f"{name} ({count} tools)" for name, count in rights.unloaded.items())
    return prompts.text(
        "situation",
        date=f"{timezone.localdate(timezone=zone):%A, %Y-%m-%d}",
        zone=zone,
        branch=agent.context.workspace.branch() or "none",
        role=rights.role,
        network="on request" if rights.network else "none",
        unloaded=f" Categories to get with load_tools: {unloaded}." if unloaded else "",
    )
