"""An HTTP request's way from the event loop to a view and back."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

from asgiref.sync import sync_to_async
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.db import close_old_connections
from django.http import HttpResponse, HttpResponseBase

# More threads than this only take the interpreter from the streams.
_AT_ONCE = 2
# A request that takes longer is waiting for something else, and makes room for the next.
_TURN_SECONDS = 0.25
MAX_THREADS = 256


class Handler(ASGIHandler):
    """Runs a request's middleware and view in one visit to a pooled thread.

    The stock handler starts a thread for each request, opens a database connection on it, and goes
    back to the event loop for each hook of each middleware. That costs more than most views.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._turns = asyncio.Semaphore(_AT_ONCE)
        threads = ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="request")
        self._on_thread = sync_to_async(self._respond, thread_sensitive=False, executor=threads)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return
        async with self._turns:
            answer = asyncio.create_task(self._on_thread(scope, body))
            await asyncio.wait([answer], timeout=_TURN_SECONDS)
        if (response := await answer).streaming:
            await self._stream(response, receive, send)
        else:
            await self.send_response(response, send)

    def _respond(self, scope: Any, body: IO[bytes]) -> Any:
        with body:
            request, refusal = self.create_request(scope, body)
            response: Any = self.get_response(request) if request else refusal
        if response.streaming and not response.is_async:
            # A static file. Django would read it whole too, but on a further thread.
            file, response = response, HttpResponse(response, status=response.status_code)
            response.headers, response.cookies = file.headers, file.cookies
        # Either way, a connection to PostgreSQL goes back to its pool.
        if response.streaming:
            close_old_connections()
        else:
            response.close()
        return response

    async def _stream(self, response: HttpResponseBase, receive: Any, send: Any) -> None:
        """Send a file, until its end or until the client hangs up."""
        sending = asyncio.create_task(self.send_response(response, send))
        hung_up = asyncio.create_task(receive())
        try:
            await asyncio.wait([sending, hung_up], return_when=asyncio.FIRST_COMPLETED)
            if sending.done():
                sending.result()
        finally:
            sending.cancel()
            hung_up.cancel()
            await asyncio.to_thread(response.close)
