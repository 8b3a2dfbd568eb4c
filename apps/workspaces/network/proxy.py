"""An HTTP proxy for one command, which connects only to the hosts of its policy."""

import asyncio
import base64
import os
import socket
from collections.abc import Coroutine
from contextlib import ExitStack, closing, suppress
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import h11

from apps.errors import Refusal
from apps.proxies import proxy_url
from apps.workspaces.network.hosts import Host, Policy, is_private

MAX_CONNECTIONS = 256
"""At once. Further ones wait for their turn."""
MAX_REFUSALS_KEPT = 20
_CHUNK_BYTES = 2**18
_NOT_PASSED_ON = (b"host", b"connection", b"proxy-connection", b"proxy-authorization", b"upgrade")
_CLOSE = (b"Connection", b"close")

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


class Proxy:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.refused: dict[str, bool] = {}
        """The hosts that were refused, each with whether only the operator can allow it."""

    async def serve(self, listener: socket.socket, *loopback: socket.socket) -> None:
        """Serve until cancelled. Each of `loopback` leads to the same port of this server."""
        async with asyncio.TaskGroup() as group:
            for each in (listener, *loopback):
                port = None if each is listener else each.getsockname()[1]
                group.create_task(self._accept(each, port, group))

    async def _accept(
        self, listener: socket.socket, port: int | None, group: asyncio.TaskGroup
    ) -> None:
        slots = asyncio.Semaphore(MAX_CONNECTIONS)
        with listener:
            listener.setblocking(False)
            while await slots.acquire():
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
                task = group.create_task(self._serve_one(connection, port))
                task.add_done_callback(lambda _: slots.release())

    async def _serve_one(self, connection: socket.socket, loopback_port: int | None) -> None:
        with suppress(OSError, h11.ProtocolError), connection, ExitStack() as opened:
            client = Stream(*await asyncio.open_connection(sock=connection.dup()))
            opened.enter_context(closing(client.writer))
            if loopback_port:
                server = await _connect(["127.0.0.1", "::1"], loopback_port)
                opened.enter_context(closing(server.writer))
                await _tunnel(client, server)
            else:
                await self._answer(_Peer(client, h11.SERVER), opened)

    async def _answer(self, client: "_Peer", opened: ExitStack) -> None:
        """Serve one request. A second on the same connection could name another host."""
        if not isinstance(request := await client.receive(), h11.Request):
            return None
        is_tunnel = request.method == b"CONNECT"
        try:
            host = _target(request)
            addresses = await self._checked_addresses(host)
            upstream = _upstream("https" if is_tunnel else "http", host)
            stream = await (upstream.connect() if upstream else _connect(addresses, host.port))
        except Refusal as refusal:
            return await client.refuse(403, str(refusal))
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error) or "it did not answer"
            return await client.refuse(502, f"The host could not be reached: {cause}.")
        opened.enter_context(closing(stream.writer))
        passing_on = _open_tunnel if is_tunnel else _forward
        return await passing_on(request, host, client, _Peer(stream, h11.CLIENT), upstream)

    async def _checked_addresses(self, host: Host) -> list[str]:
        """Look up an allowed host. Refuse any other first, since a DNS query can leak data."""
        if self.policy.operator_allows(host):
            return await _look_up(host)
        if not host.is_plainly_private:
            if not self.policy.project_allows(host):
                raise self._refusal(host, needs_operator=False)
            addresses = await _look_up(host)
            if not any(map(is_private, addresses)):
                return addresses
        raise self._refusal(host, needs_operator=True)

    def _refusal(self, host: Host, *, needs_operator: bool) -> Refusal:
        if len(self.refused) < MAX_REFUSALS_KEPT:
            self.refused[str(host.as_entry())] = needs_operator
        why = "is a private address" if needs_operator else "is not an allowed host"
        return Refusal(f"{host.as_entry()} {why}.")


class _Peer:
    """One end of an exchange in HTTP/1.1."""

    def __init__(self, stream: Stream, our_role: type[h11.CLIENT | h11.SERVER]) -> None:
        self.stream = stream
        self.http = h11.Connection(our_role)

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.stream.reader.read(_CHUNK_BYTES))
        return event

    async def send(self, *events: h11.Event) -> None:
        for event in events:
            self.stream.writer.write(self.http.send(event) or b"")
        await self.stream.writer.drain()

    async def refuse(self, status: int, text: str) -> None:
        """The text is the status line too, which is all that programs show of a failed tunnel."""
        line = f"agentchat: {text}".encode("ascii", "replace")
        head = h11.Response(status_code=status, reason=line, headers=[_CLOSE])
        await self.send(head, h11.Data(line + b"\n"), h11.EndOfMessage())

    async def pass_message_to(self, other: "_Peer") -> None:
        """Pass on all that is left of one request or response."""
        while isinstance(event := await self.receive(), h11.Event):
            if isinstance(event, h11.Response | h11.InformationalResponse):
                last = [_CLOSE] if isinstance(event, h11.Response) else []
                headers = [*_passed_on(event), *last]
                event = type(event)(
                    status_code=event.status_code, reason=event.reason, headers=headers
                )
            await other.send(event)
            if isinstance(event, h11.EndOfMessage | h11.ConnectionClosed):
                return


