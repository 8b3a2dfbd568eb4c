from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase


class Handler(ASGIHandler):
    """Runs a request's middleware and view in one visit to its thread.

    The stock handler goes back to the event loop for each hook of each middleware. That costs more
    than most views, and a request that is in flight when the loop stops keeps the process alive.
    """

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await sync_to_async(self.get_response)(request)
