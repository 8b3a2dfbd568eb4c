"""Facts that change during a conversation. They go in as notes, since the prefix is frozen."""

from django.utils import timezone

from apps.agent import prompts
from apps.agent.state import Agent
from apps.contexts.models import Message
from apps.text import clean


def news(agent: Agent) -> dict[Message.Topic, str]:
    """Return the notes that differ from what the model was last told."""
    if agent.history.paused:
        return {}
    workspace = agent.context.workspace
    notes = {
        Message.Topic.SITUATION: prompts.text(
            "situation", date=f"{timezone.now():%A, %Y-%m-%d}", branch=workspace.branch() or "none"
        )
    }
    if found := workspace.instructions():
        notes[Message.Topic.INSTRUCTIONS] = prompts.text(
            "instructions", name=found[0], text=found[1]
        )
    return {t: note for t, note in notes.items() if agent.history.notes.get(t) != clean(note)}
