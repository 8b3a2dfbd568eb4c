"""Filters for plan and approval cards."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import tzinfo

from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString
from django.utils.text import get_text_list

from apps.accounts.models import User
from apps.calendars import calls as calendar_calls
from apps.calendars import tools as calendar
from apps.contexts.models import Json
from apps.plans import wording
from apps.plans.models import Correction, Plan, Rehearsal, Step
from apps.plans.placeholders import marks
from apps.plans.versions import Change
from apps.runs.models import Question, ToolCall
from apps.text import clean
from apps.tools.planning import CREATE_PLAN, PlannedCall
from apps.tools.writing import CREATE_FILE, UPDATE_FILE
from apps.web.rendering import diffs
from apps.web.rendering.invisible import reveal
from apps.web.templatetags.ui import as_text

_BACKTICKS = re.compile(r"`+")
_LANGUAGE = re.compile(r"\A[\w+#.-]*\n")
_FENCE_LENGTH = 3
_IN_A_DIFF = ("content", "edits", "old_text", "new_text", "replace_all")

register = template.Library()
register.filter("plainly", wording.text)
register.filter("plain_action", wording.action)


@register.filter
def is_calendar_tool(name: str) -> bool:
    return any(tool.name == name for tool in calendar.TOOLS)


@register.filter
def uses_calendar(plan: Plan) -> bool:
    return any(map(is_calendar_tool, plan.tools_needed))


@register.inclusion_tag("calendar/target.html")
def planned_event(call: PlannedCall, step: Step, position: int) -> dict[str, object]:
    """Name the event that a step's call changes, and warn of a start in the past."""
    if call.tool not in calendar_calls.WRITING:
        return {}
    plan = step.plan
    if step.context_id:
        made = ToolCall.objects.filter(context=step.context_id, tool_use_id=f"call-{position}")
        if (last := made.last()) and last.status == ToolCall.Status.DONE:
            return _event_afterwards(last)
    known = {
        name: value
        for name, value in call.arguments.items()
        if step.filled_json or not marks.lacks_values(call.tool, {name: value})
    }
    return _event_beforehand(call.tool, known, plan.context.owner, plan.zone)


@register.inclusion_tag("calendar/target.html")
def asked_event(call: ToolCall) -> dict[str, object]:
    """The same for a call on an approval card."""
    if call.name not in calendar_calls.WRITING:
        return {}
    if call.status == ToolCall.Status.DONE:
        return _event_afterwards(call)
    owner = call.context.owner
    return _event_beforehand(call.name, call.arguments, owner, owner.zone)


def _event_beforehand(tool: str, arguments: Json, owner: User, zone: tzinfo) -> dict[str, object]:
    event_id = arguments.get("id") if tool == calendar.UPDATE else None
    return {
        "target": calendar_calls.target(owner, clean(str(event_id)), zone) if event_id else None,
        "is_past": calendar_calls.starts_in_the_past(arguments, zone),
    }


def _event_afterwards(call: ToolCall) -> dict[str, object]:
    return {"target": calendar_calls.outcome(call) if call.name == calendar.UPDATE else None}


@register.filter
def subject(call: ToolCall) -> str:
    """A call's subject. Placeholders become labels only if it is the goal of a plan."""
    names = set(marks.MARK.findall(call.subject))
    return wording.labelled(call.subject, names if call.name == CREATE_PLAN.name else ())


@register.filter
def call_diff(question: Question) -> diffs.Diff:
    arguments = question.call.arguments if question.call else {}
    return diffs.parse(question.diff, str(arguments.get("path", "")))


@register.filter
def excerpt(found: diffs.Diff | list[diffs.Diff]) -> diffs.Excerpt:
    return diffs.excerpt(found if isinstance(found, list) else [found])


@register.filter
def listed(items: Iterable[object]) -> str:
    return get_text_list([str(item) for item in items], "and")


@register.filter
def worded(text: str, plan: Plan) -> SafeString:
    """A plan's own words, with each placeholder as its value or, while it has none, as a chip."""

    def value_or_chip(mark: re.Match[str]) -> SafeString:
        return escape(wording.value(plan, mark[1])) if mark[1] in plan.values else _chip(mark)

    if not plan.placeholders:
        return _with_code(text, escape)
    return _with_code(text, lambda part: _as_html(part, escape, value_or_chip))


@register.filter
def action(step: Step) -> SafeString:
    """Once a step is filled in, braces in it are what someone typed."""
    if step.filled_json:
        return _with_code(wording.action(step), escape)
    return worded(step.spec.action, step.plan)


