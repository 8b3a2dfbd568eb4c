"""The answer after a plan. Every fact in it is taken from the plan's report."""

import re
from textwrap import indent

from apps.agent.prompt import prompts
from apps.contexts.models import Json
from apps.demo.dialogue import Dialogue, Note, Reply
from apps.demo.scenes import meeting
from apps.text import shorten

_OUTPUT_CHARACTERS = 1500
_MARKUP = re.compile(r"[\\`*_~\[\]<&]")
_TEST_RUN = re.compile(r"^Ran (\d+) tests? in \S+\s+(OK$|FAILED)", re.MULTILINE)


def play(dialogue: Dialogue) -> Reply:
    notes = (event for event in dialogue.news if isinstance(event, Note))
    reports = (note.data for note in notes if prompts.text("report_closing") in note.text)
    if not (steps := (report := next(reports, {})).get("steps")):
        return []
    if meeting.is_about(report):
        return [_meeting(steps[0])]
    done = sum(step["status"] == "completed" for step in steps)
    listing = "\n".join(f"{number}. {_entry(step)}" for number, step in enumerate(steps, 1))
    failures = "".join(
        f"Step {number} ended with:\n\n{quoted(step['result'])}\n\n"
        for number, step in enumerate(steps, 1)
        if step["status"] == "failed"
    )
    return [
        f"**{done} of {len(steps)} steps completed. {_tests(steps)}**\n\n{listing}\n\n{failures}"
    ]


def quoted(output: str) -> str:
    """As an indented code block, which nothing in the output can close."""
    return indent(shorten(output, _OUTPUT_CHARACTERS), "    ")


def _meeting(step: Json) -> str:
    if step["status"] != "completed":
        return f"**The meeting was not booked.**\n\n{quoted(step['result'])}"
    facts = (line for line in step["result"].splitlines() if not line.startswith("id: "))
    plain = (_MARKUP.sub(r"\\\g<0>", fact) for fact in facts)
    return "\n\n".join(["**The meeting is in your calendar.**", *plain])


def _tests(steps: list[Json]) -> str:
    if not (run := _TEST_RUN.search("\n".join(step["result"] for step in steps))):
        return "No tests were run."
    return (
        f"All {run[1]} tests pass." if run[2] == "OK" else f"{run[1]} tests ran, and not all pass."
    )


def _entry(step: Json) -> str:
    action = step["action"].removesuffix(".")
    if step["status"] == "failed":
        return f"{action}. **Failed.**"
    if step["status"] == "skipped":
        return f"{action}. **Skipped.** {step['result']}"
    first_line = step["result"].partition("\n")[0]
    return f"{action}. *{'Done.' if _TEST_RUN.search(step['result']) else first_line}*"
