"""Choosing the scene that answers a request."""

from apps.agent.prompt import prompts
from apps.demo.dialogue import Dialogue, Reply, Said, same_words
from apps.demo.scenes import answer, closing, meeting, planning, readme_step

SCENES = {
    answer.PROMPT: answer.play,
    planning.PROMPT: planning.play,
    meeting.PROMPT: meeting.play,
}
"""Each scene, by the message that starts it."""

OFF_SCRIPT = (
    "I am a script, not a model, and I have no lines for that. "
    "Try the suggestion in the tour below, or use `make run` with an API key for a real model."
)


def reply(dialogue: Dialogue) -> Reply:
    if not dialogue.tools:
        return planning.write(dialogue) or [OFF_SCRIPT]
    if prompts.text("role_step") in dialogue.system:
        return readme_step.play(dialogue) if readme_step.ACTION in dialogue.said else [OFF_SCRIPT]
    if not (summary := closing.play(dialogue)):
        return _turn(dialogue)
    # A message that was typed while the plan ran comes together with its report.
    typed = any(isinstance(event, Said) for event in dialogue.news)
    return [*summary, *_turn(dialogue)] if typed else summary


def _turn(dialogue: Dialogue) -> Reply:
    refused = dialogue.result("agent_create_plan")
    if refused and refused.failed:
        return [f"agentchat refused the script's plan:\n\n{closing.quoted(refused.text)}"]
    for prompt, scene in SCENES.items():
        if same_words(dialogue.said, prompt):
            return scene(dialogue)
    return planning.refine(dialogue) or [OFF_SCRIPT]
