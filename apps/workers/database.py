"""Getting the database ready to serve from, without ever harming what is in it."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState
from django.utils import timezone

from apps.contexts.models import Context
from apps.errors import Refusal

BACKUPS_KEPT = 5


def prepare() -> Path | None:
    """Migrate. Return the backup that was taken first, if there was anything to keep."""
    if connection.vendor == "sqlite":
        return _prepare_file()
    from apps.workers.scaled import services

    services.check()
    with services.migration_lock():
        if _is_behind():
            try:
                _migrate_in_steps()
            except DatabaseError as error:
                raise Refusal(f"The database could not be migrated: {error}") from None
    return None


def is_migrated() -> bool:
    """For workers, which leave migrating to `serve`."""
    from apps.workers.scaled import services

    with services.migration_lock():
        return not _is_behind()


def _is_behind() -> bool:
    name = f"The database {connection.settings_dict['NAME']}"
    return _lacks_migrations(name, "Set DATABASE_URL to an empty database.")


def _prepare_file() -> Path | None:
    name = Path(connection.settings_dict["NAME"])
    try:
        pending = _lacks_migrations(str(name), "Set AGENTCHAT_DATA_DIR to another folder.")
    except DatabaseError as error:
        raise Refusal(f"{name} can't be opened as a database: {error}.") from None
    name.chmod(0o600)
    backup = _back_up() if pending and _tables() else None
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA journal_mode = WAL")
    if pending:
        # SQLite's schema changes need foreign keys off, which can't be done in a transaction.
        with connection.constraint_checks_disabled():
            _migrate()
    return backup


def _migrate() -> None:
    """Django alone commits a migration before recording it, and a kill in between is fatal."""
    with transaction.atomic():
        call_command("migrate", interactive=False, verbosity=0)


def _migrate_in_steps() -> None:
    """PostgreSQL can't alter a table whose rows the same transaction has changed."""
    executor = _AtomicExecutor(connection)
    targets = executor.loader.graph.leaf_nodes()
    # The last is left to the command, to commit with the permissions that the command creates.
    executor.migrate(targets, plan=executor.migration_plan(targets)[:-1])
    _migrate()


class _AtomicExecutor(MigrationExecutor):
    def apply_migration(self, *args: Any, **options: Any) -> ProjectState:
        with transaction.atomic():
            return super().apply_migration(*args, **options)


def _tables() -> set[str]:
    return set(connection.introspection.table_names()) - {"django_migrations"}


def _lacks_migrations(name: str, advice: str) -> bool:
    """Raise Refusal unless the tables are those of our own migrations: their names are common."""
    tables, executor = _tables(), MigrationExecutor(connection)
    loader = executor.loader
    applied = set(loader.applied_migrations)
    known = applied & set(loader.graph.nodes)
    models = loader.project_state(list(known)).apps.get_models(include_auto_created=True)
    ours = {model._meta.db_table for model in models}
    if applied == known and tables == ours:
        return bool(executor.migration_plan(loader.graph.leaf_nodes()))
    if applied != known and Context._meta.db_table in tables:
        raise Refusal(f"{name} was made by a newer agentchat. Upgrade, or restore a backup.")
    shown = ", ".join(sorted(tables - ours or tables)[:5])
    raise Refusal(
        f"{name} holds another program's tables ({shown}), so it was left alone. {advice}"
    )


def _back_up() -> Path:
    folder: Path = settings.AGENTCHAT_DATA_DIR / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / f"agentchat-{timezone.now():%Y%m%d-%H%M%S-%f}.sqlite3"
    # A backup that is cut off must not pass for a whole one.
    for leftover in folder.glob("unfinished.tmp*"):
        leftover.unlink()
    with closing(sqlite3.connect(draft := folder / "unfinished.tmp")) as copy:
        connection.connection.backup(copy)
    draft.rename(path)
    for old in sorted(folder.glob("agentchat-????????-??????-??????.sqlite3"))[:-BACKUPS_KEPT]:
        if old != path:  # the clock may have been set back
            old.unlink()
    return path
