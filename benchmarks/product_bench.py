"""Single measures, each on a fresh server. Prints one JSON line per measure."""

import argparse
import asyncio
import gzip
import re
import resource
import statistics
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urljoin

import aiohttp

from benchmarks import agentchat_target as agentchat
from benchmarks.chat_bench import CHAINLIT
from benchmarks.common import (
    MOCK_PORT,
    SERVER_PORT,
    SERVER_URL,
    cpu_ms,
    emit,
    rss_mib,
    serve,
    take_mock_log,
)

LINKED = re.compile(r'<(?:script|link)\b[^>]*?(?:src|href)="([^"]+\.(?:js|css))"')
IMPORTED = re.compile(r'\b(?:import|from)\s*"(\.[^"]+\.(?:js|css))"')
SOCKETS, SOCKETS_PER_CONVERSATION = 1000, 10
IDLE_SECONDS = 20  # the interval of Daphne's pings, so each socket gets one
OPENINGS = 15
FILL = """
from apps.contexts.models import Context
from tests.support.history import fill
for id, count in {counts!r}.items():
    fill(Context.objects.get(pk=id), count)
"""

Figures = dict[str, object]


@dataclass
class Server:
    http: aiohttp.ClientSession
    pid: int
    home: str

    async def conversation(self, **fields: str) -> agentchat.Conversation:
        await (chat := agentchat.Conversation(self.http)).create(**fields)
        return chat

    async def get(self, url: str) -> str:
        return await (await self.http.get(url, raise_for_status=True)).text()


async def watch(chat: agentchat.Conversation) -> asyncio.Task[int]:
    """Keep a socket open, as a page does, until the task is cancelled."""
    socket = await chat.socket()
    await socket.receive()

    async def read() -> int:
        return len([None async for _ in socket])

    return asyncio.create_task(read())


async def gzipped(server: Server, page: str) -> Figures:
    """The scripts and styles that the page loads at once from its own server, one by one."""
    sizes: dict[str, int] = {}
    waiting = [urljoin(page, path) for path in LINKED.findall(await server.get(page))]
    for url in waiting:
        if url not in sizes and url.startswith(f"{SERVER_URL}/"):
            text = await server.get(url)
            sizes[url] = len(gzip.compress(text.encode()))
            waiting += [urljoin(url, path) for path in IMPORTED.findall(text)]
    return {"kb": sum(sizes.values()) / 1000, "files": len(sizes)}


async def weight(server: Server) -> Figures:
    return await gzipped(server, f"{SERVER_URL}/contexts/{(await server.conversation()).id}/")


async def chainlit_weight(server: Server) -> Figures:
    return await gzipped(server, f"{SERVER_URL}/")


async def prompt(server: Server) -> Figures:
    chat = await server.conversation()
    await chat.send("hello")
    await chat.settle()
    request = take_mock_log()[0]
    parts = {name: request[name] for name in ("system_bytes", "tools_bytes", "tools")}
    return {"kb": (request["system_bytes"] + request["tools_bytes"]) / 1000, **parts}


async def plan(server: Server) -> Figures:
    async def makespan() -> float:
        chat = await server.conversation(role="planner")
        await chat.send("mock: plan=uneven")
        await chat.settle()
        plans = await (await agentchat.api(server.http, "GET", "/plans")).json()
        path, page = f"/plans/{plans['items'][-1]['id']}", await watch(chat)
        began = time.time()
        await agentchat.api(server.http, "POST", f"{path}/execute", json={})
        await asyncio.sleep(2)  # polling would take the server's time
        await chat.settle()
        page.cancel()
        done = await (await agentchat.api(server.http, "GET", path)).json()
        assert done["status"] == "completed", done
        ends = (datetime.fromisoformat(step["finished_at"]) for step in done["steps"])
        return max(ends).timestamp() - began

    return {"first_ever_s": await makespan(), "makespan_s": await makespan()}


async def answers(server: Server) -> Figures:
    async def cost(kind: str, characters: int) -> float:
        page = await watch(chat := await server.conversation())
        before = cpu_ms(server.pid)
        await chat.send(f"mock: characters={characters} kind={kind} rate=500")
        await asyncio.sleep(characters / 10_000 + 0.5)  # polling would take the server's time
        await chat.settle()
        await asyncio.sleep(0.5)  # for the finished message to be drawn
        taken = cpu_ms(server.pid) - before
        page.cancel()
        messages = (await (await chat.call("GET", f"/{chat.id}/messages")).json())["items"]
        assert len(messages[-1]["text"]) > 0.99 * characters, "the answer was cut"
        return taken

    figures: Figures = {}
    for kind in ("prose", "code"):
        await cost(kind, 1000)
        short, long = await cost(kind, 10_000), await cost(kind, 100_000)
        figures |= {f"{kind}_short_ms": short, f"{kind}_long_ms": long, kind: long / short}
    return figures


async def history(server: Server) -> Figures:
    counts = {(await server.conversation()).id: count for count in (50, 5000)}
    agentchat.shell(server.home, FILL.format(counts=counts))
    times: dict[str, list[float]] = {id: [] for id in counts}
    for _ in range(1 + OPENINGS):
        for id in counts:
            began = time.perf_counter()
            await server.get(f"{SERVER_URL}/contexts/{id}/")
            times[id].append((time.perf_counter() - began) * 1000)
    short, long = (statistics.median(taken[1:]) for taken in times.values())
    return {"short_ms": short, "long_ms": long, "ratio": long / short}


async def idle(server: Server) -> Figures:
    chats = [await server.conversation() for _ in range(SOCKETS // SOCKETS_PER_CONVERSATION)]
    pages = [await watch(chat) for chat in chats * SOCKETS_PER_CONVERSATION]
    await asyncio.sleep(1)
    before = cpu_ms(server.pid)
    await asyncio.sleep(IDLE_SECONDS)
    percent = (cpu_ms(server.pid) - before) / IDLE_SECONDS / 10
    assert not any(page.done() for page in pages), "a socket was closed"
    for page in pages:
        page.cancel()
    return {"percent": percent, "rss": rss_mib(server.pid)}


MEASURES = {f.__name__: f for f in (weight, chainlit_weight, prompt, plan, answers, history, idle)}


async def measure(name: str, home: str) -> None:
    if ours := name != "chainlit_weight":
        agentchat.prepare(home)
    with serve(agentchat.SERVE if ours else CHAINLIT, SERVER_PORT, home) as pid:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.CookieJar(unsafe=True)
        ) as http:
            if ours:
                await agentchat.log_in(http)
            emit(measure=name, **await MEASURES[name](Server(http, pid, home)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=MEASURES)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for name in parser.parse_args().measures:
        with (
            tempfile.TemporaryDirectory() as home,
            serve(["-m", "benchmarks.mock"], MOCK_PORT, home),
        ):
            asyncio.run(measure(name, home))
