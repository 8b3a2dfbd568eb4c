"""The way to the model: an Anthropic API key, or a cloud."""

import os

from asgiref.sync import async_to_sync
from django.conf import settings

from apps import llm
from apps.accounts.encryption import decrypt, encrypt
from apps.errors import Refusal
from apps.installation.models import Installation
from apps.llm import cloud_settings


def api_key() -> str:
    """Return the key in use, or "". The environment wins over the set-up page.

    A cloud needs no key. Its name stands in for one, and is never sent.
    """
    if settings.AGENTCHAT_CLOUD:
        return f"[credentials for {settings.AGENTCHAT_CLOUD}]"
    return settings.ANTHROPIC_API_KEY or decrypt(Installation.current().encrypted_api_key)


def cloud() -> llm.Cloud | None:
    name, ids = settings.AGENTCHAT_CLOUD, settings.AGENTCHAT_CLOUD_MODELS
    return llm.Cloud(name, tuple(ids.items())) if name else None


def cloud_secrets() -> list[str]:
    return [os.environ.get(name, "") for name in cloud_settings.SECRETS]


def shared_client(key: str) -> llm.Client:
    base_url, workspace_id = settings.ANTHROPIC_BASE_URL, settings.ANTHROPIC_WORKSPACE_ID
    return llm.shared_client(key, base_url or None, workspace_id, cloud())


def save_api_key(pasted: str) -> None:
    """Store the key, encrypted, if the service accepts it."""
    key = pasted.rpartition("ANTHROPIC_API_KEY=")[2].strip().strip("'\"")
    try:
        async_to_sync(_check)(key)
    except llm.ModelError as error:
        # Whoever saves a key is the administrator that other users are told to ask.
        said = str(error).replace("Ask an administrator to", "Please")
        raise Refusal(f"The key was not saved. {said}") from None
    Installation.objects.update_or_create(pk=1, defaults={"encrypted_api_key": encrypt(key)})


async def _check(key: str) -> None:
    client = llm.Client(
        key, settings.ANTHROPIC_BASE_URL or None, workspace_id=settings.ANTHROPIC_WORKSPACE_ID
    )
    try:
        await client.check_key(settings.AGENTCHAT_MODEL)
    finally:
        await client.aclose()
