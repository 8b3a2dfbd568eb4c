"""agentchat as a real process, against the stand-in model."""

import copy
import json
import os
import re
import signal
import socket
import subprocess
import sys
import urllib.request
import uuid
from contextlib import suppress
from pathlib import Path

from . import rows
from .chat import PASSWORD
from .waiting import eventually

PROGRAM = Path(sys.executable).with_name("agentchat")
EMBEDDED = {"DATABASE_URL": "", "REDIS_URL": ""}
_ADD_USER = """
from apps.accounts.models import User
User.objects.create_user({name!r}, password={password!r}, is_staff={admin}, is_superuser={admin})
"""
_AT_WORK = "SELECT id FROM runs_run WHERE status IN ('queued', 'running')"
_STOP_RUNS = """
from apps.runs.models import Run
from apps.runs.services import requests
for run in Run.objects.filter(status__in=["queued", "running"]):
    requests.stop(run.context)
"""


class Product:
    """In scaled mode, `start` also starts a worker unless one is running.

    The mode is the suite's, unless the settings hold EMBEDDED or the `env` of some Services.
    """

    def __init__(self, home, model_url, program=PROGRAM, **settings):
        self.home, self.program = home, program
        self.data, self.sources, self.log = home / "data", home / "sources", home / "server.log"
        self.sources.mkdir(exist_ok=True)
        self.port = _free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process, self.workers = None, []
        self.env = os.environ | {
            "ANTHROPIC_API_KEY": "sk-test-not-a-real-key",
            "ANTHROPIC_BASE_URL": model_url,
            "AGENTCHAT_DATA_DIR": str(self.data),
            "AGENTCHAT_SOURCE_ROOTS": str(self.sources),
            **({} if "REDIS_URL" in settings else _services_of_the_suite()),
            **settings,
        }

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def command(self, *args):
        return subprocess.run(
            [self.program, *args],
            cwd=self.home,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=90,
        )

    def add_user(self, name, admin=False):
        self._shell(_ADD_USER.format(name=name, password=PASSWORD, admin=admin))

    def api(self, token, path, **body):
        """POST the body, or GET if there is none, and return the JSON."""
        headers = {"Authorization": f"Bearer {token}"}
        data = json.dumps(body).encode() if body else None
        with urllib.request.urlopen(urllib.request.Request(self.url + path, data, headers)) as got:
            return json.load(got)

    def stop_runs(self):
        """Return once no run is at work."""
        if rows.read(self, _AT_WORK):
            self._shell(_STOP_RUNS)
            eventually(lambda: not rows.read(self, _AT_WORK), "the runs to stop")

    def twin(self):
        """Return another `serve` of this installation, not yet started, with no workers."""
        twin = copy.copy(self)
        twin.port, twin.process, twin.workers = _free_port(), None, []
        twin.url, twin.log = f"http://127.0.0.1:{twin.port}", self.home / f"server-{twin.port}.log"
        return twin

    def start(self, *args, workers=1):
        self.process = self._spawn(self.log, "serve", "--port", str(self.port), *args)
        try:
            alive = sum(worker.poll() is None for worker in self.workers)
            wanted = workers - alive if self.env.get("REDIS_URL") and "--demo" not in args else 0
            started = [self.start_worker(wait=False) for _ in range(wanted)]
            eventually(self._healthy, "/healthz", seconds=60)
            for worker in started:
                _wait_until_ready(worker)
        except BaseException:
            self.kill()
            raise

    def start_worker(self, wait=True):
        """Return the worker's process, whose `log` is the path of its output."""
        log = self.home / f"worker-{uuid.uuid4().hex[:6]}.log"
        self.workers.append(worker := self._spawn(log, "worker"))
        worker.log = log
        if wait:
            _wait_until_ready(worker)
        return worker

    def stop(self):
        """Shut down cleanly, as a service manager would."""
        processes = [self.process, *self.workers]
        for process in processes:
            process.terminate()
        for process in processes:
            process.wait(60)
        self.kill()

    def kill(self):
        self.kill_server()
        for worker in list(self.workers):
            self.kill_worker(worker)

    def kill_server(self):
        if self.process:
            _kill(self.process)
            self.process = None

    def kill_worker(self, worker):
        _kill(worker)
        self.workers.remove(worker)

    def first_link(self):
        return re.findall(r"http\S+/accounts/first/\S+", self.log.read_text())[0]

    def _shell(self, script):
        done = self.command("shell", "-c", script)
        assert done.returncode == 0, done.stderr

    def _spawn(self, log, *args):
        with log.open("wb") as output:
            return subprocess.Popen(
                [self.program, *args],
                cwd=self.home,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def _healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError), urllib.request.urlopen(f"{self.url}/healthz", timeout=5):
            return True
        return False


def _services_of_the_suite():
    if not (url := os.environ.get("TEST_DATABASE_URL")):
        return {}
    from .services import new_database

    return {"DATABASE_URL": new_database(url), "REDIS_URL": os.environ["TEST_REDIS_URL"]}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _wait_until_ready(worker):
    def is_ready():
        assert worker.poll() is None, worker.log.read_text()
        return "The worker is ready" in worker.log.read_text()

    eventually(is_ready, "the worker", seconds=60)
