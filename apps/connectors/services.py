"""Connecting users to providers. These wait for the provider: call them from a request's thread."""

import shutil
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from apps.accounts.encryption import encrypt
from apps.accounts.models import User
from apps.connectors import background, grants, pool, targets
from apps.connectors.models import Connection, OAuthRecord, Provider
from apps.connectors.targets import CONNECT_AGAIN, Target, Unreachable
from apps.errors import Refusal

MIN_CREDENTIAL = 8
MAX_CREDENTIAL = 4000

_WHOSE_TOKENS = ("url", "oauth", "oauth_issuer", "oauth_client_id")
_HOW_TO_REACH = (
    *_WHOSE_TOKENS,
    *("enabled", "command", "environment", "credential_name", "credential_scheme"),
)
_Grant = tuple[Target, grants.Removed]


def connect(user: User, provider: Provider, pasted: str) -> None:
    """Store the credential, encrypted, if the provider lists its tools for it."""
    credential = _credential(provider, pasted) if provider.credential_name else ""
    target = targets.build(provider, user.pk, credential)
    catalogue = background.submit(pool.reopen(target)).result()
    fields = targets.fields_of(catalogue) | {"encrypted_credential": encrypt(credential)}
    Connection.objects.update_or_create(user=user, provider=provider, defaults=fields)


def start_sign_in(user: User, provider: Provider, browser: str, redirect_uri: str) -> str:
    """Return the provider's sign-in page. Only this user and `browser` can finish from there."""
    from apps.connectors import oauth  # The SDK is slow to import.

    target = targets.build(provider, user.pk)
    return background.submit(oauth.start(target, browser, redirect_uri)).result()


def finish_sign_in(user: User, provider: Provider, browser: str, callback_url: str) -> None:
    """Store the tokens and list the tools. If listing fails, Disconnect can still revoke them."""
    from apps.connectors import oauth

    if not provider.oauth:
        raise Refusal(f"{provider} doesn’t use OAuth.")
    target = targets.build(provider, user.pk)
    background.submit(oauth.finish(target, browser, callback_url)).result()
    refresh(Connection.objects.get_or_create(user=user, provider=provider)[0])


def refresh(connection: Connection) -> None:
    """List the tools again, in a fresh session. A failure becomes the connection's state."""
    try:
        background.submit(pool.reopen(targets.of(connection))).result()
    except Unreachable as problem:
        Connection.objects.filter(pk=connection.pk).update(problem=str(problem))


def disconnect(connection: Connection) -> bool:
    """Forget the credential, close the session, and delete what its command kept.

    Return False if OAuth tokens were deleted, but the server didn't confirm that it revoked them.
    """
    provider, user_id = connection.provider, connection.user_id
    connection.delete()
    _forget(provider.pk, user_id)
    if not provider.oauth:
        return True
    revoked = background.submit(_revoke(targets.build(provider, user_id))).result()
    provider.oauth_records.filter(user=user_id).delete()
    return revoked


def sign_out_everywhere(user: User) -> None:
    """Delete the user's OAuth tokens, and revoke them after the commit.

    It waits for that, since the caller may be a script that is about to end.
    """
    ended: list[_Grant] = []
    for provider in Provider.objects.filter(oauth_records__user=user).distinct():
        ended += _take_grants(provider, provider.oauth_records.filter(user=user))
        provider.connections.filter(user=user).update(problem=f"{provider} {CONNECT_AGAIN}.")
    if ended:
        transaction.on_commit(lambda: background.submit(_revoke_each(ended)).result(), robust=True)


@receiver(pre_delete, sender=User)
def _sign_out_deleted(instance: User, **_: object) -> None:
    sign_out_everywhere(instance)


def save_provider(provider: Provider) -> None:
    """If the way to the server changes, close its sessions and list each user's tools again."""
    old = Provider.objects.filter(pk=provider.pk).first() or provider
    changed = {name for name in _HOW_TO_REACH if getattr(old, name) != getattr(provider, name)}
    provider.save()
    if changed.intersection(_WHOSE_TOKENS):
        _end_grants(old)
        if provider.oauth:
            provider.connections.update(problem=f"{provider} {CONNECT_AGAIN}.")
    if changed:
        transaction.on_commit(lambda: background.submit(_relist(provider.pk)))


def delete_provider(provider: Provider) -> None:
    provider_id = provider.pk
    _end_grants(provider)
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


def _end_grants(provider: Provider) -> None:
    """Delete every user's tokens now, and revoke them after the commit, without waiting."""
    if ended := _take_grants(provider, provider.oauth_records.all()):
        transaction.on_commit(lambda: background.submit(_revoke_each(ended)))


def _take_grants(provider: Provider, records: QuerySet[OAuthRecord]) -> list[_Grant]:
    """Delete the records, and return what it takes to revoke their tokens."""
    by_user: dict[int, list[OAuthRecord]] = {}
    for record in records:
        by_user.setdefault(record.user_id, []).append(record)
    records.delete()
    if not provider.oauth:
        return []
    return [(targets.build(provider, user), grants.Removed(own)) for user, own in by_user.items()]


async def _revoke_each(ended: list[_Grant]) -> None:
    for target, store in ended:
        await _revoke(target, store)


async def _revoke(target: Target, store: grants.Removed | None = None) -> bool:
    from apps.connectors import oauth

    return await oauth.revoke(target, store)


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
