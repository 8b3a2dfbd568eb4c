"""A question card, a plan, and its next version."""

import json

from apps.contexts.models import Json
from apps.demo.dialogue import Call, Dialogue, Note, Reply, Result, reads, same_words
from apps.demo.scenes import fix, meeting
from apps.demo.scenes.answer import surprise

# The word "plan" also gets an Actor the plan tool.
PROMPT = "Plan a fix for the lost cent."
REFINEMENT = "Also add a changelog entry."

_QUESTION: Json = {
    "question": "Who should pay the leftover cents?",
    "context": "A bill of 100.01 for three leaves two cents over. The code can't settle this.",
    "severity": "major",
    "options": [
        {
            "value": rule.value,
            "label": rule.label,
            "description": " + ".join(f"{cents / 100:.2f}" for cents in rule.example),
        }
        for rule in fix.RULES
    ],
    "default": fix.RECOMMENDED.value,
    "allow_custom": True,
}
_OWN_WORDS = (
    "A real model would plan from your own words. I am a script and know only the options on the "
    f"card, so this plan takes the recommended one: **{fix.RECOMMENDED.label}**."
)
_ONE_REFINEMENT = f"I am a script, and know one refinement: “{REFINEMENT}”"


def play(dialogue: Dialogue) -> Reply:
    if not (split_py := dialogue.result("read_file", path="split.py")):
        calls = reads("split.py", "test_tabsplit.py", "README.md")
        return ["Let me check the tests and the README first.", *calls]
    if excuse := surprise(split_py):
        return [excuse]
    if not (answer := dialogue.result("ask_user")):
        return [Call("ask_user", _QUESTION)]
    rule = _chosen(answer.text)
    call = _propose(fix.plan(rule or fix.RECOMMENDED, commands=dialogue.has_commands))
    return [call] if rule else [_OWN_WORDS, call]


def write(dialogue: Dialogue) -> Reply:
    """The call behind Plan this. It gets the conversation as text, and has no files."""
    transcript = dialogue.said.rpartition("\nWrite the plan for this:")[0]
    request = transcript.rpartition("\n\nuser: ")[2].partition("\n\n")[0]
    return [json.dumps(meeting.PLAN)] if same_words(request, meeting.PROMPT) else []


def refine(dialogue: Dialogue) -> Reply:
    """The old version is retired whatever was typed, so there has to be a next one."""
    if "steps" not in (plan := _plan_to_change(dialogue)):
        return []
    if meeting.is_about(plan):
        return ["I am a script, and know one meeting, so this version is the same.", _propose(plan)]
    if any(step["id"] == fix.CHANGELOG["id"] for step in plan["steps"]):
        return [f"{_ONE_REFINEMENT} The plan has it, so this version is the same.", _propose(plan)]
    call = _propose(plan | {"steps": [*plan["steps"], fix.CHANGELOG]})
    if same_words(dialogue.said, REFINEMENT):
        return [call]
    return [f"{_ONE_REFINEMENT} This version has that one instead of yours.", call]


def _chosen(answer: str) -> fix.Rule | None:
    return next((rule for rule in fix.RULES if f"{rule.label} ({rule.value})" in answer), None)


def _propose(plan: Json) -> Call:
    return Call("agent_create_plan", plan)


def _plan_to_change(dialogue: Dialogue) -> Json:
    """The one that Refine retired, or a waiting one if the refinement is typed as a message."""
    for event in dialogue.events:
        match event:
            case Note(text) if "pressed Refine" in text:
                return event.data
            case Note(text) if "plan has ended" in text:
                break
            case Result(Call("agent_create_plan", plan), failed=False):
                return plan if same_words(dialogue.said, REFINEMENT) else {}
    return {}
