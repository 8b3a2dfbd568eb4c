import time
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection

from apps.errors import Refusal
from apps.workers import database, recovery
from apps.workers.management.commands.serve import commands_line, ignored_settings


class Command(BaseCommand):
    help = "Carry out runs, as a Celery worker. Needs DATABASE_URL and REDIS_URL."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.SCALED:
            raise CommandError(
                "A worker needs DATABASE_URL and REDIS_URL. "
                "Without them `agentchat serve` carries out the runs itself."
            )
        from apps.workers.scaled import services, worker

        try:
            services.check()
            if not database.is_migrated():
                self._say("Waiting for `agentchat serve` of this release to migrate the database.")
                while not database.is_migrated():
                    time.sleep(1)
        except Refusal as refusal:
            raise CommandError(refusal) from None
        recovery.start()
        welcome = [
            f"The worker is ready, for up to {settings.AGENTCHAT_WORKER_RUNS} runs at once.",
            f"Data folder: {settings.AGENTCHAT_DATA_DIR}",
            commands_line(),
            *ignored_settings(),
        ]
        connection.close()
        worker.run(lambda: self._say("\n".join(welcome)))

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()
