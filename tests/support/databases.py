"""Putting the tests' database back as it was, far faster than by flushing it."""

import sqlite3

from django.db import connection, transaction


def snapshot():
    """Return an object whose `restore()` brings back the rows that are there now."""
    connection.ensure_connection()
    return _SqliteSnapshot() if connection.vendor == "sqlite" else _PostgresSnapshot()


class _SqliteSnapshot:
    def __init__(self):
        self._copy = sqlite3.connect(":memory:")
        connection.connection.backup(self._copy)

    def restore(self):
        connection.ensure_connection()
        self._copy.backup(connection.connection)


class _PostgresSnapshot:
    def __init__(self):
        self._rows = {}
        with connection.cursor() as cursor:
            for table in connection.introspection.table_names():
                with cursor.copy(f'COPY "{table}" TO STDOUT') as copy:
                    self._rows[table] = b"".join(copy)
            cursor.execute("SELECT sequencename, last_value FROM pg_sequences")
            self._sequences = cursor.fetchall()

    def restore(self):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL session_replication_role = replica")  # checks no foreign key
            cursor.execute(";".join(f'DELETE FROM "{table}"' for table in self._rows))
            for table in filter(self._rows.get, self._rows):
                with cursor.copy(f'COPY "{table}" FROM STDIN') as copy:
                    copy.write(self._rows[table])
            resets = (
                f"setval('\"{name}\"', {last or 1}, {last is not None})"
                for name, last in self._sequences
            )
            cursor.execute(f"SELECT {', '.join(resets)}")
