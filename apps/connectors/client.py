"""The adapter to the MCP SDK. Importing it takes over a second."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import mcp
from mcp import types
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from apps.connectors import catalogue, oauth, results, transports
from apps.connectors.targets import SessionExpired, SignInRefused, Target
from apps.text import shorten
from apps.text.redaction import Redactor
from apps.tools.base import Result

MAX_PAGES = 200
_MAX_EXPLANATION = 1000
_AS_LISTED = "agentchat/tools"

transports.tolerate_broken_text()


class Client:
    """Enter `sdk` to connect. Results never hold the credential; pass errors through `explain`."""

    def __init__(
        self, target: Target, on_change: Callable[[], None], on_exit: Callable[[], None]
    ) -> None:
        self._name, self._on_change = target.name, on_change
        self._secrets: set[str] = set()
        self._hide(target.credential, target.oauth.client_secret if target.oauth else "")
        self._stderr = transports.Stderr()
        self.sdk = mcp.Client(
            transports.over_http(target, oauth.Login(target, self._hide) if target.oauth else None)
            if target.url
            else transports.over_stdio(target, self._stderr, on_exit),
            message_handler=self._on_message,
            middleware=[_set_tools_aside],
            validate_tool_results=False,
        )

    async def list_tools(self) -> catalogue.Catalogue:
        listed: list[Any] = []
        cursor = None
        for _ in range(MAX_PAGES):
            # An empty cursor is valid. But some servers mean "no more" by it, and then answer it
            # with an error or with the first page again.
            try:
                page = await self.sdk.list_tools(cursor=cursor)
            except MCPError as error:
                if cursor != "" or isinstance(error, ConnectionClosedError):
                    raise
                break
            tools = (page.meta or {})[_AS_LISTED]
            is_nothing_new = all(tool in listed for tool in tools)
            if cursor == "" and is_nothing_new and (tools or not page.next_cursor):
                break
            listed += tools
            if (cursor := page.next_cursor) is None or len(listed) > catalogue.MAX_TOOLS:
                break
        return catalogue.build(self._name, listed, self._redactor, self.sdk.instructions or "")

    async def call(
        self, name: str, arguments: dict[str, Any], on_progress: Callable[[], None]
    ) -> Result:
        """Return the server's answer, even if it is an error. Raise only if there is no answer."""

        async def progressed(progress: float, total: float | None, message: str | None) -> None:
            on_progress()

        try:
            # Not `mcp.Client.call_tool`, which sends some calls a second time.
            answer = await self.sdk.session.call_tool(
                name, arguments, progress_callback=progressed, allow_input_required=True
            )
        except SessionNotFoundError:
            raise SessionExpired(f"{self._name} no longer knows its session (HTTP 404).") from None
        except ConnectionClosedError as error:
            if isinstance(error.__cause__, transports.NotAuthorized):
                raise SignInRefused(self.explain(error)) from None
            raise
        except MCPError as error:
            return Result(self.explain(error), is_error=True)
        if isinstance(answer, types.CallToolResult):
            return await asyncio.to_thread(results.to_result, answer, self._redactor)
        return Result(f"{self._name} asked for further input, which can’t be given here.", True)

    async def subscribe(self) -> None:
        """Subscribe to changes of the tool list. Older servers send them with no subscription."""
        with suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
            async with self.sdk.listen(tools_list_changed=True) as changes:
                async for _ in changes:
                    self._on_change()

    def explain(self, error: BaseException) -> str:
        return shorten(self._redactor.text(f"{self._name} {_cause(error)}."), _MAX_EXPLANATION)

    def stderr_tail(self) -> str:
        lines = self._redactor.text("\n".join(self._stderr.lines()[-5:]))
        return f" It wrote:\n{shorten(lines, _MAX_EXPLANATION)}" if lines else ""

    def _hide(self, *secrets: str) -> None:
        self._secrets.update(secrets)
        self._redactor = Redactor(*self._secrets)

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._on_change()


async def _set_tools_aside(message: Any, call_next: Any) -> dict[str, Any]:
    """Pass the real tools in `_meta`, since the SDK would refuse a whole page for one bad tool."""
    result: dict[str, Any] = await call_next(message)
    if message.method != "tools/list" or not isinstance(listed := result.get("tools"), list):
        return result
    outlines = [outline for tool in listed if (outline := _outline(tool))]
    return result | {"tools": outlines, "_meta": {_AS_LISTED: listed}}


def _outline(tool: object) -> dict[str, Any] | None:
    """Return only the parts of a tool that the SDK needs for its request headers."""
    match tool:
        case {"name": str(name), "inputSchema": {"properties": dict(properties)}}:
            parts = {key: part for key, part in properties.items() if isinstance(part, dict)}
            return {"name": name, "inputSchema": {"type": "object", "properties": parts}}
    return None


def _cause(error: BaseException) -> str:
    match error:
        case BaseExceptionGroup():
            return _cause(error.exceptions[0])
        case ConnectionClosedError(__cause__=transports.BadStatus() as status):
            return str(status)
        case ConnectionClosedError(__cause__=Exception() as cause):
            return f"can’t be reached ({type(cause).__name__})"
        case ConnectionClosedError() | SessionNotFoundError():
            return "closed the connection"
        # These errors quote an excerpt of the answer, and a cut credential can't be redacted.
        case MCPError(code=types.PARSE_ERROR) | ValidationError():
            return "sent an answer that is not valid MCP"
        case MCPError():
            return f"answered with an error: {error.message.rstrip('.')}"
        case OSError(strerror=str(reason)):
            return f"could not be started: {reason}"
    return f"failed ({type(error).__name__})"
