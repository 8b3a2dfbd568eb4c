"""Who may see which provider. One that a user may not use looks like none at all."""

from dataclasses import dataclass

from apps.accounts.encryption import decrypt
from apps.accounts.models import User
from apps.connectors import tools
from apps.connectors.models import Connection, Provider
from apps.errors import Missing


@dataclass(frozen=True)
class Standing:
    """How one user stands with one provider."""

    provider: Provider
    connection: Connection | None
    usable: bool

    @property
    def categories(self) -> list[str]:
        return sorted(tools.categories_of(self.provider.name, self.provider.categories))

    @property
    def tools(self) -> tuple[tools.ProviderTool, ...]:
        return tools.of(self.connection) if self.connection and self.usable else ()

    @property
    def lacks_credential(self) -> bool:
        stored = self.connection.encrypted_credential if self.connection else ""
        return bool(self.provider.credential_name) and not decrypt(stored)


def standings(user: User) -> list[Standing]:
    """A connection outlasts the right to use it, so that its credential can still be removed."""
    usable = set(Provider.objects.usable_by(user.pk))
    own = Connection.objects.filter(user=user).select_related("provider")
    connections = {connection.provider: connection for connection in own}
    return [
        Standing(provider, connections.get(provider), provider in usable)
        for provider in sorted(usable | connections.keys(), key=str)
    ]


def provider(user: User, provider_id: int) -> Provider:
    if found := Provider.objects.usable_by(user.pk).filter(pk=provider_id).first():
        return found
    raise Missing("There is no such provider, or you may no longer use it.")


def connection(user: User, provider_id: int) -> Connection:
    if found := Connection.objects.filter(user=user, provider=provider_id).first():
        return found
    raise Missing("You are not connected to this provider. Reload the page.")
