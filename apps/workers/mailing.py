"""A thread for the inbox's e-mail, so that no run and no request ever waits for a mail server."""

import logging
import queue
import threading
from functools import cache
from typing import NoReturn

from django.conf import settings
from django.db import connection

from apps.inbox import mail

logger = logging.getLogger(__name__)

due: queue.Queue[int] = queue.Queue()
_queued: set[int] = set()


def offer(user_id: int) -> None:
    """Have the user mailed about whatever is new in their inbox. Safe from any thread."""
    if settings.EMAIL_HOST and user_id not in _queued:
        _start()
        _queued.add(user_id)
        due.put(user_id)


@cache
def _start() -> None:
    threading.Thread(target=_work, name="mail", daemon=True).start()


def _work() -> NoReturn:
    while True:
        _queued.discard(user_id := due.get())
        try:
            mail.send_news(user_id)
        except Exception:
            logger.exception("user %s could not be mailed about their inbox", user_id)
        finally:
            connection.close()
            due.task_done()
