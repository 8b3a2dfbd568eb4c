"""Commands may be run before `serve` has made the database."""

from pathlib import Path

from django.db import connection

from apps.installation.models import Installation


def has_settings() -> bool:
    """Whether the set-up page's tables exist. Raise DatabaseError if there is no way to tell."""
    # Connecting would create the file.
    if connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists():
        return False
    return Installation._meta.db_table in connection.introspection.table_names()
