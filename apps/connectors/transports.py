"""The two ways to an MCP server: a command's pipes, and streamable HTTP."""

import asyncio
import json
import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from typing import Any

import anyio
import httpx2
from mcp import types
from mcp.client.oauth import Challenge
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from apps.connectors import targets
from apps.connectors.targets import Target
from apps.text import clean

MAX_EVENT_BYTES = 16 * 2**20
_STDERR_BYTES = 16_000
_STATUSES = {
    401: "refused the credential",
    403: "refused access",
    429: "is getting too many requests",
    502: "is down",
    503: "is down",
    504: "is down",
}

Streams = tuple[Any, Any]

# The SDK logs what servers send, in excerpts that can hold any part of a credential.
for _name in ("mcp", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class BadStatus(httpx2.RequestError):
    """As a network error it fails one request, and reaches the caller as the cause."""


class NotAuthorized(BadStatus):
    """A request was not sent for want of an OAuth token, or was refused for its token."""


class Stderr(asyncio.Protocol):
    """The end of what a command wrote to stderr. It stays in memory, as it may hold a secret."""

    def __init__(self) -> None:
        self._tail = b""

    def data_received(self, data: bytes) -> None:
        self._tail = (self._tail + data)[-_STDERR_BYTES:]

    def lines(self) -> list[str]:
        lines = self._tail.decode(errors="replace").strip().splitlines()
        # A line that was cut could begin in the middle of the credential.
        return lines[1:] if len(self._tail) == _STDERR_BYTES else lines


def tolerate_broken_text() -> None:
    """Have both transports read half a surrogate pair, or a byte that isn't UTF-8, as U+FFFD.

    Servers send these when they cut a string short, and the SDK then refuses the whole message.
    It has no hook before parsing, so this wraps the parser that its transports share.
    """
    adapter: Any = types.jsonrpc_message_adapter
    parse = adapter.validate_json

    def parse_leniently(data: str | bytes, **options: Any) -> Any:
        try:
            return parse(data, **options)
        except ValueError as error:
            try:
                value = json.loads(data if isinstance(data, str) else data.decode(errors="replace"))
            except (ValueError, RecursionError):
                raise error from None
            return parse(clean(json.dumps(value, ensure_ascii=False)), **options)

    adapter.validate_json = parse_leniently


@asynccontextmanager
async def over_stdio(
    target: Target, stderr: Stderr, on_exit: Callable[[], None]
) -> AsyncIterator[Streams]:
    home = targets.home(target.provider_id, target.user_id)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The SDK adds only PATH, USER, LOGNAME, SHELL and TERM.
    variables = {"HOME": str(home), **target.variables, **target.login}
    program, *arguments = target.command
    parameters = StdioServerParameters(command=program, args=arguments, env=variables, cwd=home)
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "w") as sink:
        pipe, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: stderr, source)
        with closing(pipe):
            async with (
                stdio_client(parameters, sink) as (read, write),
                _watched(read, on_exit) as r,
            ):
                yield r, write


@asynccontextmanager
async def _watched(messages: Any, on_end: Callable[[], None]) -> AsyncIterator[Any]:
    """Call `on_end` when the server exits. The SDK would notice only by failing the next call."""
    send, receive = anyio.create_memory_object_stream[Any]()

    async def relay() -> None:
        with send:
            async for message in messages:
                await send.send(message)
        on_end()

    with receive:
        async with anyio.create_task_group() as group:
            group.start_soon(relay)
            yield receive
            group.cancel_scope.cancel()


@asynccontextmanager
async def over_http(target: Target, auth: httpx2.Auth | None) -> AsyncIterator[Streams]:
    """The SDK follows a redirect only within the origin, so the credential stays there."""
    hooks = {"response": [_check_status_unless_challenged if auth else _check_status]}
    # Callers set their own deadlines, and a stream of notifications has none.
    async with (
        httpx2.AsyncClient(
            headers=target.login, auth=auth, timeout=None, event_hooks=hooks
        ) as http,
        streamable_http_client(
            target.url,
            http_client=http,
            max_sse_event_size=MAX_EVENT_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


async def _check_status_unless_challenged(response: httpx2.Response) -> None:
    """Hooks run first, so let a refused token through to the login, which refreshes it."""
    if not Challenge.from_response(response, str(response.url)):
        await _check_status(response)


async def _check_status(response: httpx2.Response) -> None:
    """Name the cause, which the SDK doesn't. Older servers may give its probe any status."""
    is_probe = response.request.headers.get("mcp-method") == "server/discover"
    if (meaning := _STATUSES.get(response.status_code)) and not is_probe:
        raise BadStatus(f"{meaning} (HTTP {response.status_code})")
