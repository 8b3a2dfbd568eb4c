"""The socket of a page that shows no conversation, or is out of sight."""

from django.db import DatabaseError

from apps.agent.database import db
from apps.contexts import live
from apps.web.socket import login, pacing
from apps.web.socket.base import UserConsumer


class InboxConsumer(UserConsumer):
    async def connect(self) -> None:
        try:
            user = await db(self._user)
        except (login.LoggedOut, DatabaseError):
            await self.close()
            return
        await self._join(live.user_group(user.pk))
        await self.alerted(None)

    async def alerted(self, _: object) -> None:
        async with pacing.turn(), self._while_allowed():
            await self._send(await db(self._draw_count))

    changed = alerted  # what the layer sends to a channel that has overflowed
