"""One user's open session with one provider. It lives on the providers' event loop."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from django.conf import settings

from apps.connectors import targets
from apps.connectors.catalogue import Catalogue
from apps.connectors.client import Client
from apps.connectors.targets import SessionExpired, SignInRefused, Target, Unreachable
from apps.tools.base import Result

IDLE_SECONDS = 600
MAX_CALL_SECONDS = 1800
"""How far a server's reports of progress can extend a call."""
RELIST_SECONDS = 0.5


class Session:
    """The SDK must be entered and left by one task, so a task of the session's own holds it."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.callers = 0
        self.used_at = anyio.current_time()
        self.retired = False
        """It takes no new caller, and closes after the last."""
        self._catalogue: Catalogue | None = None
        self._problem = f"The session with {target.name} was closed."
        self._settled = asyncio.Event()
        self._changed = asyncio.Event()
        self._scope = anyio.CancelScope()
        self._client = Client(target, self._changed.set, self.retire)
        self.task = asyncio.create_task(self._hold())

    @property
    def closing(self) -> bool:
        return self._scope.cancel_called

    @property
    def available(self) -> bool:
        return not (self.retired or self.closing)

    async def catalogue(self) -> Catalogue:
        async with self._in_use():
            return await self._opened()

    async def call(self, name: str, arguments: dict[str, Any]) -> Result:
        sent = False
        try:
            async with self._in_use() as extend:
                await self._opened()
                sent = True
                return await self._client.call(name, arguments, on_progress=extend)
        except (SessionExpired, SignInRefused):
            raise
        except Unreachable as error:
            raise Unreachable(str(error), may_have_acted=sent) from None

    def retire(self) -> None:
        self.retired = True
        if not self.callers:
            self.close()

    def close(self) -> None:
        """Begin to close. Unlike cancelling the task, this lets the SDK end its process."""
        self._scope.cancel()

    @asynccontextmanager
    async def _in_use(self) -> AsyncIterator[Callable[[], None]]:
        """Yield a function that starts the time limit afresh.

        Any failure retires the session, so that the next caller gets a fresh one.
        """
        seconds = settings.AGENTCHAT_PROVIDER_SECONDS
        longest = max(seconds, MAX_CALL_SECONDS)
        latest = anyio.current_time() + longest
        too_slow = f"gave no answer in {seconds} s"

        def extend() -> None:
            nonlocal too_slow
            limit.deadline = min(anyio.current_time() + seconds, latest)
            if limit.deadline == latest:
                too_slow = f"was still working after {longest:,} s, the limit for a call"

        self.callers += 1
        if not self.closing:
            self._scope.deadline = float("inf")
        try:
            with anyio.fail_after(seconds) as limit:
                yield extend
        except Exception as error:
            self.retired = True
            if isinstance(error, TimeoutError):
                raise Unreachable(f"{self.target.name} {too_slow}.") from None
            if isinstance(error, Unreachable):
                raise
            raise Unreachable(self._client.explain(error)) from None
        finally:
            self.callers -= 1
            self.used_at = anyio.current_time()
            if self.retired:
                self.retire()
            elif not self.callers:
                self._scope.deadline = self.used_at + IDLE_SECONDS

    async def _opened(self) -> Catalogue:
        await self._settled.wait()
        if self._catalogue is None:
            raise Unreachable(self._problem)
        return self._catalogue

    async def _hold(self) -> None:
        seconds = settings.AGENTCHAT_PROVIDER_SECONDS
        try:
            with self._scope:
                async with self._client.sdk, anyio.create_task_group() as group:
                    group.start_soon(self._client.subscribe)
                    await self._list()
                    self._settled.set()
                    while await self._changed.wait():
                        await asyncio.sleep(RELIST_SECONDS)
                        # If this fails, keep the last list, and let calls in progress go on.
                        with suppress(Exception), anyio.fail_after(seconds):
                            await self._list()
        except Exception as error:
            self._problem = self._client.explain(error) + self._client.stderr_tail()
        finally:
            self.close()
            self._settled.set()

    async def _list(self) -> None:
        self._changed.clear()
        self._catalogue = await self._client.list_tools()
        await targets.off_loop(targets.store, self.target, targets.fields_of(self._catalogue))
