"""A mock of the Anthropic Messages API, scripted by the newest user text that has `mock:`.

`mock: deltas=200 rate=50 delay=0.1 tag=a` streams paced deltas, each `SEQ@SENT_US;`, in paragraphs.
`mock: rounds=10` first asks for read_file in 10 successive rounds.
`mock: characters=10000 kind=prose rate=500` streams that much prose or code, 20 characters a delta.
`mock: plan=uneven` first proposes the uneven plan, as `sleep` commands.
`POST /log` returns the request log and clears it.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from typing import Any

from aiohttp import web

from benchmarks.common import HOST, MOCK_PORT, STEPS, now_us

Json = dict[str, Any]
LOG: list[Json] = []
CHUNK = 20
PROSE = "The handler reads the **port** from `settings`, and falls back to 8080 when unset. " * 4
CODE = "def total(prices):\n    return sum(price.cents for price in prices)  # in cents\n\n"


def read_script(messages: list[Json]) -> tuple[dict[str, str], int]:
    """Return the newest script and the number of tool results that follow it."""
    results = 0
    for message in reversed(messages):
        content = message["content"] if message["role"] == "user" else []
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            results += block["type"] == "tool_result"
            if "mock:" in block.get("text", ""):
                return dict(re.findall(r"(\w+)=([\w.-]+)", block["text"])), results
    return {}, results


def long_answer(script: dict[str, str]) -> list[str]:
    length, is_code = int(script.get("characters", 0)), script.get("kind") == "code"
    unit = CODE if is_code else f"{PROSE}\n\n"
    text = (unit * (length // len(unit) + 1))[:length]
    text = f"```python\n{text}\n```" if is_code else text
    return [text[start : start + CHUNK] for start in range(0, len(text), CHUNK)]


def uneven_plan() -> Json:
    steps = [
        {
            "id": name,
            "action": f"Sleep {seconds} s",
            "depends_on": needs,
            "calls": [{"tool": "execute_command", "arguments": {"command": f"sleep {seconds}"}}],
        }
        for name, (seconds, needs) in STEPS.items()
    ]
    return {"name": "agent_create_plan", "input": {"goal": "Sleep", "steps": steps}}


async def paced_text(script: dict[str, str], entry: Json) -> AsyncIterator[str]:
    loop = asyncio.get_running_loop()
    start, rate = loop.time() + float(script.get("delay", 0)), float(script.get("rate", "inf"))
    chunks = long_answer(script)
    for seq in range(len(chunks) or int(script.get("deltas", 1))):
        if (wait := start + seq / rate - loop.time()) > 0:
            await asyncio.sleep(wait)
        sent = now_us()
        entry.setdefault("first_us", sent)
        entry["deltas"] = seq + 1
        yield chunks[seq] if chunks else f"{seq}@{sent};" + (".\n\n" if seq % 25 == 24 else " ")


def sse(kind: str, **fields: object) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def size(value: object) -> int:
    return (
        len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()) if value else 0
    )


async def messages(request: web.Request) -> web.StreamResponse:
    arrived = now_us()
    raw = await request.read()
    body = json.loads(raw)
    script, results = read_script(body["messages"])
    entry: Json = {
        "tag": script.get("tag"),
        "arrived_us": arrived,
        "bytes": len(raw),
        "model": body["model"],
        "system_bytes": size(body.get("system")),
        "tools_bytes": size(body.get("tools")),
        "tools": {tool["name"]: size(tool) for tool in body.get("tools", [])},
        "cache_marks": raw.count(b'"cache_control"'),
        "stream": bool(body.get("stream")),
    }
    LOG.append(entry)
    calls_tool = results < int(script.get("rounds", "plan" in script))
    stop = {"stop_reason": "tool_use" if calls_tool else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 10, "output_tokens": 10}
    head = {
        "id": f"msg_{arrived}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "usage": usage,
    }
    call = {
        "type": "tool_use",
        "id": f"toolu_{arrived}",
        "name": "read_file",
        "input": {"path": "note.txt"},
        **(uneven_plan() if "plan" in script else {}),
    }

    if not body.get("stream"):
        block = (
            call
            if calls_tool
            else {"type": "text", "text": "".join([t async for t in paced_text(script, entry)])}
        )
        entry["done_us"] = now_us()
        return web.json_response({**head, **stop, "content": [block]})

    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    try:
        await response.write(
            sse("message_start", message={**head, "content": [], "stop_reason": None})
        )
        if calls_tool:
            await response.write(
                sse("content_block_start", index=0, content_block={**call, "input": {}})
            )
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
            await response.write(sse("content_block_delta", index=0, delta=delta))
        else:
            await response.write(
                sse("content_block_start", index=0, content_block={"type": "text", "text": ""})
            )
            async for text in paced_text(script, entry):
                await response.write(
                    sse("content_block_delta", index=0, delta={"type": "text_delta", "text": text})
                )
        tail = (
            sse("content_block_stop", index=0)
            + sse("message_delta", delta=stop, usage=usage)
            + sse("message_stop")
        )
        await response.write_eof(tail)
    except ConnectionError:
        entry["aborted"] = True
    entry["done_us"] = now_us()
    return response


async def take_log(_: web.Request) -> web.Response:
    response = web.json_response(LOG)
    LOG.clear()
    return response


if __name__ == "__main__":
    app = web.Application(client_max_size=64 * 2**20)
    app.add_routes([web.post("/v1/messages", messages), web.post("/log", take_log)])
    web.run_app(app, host=HOST, port=MOCK_PORT, backlog=1024, access_log=None, print=None)
