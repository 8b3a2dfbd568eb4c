"""Concurrent chats against agentchat and Chainlit. Prints one JSON line per run.

`first_*` and `delta_*` are added latency in ms, `*_cpu_1k` is CPU ms per 1,000 deltas, and `rss_*`
is MiB. `others_cores` is the CPU that other processes took meanwhile.
"""

import argparse
import asyncio
import contextlib
import gc
import itertools
import re
import tempfile
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

import aiohttp
import socketio

from benchmarks import agentchat_target as agentchat
from benchmarks.common import (
    HERE,
    HOST,
    SERVER_PORT,
    SERVER_URL,
    busy_ms,
    cpu_ms,
    emit,
    mock_model,
    now_us,
    percentile,
    rss_mib,
    serve,
    take_mock_log,
)

DELTA = re.compile(r"(\d+)@(\d+);")
DELTAS, RATE = 200, 50
CUT_OFF_SECONDS = 60
LONE_CHATS, LONE_DELTAS = 15, 5


class Chat(ABC):
    """One user, in a conversation of their own."""

    def __init__(self) -> None:
        self.tag = str(uuid.uuid4())
        self.frames: list[tuple[int, str]] = []
        self.asked_us = self.last = 0

    @abstractmethod
    async def connect(self) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def exchange(self, prompt: str) -> None: ...

    def receive(self, text: str) -> None:
        self.frames.append((now_us(), text))

    async def ask(self, deltas: int = DELTAS, after: float = 0) -> None:
        await asyncio.sleep(after)
        self.asked_us, self.last = now_us(), deltas - 1
        await self.exchange(f"mock: deltas={deltas} rate={RATE} delay=0.1 tag={self.tag}")

    def deltas(self) -> list[tuple[int, float]]:
        """(sequence number, added latency in ms) when first seen; frames may repeat text."""
        first: dict[int, float] = {}
        for at, text in self.frames:
            for seq, sent in DELTA.findall(text):
                first.setdefault(int(seq), (at - int(sent)) / 1000)
        return list(first.items())


class AgentChat(Chat):
    def __init__(self, server: agentchat.Server) -> None:
        super().__init__()
        self.server = server

    async def connect(self) -> None:
        self.conversation = await self.server.conversation()
        self.ws = await self.conversation.socket()

    async def close(self) -> None:
        await self.ws.close()

    async def exchange(self, prompt: str) -> None:
        sending = asyncio.create_task(self.conversation.send(prompt))
        try:
            async for frame in self.ws:
                if DELTA.search(frame.data):
                    self.receive(frame.data)
                if re.search(rf"\b{self.last}@\d+;", frame.data):
                    break
            await sending
        finally:
            sending.cancel()  # if the run is cut


class ChainlitChat(Chat):
    def __init__(self, http: aiohttp.ClientSession) -> None:
        super().__init__()
        self.http = http

    async def connect(self) -> None:
        ready, self.done = asyncio.Event(), asyncio.Event()
        self.sio = socketio.AsyncClient(
            reconnection=False, http_session=self.http, handle_sigint=False
        )
        self.sio.on("clear_call_fn", lambda *_: ready.set())
        self.sio.on("stream_start", lambda step: self.receive(step["output"]))
        self.sio.on("stream_token", lambda data: self.receive(data["token"]))
        self.sio.on("new_message", self.finish)
        auth = {
            "clientType": "webapp",
            "sessionId": self.tag,
            "threadId": "",
            "userEnv": "{}",
            "chatProfile": "",
        }
        await self.sio.connect(
            SERVER_URL,
            socketio_path="/ws/socket.io",
            transports=["websocket"],
            auth=auth,
            wait_timeout=10,
        )
        await self.sio.emit("connection_successful")
        await ready.wait()

    def finish(self, step: dict[str, Any]) -> None:
        if step["type"] == "assistant_message":
            self.done.set()

    async def close(self) -> None:
        await self.sio.disconnect()

    async def exchange(self, prompt: str) -> None:
        step = {
            "id": str(uuid.uuid4()),
            "name": "User",
            "type": "user_message",
            "output": prompt,
            "createdAt": "",
        }
        await self.sio.emit("client_message", {"message": step, "fileReferences": []})
        await self.done.wait()


Target = tuple[int, Callable[[], Chat]]
"""The server's pid, and what makes a chat on it."""


@contextlib.asynccontextmanager
async def on_agentchat(home: str) -> AsyncIterator[Target]:
    async with agentchat.running(home) as server:
        yield server.pid, partial(AgentChat, server)


