"""A loopback server that speaks the streaming Messages API, and answers from the script."""

import json
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from apps.contexts.models import Json
from apps.demo import script
from apps.demo.dialogue import Call, Dialogue, Reply

_PIECE_CHARACTERS = 12


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, pause: float = 0.015) -> None:
        """`pause` is the seconds between pieces of text, so that a reply is seen to stream."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pause = pause
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = secrets.token_urlsafe()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_GET(self) -> None:
        self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        if self.headers["Authorization"] != f"Bearer {self.server.key}":
            self.send_error(HTTPStatus.UNAUTHORIZED)
            return
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = script.reply(Dialogue.of(body))
        # Stop closes the connection.
        with suppress(ConnectionError):
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in _events(body["model"], reply):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
                time.sleep(self.server.pause)

    def log_message(self, *_: object) -> None:
        """The terminal is for the link."""


def _events(model: str, reply: Reply) -> Iterator[Json]:
    usage = {"input_tokens": 0, "output_tokens": 0}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    for index, part in enumerate(reply):
        block, deltas = _call(part) if isinstance(part, Call) else _text(part)
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if any(isinstance(part, Call) for part in reply) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _text(text: str) -> tuple[Json, list[Json]]:
    pieces = (text[i : i + _PIECE_CHARACTERS] for i in range(0, len(text), _PIECE_CHARACTERS))
    return {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces]


def _call(call: Call) -> tuple[Json, list[Json]]:
    block = {"type": "tool_use", "id": _id("toolu"), "name": call.tool, "input": {}}
    return block, [{"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}]


def _id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"
