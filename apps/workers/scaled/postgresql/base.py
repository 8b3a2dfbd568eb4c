"""Django's PostgreSQL backend, for threads that live longer than the server stays up."""

import select
import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

WAIT_SECONDS = 30


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """Wait for a live connection, through a busy spell or a restart."""
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                found = super().get_new_connection(conn_params)
            except PoolTimeout:
                if time.monotonic() > deadline:
                    raise
                continue
            if not self.pool or _is_alive(found):
                return found
            found.close()
            self.pool.putconn(found)

    def close_if_health_check_failed(self) -> None:
        """Django looks once per request, but the threads of sockets and runs see no requests."""
        outside_transaction = self.autocommit and not self.in_atomic_block
        if self.connection and outside_transaction and not _is_alive(self.connection):
            self.connection.close()
            self.close()

    def get_autocommit(self) -> bool:
        """This is the first thing that a transaction asks."""
        self.close_if_health_check_failed()
        return super().get_autocommit()


def _is_alive(connection: psycopg.Connection[Any]) -> bool:
    """The server hardly speaks unasked but to say goodbye, so most calls need no round trip."""
    if connection.closed:
        return False
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    if poll.poll(0):
        try:
            connection.execute("")
        except psycopg.Error:
            return False
    return True
