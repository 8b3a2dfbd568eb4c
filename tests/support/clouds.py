"""The three clouds' front doors on loopback. Each passes requests on to the stand-in."""

import base64
import json
import re
import struct
import urllib.error
import urllib.request
import zlib
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

from .hosts import Site

_PATHS = (
    r"/model/(?P<model>[^/]+)/invoke-with-response-stream",
    r"/v1/projects/shop/locations/eu/publishers/anthropic/models/(?P<model>[^/]+):streamRawPredict",
    r"/anthropic/v1/messages",
)


def front(standin):
    """`refusals` are the next answers, as a status and a body. `faults` end Bedrock's streams."""
    site = Site("127.0.0.1", _Handler)
    site.standin, site.refusals, site.faults, site.ids = standin, [], [], []
    return site


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        site, data = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/token":  # Google's, for a service account
            return self._answer(200, b'{"access_token": "from-google", "expires_in": 3600}')
        site.requests.append((self.path, self.headers, data))
        if site.refusals:
            status, body = site.refusals.pop(0)
            return self._answer(status, json.dumps(body).encode())
        route = next(filter(None, (re.fullmatch(path, self.path) for path in _PATHS)))
        body = json.loads(data)
        if route.groups():
            assert "model" not in body and body.pop("anthropic_version")
        site.ids.append(unquote(route["model"]) if route.groups() else body["model"])
        events = self._ask_the_standin(body | {"model": "claude-sonnet-5-6", "stream": True})
        if not self.path.startswith("/model/"):
            return self._answer(200, events, "text/event-stream")
        chunks = [
            {"bytes": base64.b64encode(e).decode()} for e in re.findall(rb"data: (.+)", events)
        ]
        frames = [_frame("event", "chunk", chunk) for chunk in chunks]
        if site.faults:
            frames[1:] = [_frame("exception", site.faults.pop(0), {"message": "Slow down."})]
        return self._answer(200, b"".join(frames), "application/vnd.amazon.eventstream")

    def _ask_the_standin(self, body):
        headers = {"x-api-key": "any", "anthropic-version": "2023-06-01"}
        url = f"{self.server.standin.url}/v1/messages"
        with urllib.request.urlopen(
            urllib.request.Request(url, json.dumps(body).encode(), headers)
        ) as got:
            return got.read()

    def _answer(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _frame(kind, name, payload):
    """One message of AWS's event stream."""
    fields = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH", len(key), key.encode(), 7, len(value)) + value.encode()
        for key, value in fields.items()
    )
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    whole = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + data
    return whole + struct.pack(">I", zlib.crc32(whole))
