"""Opening a connection for a command: directly, or through the server's own proxy."""

import asyncio
import base64
import socket
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from apps.proxies import proxy_url
from apps.workspaces.network.hosts import Host

_SECONDS_PER_ADDRESS = 10


class Stream(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


class Upstream(NamedTuple):
    """The proxy that the server itself is behind."""

    name: str
    port: int
    uses_tls: bool
    headers: list[tuple[bytes, bytes]]

    async def connect(self) -> Stream:
        async with asyncio.timeout(_SECONDS_PER_ADDRESS):
            return Stream(*await asyncio.open_connection(self.name, self.port, ssl=self.uses_tls))


def upstream(scheme: str, host: Host) -> Upstream | None:
    if not (url := proxy_url(scheme, host.name, host.port)):
        return None
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise OSError("the address of the server's own proxy is not a valid URL") from None
    if parts.scheme not in ("http", "https"):
        raise OSError(f"the server's own proxy speaks {parts.scheme}, which is not supported")
    login = unquote(f"{parts.username}:{parts.password or ''}").encode()
    header = (b"Proxy-Authorization", b"Basic " + base64.b64encode(login))
    uses_tls = parts.scheme == "https"
    port = port or (443 if uses_tls else 80)
    return Upstream(parts.hostname or "", port, uses_tls, [header] if parts.username else [])


async def addresses(host: Host) -> list[str]:
    """Look a host up. One that can't be found has no addresses."""
    with suppress(socket.gaierror):
        loop = asyncio.get_running_loop()
        found = await loop.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
        return list(dict.fromkeys(str(entry[4][0]) for entry in found))
    return []


async def connect(candidates: list[str], port: int | None) -> Stream:
    """Connect to the first of these addresses that answers. No name is looked up again."""
    failure = OSError("its name was not found")
    for address in candidates:
        try:
            async with asyncio.timeout(_SECONDS_PER_ADDRESS):
                return Stream(*await asyncio.open_connection(address, port))
        except OSError as error:
            failure = error
    raise failure
