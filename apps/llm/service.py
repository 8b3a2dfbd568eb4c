"""The SDK behind plain JSON, with each of its failures turned into a ModelError.

Requests go through the SDK's `get` and `post`. Its typed methods would walk the whole history on
every call, and build a model for every event only for it to be turned back into JSON. Its event
decoder is left out too, for its cost per event.
"""

import json
import math
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import anthropic
import httpx2
from pydantic_core import PydanticSerializationError, from_json, to_json

from .assembler import Assembler
from .errors import TIMED_OUT, UNREADABLE, Complaint, ModelError, Transient, classify
from .request import Turn
from .transport import Transport
from .values import Json

CONNECT_SECONDS = 10
# Local servers take any key, and masking one such as "x" would only garble their messages.
_SHORTEST_SECRET = 8


class Service:
    """One key at one address. Nothing is retried, and no other credential is ever sent."""

    def __init__(
        self, api_key: str, base_url: str | None, read_seconds: float, workspace_id: str
    ) -> None:
        self._key = api_key.strip()
        self._base_url = base_url or None
        self._read_seconds = read_seconds
        self._secrets = [self._key]
        self._sdk: anthropic.AsyncAnthropic | None = None
        # The SDK would let ANTHROPIC_CUSTOM_HEADERS override the key, but not a request's headers.
        self._headers: dict[str, str | anthropic.Omit] = {
            "Authorization": f"Bearer {self._key}",
            "X-Api-Key": anthropic.omit,
        }
        self._workspace_id = workspace_id
        if workspace_id:
            self._headers["anthropic-workspace-id"] = workspace_id

    async def get(self, path: str) -> object:
        with self._translating():
            return await self._connect().get(
                path, cast_to=object, options={"headers": self._headers}
            )

    async def post(self, path: str, body: Json) -> object:
        with self._translating():
            return await self._post(path, body, options={"headers": self._headers})

    async def stream(self, path: str, body: Json, assembler: Assembler, beta: str = "") -> None:
        """Feed each event, an error event included. However it ends, the response is closed."""
        headers = self._headers | {"anthropic-beta": beta} if beta else self._headers
        with self._translating():
            stream = await self._post(
                path,
                body,
                options={"headers": headers},
                stream=True,
                stream_cls=anthropic.AsyncStream[Any],
            )
            assembler.request_id = stream.response.headers.get("request-id", "")
            async with stream:
                async for name, data in _events(stream.response.aiter_bytes()):
                    is_error = name == b"error"
                    assembler.feed(
                        self._error_event(data, assembler) if is_error else _decode(data)
                    )

    async def aclose(self) -> None:
        if self._sdk is not None:
            await self._sdk.close()

    async def _post(self, path: str, body: Json, **options: Any) -> Any:
        return await self._connect().post(path, cast_to=object, content=_encode(body), **options)

    def _connect(self) -> anthropic.AsyncAnthropic:
        """Made on first use, so that a bad setting fails a call like any other cause."""
        if self._sdk is None:
            self._sdk = self._new_sdk(
                timeout=anthropic.Timeout(self._read_seconds, connect=CONNECT_SECONDS),
                max_retries=0,
                http_client=anthropic.DefaultAsyncHttpxClient(transport=Transport()),
            )
        return self._sdk

    def _new_sdk(self, **options: Any) -> anthropic.AsyncAnthropic:
        _check_settings(self._key, self._base_url, self._workspace_id)
        return anthropic.AsyncAnthropic(api_key=self._key, base_url=self._base_url, **options)

    def _read(
        self, body: object, status: int | None = None, wait: float | None = None
    ) -> Complaint:
        return Complaint.read(body, status, wait)

    def _classify(self, said: Complaint) -> ModelError:
        return classify(said)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except anthropic.APIStatusError as error:
            said = self._read(error.body, error.status_code, _retry_after(error.response.headers))
            # Not chained: the SDK's message quotes the server, which may have quoted the key.
            raise self._classify(self._masked(said, error.request_id)) from None
        except anthropic.APITimeoutError as error:
            raise Transient(TIMED_OUT) from error
        except (anthropic.APIConnectionError, httpx2.RequestError) as error:
            raise Transient(
                "The connection to the model service failed. If it keeps failing, "
                "ask an administrator to check the network and ANTHROPIC_BASE_URL."
            ) from error
        except (anthropic.APIError, json.JSONDecodeError, UnicodeError, RecursionError) as error:
            raise Transient(UNREADABLE) from error

    def _error_event(self, data: bytes, assembler: Assembler) -> Json:
        """Return an error in mid-stream, whatever its shape, as an event that is safe to store."""
        try:
            body = _decode(data)
        except json.JSONDecodeError:
            body = data.decode()
        said = self._masked(self._read(body), assembler.request_id)
        details = {"error_code": said.code, "paths": list(said.paths)}
        fields = {"type": said.kind, "message": said.message, "details": details}
        return {"type": "error", "error": fields, "request_id": said.request_id}

    def _masked(self, said: Complaint, request_id: str | None) -> Complaint:
        message = self._without_secrets(said.message)
        return replace(said, message=message, request_id=request_id or said.request_id)

    def _without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[the key]") if len(secret) >= _SHORTEST_SECRET else text
        return text


