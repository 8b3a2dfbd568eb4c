from collections.abc import Callable
from typing import Any

from channels.routing import URLRouter
from channels.security.websocket import WebsocketDenier
from channels.sessions import CookieMiddleware
from django.conf import settings
from django.http.request import split_domain_port, validate_host
from django.urls import path, re_path

from apps.web.socket.consumer import ContextConsumer
from apps.web.socket.inbox import InboxConsumer

_consumer: Any = ContextConsumer.as_asgi()
_inbox: Any = InboxConsumer.as_asgi()
_denier: Any = WebsocketDenier.as_asgi()
_patterns: list[Any] = [
    path("ws/contexts/<uuid:context_id>/", _consumer),
    path("ws/inbox/", _inbox),
    re_path("", _denier),
]
_routes: Any = CookieMiddleware(URLRouter(_patterns))


async def sockets(scope: Any, receive: Callable[..., Any], send: Callable[..., Any]) -> None:
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    ours = _is_our_page(headers.get("origin", ""), headers.get("host", ""))
    await (_routes if ours else _denier)(scope, receive, send)


def _is_our_page(origin: str, host: str) -> bool:
    """Channels' own check ignores the port, yet any other site on localhost gets our cookies."""
    if origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    known = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    return known and origin in (f"http://{host}", f"https://{host}")
