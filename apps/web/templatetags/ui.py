"""Tags and filters that every template has."""

import hashlib
import json
from datetime import timedelta
from functools import cache

from django import template
from django.templatetags.static import static
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from apps.accounts.models import User
from apps.contexts.models import Context
from apps.installation import keys, sandboxing
from apps.plans.models import Plan
from apps.text import shorten
from apps.web import sidebar
from apps.web.rendering import diffs, exact, highlighting, markdown, notes

register = template.Library()
register.filter("markdown", markdown.render)
register.filter("with_notes", notes.revealed)
register.filter("highlight", highlighting.highlight)
register.filter("shorten", shorten)
register.filter("reveal", exact.reveal)
register.filter("diff", diffs.parse)
register.filter("diffs", diffs.parse_files)
register.filter("diff_to", diffs.between)
register.filter("file_diff", diffs.of_file)
register.filter("mode_note", diffs.mode_note)


@register.simple_tag
def icon(name: str, classes: str = "") -> SafeString:
    svg = '<svg class="{}" aria-hidden="true"><use href="{}#{}"/></svg>'
    return format_html(svg, f"icon {classes}".strip(), _sprite(), name)


@cache
def _sprite() -> str:
    return static("icons.svg")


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
