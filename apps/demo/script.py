"""Choosing the scene that answers a request."""

from collections.abc import Callable

from apps.agent.prompt import prompts
from apps.demo.dialogue import Dialogue, Reply, Said, same_words
from apps.demo.scenes import answer, closing, meeting, planning, readme_step

Scene = Callable[[Dialogue], Reply]

SCENES: dict[str, Scene] = {
    answer.PROMPT: answer.play,
    planning.PROMPT: planning.play,
    meeting.PROMPT: meeting.play,
}
"""By the message that starts each."""

STEPS: dict[str, Scene] = {
    readme_step.ACTION: readme_step.play,
}
"""Sub-agents, by how their step's action starts."""

OFF_SCRIPT = (
    "I am a script, not a model, and I have no lines for that. "
    "Try the suggestion in the tour below, or use `make run` with an API key for a real model."
)


def reply(dialogue: Dialogue) -> Reply:
    if not dialogue.tools:
        return planning.write(dialogue) or [OFF_SCRIPT]
    if prompts.text("role_step") in dialogue.system:
        return _step(dialogue)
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


def _step(dialogue: Dialogue) -> Reply:
    scenes = (scene for action, scene in STEPS.items() if action in dialogue.said)
    return scene(dialogue) if (scene := next(scenes, None)) else [OFF_SCRIPT]
