"""A vague request, which gets a form instead of questions."""

from apps.contexts.models import Json
from apps.demo.dialogue import Call, Dialogue, Reply

PROMPT = "Set up a meeting with the team."
TOOL = "create_calendar_event"

_ARGUMENTS: Json = {
    "title": "{{PLACEHOLDER_title}}",
    "startTime": "{{PLACEHOLDER_start}}",
    "duration": "{{PLACEHOLDER_duration}}",
    "attendees": ["{{PLACEHOLDER_attendees}}"],
}
PLAN: Json = {
    "goal": PROMPT.removesuffix("."),
    "steps": [
        {
            "id": "meeting",
            "action": "Create the event and invite the attendees",
            "calls": [{"tool": TOOL, "arguments": _ARGUMENTS}],
        }
    ],
}


def play(dialogue: Dialogue) -> Reply:
    """An Actor just makes the call, and agentchat turns it into a plan."""
    if "agent_create_plan" in dialogue.tools:
        return [Call("agent_create_plan", PLAN)]
    return [Call(TOOL, _ARGUMENTS)]


def is_about(plan: Json) -> bool:
    """Whether this plan, or report on one, is the meeting's."""
    return "meeting" in plan.get("goal", "").casefold()