@contextlib.asynccontextmanager
async def on_chainlit(home: str) -> AsyncIterator[Target]:
    app, address = str(HERE / "chainlit_app.py"), ["--host", HOST, "--port", str(SERVER_PORT)]
    with serve(["-m", "chainlit", "run", app, "--headless", *address], SERVER_PORT, home) as pid:
        async with agentchat.client() as http:
            (await http.get(SERVER_URL, raise_for_status=True)).close()
            yield pid, partial(ChainlitChat, http)


TARGETS = {"chainlit": on_chainlit, "agentchat": on_agentchat}


def first_text_ms(chats: list[Chat]) -> list[float]:
    """Send to first text, less the time for which the mock held the request."""
    held = {e["tag"]: e["first_us"] - e["arrived_us"] for e in take_mock_log() if "first_us" in e}
    return [(c.frames[0][0] - c.asked_us - held[c.tag]) / 1000 for c in chats if c.frames]


def clocks(server: int, mock: int) -> list[float]:
    """Milliseconds of wall time, then of CPU: machine, server, mock, driver."""
    return [
        now_us() / 1000,
        busy_ms(),
        cpu_ms(server),
        cpu_ms(mock),
        time.process_time() * 1000,
    ]


async def together(chats: list[Chat], ramp: float, pid: int, mock: int) -> dict[str, float]:
    """Start the chats over `ramp` seconds, and return what they cost."""
    before = clocks(pid, mock)
    asks = (chat.ask(after=ramp * i / len(chats)) for i, chat in enumerate(chats))
    run = asyncio.gather(*asks)
    await asyncio.sleep(DELTAS / RATE - 0.2)
    loaded = rss_mib(pid)
    with contextlib.suppress(TimeoutError):  # a run that is cut off has delivered < 1
        await asyncio.wait_for(run, CUT_OFF_SECONDS - DELTAS / RATE)
    wall, busy, server, mock_cpu, driver = (
        b - a for a, b in zip(before, clocks(pid, mock), strict=True)
    )
    row = {"wall_s": wall / 1000, "others_cores": (busy - server - mock_cpu - driver) / wall}
    if thousands := sum(len(chat.deltas()) for chat in chats) / 1000:
        row.update(driver_cpu_1k=driver / thousands, mock_cpu_1k=mock_cpu / thousands)
        row.update(server_cpu_1k=server / thousands)
    return row | {"rss_loaded": max(loaded, rss_mib(pid))}


async def one_by_one(chats: list[Chat], pid: int) -> dict[str, float]:
    """Each chat has an idle server to itself."""
    before = cpu_ms(pid)
    for chat in chats:
        await asyncio.wait_for(chat.ask(LONE_DELTAS, after=0.15), CUT_OFF_SECONDS)
    return {"server_cpu_per_chat": (cpu_ms(pid) - before) / len(chats)}


async def load(target: str, n: int, ramp: float, mock: int, home: str) -> None:
    """One run on a fresh server, after a short warm-up chat."""
    async with TARGETS[target](home) as (pid, new_chat):
        row: dict[str, object] = {"cold_cpu_ms": cpu_ms(pid), "rss_idle": rss_mib(pid)}
        count, deltas = (LONE_CHATS, LONE_DELTAS) if n == 1 else (n, DELTAS)
        warm, *chats = [new_chat() for _ in range(1 + count)]
        for chat in [warm, *chats]:
            await chat.connect()
        await asyncio.wait_for(warm.ask(LONE_DELTAS), CUT_OFF_SECONDS)
        row["first_ever_text_ms"] = percentile(first_text_ms([warm]), 0.5)
        gc.disable()  # the driver's own pauses would count as the server's latency
        row |= await (one_by_one(chats, pid) if n == 1 else together(chats, ramp, pid, mock))
        gc.enable()
        await asyncio.gather(*(chat.close() for chat in [warm, *chats]))
    first, added = first_text_ms(chats), [ms for chat in chats for _, ms in chat.deltas()]
    emit(
        target=target,
        n=n,
        ramp=ramp,
        intact=all([s for s, _ in c.deltas()] == list(range(deltas)) for c in chats),
        delivered=len(added) / (count * deltas),
        first_p50=percentile(first, 0.5),
        first_p99=percentile(first, 0.99),
        delta_p50=percentile(added, 0.5),
        delta_p99=percentile(added, 0.99),
        **row,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--chats", nargs="+", type=int, default=[1, 50, 200])
    parser.add_argument("--ramp", type=float, default=1.0)
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    with mock_model() as mock:
        for _, n, target in itertools.product(range(args.repeat), args.chats, args.targets):
            with tempfile.TemporaryDirectory() as home:
                asyncio.run(load(target, n, args.ramp, mock, home))


if __name__ == "__main__":
    main()
