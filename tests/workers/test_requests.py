"""The web server and its handler, on the test's own event loop, with views of the test's own."""

import asyncio
import http.client
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path

from apps.workers import server
from apps.workers.handler import Handler
from tests.support.waiting import eventually

opened, waiting = [], []
may_answer, download_ended = threading.Event(), threading.Event()


def which_connection(request):
    connection.ensure_connection()
    opened.append(connection.connection)
    return HttpResponse()


def slow(request):
    waiting.append(request)
    return HttpResponse(str(may_answer.wait(20)))


def endless(request):
    async def chunks():
        try:
            while True:
                yield await asyncio.to_thread(bytes, 2**16)
        finally:
            download_ended.set()

    return StreamingHttpResponse(chunks())


urlpatterns = [path(view.__name__, view) for view in (which_connection, slow, endless)]


@pytest.fixture
def port(runner, settings):
    settings.ROOT_URLCONF, settings.MIDDLEWARE = __name__, []
    listener, web = server.listen("127.0.0.1", 0), server.web_server(Handler())

    async def start():
        return asyncio.create_task(web.serve([listener]))

    serving = runner.run(start())
    yield listener.getsockname()[1]
    web.should_exit = True
    runner.run(asyncio.wait_for(serving, 20))


def get(port, name):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as client:
        client.request("GET", f"/{name}")
        return client.getresponse().read(100)


@pytest.mark.sqlite
def test_requests_reuse_their_connections_to_the_database(port):
    for _ in range(20):
        get(port, "which_connection")

    assert len(opened) == 20
    assert len(set(opened)) < 10


def test_slow_requests_hold_up_no_other(port):
    with ThreadPoolExecutor(5) as clients:
        answers = [clients.submit(get, port, "slow") for _ in range(5)]
        eventually(lambda: len(waiting) == 5)
        may_answer.set()

    assert [answer.result() for answer in answers] == [b"True"] * 5


def test_a_download_ends_when_its_client_hangs_up(port):
    assert get(port, "endless") == bytes(100)

    assert download_ended.wait(20)


@pytest.mark.parametrize(
    "sent",
    [b"", b"GET / HT", b"POST /slow HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nhalf"],
)
def test_a_client_that_falls_silent_in_mid_request_is_dropped(port, monkeypatch, sent):
    monkeypatch.setattr(server, "SILENCE_SECONDS", 0.2)
    with socket.create_connection(("127.0.0.1", port), timeout=20) as client:
        client.sendall(sent)

        assert client.recv(1) == b""
