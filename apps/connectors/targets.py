"""All that it takes to open one user's session with one provider."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from apps.accounts.encryption import decrypt
from apps.connectors.errors import Unreachable
from apps.connectors.models import Connection, Provider


@dataclass(frozen=True)
class Target:
    """Compared by value: a session serves only the very target that it was opened for."""

    provider_id: int
    user_id: int
    name: str
    url: str
    command: list[str]
    variables: dict[str, str] = field(repr=False)
    credential_name: str
    credential_scheme: str
    credential: str = field(repr=False)

    @property
    def login(self) -> dict[str, str]:
        """The header or the variable that carries the credential."""
        value = f"{self.credential_scheme} {self.credential}".strip()
        return {self.credential_name: value} if self.credential_name else {}


def build(provider: Provider, user_id: int, credential: str) -> Target:
    if provider.credential_name and not credential:
        raise Unreachable(f"{provider} needs a credential. Enter it on the Connections page.")
    lines = (line.partition("=") for line in provider.environment.splitlines())
    return Target(
        provider_id=provider.pk,
        user_id=user_id,
        name=provider.name,
        url=provider.url,
        command=shlex.split(provider.command),
        variables={name.strip(): value.strip() for name, equals, value in lines if equals},
        credential_name=provider.credential_name,
        credential_scheme=provider.credential_scheme,
        credential=credential,
    )


def of(connection: Connection) -> Target:
    return build(connection.provider, connection.user_id, decrypt(connection.encrypted_credential))


def home(provider_id: int, user_id: int | None = None) -> Path:
    """A command's own folder, since servers keep logins in HOME. Without a user, all of them."""
    folder = Path(settings.AGENTCHAT_DATA_DIR, "providers", str(provider_id))
    return folder if user_id is None else folder / str(user_id)
