"""Every tool that a user has: agentchat's own, and those of the user's providers."""

from collections.abc import Mapping
from typing import Any

from apps.calendars import tools as calendar
from apps.connectors import tools as connected
from apps.connectors.models import Provider
from apps.tools import SIGNATURES
from apps.tools.base import Signature

Tools = Mapping[str, Signature[Any]]
BUILT_IN = SIGNATURES | {tool.name: tool for tool in calendar.TOOLS}


def of(user_id: int) -> Tools:
    provided = connected.for_user(user_id)
    return BUILT_IN | {tool.name: tool for tool in provided if tool.name not in BUILT_IN}


def knows(name: str) -> bool:
    """Whether it names a tool or a category that some user of this server could have."""
    if name in SIGNATURES or any(name in (t.name, *t.categories) for t in calendar.TOOLS):
        return True
    return any(
        name.startswith(f"{provider}__") or name in connected.categories_of(provider, categories)
        for provider, categories in Provider.objects.values_list("name", "categories")
    )
