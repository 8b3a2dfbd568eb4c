"""What every socket does: it lasts as long as its login, and carries the inbox's count."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError
from django.template.loader import render_to_string

from apps.accounts.models import User
from apps.errors import Missing
from apps.web.socket import login

LOGGED_OUT = 4401
GONE = 4404
TRY_AGAIN = 1000


class UserConsumer(AsyncWebsocketConsumer):
    scope: Any
    ended = False

    async def dispatch(self, message: Any) -> None:
        # Frames keep arriving until the browser answers the close, which it need never do.
        if self.ended and message["type"] != "websocket.disconnect":
            return
        # The stock method hops to the database's thread for every frame of text.
        await getattr(self, get_handler_name(message))(message)

    async def _join(self, *groups: str) -> None:
        """Join first: what happens from here on is either in the rows or in the channel."""
        self.groups = list(groups)
        for group in groups:
            await self.channel_layer.group_add(group, self.channel_name)
        await self.accept()

    def _user(self) -> User:
        return login.user(self.scope["cookies"])

    def _draw_count(self) -> str:
        return render_to_string("inbox/update.html", {"user": self._user()})

    @asynccontextmanager
    async def _while_allowed(self) -> AsyncIterator[None]:
        try:
            yield
        except login.LoggedOut:
            await self._end(LOGGED_OUT)
        except (Missing, ObjectDoesNotExist):
            await self._end(GONE)
        except DatabaseError:
            await self._end(TRY_AGAIN)

    async def _end(self, code: int) -> None:
        if not self.ended:
            self.ended = True
            await self.close(code)

    async def _send(self, html: str) -> None:
        if html and not self.ended:
            await self.send(html)
