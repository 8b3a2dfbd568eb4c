"""Tags and filters that every template has."""

import json
from datetime import timedelta
from functools import cache

from django import template
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString

from apps.accounts.models import User
from apps.contexts.models import Context
from apps.installation import keys, sandboxing
from apps.text import shorten
from apps.web import highlighting, markdown, sidebar

register = template.Library()
register.filter("markdown", markdown.render)
register.filter("highlight", highlighting.highlight)
register.filter("shorten", shorten)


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


@register.inclusion_tag("sidebar/list.html")
def conversation_list(user: User, current: Context | str) -> dict[str, object]:
    return sidebar.listing(user) | {"current": str(getattr(current, "pk", ""))}


@register.inclusion_tag("parts/readiness.html")
def readiness(user: User) -> dict[str, object]:
    """Say what this server lacks before the user finds out by trying."""
    return {
        "user": user,
        "has_key": bool(keys.api_key()),
        "sandbox": sandboxing.sandbox(),
        "reasons": sandboxing.detection().reasons,
    }
