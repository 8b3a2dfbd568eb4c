"""Reading what a session needs from a Connection, and storing what the session finds out."""

import asyncio
import json
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from asgiref.sync import sync_to_async
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.accounts.encryption import decrypt
from apps.connectors.models import Connection, Provider
from apps.errors import Refusal

if TYPE_CHECKING:
    from apps.connectors.catalogue import Catalogue


P = ParamSpec("P")
T = TypeVar("T")

CONNECT_AGAIN = "needs a new sign-in. Connect again on the Connections page"


class Unreachable(Refusal):
    """The provider gave no usable answer. The text is free of the credential."""

    def __init__(self, text: str, *, may_have_acted: bool = False) -> None:
        super().__init__(text)
        self.may_have_acted = may_have_acted


class SessionExpired(Unreachable):
    """The server no longer knows the session, and so has done nothing with the call."""


class SignInRefused(Unreachable):
    """There was no token that the server accepts, and so it has done nothing with the call."""


@dataclass(frozen=True)
class OAuth:
    scopes: str
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)


@dataclass(frozen=True)
class Target:
    """All that a session is opened with. A session is reused only for an equal target."""

    provider_id: int
    user_id: int
    name: str
    url: str
    command: list[str]
    variables: dict[str, str] = field(repr=False)
    credential: str = field(repr=False)
    login: dict[str, str] = field(repr=False)
    """The header or the variable that carries the credential."""
    oauth: OAuth | None = None


def build(provider: Provider, user_id: int, credential: str = "") -> Target:
    if provider.credential_name and not credential:
        raise Unreachable(f"{provider} needs a credential. Enter it on the Connections page.")
    lines = (line.partition("=") for line in provider.environment.splitlines())
    login = f"{provider.credential_scheme} {credential}".strip()
    return Target(
        provider_id=provider.pk,
        user_id=user_id,
        name=provider.name,
        url=provider.url,
        command=shlex.split(provider.command),
        variables={name.strip(): value.strip() for name, equals, value in lines if equals},
        credential=credential,
        login={provider.credential_name: login} if provider.credential_name else {},
        oauth=_oauth(provider) if provider.oauth else None,
    )


def _oauth(provider: Provider) -> OAuth:
    secret = decrypt(provider.encrypted_client_secret)
    return OAuth(provider.oauth_scopes, provider.oauth_issuer, provider.oauth_client_id, secret)


def of(connection: Connection) -> Target:
    return build(connection.provider, connection.user_id, decrypt(connection.encrypted_credential))


def home(provider_id: int, user_id: int | None = None) -> Path:
    """Return one user's HOME for a command, which may keep logins there, or the parent of all."""
    folder = Path(settings.AGENTCHAT_DATA_DIR, "providers", str(provider_id))
    return folder if user_id is None else folder / str(user_id)


async def off_loop(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.shield(sync_to_async(function)(*args, **kwargs))


def find(provider_id: int, user_id: int) -> Target:
    connections = Connection.objects.usable_by(user_id).select_related("provider").defer("tools")
    if connection := connections.filter(provider=provider_id).first():
        return of(connection)
    raise Unreachable("This provider is no longer connected. See the Connections page.")


def fields_of(catalogue: "Catalogue") -> dict[str, Any]:
    return {
        "tools": json.dumps(catalogue.entries, ensure_ascii=False),
        "warnings": catalogue.warnings,
        "instructions": catalogue.instructions,
        "listed_at": timezone.now(),
        "problem": "",
    }


@transaction.atomic
def store(target: Target, fields: dict[str, Any]) -> None:
    """Update the connection, unless its provider or credential has changed since `target`."""
    rows = Connection.objects.filter(provider=target.provider_id, user=target.user_id)
    rows.select_related("provider").defer("tools").select_for_update(no_key=True).first()
    with suppress(Unreachable):
        if find(target.provider_id, target.user_id) == target:
            rows.update(**fields)
