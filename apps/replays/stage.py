"""Where a replay runs: a database in memory, and an event loop that leaves nothing to chance."""

import asyncio
import selectors
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from django.test import override_settings

from apps.agent.database import Scratch

T = TypeVar("T")
_APART = {
    "AGENTCHAT_DISPATCH": f"{__name__}.ignore",
    "AGENTCHAT_NOTIFY": f"{__name__}.ignore",
    "AGENTCHAT_ALERT": f"{__name__}.ignore",
    "AGENTCHAT_LEASE_SECONDS": 10**6,
    "CHANNEL_LAYERS": {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}},
}


def ignore(id: object) -> None:
    """No page is watching, and the player looks for runs itself."""


class Stage(asyncio.SelectorEventLoop):
    """An event loop whose clock stands still, and which runs database calls synchronously.

    So once no task is ready, none will be until the player hands over the next event.
    """

    def __init__(self) -> None:
        super().__init__(_StopWhenIdle(self.stop))
        self._database = Scratch()
        self._tasks: set[asyncio.Task[None]] = set()

    def time(self) -> float:
        return 0.0

    def run_in_executor(
        self, executor: object, func: Callable[..., T], *args: object
    ) -> asyncio.Future[T]:
        future: asyncio.Future[T] = self.create_future()
        try:
            future.set_result(self.call(func, *args))
        except Exception as error:
            future.set_exception(error)
        return future

    def call(self, function: Callable[..., T], *args: object) -> T:
        """Call a function on the one thread that has the throw-away database."""
        return self._database.submit(function, *args).result()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(self.create_task(work))

    def settle(self) -> None:
        """Run until every task waits, and raise what any has raised."""
        self.run_forever()
        for task in [task for task in self._tasks if task.done()]:
            self._tasks.remove(task)
            if not task.cancelled():
                task.result()

    def drop_everything(self) -> None:
        for task in self._tasks:
            task.cancel()
        self.settle()

    def close(self) -> None:
        self._database.close()
        super().close()


class _StopWhenIdle(selectors.SelectSelector):
    def __init__(self, stop: Callable[[], None]) -> None:
        super().__init__()
        self._stop = stop

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout != 0:
            self._stop()
        return []


@contextmanager
def opened() -> Iterator[Stage]:
    with (
        TemporaryDirectory(prefix="agentchat-replay-") as folder,
        override_settings(AGENTCHAT_DATA_DIR=Path(folder), **_APART),
    ):
        stage = Stage()
        try:
            yield stage
        finally:
            stage.drop_everything()
            stage.close()