async def _events(chunks: AsyncIterator[bytes]) -> AsyncIterator[tuple[bytes, bytes]]:
    """Yield the name and the data of each server-sent event that has both."""
    name, data, unfinished, ended_in_cr = b"", [], [], False
    async for chunk in chunks:
        if ended_in_cr or b"\r" in chunk:  # lines may also end in CR, or in CR and LF
            chunk, ended_in_cr = chunk.removeprefix(b"\n" * ended_in_cr), chunk.endswith(b"\r")
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        unfinished.append(chunk)
        if b"\n" not in chunk:
            continue
        *lines, rest = b"".join(unfinished).split(b"\n")
        unfinished = [rest]
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line[5:])
            elif line.startswith(b"event:"):
                name = line[6:].strip()
            elif not line:
                if name and name != b"ping" and (whole := b"\n".join(data).strip()):
                    yield name, whole
                name, data = b"", []


def _decode(data: bytes) -> Any:
    try:
        return from_json(data)
    except ValueError:  # pydantic is the faster, but refuses half a surrogate pair
        return json.loads(data.decode())


def _encode(body: Json) -> bytes:
    rest = dict(body)
    messages = b",".join(map(_encode_turn, rest.pop("messages")))
    return b'%s,"messages":[%s]}' % (_to_json(rest)[:-1], messages)


def _encode_turn(turn: Json) -> bytes:
    if not isinstance(turn, Turn):
        return _to_json(turn)
    turn.encoded = turn.encoded or _to_json(turn)
    return turn.encoded


def _to_json(value: Json) -> bytes:
    try:
        return to_json(value)
    except PydanticSerializationError:  # a lone surrogate, or deep nesting
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        seconds = float(headers.get("retry-after", ""))
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


def _check_settings(key: str, url: str | None, workspace_id: str) -> None:
    if not key:
        raise ModelError("There is no API key. Ask an administrator to add one.")
    if not re.fullmatch(r"[!-~]+", key):
        raise ModelError(
            "The API key holds a space or a character that no key has. Copy and paste it again."
        )
    if url is not None and not _is_web_address(url):
        raise ModelError(
            "ANTHROPIC_BASE_URL is not an http or https address. "
            "Ask an administrator to correct it."
        )
    if not re.fullmatch(r"[!-~]*", workspace_id):
        raise ModelError(
            "ANTHROPIC_WORKSPACE_ID holds a space or a character that no id has. "
            "Ask an administrator to correct it."
        )


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_server = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_server and parts.scheme in ("http", "https") and url.isprintable()
