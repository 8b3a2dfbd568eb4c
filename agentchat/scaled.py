"""Reading DATABASE_URL and REDIS_URL. No message here may quote them: they hold passwords."""

import hashlib
from contextlib import suppress
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

_ESCAPING = "In a password, write @ as %40, / as %2F, ? as %3F and # as %23."


def is_on(database_url: str, redis_url: str) -> bool:
    if bool(database_url) != bool(redis_url):
        names = ["DATABASE_URL", "REDIS_URL"]
        given, missing = names if database_url else reversed(names)
        raise ImproperlyConfigured(
            f"{given} is set, but {missing} is not. Set both to run on PostgreSQL and Redis, "
            f"or leave {given} blank to run on SQLite."
        )
    return bool(database_url)


def redis(value: str) -> str:
    url = _split(value, "redis", "rediss")
    if not url or not url.hostname or not (url.path.strip("/") or "0").isdecimal():
        raise ImproperlyConfigured(
            f"REDIS_URL must look like redis://:password@host:6379/0. {_ESCAPING}"
        )
    return url.geturl()


def database(value: str, *, connections: int, lease_seconds: int, name: str) -> dict[str, Any]:
    """Return Django's settings for the database, whose sessions will be listed under `name`."""
    url = _split(value, "postgres", "postgresql")
    if not url or not url.path.strip("/"):
        raise ImproperlyConfigured(
            f"DATABASE_URL must look like postgres://user:password@host:5432/name. {_ESCAPING}"
        )
    given = dict(parse_qsl(url.query))
    # A frozen process must lose its locks before its lease, which it renews at every third.
    patience = f"-c idle_in_transaction_session_timeout={lease_seconds * 2000 // 3}"
    return {
        "ENGINE": "apps.workers.scaled.postgresql",
        "NAME": unquote(url.path.strip("/")),
        "USER": unquote(url.username or ""),
        "PASSWORD": unquote(url.password or ""),
        "HOST": unquote(url.hostname or ""),
        "PORT": url.port or "",
        "OPTIONS": {
            "connect_timeout": 5,
            # A server that vanishes closes no connection.
            "keepalives_idle": 10,
            "keepalives_interval": 5,
            "tcp_user_timeout": 30_000,
            **given,
            "options": f"{patience} {given.get('options', '')}".strip(),
            "application_name": name,
            # Short tries, which the backend repeats: the pool's own pauses double without end.
            "pool": {"min_size": 1, "max_size": connections, "timeout": 2, "reconnect_timeout": 2},
        },
    }


def session_name(folder_id: str, secret_key: str) -> str:
    """Return a name by which processes can tell whether they share a data folder and a key."""
    marks = (hashlib.sha256(text.encode()).hexdigest()[:8] for text in (folder_id, secret_key))
    return " ".join(["agentchat", *marks])


def _split(value: str, *schemes: str) -> SplitResult | None:
    with suppress(ValueError):
        url = urlsplit(value.strip("'\""))
        # An unescaped password spills into the other parts, which messages do quote.
        spilled = url.fragment or "@" in url.path + url.query
        if url.scheme in schemes and url.port != 0 and not spilled:
            return url
    return None
