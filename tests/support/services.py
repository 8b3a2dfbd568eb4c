"""Throw-away PostgreSQL and Redis servers, on free loopback ports.

To run a command with DATABASE_URL and REDIS_URL set to a new pair:

    python -m tests.support.services COMMAND...
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from .needs import program
from .waiting import eventually

PASSWORD = "not-a-real-password"


class _Server:
    """Keeps its port and its folder over `stop` and `start`."""

    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="agentchat-service-", dir="/var/tmp"))
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self._command(), stdout=log, stderr=log, start_new_session=True, **self._how()
            )
        eventually(self._is_up, f"{type(self).__name__} to start", seconds=60)

    def stop(self, crash=False):
        if self.process:
            self.process.send_signal(self.CRASH if crash else self.SHUT_DOWN)
            self.process.wait()
            self.process = None

    def restart(self, crash=False):
        self.stop(crash)
        self.start()

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(psycopg.OperationalError, redis.RedisError):
            self._ping()
            return True
        return False

    def _prepare(self):
        pass

    def _how(self):
        return {"cwd": self.folder, "stdin": subprocess.DEVNULL}


class Postgres(_Server):
    SHUT_DOWN, CRASH = signal.SIGINT, signal.SIGQUIT

    @property
    def url(self):
        return f"postgres://agentchat:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def _prepare(self):
        (self.folder / "password").write_text(PASSWORD)
        if user := self._how().get("user"):
            shutil.chown(self.folder, user)
        options = "-D data -U agentchat --pwfile password -A md5 -E UTF8 --locale C.UTF-8 --no-sync"
        command = [postgres_program("initdb"), *options.split()]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._how())

    def _command(self):
        # Without fsync a crash of the server still loses nothing; only one of the machine would.
        options = f"-D data -h 127.0.0.1 -p {self.port} -F -N 200 -c unix_socket_directories="
        return [postgres_program("postgres"), *options.split()]

    def _how(self):
        """PostgreSQL refuses to run as root."""
        return super()._how() | ({"user": "nobody"} if os.geteuid() == 0 else {})

    def _ping(self):
        psycopg.connect(self.url).close()


class Redis(_Server):
    """It keeps nothing over a restart."""

    SHUT_DOWN, CRASH = signal.SIGTERM, signal.SIGKILL

    @property
    def url(self):
        return f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"

    def _command(self):
        options = f"--bind 127.0.0.1 --port {self.port} --requirepass {PASSWORD} --save"
        return [program("redis-server", "apt install redis-server"), *options.split(), ""]

    def _ping(self):
        with redis.Redis.from_url(self.url) as client:
            client.ping()


class Services:
    """Both servers. `env` holds the two settings, for `Product(..., **services.env)`."""

    def __enter__(self):
        self.postgres = Postgres().__enter__()
        try:
            self.redis = Redis().__enter__()
        except BaseException:
            self.postgres.__exit__()
            raise
        self.env = self.new_env()
        return self

    def __exit__(self, *_):
        self.redis.__exit__()
        self.postgres.__exit__()

    def new_env(self):
        """Return the settings of another installation, with an empty database."""
        return {"DATABASE_URL": new_database(self.postgres.url), "REDIS_URL": self.redis.url}


def new_database(url):
    """Return the URL of an empty database on the same server."""
    name = f"agentchat_{uuid.uuid4().hex[:8]}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{url.rpartition('/')[0]}/{name}"


def postgres_program(name):
    """Debian keeps the server's programs off the PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return installed[-1] if installed else program(name, "apt install postgresql")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with Services() as services:
        # The suite ignores the plain names, which in a developer's shell may be a real server's.
        for_suite = {f"TEST_{name}": url for name, url in services.env.items()}
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | services.env | for_suite))
