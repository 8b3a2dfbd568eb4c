"""Filters for plan and approval cards."""

from collections.abc import Iterable

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString
from django.utils.text import get_text_list

from apps.calendars import tools as calendar
from apps.plans.models import Plan, Step
from apps.plans.placeholders import marks, values
from apps.runs.models import Question
from apps.text import shorten
from apps.tools.planning import PlannedCall
from apps.web import diffs
from apps.web.details import words
from apps.web.exact import reveal
from apps.web.templatetags.ui import as_text

register = template.Library()
_VALUE_CHARACTERS = 100


@register.filter
def is_calendar_tool(name: str) -> bool:
    return any(tool.name == name for tool in calendar.TOOLS)


@register.filter
def uses_calendar(plan: Plan) -> bool:
    return any(map(is_calendar_tool, plan.tools_needed))


@register.filter
def call_diff(question: Question) -> diffs.Diff:
    arguments = question.call.arguments if question.call else {}
    return diffs.parse(question.diff, str(arguments.get("path", "")))


@register.filter
def listed(items: Iterable[object]) -> str:
    return get_text_list([str(item) for item in items], "and")


@register.filter
def worded(text: str, plan: Plan) -> SafeString:
    """A plan's own words, with each placeholder as its value or, while it has none, as a chip."""
    if not plan.placeholders:
        return escape(text)
    return _joined(
        escape(part)
        if isinstance(part, str)
        else escape(shorten(values.as_text(plan.values[part[1]]), _VALUE_CHARACTERS))
        if part[1] in plan.values
        else words.chip(part)
        for part in words.split(text)
    )


@register.filter
def action(step: Step) -> SafeString:
    """Once a step is filled in, braces in it are what someone typed."""
    return escape(step.spec.action) if step.filled_json else worded(step.spec.action, step.plan)


@register.filter
def exactly(text: str, step: Step) -> SafeString:
    if step.filled_json:
        return reveal(text)
    return _joined(reveal(p) if isinstance(p, str) else words.chip(p) for p in words.split(text))


@register.filter
def shown_arguments(call: PlannedCall, step: Step) -> list[tuple[str, str, SafeString]]:
    """Return each argument's name, text and HTML. In some, such as `old_text`, braces are text."""
    shown = []
    for name, value in call.arguments.items():
        if not step.filled_json and marks.lacks_values(call.tool, {name: value}):
            text = as_text(value[0] if _is_one_placeholder(value) else value)
            shown.append((name, text, exactly(text, step)))
        else:
            shown.append((name, as_text(value), reveal(as_text(value))))
    return shown


def _is_one_placeholder(value: object) -> bool:
    return isinstance(value, list) and len(value) == 1 and bool(marks.MARK.fullmatch(str(value[0])))


def _joined(parts: Iterable[SafeString]) -> SafeString:
    return SafeString("".join(parts))
