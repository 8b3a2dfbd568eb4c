"""The server's event loop, in a thread of the test's own process."""

import asyncio
import threading

import uvloop
from asgiref.sync import sync_to_async
from django.db import connections
from django.utils import timezone

from apps.agent.database import db
from apps.runs.models import Run
from apps.workers import embedded


class Runner:
    def __init__(self):
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._serving = None

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    def start(self, serve=embedded.serve):
        async def start():
            self._serving = asyncio.create_task(serve())
            await asyncio.sleep(0)

        self.run(start())

    def stop(self):
        """Drop every run where it stands, as the end of the process would."""

        async def stop():
            self._serving.cancel()
            await asyncio.wait([self._serving])
            await db(connections.close_all)
            await sync_to_async(connections.close_all)()

        self.run(stop())

    def restart(self):
        """Stop, and start again after the leases have run out."""
        self.stop()
        Run.objects.update(lease_expires_at=timezone.now())
        self.start()

    def close(self):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
