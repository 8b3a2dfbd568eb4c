"""Who may see which provider. One that a user may not use is reported as missing."""

from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from apps.accounts.encryption import decrypt
from apps.accounts.models import User
from apps.connectors.models import Connection, Provider
from apps.connectors.targets import CONNECT_AGAIN
from apps.connectors.tools import ProviderTool, categories_of, for_user
from apps.errors import Missing


@dataclass(frozen=True)
class Standing:
    """One provider on a user's Connections page."""

    provider: Provider
    connection: Connection | None
    usable: bool
    tools: list[ProviderTool]

    @property
    def categories(self) -> list[str]:
        return sorted(categories_of(self.provider.name, self.provider.categories))

    @property
    def lacks_credential(self) -> bool:
        stored = self.connection.encrypted_credential if self.connection else ""
        return bool(self.provider.credential_name) and not decrypt(stored)

    @property
    def lacks_sign_in(self) -> bool:
        problem = self.connection.problem if self.connection else ""
        return self.provider.oauth and CONNECT_AGAIN in problem


def standings(user: User) -> list[Standing]:
    """Include connections that the user may no longer use, so that they can be removed."""
    usable = set(Provider.objects.usable_by(user.pk))
    own = Connection.objects.filter(user=user).select_related("provider")
    connections = {connection.provider: connection for connection in own}
    offered, found = for_user(user.pk), []
    for provider in sorted(usable | connections.keys(), key=str):
        tools = [tool for tool in offered if tool.provider == provider.name]
        found.append(Standing(provider, connections.get(provider), provider in usable, tools))
    return found


def provider(user: User, provider_id: int) -> Provider:
    if found := Provider.objects.usable_by(user.pk).filter(pk=provider_id).first():
        return found
    raise Missing("There is no such provider, or you may no longer use it.")


def redirect_uri(request: HttpRequest, provider_id: int) -> str:
    """The SDK fills in the hash, so that one issuer's code can't pass for another's."""
    path = reverse("provider_callback", args=[provider_id, "HASH"])
    uri = request.build_absolute_uri(settings.AGENTCHAT_URL + path)
    return "{issuer_hash}".join(uri.rsplit("HASH", 1))


def connection(user: User, provider_id: int) -> Connection:
    if found := Connection.objects.filter(user=user, provider=provider_id).first():
        return found
    raise Missing("You are not connected to this provider. Reload the page.")
