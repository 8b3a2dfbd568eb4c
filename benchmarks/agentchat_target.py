"""agentchat as a benchmark target, driven through its API, its login form and its socket."""

import asyncio
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import aiohttp

from benchmarks.common import ROOT, SERVER_PORT, SERVER_URL, environment

PROGRAM = str(Path(os.environ.get("AGENTCHAT_VENV", ".venv"), "bin", "agentchat").absolute())
SERVE = [PROGRAM, "serve", "--port", str(SERVER_PORT)]
PASSWORD = "correct-horse-battery"
_PREPARE = f"""
from django.contrib.auth import get_user_model
from django.core.management import call_command
call_command("migrate", verbosity=0)
get_user_model().objects.create_user("bench", "bench@example.com", {PASSWORD!r})
call_command("create_token", "bench")
"""
_headers: dict[str, str] = {}


def prepare(home: str) -> None:
    """Create the database and one user, before the server is timed."""
    _headers["Authorization"] = f"Bearer {shell(home, _PREPARE)}"


def shell(home: str, script: str) -> str:
    env = environment(home) | {"PYTHONPATH": str(ROOT)}
    command = [PROGRAM, "shell", "-v0", "-c", script]
    return subprocess.check_output(command, cwd=home, env=env, text=True).strip()


async def api(
    http: aiohttp.ClientSession, method: str, path: str, **body: object
) -> aiohttp.ClientResponse:
    url = f"{SERVER_URL}/v1{path}"
    response = await http.request(method, url, headers=_headers, raise_for_status=True, **body)
    await response.read()
    return response


async def log_in(http: aiohttp.ClientSession) -> None:
    """Give `http` the session cookie that pages and sockets need."""
    http.cookie_jar.clear()
    url = f"{SERVER_URL}/accounts/login/"
    form = await (await http.get(url)).text()
    csrf = form.partition('name="csrfmiddlewaretoken" value="')[2].partition('"')[0]
    fields = {"username": "bench", "password": PASSWORD, "csrfmiddlewaretoken": csrf}
    await (await http.post(url, data=fields, raise_for_status=True)).read()


class Conversation:
    def __init__(self, http: aiohttp.ClientSession) -> None:
        self.http, self.id = http, ""

    async def create(self, **fields: str) -> None:
        self.id = (await (await self.call("POST", "", json=fields)).json())["id"]

    async def socket(self) -> aiohttp.ClientWebSocketResponse:
        return await self.http.ws_connect(f"{SERVER_URL}/ws/contexts/{self.id}/", origin=SERVER_URL)

    async def send(self, text: str) -> None:
        await self.call("POST", f"/{self.id}/messages", json={"text": text})

    async def settle(self) -> None:
        while (await (await self.call("GET", f"/{self.id}")).json())["status"] == "running":  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    async def call(self, method: str, path: str, **body: object) -> aiohttp.ClientResponse:
        return await api(self.http, method, f"/contexts{path}", **body)


def databases(home: str) -> list[Path]:
    files = (path for path in Path(home, "data").rglob("*") if path.is_file())
    return [path for path in files if path.read_bytes().startswith(b"SQLite format 3")]


def stored_bytes(path: Path) -> int:
    """Logical size of a database, pages still in the write-ahead log included."""
    query = "select page_count * page_size from pragma_page_count, pragma_page_size"
    with closing(sqlite3.connect(path)) as db:
        return int(db.execute(query).fetchone()[0])
