"""The Celery app. Leases are the only recovery, so tasks are acknowledged early, never retried."""

import logging
import queue
import ssl
import threading
from functools import cache
from typing import NoReturn

from celery import Celery
from django.conf import settings
from kombu.exceptions import OperationalError
from redis import RedisError

from apps.workers import hints
from apps.workers.scaled import slots

logger = logging.getLogger(__name__)

_SECURE = settings.REDIS_URL.startswith("rediss:")
_outbox: queue.SimpleQueue[int] = queue.SimpleQueue()

# Celery's Django fix-up would close the database's pool around every task.
app = Celery("agentchat", fixups=[], set_as_current=False)
app.conf.update(
    # Unlike broker_url, these don't yield to another project's CELERY_BROKER_URL.
    broker_read_url=settings.REDIS_URL,
    broker_write_url=settings.REDIS_URL,
    broker_use_ssl=_SECURE and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
    broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 5, "max_retries": 0},
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_default_queue="agentchat",
    task_acks_late=False,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=100,
    worker_cancel_long_running_tasks_on_connection_loss=True,
)


@app.task(name="agentchat.take_up")
def take_up(run_id: int) -> None:
    """Hand the run to this worker's event loop, where it takes its turn with any that wait."""
    slots.offer(run_id)


def dispatch(run_id: int) -> None:
    """Get a run looked at: by its holder if it has one, else by a worker. This returns at once."""
    hints.nudge(run_id)
    if hints.loop:
        _start_sending()
        _outbox.put(run_id)


@cache
def _start_sending() -> None:
    threading.Thread(target=_send_tasks, name="dispatch", daemon=True).start()


def _send_tasks() -> NoReturn:
    while True:
        run_id = _outbox.get()
        try:
            take_up.delay(run_id)
        except (OperationalError, RedisError, OSError) as error:
            logger.warning("run %s is left for a worker's sweep: %s", run_id, error)
            # Each of those behind it would wait for a timeout of its own.
            while not _outbox.empty():
                _outbox.get()
