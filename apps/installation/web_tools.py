"""The switch for web search and fetch. They can carry text out, so they start off."""

from django.conf import settings

from apps.errors import Refusal
from apps.installation.models import Installation
from apps.llm import web


def available() -> tuple[str, ...]:
    """The tools that this server's model service has."""
    return web.offered_by(settings.AGENTCHAT_CLOUD)


def are_on() -> bool:
    return bool(available()) and Installation.current().allow_web_tools


def allow(allowed: bool) -> None:
    if allowed and not available():
        raise Refusal("Amazon Bedrock has neither web search nor fetch.")
    Installation.objects.update_or_create(pk=1, defaults={"allow_web_tools": allowed})
