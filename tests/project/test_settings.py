import os
import re
import runpy
import shutil
import stat
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.settings import NAMES

PROJECT = Path(__file__).parents[2]


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "checkout/agentchat").mkdir(parents=True)
    shutil.copy(PROJECT / "agentchat/settings.py", tmp_path / "checkout/agentchat")
    return tmp_path / "checkout"


@pytest.fixture
def load(checkout, data, tmp_path, monkeypatch):
    """Read the settings afresh, as a process with only these variables would."""

    def run(**variables):
        given = {"HOME": str(tmp_path), "AGENTCHAT_DATA_DIR": str(data)} | variables
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", {k: v for k, v in given.items() if v is not None})
            return SimpleNamespace(**runpy.run_path(checkout / "agentchat/settings.py"))

    return run


def write_env(folder, content):
    folder.mkdir(exist_ok=True)
    (folder / ".env").write_bytes(content.encode() if isinstance(content, str) else content)


def test_defaults_are_safe(load):
    settings = load()

    assert settings.DEBUG is False
    assert settings.ALLOWED_HOSTS == ["127.0.0.1", "localhost", "[::1]"]
    assert settings.AGENTCHAT_SOURCE_ROOTS == []
    assert settings.UNUSED_SETTINGS == []


def test_the_operator_sets_the_models_on_offer(load):
    assert load(AGENTCHAT_MODEL="local").AGENTCHAT_MODELS[:2] == ["local", "claude-opus-5-6"]
    listed = load(AGENTCHAT_MODELS="mine, claude-opus-5", AGENTCHAT_PRICES="mine=0/0")
    assert listed.AGENTCHAT_MODELS == ["mine", "claude-opus-5"]


def test_secret_key_is_made_once_for_its_owner_alone(load, data):
    first, second = load().SECRET_KEY, load().SECRET_KEY

    assert len(first) >= 50
    assert second == first
    assert stat.S_IMODE((data / "secret_key").stat().st_mode) == 0o600
    assert stat.S_IMODE(data.stat().st_mode) == 0o700


def test_emptied_secret_key_is_explained(load, data):
    load()
    (data / "secret_key").write_text("")

    with pytest.raises(ImproperlyConfigured, match="secret_key is empty"):
        load()


def test_environment_wins_then_the_checkout_then_the_data_folder(load, checkout, data):
    write_env(data, "AGENTCHAT_MODEL=data\nAGENTCHAT_RETRIES=1\nAGENTCHAT_UPLOAD_MB=1")
    write_env(checkout, "AGENTCHAT_MODEL=checkout\nAGENTCHAT_RETRIES=2")

    settings = load(AGENTCHAT_MODEL="environment")

    assert settings.AGENTCHAT_MODEL == "environment"
    assert (settings.AGENTCHAT_RETRIES, settings.AGENTCHAT_UPLOAD_MB) == (2, 1)


def test_checkouts_file_can_move_the_data_folder(load, checkout, tmp_path):
    write_env(checkout, "AGENTCHAT_DATA_DIR=~/elsewhere")

    assert tmp_path / "elsewhere" == load(AGENTCHAT_DATA_DIR=None).AGENTCHAT_DATA_DIR


def test_working_directorys_file_is_never_read(load, tmp_path, monkeypatch):
    write_env(tmp_path / "project", "ANTHROPIC_API_KEY=someone-elses")
    monkeypatch.chdir(tmp_path / "project")

    assert load().ANTHROPIC_API_KEY == ""


@pytest.mark.parametrize(
    "content",
    [
        b"AGENTCHAT_MODEL=small\r\n",
        b"\xef\xbb\xbfAGENTCHAT_MODEL=small",
        "AGENTCHAT_MODEL=small\r\n".encode("utf-16"),
        b"# caf\xe9\nexport AGENTCHAT_MODEL = 'small' # cheap\n",
        "AGENTCHAT_MODEL=“small”".encode(),
    ],
)
def test_file_is_read_as_editors_save_it(load, data, content):
    write_env(data, content)

    assert load().AGENTCHAT_MODEL == "small"


