"""The handler of requests, on the test's own event loop, with views of the test's own."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from channels.testing import HttpCommunicator
from django.db import connection
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path
from django.utils import timezone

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


def untidy(request):
    """Say what the thread was left with, and leave it with worse."""
    found = f"{timezone.get_current_timezone_name()} {connection.get_autocommit()}"
    timezone.activate("Asia/Tokyo")
    connection.set_autocommit(False)
    return HttpResponse(found)


urlpatterns = [path(view.__name__, view) for view in (which_connection, slow, endless, untidy)]


@pytest.fixture
def get(runner, settings):
    settings.ROOT_URLCONF, settings.MIDDLEWARE = __name__, []
    handler = Handler()

    async def get(name):
        """Return the first piece of the body, and hang up."""
        client = HttpCommunicator(handler, "GET", f"/{name}")
        await client.send_input({"type": "http.request"})
        await client.receive_output(20)
        piece = await client.receive_output(20)
        await client.send_input({"type": "http.disconnect"})
        await asyncio.wait_for(client.future, 20)
        return piece["body"]

    return lambda name: runner.run(get(name))


@pytest.mark.sqlite
def test_requests_reuse_their_connections_to_the_database(get):
    for _ in range(20):
        get("which_connection")

    assert len(opened) == 20
    assert len(set(opened)) < 10


def test_slow_requests_hold_up_no_other(get):
    with ThreadPoolExecutor(5) as clients:
        answers = [clients.submit(get, "slow") for _ in range(5)]
        eventually(lambda: len(waiting) == 5)
        may_answer.set()

    assert [answer.result() for answer in answers] == [b"True"] * 5


def test_a_download_ends_when_its_client_hangs_up(get):
    assert get("endless") == bytes(2**16)

    assert download_ended.wait(20)


def test_a_request_inherits_no_time_zone_and_no_transaction(get, settings):
    assert {get("untidy") for _ in range(10)} == {f"{settings.TIME_ZONE} True".encode()}
