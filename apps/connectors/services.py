"""Connecting users to providers. These wait for the provider: call them from a request's thread."""

import shutil
from contextlib import suppress

from django.db import transaction

from apps.accounts.encryption import encrypt
from apps.accounts.models import User
from apps.connectors import background, pool, targets
from apps.connectors.models import Connection, Provider
from apps.connectors.targets import Unreachable
from apps.errors import Refusal

MIN_CREDENTIAL = 8
MAX_CREDENTIAL = 4000

_HOW_TO_REACH = ("enabled", "url", "command", "environment", "credential_name", "credential_scheme")


def connect(user: User, provider: Provider, pasted: str) -> None:
    """Store the credential, encrypted, if the provider lists its tools for it."""
    credential = _credential(provider, pasted) if provider.credential_name else ""
    target = targets.build(provider, user.pk, credential)
    catalogue = background.submit(pool.reopen(target)).result()
    fields = targets.fields_of(catalogue) | {"encrypted_credential": encrypt(credential)}
    Connection.objects.update_or_create(user=user, provider=provider, defaults=fields)


def refresh(connection: Connection) -> None:
    """List the tools again, in a fresh session. A failure becomes the connection's state."""
    try:
        background.submit(pool.reopen(targets.of(connection))).result()
    except Unreachable as problem:
        Connection.objects.filter(pk=connection.pk).update(problem=str(problem))


def disconnect(connection: Connection) -> None:
    """Forget the credential, close the session, and delete what its command kept."""
    connection.delete()
    _forget(connection.provider_id, connection.user_id)


def save_provider(provider: Provider) -> None:
    """If the way to the server changes, close its sessions and list each user's tools again."""
    fields = {name: getattr(provider, name) for name in _HOW_TO_REACH}
    changed = Provider.objects.filter(pk=provider.pk).exclude(**fields).exists()
    provider.save()
    if changed:
        transaction.on_commit(lambda: background.submit(_relist(provider.pk)))


def delete_provider(provider: Provider) -> None:
    provider_id = provider.pk
    provider.delete()
    transaction.on_commit(lambda: _forget(provider_id))


def _credential(provider: Provider, pasted: str) -> str:
    label, credential = provider.credential_label, pasted.strip()
    if scheme := provider.credential_scheme:
        credential = credential.removeprefix(f"{scheme} ").strip()
    # A shorter one couldn't be told from ordinary text, to be taken out of results.
    if not MIN_CREDENTIAL <= len(credential) <= MAX_CREDENTIAL:
        raise Refusal(f"{label}: Enter {MIN_CREDENTIAL} to {MAX_CREDENTIAL:,} characters.")
    if not credential.isprintable():
        raise Refusal(f"{label}: It holds a line break or an invisible character. Copy it again.")
    if provider.url and not credential.isascii():
        raise Refusal(f"{label}: It is sent in a header, so it can hold only ASCII characters.")
    return credential


def _forget(provider_id: int, user_id: int | None = None) -> None:
    background.submit(pool.close(provider_id, user_id)).result()
    shutil.rmtree(targets.home(provider_id, user_id), ignore_errors=True)


async def _relist(provider_id: int) -> None:
    """List the tools for one user at a time, so that one edit doesn't start many processes."""
    await pool.close(provider_id)
    users = Connection.objects.filter(provider=provider_id).values_list("user", flat=True)
    for user_id in await targets.off_loop(lambda: list(users)):
        with suppress(Unreachable):
            target = await targets.off_loop(targets.find, provider_id, user_id)
            await pool.reopen(target, keep=False)
