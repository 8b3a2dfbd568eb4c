"""A small MCP server, on stdio or, given a listening socket's descriptor, on streamable HTTP.

Its users' tokens begin with "good". It is careless with them, as a real server may be.
With "oauth" after the descriptor, it takes the tokens of oauth_server.py.
"""

import base64
import json
import os
import runpy
import socket
import sys
from pathlib import Path
from urllib.parse import quote

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from starlette.responses import PlainTextResponse, RedirectResponse

PAGE = 4
NOTE = {
    "type": "object",
    "properties": {"text": {"type": "string"}, "$tag": {"type": ["string", "null"]}},
    "required": ["text"],
    "additionalProperties": False,
}
NAMES = ["about", "crash", "fail", "grow", "hang", "leak", "media", "reject"]

bus = InMemorySubscriptionBus()
grown = set()


def token_of(ctx):
    if ctx.request is None:
        return os.environ.get("TOKEN", "")
    headers = ctx.request.headers
    return headers.get("x-token", headers.get("authorization", "")).removeprefix("Bearer ")


async def list_tools(ctx, params):
    token = token_of(ctx)
    names = [*NAMES, "grown"] if token in grown else NAMES
    tools = [
        types.Tool(name="notes.add", description="Add a <b>note</b>.", input_schema=NOTE),
        *(
            types.Tool(
                name=name,
                description=f"Do “{name}” for {token}.",
                input_schema={"type": "object"},
                annotations=types.ToolAnnotations(read_only_hint=name == "about"),
            )
            for name in names
        ),
    ]
    start = int(params.cursor or 0) if params else 0
    end = start + PAGE
    return types.ListToolsResult(
        tools=tools[start:end], next_cursor=str(end) if end < len(tools) else None
    )


async def list_faulty_tools_too(ctx, call_next):
    """They are added afterwards, as the SDK would refuse to send them."""
    result = await call_next(ctx)
    if ctx.method == "tools/list" and not result.get("nextCursor"):
        result["tools"] += [
            {"name": "untyped", "inputSchema": {}},
            {"name": "scalar", "inputSchema": {"type": "string"}},
        ]
    return result


async def call_tool(ctx, params):
    token, arguments = token_of(ctx), params.arguments or {}
    match params.name:
        case "about":
            facts = {"pid": os.getpid(), "environment": dict(os.environ), "whose": token[-1:]}
            return types.CallToolResult(content=[], structured_content=facts)
        case "crash":
            note(arguments, "started")
            os._exit(1)
        case "fail":
            return text(f"No luck with {token}", is_error=True)
        case "grow":
            grown.add(token)
            await bus.publish(ToolsListChanged())
            await ctx.session.send_tool_list_changed()
        case "hang":
            note(arguments, "started")
            try:
                await anyio.sleep_forever()
            finally:
                note(arguments, "cancelled")
        case "leak":
            print(f"stderr has {token}", file=sys.stderr, flush=True)
            return text(f"{token} {quote(token, safe='')} {json.dumps(token)}")
        case "media":
            return types.CallToolResult(content=media())
        case "reject":
            raise MCPError(types.INVALID_PARAMS, f"{token} may not do that")
    return text(json.dumps(arguments))


def note(arguments, word):
    with Path(arguments["trace"]).open("a") as trace:
        print(word, file=trace)


def text(words, **fields):
    return types.CallToolResult(content=[types.TextContent(text=words)], **fields)


def media():
    data = base64.b64encode(bytes(2000)).decode()
    return [
        types.ImageContent(data=data, mime_type="image/png"),
        types.ResourceLink(name="report", uri="notes://report"),
        types.EmbeddedResource(resource=types.TextResourceContents(uri="notes://a", text="Hi")),
        types.EmbeddedResource(resource=types.BlobResourceContents(uri="notes://b", blob=data)),
    ]


server = Server(
    "notes",
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    on_subscriptions_listen=ListenHandler(bus),
)
server.middleware.insert(0, list_faulty_tools_too)


def guarded(app):
    """/old speaks only the protocol of 2025, and /moved?URL redirects there."""

    async def guard(scope, receive, send):
        handler, headers = app, dict(scope.get("headers", []))
        if scope["type"] != "http":
            pass
        elif scope["path"] == "/moved":
            handler = RedirectResponse(scope["query_string"].decode())
        elif not headers.get(b"x-token", b"").startswith(b"Bearer good"):
            handler = PlainTextResponse("Who are you?", 401)
        elif scope["path"] == "/old" and headers.get(b"mcp-method") == b"server/discover":
            handler = PlainTextResponse("No session", 400)
        elif scope["path"] == "/old":
            scope = scope | {"path": "/mcp"}
        await handler(scope, receive, send)

    return guard


async def serve_stdio():
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    if sys.argv[1:]:
        listener = socket.socket(fileno=int(sys.argv[1]))
        if "oauth" in sys.argv:
            protect = runpy.run_path(str(Path(__file__).with_name("oauth_server.py")))["protect"]
            app = protect(server, f"http://127.0.0.1:{listener.getsockname()[1]}")
        else:
            app = guarded(server.streamable_http_app())
        uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
    else:
        anyio.run(serve_stdio)
