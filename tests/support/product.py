"""agentchat as a real process, against the stand-in model."""

import os
import re
import signal
import socket
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

from .chat import PASSWORD
from .waiting import eventually

PROGRAM = Path(sys.executable).with_name("agentchat")
_ADD_USER = """
from apps.accounts.models import User
User.objects.create_user({name!r}, password={password!r}, is_staff={admin}, is_superuser={admin})
"""


class Product:
    def __init__(self, home, model_url, program=PROGRAM, **settings):
        self.home, self.program = home, program
        self.data, self.sources, self.log = home / "data", home / "sources", home / "server.log"
        self.sources.mkdir(exist_ok=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self.env = os.environ | {
            "ANTHROPIC_API_KEY": "sk-test-not-a-real-key",
            "ANTHROPIC_BASE_URL": model_url,
            "AGENTCHAT_DATA_DIR": str(self.data),
            "AGENTCHAT_SOURCE_ROOTS": str(self.sources),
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
        script = _ADD_USER.format(name=name, password=PASSWORD, admin=admin)
        done = self.command("shell", "-c", script)
        assert done.returncode == 0, done.stderr

    def start(self, *args):
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [self.program, "serve", "--port", str(self.port), *args],
                cwd=self.home,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            eventually(self._healthy, "/healthz", seconds=60)
        except BaseException:
            self.kill()
            raise

    def kill(self):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def first_link(self):
        return re.findall(r"http\S+/accounts/first/\S+", self.log.read_text())[0]

    def _healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError), urllib.request.urlopen(f"{self.url}/healthz", timeout=5):
            return True
        return False
