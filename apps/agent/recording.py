"""Journalling the settings and rights that steer a run, so that a replay can restore them."""

import json

from django.conf import settings

from apps.agent.store import Store
from apps.agent.world import World
from apps.connectors.models import Connection
from apps.connectors.tools import ProviderTool
from apps.contexts import journal
from apps.contexts.models import Json

SETTINGS = (
    "AGENTCHAT_MODEL",
    "AGENTCHAT_FAST_MODEL",
    "AGENTCHAT_STRONG_MODEL",
    "AGENTCHAT_CONTEXT_WINDOW",
    "AGENTCHAT_MAX_ITERATIONS",
    "AGENTCHAT_RETRIES",
    "AGENTCHAT_OVERLOAD_RETRIES",
    "AGENTCHAT_MAX_OUTPUT_TOKENS",
    "AGENTCHAT_RETRY_MAX_SECONDS",
    "AGENTCHAT_PARALLEL_STEPS",
    "AGENTCHAT_PROVIDER_TOOLS",
    "AGENTCHAT_MESSAGE_CHARACTERS",
    "AGENTCHAT_RESULT_CHARACTERS",
    "AGENTIC_CHAT_ENABLE_PLAN_SYNTHESIS_LLM",
)
# A profile's prompt is left out: it is private to the operator, and a replay doesn't need it.
_OF_A_PROFILE = ("name", "model", "tools", "read_only", "max_iterations", "patterns")


def note_facts(store: Store, world: World) -> None:
    """Call this as a run is taken up. The owner can download these, so they hold no secret."""
    rights = store.rights
    owner, sandbox = rights.owner, rights.sandbox
    stored = (profile for profile in rights.profiles.values() if profile.pk)
    has_providers = any(isinstance(tool, ProviderTool) for tool in rights.tools.values())
    journal.note_if_new(
        store.context.pk,
        store.context.revision,
        journal.Kind.FACTS,
        has_key=bool(store.api_key),
        sandbox="off" if not sandbox else "confined" if sandbox.confined else "unconfined",
        network=rights.may_open_network,
        proxy=rights.has_proxy,
        zone=owner.zone.key,
        shows_narration=owner.shows_narration,
        needs_review=rights.needs_review,
        coerces_arguments=world.coerces_arguments(),
        recovers=world.recovers(),
        settings={name: getattr(settings, name) for name in SETTINGS},
        models=settings.AGENTCHAT_MODELS,
        prices={model: list(map(str, pair)) for model, pair in settings.AGENTCHAT_PRICES.items()},
        profiles=[{name: getattr(p, name) for name in _OF_A_PROFILE} for p in stored],
        providers=_providers(owner.pk) if has_providers else [],
    )


def _providers(user_id: int) -> list[Json]:
    connections = Connection.objects.usable_by(user_id).select_related("provider")
    return [
        {
            "name": connection.provider.name,
            "categories": connection.provider.categories,
            "trust_read_only": connection.provider.trust_read_only,
            "tools": json.loads(connection.tools),
        }
        for connection in connections.order_by("provider__name")
    ]
