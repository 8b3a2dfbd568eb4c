import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connections
from django.db.backends.sqlite3.base import DatabaseWrapper

from apps.errors import Refusal
from apps.plans.models import Step
from apps.workers import database

pytestmark = pytest.mark.slow

HISTORY = "CREATE TABLE django_migrations (id integer PRIMARY KEY, app, name, applied);"


def applied(app, name):
    return f"INSERT INTO django_migrations VALUES (NULL, '{app}', '{name}', '2025-01-01');"


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def column(path, query):
    with closing(sqlite3.connect(path)) as connection:
        return [row[0] for row in connection.execute(query)]


@pytest.fixture(scope="module")
def using(django_db_blocker):
    """Make a file the default database for a while."""

    @contextmanager
    def use(path):
        usual = connections["default"]
        options = {"NAME": path, "OPTIONS": {"init_command": "PRAGMA synchronous = OFF"}}
        connections["default"] = DatabaseWrapper(usual.settings_dict | options)
        try:
            with django_db_blocker.unblock(), closing(connections["default"]):
                yield
        finally:
            connections["default"] = usual

    return use


@pytest.fixture(scope="module")
def migrated(using, tmp_path_factory):
    with using(path := tmp_path_factory.mktemp("database") / "migrated.sqlite3"):
        assert database.prepare() is None
    return path


@pytest.fixture
def path(tmp_path, settings):
    settings.AGENTCHAT_DATA_DIR = tmp_path
    return tmp_path / "agentchat.sqlite3"


@pytest.fixture
def refusal(using, path):
    """Return why the database is refused, having checked that it was left alone."""

    def prepare():
        before = path.read_bytes(), path.stat().st_mode
        with using(path), pytest.raises(Refusal) as refused:
            database.prepare()
        assert (path.read_bytes(), path.stat().st_mode) == before
        assert list(path.parent.iterdir()) == [path]
        return str(refused.value)

    return prepare


def test_no_backup_without_a_migration(using, migrated, path):
    shutil.copy(migrated, path)

    with using(path):
        assert database.prepare() is None

    assert not (path.parent / "backups").exists()


def test_backup_holds_the_data_as_it_was_before_the_migration(using, migrated, path):
    shutil.copy(migrated, path)
    with using(path):
        call_command("migrate", "sessions", "zero", verbosity=0)
        execute(path, "INSERT INTO auth_group (name) VALUES ('payments')")
        backup = database.prepare()

    assert backup.parent == path.parent / "backups"
    assert column(backup, "SELECT name FROM auth_group") == ["payments"]
    assert "django_session" not in column(backup, "SELECT name FROM sqlite_master")
    assert "django_session" in column(path, "SELECT name FROM sqlite_master")


@pytest.mark.parametrize(
    ("script", "table"),
    [
        ("", "invoices"),
        (HISTORY + applied("auth", "0001_initial"), "auth_user"),
        (HISTORY + applied("accounts", "0001_initial"), "accounts_user"),
        (HISTORY + applied("shop", "0001_initial"), "shop_order"),
    ],
    ids=["no Django", "stock users", "an app of the same name", "other apps"],
)
def test_another_programs_database_is_refused(refusal, path, script, table):
    execute(path, f"{script} CREATE TABLE {table} (id);")

    assert f"another program's tables ({table})" in refusal()


def test_newer_releases_database_is_refused(refusal, migrated, path):
    shutil.copy(migrated, path)
    execute(path, applied("runs", "9999_future"))

    assert "newer agentchat" in refusal()


def test_a_database_of_the_first_release_opens_whole(using, path):
    """It was dumped while a plan's second step waited for an answer."""
    execute(path, (Path(__file__).parent / "released/0.1.sql").read_text())
    said = column(path, "SELECT blocks_json FROM contexts_message")

    with using(path):
        assert database.prepare()
        first, second = Step.objects.all()
        assert (first.spec.writes, first.check_status) == (None, "passed")
        assert (second.spec.writes, second.spec.commands) == (["docs/**"], None)
        assert second.context.questions.open().get().text == "Go on?"

    assert column(path, "SELECT blocks_json FROM contexts_message") == said


def test_file_that_is_no_database_is_refused(refusal, path):
    path.write_text("Shopping list\n" * 100)

    assert "can't be opened as a database" in refusal()
