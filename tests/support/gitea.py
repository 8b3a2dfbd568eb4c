"""A real Gitea over https on loopback. Ada owns its repositories, and Grace reviews.

with Gitea(folder) as gitea:
    shop = gitea.repository({"cart.py": "..."})
    ...  # trust gitea.certificate, as GIT_SSL_CAINFO, and allow gitea.host
"""

import base64
import os
import socket
import ssl
import subprocess
import uuid
from contextlib import suppress

import httpx2

from . import needs
from .gitserver import _issue
from .waiting import eventually

PASSWORD = "correct-horse-battery"
SCOPES = ("write:repository", "read:issue")
_SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
PROTOCOL = https
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = https://127.0.0.1:{port}/
LOCAL_ROOT_URL = https://127.0.0.1:{port}/
CERT_FILE = {folder}/certificate.pem
KEY_FILE = {folder}/key.pem
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
; So that a few items fill several pages.
MAX_RESPONSE_ITEMS = 2
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, folder):
        program = needs.program("gitea", "install it from conda-forge, as .ci/run does")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.folder, self.host = folder, f"127.0.0.1:{port}"
        self.certificate = folder / "certificate.pem"
        _issue(self.certificate)
        (folder / "app.ini").write_text(_SETTINGS.format(folder=folder, port=port))
        self._command = [program, "--config", folder / "app.ini", "--work-path", folder]
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": "git"}
        self._http = httpx2.Client(
            base_url=f"https://{self.host}/api/v1",
            verify=ssl.create_default_context(cafile=self.certificate),
            trust_env=False,
            timeout=60,
        )

    def __enter__(self):
        self._run("migrate")
        admin = ("--username=ada", f"--password={PASSWORD}", "--email=ada@example.com", "--admin")
        self._run("admin", "user", "create", *admin)
        with (self.folder / "gitea.log").open("w") as log:
            self._process = subprocess.Popen(
                [*self._command, "web"], env=self._environment, stdout=log, stderr=log
            )
        try:
            eventually(self._is_up, "Gitea", seconds=60)
            grace = {"username": "grace", "email": "grace@example.com", "password": PASSWORD}
            self.call("POST", "/admin/users", **grace, must_change_password=False)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._http.close()
        self._process.kill()
        self._process.wait()

    def send(self, method, path, by="ada", **body):
        return self._http.request(method, path, json=body or None, auth=(by, PASSWORD))

    def call(self, method, path, by="ada", **body):
        response = self.send(method, path, by, **body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def token(self, user="ada", scopes=SCOPES):
        name = uuid.uuid4().hex
        return self.call("POST", f"/users/{user}/tokens", user, name=name, scopes=scopes)["sha1"]

    def repository(self, files):
        """Make a private repository, which Grace may read."""
        name = f"shop-{uuid.uuid4().hex[:6]}"
        self.call("POST", "/user/repos", name=name, private=True, default_branch="main")
        repository = Repository(self, name)
        # This hook starts the whole program on each push, only to guard refs/pull.
        (self.folder / f"data/gitea-repositories/ada/{name}.git/hooks/update").unlink()
        repository.add(files)
        repository.call("PUT", "/collaborators/grace", permission="read")
        return repository

    def _run(self, *arguments):
        command = [*self._command, *arguments]
        done = subprocess.run(command, env=self._environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def _is_up(self):
        assert self._process.poll() is None, (self.folder / "gitea.log").read_text()
        with suppress(httpx2.TransportError):
            return self._http.get("/version").is_success
        return False


class Repository:
    def __init__(self, gitea, name):
        self.gitea, self.path = gitea, f"/repos/ada/{name}"
        self.url = f"https://{gitea.host}/ada/{name}"

    def call(self, method, path="", by="ada", **body):
        return self.gitea.call(method, self.path + path, by, **body)

    def add(self, files, **branches):
        """Commit new files. `new_branch` makes a branch for them."""
        added = [
            {"operation": "create", "path": path, "content": base64.b64encode(t.encode()).decode()}
            for path, t in files.items()
        ]
        self.call("POST", "/contents", files=added, **branches)

    def replace(self, path, text):
        old = self.call("GET", f"/contents/{path}")["sha"]
        self.call(
            "PUT", f"/contents/{path}", sha=old, content=base64.b64encode(text.encode()).decode()
        )

    def text(self, path):
        return self.gitea.send("GET", f"{self.path}/raw/{path}").text

    def pull(self, number=1):
        return self.call("GET", f"/pulls/{number}")

    def review(self, text, *comments, event="COMMENT", by="grace"):
        self.call("POST", "/pulls/1/reviews", by, body=text, event=event, comments=comments)

    def report(self, check, state, **details):
        commit = self.pull()["head"]["sha"]
        self.call("POST", f"/statuses/{commit}", context=check, state=state, **details)

    def merge(self):
        """Gitea refuses until it has checked the last push for conflicts."""
        path = f"{self.path}/pulls/1/merge"
        eventually(lambda: self.gitea.send("POST", path, Do="merge").is_success, "the merge")
