"""The floor: a bare websocket relay. `relay.py raw|sdk|sdk-helper` picks how it reads the model."""

import json
import sys
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from aiohttp import web

from benchmarks.common import API_KEY, HOST, MOCK_URL, MODEL, SERVER_PORT


def request_for(prompt: str) -> dict[str, Any]:
    return {"model": MODEL, "max_tokens": 1024, "messages": [{"role": "user", "content": prompt}]}


async def read_raw(http: aiohttp.ClientSession, prompt: str) -> AsyncIterator[str]:
    async with http.post(
        f"{MOCK_URL}/v1/messages", json={**request_for(prompt), "stream": True}
    ) as response:
        async for line in response.content:
            if (
                line.startswith(b"data:")
                and (event := json.loads(line[5:]))["type"] == "content_block_delta"
            ):
                yield event["delta"]["text"]


async def read_sdk(client: Any, prompt: str) -> AsyncIterator[str]:
    async for event in await client.messages.create(**request_for(prompt), stream=True):
        if event.type == "content_block_delta":
            yield event.delta.text


async def read_sdk_helper(client: Any, prompt: str) -> AsyncIterator[str]:
    async with client.messages.stream(**request_for(prompt)) as stream:
        async for text in stream.text_stream:
            yield text


async def make_app(mode: str) -> web.Application:
    read = {"raw": read_raw, "sdk": read_sdk, "sdk-helper": read_sdk_helper}[mode]
    client: Any
    if mode == "raw":
        client = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
    else:
        from anthropic import AsyncAnthropic  # here, so that the raw relay's memory excludes it

        client = AsyncAnthropic(base_url=MOCK_URL, api_key=API_KEY)

    async def chat(request: web.Request) -> web.WebSocketResponse:
        ws = web.WebSocketResponse()
        await ws.prepare(request)
        async for message in ws:
            async for text in read(client, message.data):
                await ws.send_json({"text": text})
            await ws.send_json({"done": True})
        return ws

    async def page(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    app = web.Application()
    app.add_routes([web.get("/", page), web.get("/ws", chat)])
    return app


if __name__ == "__main__":
    web.run_app(
        make_app(sys.argv[1]),
        host=HOST,
        port=SERVER_PORT,
        backlog=1024,
        access_log=None,
        print=None,
    )
