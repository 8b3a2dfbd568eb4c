import asyncio

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase

# More threads than this only take the interpreter from the streams, and memory for connections.
_AT_ONCE = 2
# A request that takes longer is waiting for something else, and makes room for the next.
_TURN_SECONDS = 0.25


class Handler(ASGIHandler):
    """Runs a request's middleware and view in one visit to its thread.

    The stock handler goes back to the event loop for each hook of each middleware. That costs more
    than most views, and a request that is in flight when the loop stops keeps the process alive.
    """

    def __init__(self) -> None:
        super().__init__()
        self._turns = asyncio.Semaphore(_AT_ONCE)

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        async with self._turns:
            response = asyncio.ensure_future(sync_to_async(self.get_response)(request))
            await asyncio.wait([response], timeout=_TURN_SECONDS)
        return await response