def _target(request: h11.Request) -> Host:
    target = request.target.decode()
    if request.method != b"CONNECT" and not target.startswith("http://"):
        raise Refusal("This proxy takes CONNECT, and requests for http:// URLs.")
    authority = target.removeprefix("http://").partition("/")[0].partition("?")[0]
    name, port = Host.parse(authority.rpartition("@")[2])
    if name.startswith("*"):
        raise Refusal(f"{name} is a pattern, and not one host.")
    return Host(name, port or (443 if request.method == b"CONNECT" else 80))


def _passed_on(
    message: h11.Request | h11.Response | h11.InformationalResponse,
) -> list[tuple[bytes, bytes]]:
    # A message with both a length and chunks could be split differently by the next reader.
    is_chunked = any(name == b"transfer-encoding" for name, _ in message.headers)
    dropped = (*_NOT_PASSED_ON, b"content-length") if is_chunked else _NOT_PASSED_ON
    return [pair for pair in message.headers.raw_items() if pair[0].lower() not in dropped]


async def _forward(
    request: h11.Request, host: Host, client: _Peer, server: _Peer, upstream: Upstream | None
) -> None:
    authority = str(Host(host.name) if host.port == 80 else host)
    parts = urlsplit(request.target.decode())
    path = f"{parts.path or '/'}?{parts.query}" if parts.query else parts.path or "/"
    headers = [(b"Host", authority.encode()), *_passed_on(request), _CLOSE]
    if upstream:
        path, headers = f"http://{authority}{path}", headers + upstream.headers
    await server.send(h11.Request(method=request.method, target=path, headers=headers))
    await _while_sending(client.pass_message_to(server), server.pass_message_to(client))


async def _open_tunnel(
    request: h11.Request, host: Host, client: _Peer, server: _Peer, upstream: Upstream | None
) -> None:
    if upstream:
        headers = [(b"Host", str(host).encode()), *upstream.headers]
        head = h11.Request(method="CONNECT", target=str(host), headers=headers)
        await server.send(head, h11.EndOfMessage())
        answer = await server.receive()
        if not (isinstance(answer, h11.Response) and answer.status_code < 300):
            return await client.refuse(502, f"The server's own proxy would not connect to {host}.")
    await client.send(h11.Response(status_code=200, reason="Connected", headers=[]))
    server.stream.writer.write(client.http.trailing_data[0])
    client.stream.writer.write(server.http.trailing_data[0])
    return await _tunnel(client.stream, server.stream)


async def _tunnel(client: Stream, server: Stream) -> None:
    await _while_sending(_pipe(client, server), _pipe(server, client))


async def _pipe(source: Stream, target: Stream) -> None:
    try:
        while chunk := await source.reader.read(_CHUNK_BYTES):
            target.writer.write(chunk)
            await target.writer.drain()
    finally:
        if target.writer.can_write_eof():
            target.writer.write_eof()
        else:
            target.writer.close()


async def _while_sending(
    sending: Coroutine[Any, Any, None], receiving: Coroutine[Any, Any, None]
) -> None:
    """Run both directions until the answer has ended, which it may do before the request."""
    task = asyncio.create_task(sending)
    try:
        await receiving
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def _upstream(scheme: str, host: Host) -> Upstream | None:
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


async def _look_up(host: Host) -> list[str]:
    """Look a host up. One that can't be found has no addresses."""
    with suppress(socket.gaierror):
        loop = asyncio.get_running_loop()
        found = await loop.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
        return list(dict.fromkeys(str(entry[4][0]) for entry in found))
    return []


async def _connect(candidates: list[str], port: int | None) -> Stream:
    """Connect to the first of these addresses that answers. No name is looked up again."""
    failure = OSError("its name was not found")
    for address in candidates:
        try:
            async with asyncio.timeout(_SECONDS_PER_ADDRESS):
                return Stream(*await asyncio.open_connection(address, port))
        except OSError as error:
            failure = error
    raise failure
