"""Tags and filters that every template has."""

import hashlib
import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache

from django import template
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.safestring import SafeString

from apps.accounts.models import User
from apps.contexts.models import Context, Readiness
from apps.inbox import items
from apps.installation import keys, sandboxing
from apps.plans.models import Plan
from apps.projects import access
from apps.projects.models import Project
from apps.runs.services import allowances
from apps.text import dollars, shorten
from apps.web import sidebar, ways_out
from apps.web.rendering import diffs, highlighting, invisible, markdown, narration
from apps.workspaces import pictures

register = template.Library()
register.simple_tag(items.count, name="inbox_count")
register.filter("dollars", dollars)
register.filter("project_of", access.project_of)
register.filter("ways_out", ways_out.of)
register.filter("markdown", markdown.render_stored)
register.filter("with_notes", narration.revealed)
register.filter("highlight", highlighting.highlight)
register.filter("shorten", shorten)
register.filter("reveal", invisible.reveal)
register.filter("diffs", diffs.parse_files)
register.filter("diff_to", diffs.between)
register.filter("file_diff", diffs.of_file)
register.filter("mode_note", diffs.mode_note)
register.filter("picture_sides", diffs.picture_sides)
register.filter("is_picture", pictures.is_picture)


@register.simple_tag
def prose(text: str, conversation: Context, revision: int | None) -> SafeString:
    """Markdown that was written in a conversation, and so can show and link to its files."""
    return markdown.render_stored(text, markdown.Place(conversation.pk, revision or 0))


@register.simple_tag
@cache
def icon(name: str, classes: str = "") -> SafeString:
    svg = '<svg class="{}" aria-hidden="true"><use href="{}#{}"/></svg>'
    return format_html(svg, f"icon {classes}".strip(), static("icons.svg"), name)


@register.simple_tag
def moment(time: datetime) -> SafeString:
    """The time in the user's zone, with its day unless that is today."""
    local = timezone.localtime(time)
    day = "" if local.date() == timezone.localdate() else f"{date_format(local, 'j M')}, "
    html = '<time class="meta" datetime="{}">{}{}</time>'
    return format_html(html, local.isoformat(), day, f"{local:%H:%M}")


@register.filter
def as_text(value: object) -> str:
    """Show a string as it is, and any other argument as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)


@register.filter
def pairs(mapping: dict[str, object]) -> list[tuple[str, object]]:
    """`mapping.items` in a template would look up a key named "items" first."""
    return list(mapping.items())


@register.filter
def at(mapping: dict[object, object], key: object) -> object:
    return mapping[key]


@register.filter
def digest(text: str) -> str:
    """Fit for an element's id, whatever the text."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


@register.filter
def line_count(text: str) -> int:
    return text.removesuffix("\n").count("\n") + 1


@register.filter
def last_lines(text: str, count: int) -> str:
    return "\n".join(text.rstrip().splitlines()[-count:])


@register.filter
def brief(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    return "{} min {} s".format(*divmod(round(seconds), 60)).removesuffix(" 0 s")


@register.filter
def card_url(plan: Plan) -> str:
    return f"{reverse('context', args=[plan.context_id])}#plan-{plan.pk}"


@register.inclusion_tag("sidebar/list.html")
def conversation_list(user: User, current: Context | str, query: str) -> dict[str, object]:
    return sidebar.listing(user, query) | {"current": str(getattr(current, "pk", ""))}


@register.inclusion_tag("parts/readiness.html")
def readiness(user: User) -> dict[str, object]:
    """Say what this server lacks before the user finds out by trying."""
    return {
        "user": user,
        "has_key": bool(keys.api_key()),
        "sandbox": sandboxing.sandbox(),
        "reasons": sandboxing.detection().reasons,
    }


@register.inclusion_tag("sidebar/month.html")
def spend_this_month(user: User, spent: Decimal | None = None) -> dict[str, object]:
    spent, cap = allowances.spent(user) if spent is None else spent, user.monthly_cap_usd
    return {
        "month": allowances.this_month(),
        "spent": dollars(spent),
        "cap": cap,
        "percent": min(int(100 * spent / cap), 100) if cap else 100,
    }


@register.filter
def has_new_set_up(context: Context) -> bool:
    """A failed set-up has its own button to run it again."""
    if context.environment not in (Readiness.NONE, Readiness.READY):
        return False
    project, ran = access.project_of(context), context.set_up.command if context.set_up else ""
    return bool(project and project.setup not in ("", ran) and project.fits(context))


@register.inclusion_tag("projects/refused.html")
def refused_hosts(
    hosts: Mapping[str, bool], project: Project | None, user: User, action: str
) -> dict[str, object]:
    """Name the hosts that were refused, with the form that allows them if this user may."""
    is_theirs = project and access.may_change(user, project)
    return {
        "public": [host for host, needs_operator in hosts.items() if not needs_operator],
        "private": [host for host, needs_operator in hosts.items() if needs_operator],
        "project": project,
        "may_allow": is_theirs and access.may_allow_hosts(user),
        "needs_administrator": not access.may_allow_hosts(project.owner if project else user),
        "action": action,
    }