def _with_code(text: str, draw: Callable[[str], str]) -> SafeString:
    """Draw what is fenced or between backticks as code. No other Markdown counts."""
    parts, end = [], 0
    for opening, closing in _code_marks(text):
        before, code, kind = text[end : opening.start()], text[opening.end() : closing.start()], ""
        end = closing.end()
        if len(opening[0]) >= _FENCE_LENGTH:
            before, kind = before.removesuffix("\n"), " block"
            code = _LANGUAGE.sub("", code).removesuffix("\n")
            end += text.startswith("\n", end)
        parts += [draw(before), f'<code class="in-words{kind}">{draw(code)}</code>']
    return SafeString("".join(parts) + draw(text[end:]))


def _code_marks(text: str) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    """Pair a run of backticks with the next of its length, in linear time.

    Only a fence may be closed on another line.
    """
    runs = list(_BACKTICKS.finditer(text))
    closings, nearest = [], dict[str, re.Match[str]]()
    for run in reversed(runs):
        closings.append(nearest.get(run[0]))
        nearest[run[0]] = run
    end = 0
    for opening, closing in zip(runs, reversed(closings), strict=True):
        if not closing or opening.start() < end:
            continue
        if len(opening[0]) >= _FENCE_LENGTH or "\n" not in text[opening.end() : closing.start()]:
            yield opening, closing
            end = closing.end()


@register.filter
def only_reviews(user: User | None, plan: Plan) -> bool:
    """What is drawn for no request goes to the owner's own page."""
    return user.pk != plan.context.owner_id if user else False


@register.filter
def tried_in_part(rehearsal: Rehearsal) -> int:
    return sum(step["status"] == "passed" and bool(step["note"]) for step in rehearsal.steps)


@register.filter
def planned_edits(call: PlannedCall, step: Step) -> list[tuple[diffs.Diff, bool]]:
    """Return each edit of a call as a diff, with whether it replaces every match."""
    has_blanks = not step.filled_json and marks.lacks_values(call.tool, call.arguments)
    if call.tool == CREATE_FILE.name and not has_blanks:
        content = str(call.arguments.get("content", ""))
        return [(diffs.between("", content.removesuffix("\n")), False)] if content.strip() else []
    if call.tool != UPDATE_FILE.name or UPDATE_FILE.faults(call.arguments):
        return []
    names = {field["name"] for field in step.plan.placeholders} if has_blanks else ()
    arguments = UPDATE_FILE.parse(call.arguments)
    return [
        (
            diffs.between(edit.old_text, wording.labelled(edit.new_text, names)),
            edit.replace_all or arguments.replace_all,
        )
        for edit in arguments.replacements
    ]


@register.filter
def exactly(text: str, step: Step) -> SafeString:
    return reveal(text) if step.filled_json else _as_html(text, reveal, _chip)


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


@register.filter
def beside_the_diff(shown: list[tuple[str, str, SafeString]]) -> list[tuple[str, str, SafeString]]:
    return [argument for argument in shown if argument[0] not in _IN_A_DIFF]


@register.filter
def plain_arguments(call: PlannedCall, step: Step) -> Json:
    """For the admin, which has no chips."""
    return {
        name: wording.text(as_text(value), step.plan)
        if not step.filled_json and marks.lacks_values(call.tool, {name: value})
        else value
        for name, value in call.arguments.items()
    }


@register.filter
def labelled(changes: list[Change], plan: Plan) -> list[Change]:
    """Versions are compared as they were proposed, so a placeholder is a label, never a value."""
    versions = [plan, plan.previous] if plan.previous else [plan]
    if not any(version.placeholders for version in versions):
        return changes
    fields = {field["name"] for version in versions for field in version.placeholders}

    def shown(change: Change, text: str) -> str:
        # In a call, braces that name no field are literal text.
        return wording.labelled(text, fields if change.is_code else set(marks.MARK.findall(text)))

    return [c._replace(before=shown(c, c.before), after=shown(c, c.after)) for c in changes]


@register.filter
def changed_fields(correction: Correction) -> list[Change]:
    def lines(value: str | list[str] | None) -> str:
        if isinstance(value, list):
            return "\n".join(value) or "(none)"
        return "(any)" if value is None else value

    labels = {"check": "Check", "writes": "May change", "commands": "May run"}
    before, after = correction.before, correction.after
    return [Change(labels[n], lines(before[n]), lines(after[n])) for n in labels if n in after]


def _is_one_placeholder(value: object) -> bool:
    return isinstance(value, list) and len(value) == 1 and bool(marks.MARK.fullmatch(str(value[0])))


def _as_html(
    text: str, draw_text: Callable[[str], str], draw_mark: Callable[[re.Match[str]], str]
) -> SafeString:
    """Draw the placeholders with one function, and the text between them with the other."""
    parts, end = [], 0
    for mark in marks.MARK.finditer(text):
        parts += [draw_text(text[end : mark.start()]), draw_mark(mark)]
        end = mark.end()
    return SafeString("".join(parts) + draw_text(text[end:]))


def _chip(mark: re.Match[str]) -> SafeString:
    label = reveal(wording.label(mark[1]))
    return format_html('<span class="blank" title="{}">{}</span>', mark[0], label)
