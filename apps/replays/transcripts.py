"""A conversation's transcript: reading it from the rows, printing it, and comparing two."""

import json
import re
from collections.abc import Iterator
from difflib import unified_diff
from textwrap import indent
from typing import NamedTuple

from apps.contexts.models import Context, Message
from apps.plans.models import Plan, Step
from apps.replays import names
from apps.replays.record import MAIN, PlanOutcome, Said, StepOutcome, Transcript
from apps.runs.models import Run
from apps.text import escape_markdown, fenced, shorten

RESULT_CHARACTERS = 2000
# Control characters but tab and newline, and those that reorder or break lines.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MAY_LOAD = re.compile(r"!\[|<[a-zA-Z]")
_HEADINGS = {"tool_call": "Calls", "tool_result": "Results", "question": "Question"}


def of(conversation: Context) -> Transcript:
    plans = {plan.card_id: _outcome(plan) for plan in conversation.plans.prefetch_related("steps")}
    transcript: Transcript = {}
    for context_id, agent in names.agents(conversation).items():
        # A replay has no files, and so no instructions to warn of and no updates.
        messages = Message.objects.filter(context=context_id).listed()
        messages = messages.exclude(topic__in=[Message.Topic.INSTRUCTIONS, Message.Topic.UPDATED])
        # Released exports lack this hint.
        messages = messages.exclude(speaker=Message.Speaker.SYSTEM, text=Run.UNANSWERED)
        in_order = messages.order_by("queued", "revision", "id")
        if said := [_said(message, agent, plans.get(message.pk)) for message in in_order]:
            transcript[agent] = said
    return transcript


def _said(message: Message, agent: str, plan: PlanOutcome | None) -> Said:
    text, given = message.text, ""
    if message.type == Message.Type.TOOL_RESULT:
        given = message.results_text
    elif message.speaker == Message.Speaker.USER and agent != MAIN:
        text, given = "", text
    text = "\n".join([text, *(f"Attached: {path}" for path in message.attachments)])
    raw_text = message.raw_text if message.speaker == Message.Speaker.ASSISTANT else ""
    kind = message.topic or message.type
    return Said(
        speaker=message.speaker,
        type=kind,
        text=text,
        raw_text=raw_text,
        given=given,
        plan=plan,
        sources=[each["url"] for each in message.citations],
    )


def _outcome(plan: Plan) -> PlanOutcome:
    """A review fills a plan in too, but a replay has only those that were executed."""
    return PlanOutcome(
        version=plan.version,
        status=plan.status,
        proposal=json.loads(plan.as_json()),
        fields=[field["name"] for field in plan.placeholders],
        values=plan.values if plan.started_at else {},
        steps=[
            StepOutcome(action=step.spec.action, status=step.status, result=step.result)
            if plan.started_at
            else StepOutcome(action=step.as_proposed.action, status=Step.Status.PENDING, result="")
            for step in plan.steps.all()
        ],
    )


class _Passage(NamedTuple):
    heading: str
    text: str
    is_prose: bool


def inert(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def plain(transcript: Transcript, *, raw: bool = False) -> str:
    parts = []
    for agent, messages in transcript.items():
        parts += [f"== {agent} =="] if agent != MAIN else []
        parts += [f"{p.heading}:\n{indent(p.text, '  ')}" for p in _passages(messages, raw)]
    return inert("\n\n".join(parts) + "\n")


def markdown(title: str, transcript: Transcript) -> str:
    parts = [f"# {escape_markdown(title)}"]
    for agent, messages in transcript.items():
        parts += [f"## Sub-agent: {agent}"] if agent != MAIN else []
        parts += [f"**{p.heading}**\n\n{_set_apart(p)}" for p in _passages(messages, raw=False)]
    return inert("\n\n".join(parts) + "\n")


def difference(recorded: Transcript, replayed: Transcript) -> str:
    """Return a diff of the shown text, the messages' types and the plans, or ""."""
    before, after = list(_compared(recorded)), list(_compared(replayed))
    return inert("\n".join(unified_diff(before, after, "recorded", "replayed", lineterm="")))


def _passages(messages: list[Said], raw: bool) -> Iterator[_Passage]:
    for said in messages:
        if plan := said.plan:
            yield _Passage(
                f"Plan, version {plan.version}, {plan.status}", _steps(said, plan), False
            )
        elif said.given:
            heading = _HEADINGS.get(said.type, "Brief")
            yield _Passage(heading, shorten(said.given, RESULT_CHARACTERS).rstrip(), False)
        elif text := ((raw and said.raw_text) or said.text).strip("\n").rstrip():
            name = said.speaker if said.type == Message.Type.TEXT else said.type
            yield _Passage(_HEADINGS.get(name, name.capitalize()), text, name not in _HEADINGS)
        if said.sources:
            yield _Passage("Sources", "\n".join(said.sources), False)


def _steps(said: Said, plan: PlanOutcome) -> str:
    lines = [said.text, *(f"{name} = {value}" for name, value in plan.values.items())]
    for number, step in enumerate(plan.steps, 1):
        result = indent(shorten(step.result, RESULT_CHARACTERS), "   ")
        lines.append(f"{number}. {step.action} ({step.status})\n{result}".rstrip())
    return "\n".join(lines)


def _set_apart(passage: _Passage) -> str:
    """No passage may run on into the next, or make a viewer load an image or run HTML."""
    if passage.is_prose and not _MAY_LOAD.search(passage.text):
        return "\n".join(f"> {line}".rstrip(" ") for line in passage.text.split("\n"))
    return fenced(passage.text)


def _compared(transcript: Transcript) -> Iterator[str]:
    for agent, messages in sorted(transcript.items()):
        for said in messages:
            yield f"{agent}: {said.speaker} {said.type}"
            text = said.text
            if said.plan:
                plan = said.plan.model_dump()
                text += "\n" + json.dumps(plan, indent=1, sort_keys=True, ensure_ascii=False)
            yield from (f"  {line}" for line in text.split("\n") if text)
