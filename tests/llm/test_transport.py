"""The way to the service: proxies, certificates, line ends, and streams read in batches."""

import asyncio
import json
import socket
import socketserver
import threading
from http.client import parse_headers

import pytest

from apps.llm import Assembler, Transient, service, transport
from apps.llm.errors import UnknownRoute
from apps.proxies import proxy_url
from tests.llm.talk import events, request, text, user, with_client
from tests.support import Reply
from tests.support.gitserver import GitServer
from tests.support.radicaleserver import Site


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def stream_from(url, *messages, **options):
    return with_client(url, lambda c: c.stream(request(*messages), Assembler()), **options)


def not_found(environ, start_response):
    environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
    start_response("404 Not Found", [])
    return []


def test_requests_go_through_the_proxy_with_its_login(monkeypatch):
    logins = []
    with Site(not_found) as target, Site(not_found) as proxy:
        proxy.intercept = lambda environ: logins.append(environ["HTTP_PROXY_AUTHORIZATION"])
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//ada:se%20cret@"))
        with pytest.raises(UnknownRoute):
            stream_from(target.url)

    assert (proxy.requests, target.requests) == (["GET", "POST"], [])
    assert set(logins) == {"Basic YWRhOnNlIGNyZXQ="}


@pytest.mark.parametrize(
    ("entry", "host", "is_direct"),
    [
        ("corp.test", "model.corp.test", True),
        ("*.corp.test", "model.corp.test", True),
        ("a.test, *", "model.corp.test", True),
        ("https://model.corp.test", "model.corp.test", True),
        ("model.corp.test:8443", "model.corp.test", True),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("::1", "::1", True),
        ("model.corp.test:80", "model.corp.test", False),
        ("*.corp.test", "mycorp.test", False),
        ("10.0.0.0/8", "11.1.2.3", False),
        ("", "model.corp.test", False),
    ],
)
def test_no_proxy_is_read_as_other_programs_read_it(monkeypatch, entry, host, is_direct):
    monkeypatch.setenv("ALL_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", entry)

    assert proxy_url("https", host, 8443) == (None if is_direct else "http://proxy.test:3128")


def test_a_certificate_is_trusted_only_once_it_is_named(tmp_path, monkeypatch):
    with GitServer(tmp_path) as secure:
        with pytest.raises(Transient, match="connection"):
            with_client(secure.url("gateway"), lambda client: client.check_key("model"))
        assert not secure.requests

        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
        with_client(secure.url("gateway"), lambda client: client.window("model"))

    assert len(secure.requests) == 1


def test_a_login_in_the_address_is_sent():
    logins = []
    with Site(not_found) as gateway, pytest.raises(UnknownRoute):
        gateway.intercept = lambda environ: logins.append(environ["HTTP_AUTHORIZATION"])
        stream_from(gateway.url.replace("//", "//ada:secret@"))

    assert set(logins) == {"Basic YWRhOnNlY3JldA=="}


def test_a_server_that_never_reads_the_request_times_out(monkeypatch):
    monkeypatch.setattr(service, "CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as deaf, pytest.raises(Transient, match="in time"):
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        stream_from(url, user("x" * 20_000_000), read_seconds=0.1)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_events_are_the_same_however_lines_end_and_bytes_are_cut(line_end, size):
    sent = list(events(text("Grüße, ", "Ada.")))
    body = ": a comment\n\n"
    for event in sent:
        in_two_lines = json.dumps(event, ensure_ascii=False).replace("{", "{\ndata:", 1)
        body += f"event: {event['type']}\ndata: {in_two_lines}\n\n"
    data = body.replace("\n", line_end).encode()

    async def chunks():
        for start in range(0, len(data), size):
            yield data[start : start + size]

    async def read():
        return [json.loads(data) async for _, data in service._events(chunks())]

    assert asyncio.run(read()) == [event for event in sent if event["type"] != "ping"]


def test_streams_that_pause_between_reads_lose_nothing(model, monkeypatch):
    monkeypatch.setattr(transport, "QUIET_STREAMS", -5)
    monkeypatch.setattr(transport, "_READS_WITHOUT_PAUSE", 0)
    long = " ".join(map(str, range(2000)))
    model.say(Reply(long), Reply("Again."))

    async def twice(client):
        return [(await client.stream(request(), Assembler())).text for _ in range(2)]

    assert with_client(model.url, twice) == [long, "Again."]


@pytest.mark.parametrize("status", ["200 OK", "500 Internal Server Error"])
@pytest.mark.parametrize(
    "rest",
    ["Transfer-Encoding: chunked\r\n\r\n3\r\n: a\r\n", "Content-Length: 99\r\n\r\n: a"],
    ids=["chunked", "with a length"],
)
def test_a_connection_that_closes_in_mid_body_is_a_passing_fault(status, rest):
    class CutOff(socketserver.StreamRequestHandler):
        def handle(self):
            self.rfile.readline()
            self.rfile.read(int(parse_headers(self.rfile).get("Content-Length", 0)))
            self.wfile.write(f"HTTP/1.1 {status}\r\n{rest}".encode())

    with socketserver.TCPServer(("127.0.0.1", 0), CutOff) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            with pytest.raises(Transient, match=r"connection|status 500"):
                stream_from(f"http://127.0.0.1:{server.server_address[1]}")
        finally:
            server.shutdown()