def test_line_that_is_no_setting_is_named(load, data):
    write_env(data, "AGENTCHAT_RETRIES=2\nAGENTCHAT_MODEL: small\n")

    with pytest.raises(ImproperlyConfigured, match=r"\.env, near line 2"):
        load()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AGENTCHAT_UPLOAD_MB", "25MB"),
        ("AGENTCHAT_LEASE_SECONDS", "0"),
        ("AGENTCHAT_PLAN_BUDGET_USD", "500000"),
        ("AGENTCHAT_SANDBOX", "docker"),
        ("ANTHROPIC_BASE_URL", "localhost:8080"),
        ("AGENTCHAT_URL", "https://chat.example:https"),
        ("AGENTCHAT_URL", "https://chat.example/agentchat"),
        ("AGENTCHAT_SOURCE_ROOTS", "~nobody-by-this-name/code"),
        ("AGENTCHAT_DATA_DIR", "/dev/null/data"),
        ("AGENTCHAT_MODELS", "claude-opus-5-6, has-no-price"),
        ("AGENTCHAT_EFFORTS", "low, utmost"),
    ],
)
def test_bad_value_names_its_setting(load, name, value):
    with pytest.raises(ImproperlyConfigured, match=name):
        load(**{name: value})


@pytest.mark.parametrize(
    ("typed", "origin", "host"),
    [
        ("https://Chat.Example:443/", "https://chat.example", "chat.example"),
        ("http://[2001:db8::1]:8000", "http://[2001:db8::1]:8000", "[2001:db8::1]"),
    ],
)
def test_public_address_is_trusted_as_browsers_spell_it(load, typed, origin, host):
    settings = load(AGENTCHAT_URL=typed)

    assert [origin] == settings.CSRF_TRUSTED_ORIGINS
    assert host in settings.ALLOWED_HOSTS
    assert settings.SESSION_COOKIE_SECURE is origin.startswith("https")


def test_settings_that_nothing_reads_are_listed(load, data):
    write_env(data, "AGENTCHAT_MODLE=small\nAGENTCHAT_LOG=debug\nOTHER_TOOL=1")

    settings = load(AGENTCHAT_PORT="80", AGENTCHAT_HOST="")

    assert settings.UNUSED_SETTINGS == ["AGENTCHAT_MODLE", "AGENTCHAT_PORT"]


@pytest.mark.parametrize(
    ("database", "redis", "said"),
    [
        ("postgres://ada:hunter2@db/chat", "", "REDIS_URL is not"),
        ("", "redis://:hunter2@cache", "DATABASE_URL is not"),
        ("mysql://ada:hunter2@db/chat", "redis://cache", "DATABASE_URL must"),
        ("postgres://ada:1/hunter2@db/chat", "redis://cache", "DATABASE_URL must"),
        ("postgres://ada:hunter2@db", "redis://cache", "DATABASE_URL must"),
        ("postgres://db/chat", "redis://:hunter2#@cache", "REDIS_URL must"),
    ],
)
def test_bad_service_address_is_named_but_not_quoted(load, database, redis, said):
    with pytest.raises(ImproperlyConfigured, match=said) as raised:
        load(DATABASE_URL=database, REDIS_URL=redis)

    assert "hunter2" not in str(raised.value)


def test_database_address_is_read_as_providers_give_it(load):
    url = "postgresql://ada:p%40ss@db.example:6543/chat?sslmode=require"

    found = load(DATABASE_URL=url, REDIS_URL="rediss://cache:6380").DATABASES["default"]

    assert (found["PASSWORD"], found["HOST"], found["PORT"]) == ("p@ss", "db.example", 6543)
    assert found["OPTIONS"]["sslmode"] == "require"


def test_every_setting_is_documented_with_its_default():
    page = (PROJECT / "docs/reference/configuration.md").read_text()
    documented = dict(re.findall(r"^\| `([A-Z_]+)` \| (.+?) \|", page, re.MULTILINE))
    source = (PROJECT / "agentchat/settings.py").read_text()
    numbers = dict(re.findall(r'_env\.number\("(\w+)", ([1-9][\d_]*)\)', source))

    assert set(documented) == set(NAMES)
    assert {name: documented[name] for name in numbers} == {
        name: str(int(default)) for name, default in numbers.items()
    }
