"""Short ways to drive the adapter, over the wire or with bare events."""

import asyncio
from contextlib import aclosing

from apps.llm import Assembler, Client, Request

KEY = "sk-test-0123456789"
MODEL = "claude-sonnet-5-6"
TOOLS = [{"name": "read_file", "description": "Read.", "input_schema": {"type": "object"}}]


def user(content):
    return {"role": "user", "content": content}


def request(*messages, **options):
    return Request(MODEL, "Be brief.", TOOLS, list(messages) or [user("Hello")], **options)


def with_client(url, action, key=KEY, **options):
    async def run():
        async with aclosing(Client(key, url, **options)) as client:
            return await action(client)

    return asyncio.run(run())


def ask(model, *messages, assembler=None, **options):
    return with_client(
        model.url,
        lambda client: client.stream(request(*messages), assembler or Assembler()),
        **options,
    )


def history_after(reply):
    """The messages that go on from a reply to the default request, as the loop would send them."""
    from_model = [{"role": "assistant", "content": reply.blocks}] if reply.blocks else []
    results = [{"type": "tool_result", "tool_use_id": c.id, "content": "ok"} for c in reply.calls]
    return [user("Hello"), *from_model, user(results or "Go on.")]


class Ear:
    def __init__(self):
        self.heard = []

    def block(self, kind):
        self.heard.append(("block", kind))

    def text(self, chunk):
        self.heard.append(("text", chunk))

    def thinking(self, chunk):
        self.heard.append(("thinking", chunk))

    def all(self, what):
        return [value for kind, value in self.heard if kind == what]


def text(*pieces):
    return {"type": "text", "text": ""}, [{"type": "text_delta", "text": p} for p in pieces]


def thinking(thought, signature="signed"):
    deltas = [{"type": "thinking_delta", "thinking": thought}]
    if signature:
        deltas.append({"type": "signature_delta", "signature": signature})
    return {"type": "thinking", "thinking": ""}, deltas


def tool(*pieces, **fields):
    start = {"type": "tool_use", "id": "toolu_1", "name": "read_file", **fields}
    return start, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]


def events(*blocks, stop="end_turn", details=None):
    yield {"type": "message_start", "message": {"usage": {"input_tokens": 7}}}
    for index, (start, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "ping"}
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": stop, "stop_details": details}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 3}}
    yield {"type": "message_stop"}


def fed(stream, listener=None):
    assembler = Assembler(listener)
    for event in stream:
        assembler.feed(event)
    return assembler


def reply_to(*blocks, **ending):
    return fed(events(*blocks, **ending)).finish()
