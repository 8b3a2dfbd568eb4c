"""agentchat as a benchmark target, driven through its API, its pages and its socket."""

import asyncio
import os
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import aiohttp

from benchmarks.common import ROOT, SERVER_PORT, SERVER_URL, environment, script, serve

PROGRAMS = Path(os.environ.get("AGENTCHAT_VENV", ROOT / ".venv"), "bin").absolute()
PROGRAM = str(PROGRAMS / "agentchat")
PASSWORD = "correct-horse-battery"
_PREPARE = f"""
from django.contrib.auth import get_user_model
from django.core.management import call_command
call_command("migrate", verbosity=0)
get_user_model().objects.create_user("bench", "bench@example.com", {PASSWORD!r})
call_command("create_token", "bench")
"""


def client() -> aiohttp.ClientSession:
    jar = aiohttp.CookieJar(unsafe=True)  # or it refuses the cookies of an IP address
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=jar)


@asynccontextmanager
async def running(home: str, **settings: str) -> AsyncIterator["Server"]:
    """Yield a new installation, whose one user is logged in."""
    (sources := Path(home, "sources")).mkdir()
    settings |= {"AGENTCHAT_SOURCE_ROOTS": str(sources), "AGENTCHAT_WRITABLE_ROOTS": str(sources)}
    async with client() as http:
        server = Server(http, home, sources, settings)
        server.token = server.command("shell", "-v0", "-c", _PREPARE).strip()
        command = [PROGRAM, "serve", "--port", str(SERVER_PORT)]
        with serve(command, SERVER_PORT, home, settings) as server.pid:
            await server.page("GET", "/accounts/login/")
            await server.page("POST", "/accounts/login/", username="bench", password=PASSWORD)
            yield server


@dataclass
class Server:
    http: aiohttp.ClientSession
    home: str
    sources: Path
    settings: dict[str, str]
    token: str = ""
    pid: int = 0

    @property
    def env(self) -> dict[str, str]:
        return environment(self.home) | self.settings

    def command(self, *args: str) -> str:
        env = self.env | {"PYTHONPATH": str(ROOT)}
        return subprocess.check_output([PROGRAM, *args], cwd=self.home, env=env, text=True)

    async def request(self, method: str, path: str, **options: Any) -> aiohttp.ClientResponse:
        response = await self.http.request(method, SERVER_URL + path, **options)
        body = await response.read()
        assert response.ok, f"{method} {path}: {response.status} {body[:500]!r}"
        return response

    async def api(self, method: str, path: str, **options: Any) -> aiohttp.ClientResponse:
        headers = {"Authorization": f"Bearer {self.token}"}
        return await self.request(method, path, headers=headers, **options)

    async def json(self, path: str, /, **body: object) -> Any:
        """POST the body to the API, or GET if there is none."""
        response = await self.api("POST" if body else "GET", path, json=body or None)
        return await response.json()

    async def page(self, method: str, path: str, /, **fields: object) -> aiohttp.ClientResponse:
        """Ask as a browser does, and follow any redirect."""
        cookies = {cookie.key: cookie.value for cookie in self.http.cookie_jar}
        headers = {"X-CSRFToken": cookies.get("csrftoken", "")}
        return await self.request(method, path, headers=headers, data=fields or None)

    async def conversation(self, **fields: str) -> "Conversation":
        response = await self.api("POST", "/v1/contexts", json=fields)
        return Conversation(self, (await response.json())["id"])


@dataclass
class Conversation:
    server: Server
    id: str

    async def api(self, method: str, path: str, **options: Any) -> aiohttp.ClientResponse:
        return await self.server.api(method, f"/v1/contexts/{self.id}{path}", **options)

    async def json(self, path: str = "", /, **body: object) -> Any:
        return await self.server.json(f"/v1/contexts/{self.id}{path}", **body)

    async def page(
        self, method: str, path: str = "/", /, **fields: object
    ) -> aiohttp.ClientResponse:
        return await self.server.page(method, f"/contexts/{self.id}{path}", **fields)

    async def socket(self) -> aiohttp.ClientWebSocketResponse:
        address = f"{SERVER_URL}/ws/contexts/{self.id}/"
        return await self.server.http.ws_connect(address, origin=SERVER_URL, max_msg_size=0)

    async def watch(self) -> asyncio.Task[int]:
        """Keep a socket open, as a page does, until the task is cancelled."""
        socket = await self.socket()
        await socket.receive()

        async def read() -> int:
            async with socket:
                return len([None async for _ in socket])

        return asyncio.create_task(read())

    async def send(self, text: str) -> None:
        await self.api("POST", "/messages", json={"text": text})

    async def settle(self, interval: float = 0.1) -> None:
        while (await self.json())["status"] == "running":  # noqa: ASYNC110
            await asyncio.sleep(interval)

    async def ask(self, text: str) -> None:
        await self.send(text)
        await self.settle()

    async def propose(self, steps: list[dict[str, object]]) -> str:
        """Have the mock propose a plan, and return its id."""
        await self.ask(script(("agent_create_plan", {"goal": "Do the steps", "steps": steps})))
        messages = (await self.json("/messages"))["items"]
        return str([m["plan_id"] for m in messages if m["plan_id"]][-1])

    async def execute(self, plan_id: str, at_least: float = 0) -> list[tuple[float, float]]:
        """Return when each step began and ended. Polling starts after `at_least` seconds."""
        await self.server.json(f"/v1/plans/{plan_id}/execute", skip=[])
        await asyncio.sleep(at_least)
        await self.settle()
        plan = await self.server.json(f"/v1/plans/{plan_id}")
        assert plan["status"] == "completed", plan
        return [(_seconds(s["started_at"]), _seconds(s["finished_at"])) for s in plan["steps"]]


def _seconds(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()
