"""Which socket a connection gets, if any."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs
from uuid import UUID

from django.conf import settings
from django.http.request import split_domain_port, validate_host
from django.urls.converters import UUIDConverter

from apps.web.chat.updates import cursor_from
from apps.web.socket.conversation import ConversationSocket
from apps.web.socket.user import UserSocket

_CONVERSATION = re.compile(f"/ws/contexts/({UUIDConverter.regex})/")


async def sockets(scope: Any, receive: Callable[..., Any], send: Callable[..., Any]) -> None:
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    is_ours = _is_our_page(headers.get("origin", ""), headers.get("host", ""))
    cookies, conversation = headers.get("cookie", ""), _CONVERSATION.fullmatch(scope["path"])
    await receive()  # the request to connect
    if is_ours and conversation:
        query = parse_qs(scope["query_string"].decode("latin-1"))
        cursor = cursor_from(query.get("cursor", [""])[0])
        await ConversationSocket(cookies, send, UUID(conversation[1]), cursor).serve(receive)
    elif is_ours and scope["path"] == "/ws/inbox/":
        await UserSocket(cookies, send).serve(receive)
    else:
        await send({"type": "websocket.close"})


def _is_our_page(origin: str, host: str) -> bool:
    """Channels' own check ignores the port, yet any other site on localhost gets our cookies."""
    if origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    known = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    return known and origin in (f"http://{host}", f"https://{host}")
