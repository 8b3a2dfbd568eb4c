"""A mock of the Anthropic Messages API, scripted by the newest user text that has `mock:`.

`mock: deltas=200 rate=50 delay=0.1 tag=a` streams paced deltas, each `SEQ@SENT_US;`, in paragraphs.
`mock: rounds=10` first asks for read_file in 10 successive rounds.
`mock: characters=10000 kind=prose rate=500` streams that much prose or code, 20 characters a delta.
`mock: calls=3` first asks for the calls of a list, whose number `POST /calls` returned.
`POST /log` returns the request log and clears it.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from aiohttp import web

from benchmarks.common import HOST, MOCK_PORT, now_us

Json = dict[str, Any]
LOG: list[Json] = []
CALLS: list[list[tuple[str, Json]]] = []
CHUNK = 20
PROSE = "The handler reads the **port** from `settings`, and falls back to 8080 when unset. " * 4
CODE = "def total(prices):\n    return sum(price.cents for price in prices)  # in cents\n\n"


def read_script(messages: list[Json]) -> tuple[dict[str, str], int]:
    """Return the newest script and the number of tool results that follow it."""
    results = 0
    for message in reversed(messages):
        content = message["content"] if message["role"] == "user" else []
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        results += sum(block["type"] == "tool_result" for block in blocks)
        # The notes before a user's text can quote an earlier script.
        if scripts := [block["text"] for block in blocks if "mock:" in block.get("text", "")]:
            return dict(re.findall(r"(\w+)=([\w.-]+)", scripts[-1])), results
    return {}, results


def long_answer(script: dict[str, str]) -> list[str]:
    length, is_code = int(script.get("characters", 0)), script.get("kind") == "code"
    unit = CODE if is_code else f"{PROSE}\n\n"
    text = (unit * (length // len(unit) + 1))[:length]
    text = f"```python\n{text}\n```" if is_code else text
    return [text[start : start + CHUNK] for start in range(0, len(text), CHUNK)]


def calls_of(script: dict[str, str]) -> list[tuple[str, Json]]:
    if "calls" in script:
        return CALLS[int(script["calls"])]
    return [("read_file", {"path": "note.txt"})] * int(script.get("rounds", 0))


async def paced_text(script: dict[str, str], entry: Json) -> AsyncIterator[str]:
    loop = asyncio.get_running_loop()
    start, rate = loop.time() + float(script.get("delay", 0)), float(script.get("rate", "inf"))
    chunks = long_answer(script)
    for seq in range(len(chunks) or int(script.get("deltas", 1))):
        if (wait := start + seq / rate - loop.time()) > 0:
            await asyncio.sleep(wait)
        sent = now_us()
        entry.setdefault("first_us", sent)
        yield chunks[seq] if chunks else f"{seq}@{sent};" + (".\n\n" if seq % 25 == 24 else " ")


def sse(kind: str, **fields: object) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


def has_failed_call(message: Json) -> bool:
    blocks = message["content"]
    return isinstance(blocks, list) and any(block.get("is_error") for block in blocks)


async def messages(request: web.Request) -> web.StreamResponse:
    arrived = now_us()
    raw = await request.read()
    body = json.loads(raw)
    assert body["stream"], "Both sides must stream."
    script, results = read_script(body["messages"])
    entry: Json = {"tag": script.get("tag"), "arrived_us": arrived, "bytes": len(raw)}
    entry["failed_call"] = has_failed_call(body["messages"][-1])
    if not script:  # a timed request must not wait for this
        entry["prompt_bytes"] = size(body.get("system")) + size(body.get("tools"))
    LOG.append(entry)
    usage = {"input_tokens": 10, "output_tokens": 10}
    head = {"id": f"msg_{arrived}", "type": "message", "role": "assistant", "model": body["model"]}
    head |= {"usage": usage, "content": [], "stop_reason": None}

    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    with suppress(ConnectionError):
        await response.write(sse("message_start", message=head))
        if calls := calls_of(script)[results:]:
            name, arguments = calls[0]
            block = {"type": "tool_use", "id": f"toolu_{arrived}", "name": name, "input": {}}
            await response.write(sse("content_block_start", index=0, content_block=block))
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
            await response.write(sse("content_block_delta", index=0, delta=delta))
        else:
            block = {"type": "text", "text": ""}
            await response.write(sse("content_block_start", index=0, content_block=block))
            async for text in paced_text(script, entry):
                delta = {"type": "text_delta", "text": text}
                await response.write(sse("content_block_delta", index=0, delta=delta))
        stop = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
        await response.write_eof(
            sse("content_block_stop", index=0)
            + sse("message_delta", delta=stop, usage=usage)
            + sse("message_stop")
        )
    entry["done_us"] = now_us()
    return response


async def add_calls(request: web.Request) -> web.Response:
    CALLS.append(await request.json())
    return web.json_response(len(CALLS) - 1)


async def take_log(_: web.Request) -> web.Response:
    response = web.json_response(LOG)
    LOG.clear()
    return response


if __name__ == "__main__":
    app = web.Application(client_max_size=64 * 2**20)
    routes = {"/v1/messages": messages, "/calls": add_calls, "/log": take_log}
    app.add_routes(web.post(path, handler) for path, handler in routes.items())
    web.run_app(app, host=HOST, port=MOCK_PORT, backlog=1024, access_log=None, print=None)
