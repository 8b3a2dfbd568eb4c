"""Concurrent chats against agentchat, Chainlit and the floors. Prints one JSON line per run.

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
from typing import Any

import aiohttp
import socketio

from benchmarks import agentchat_target as agentchat
from benchmarks.common import (
    HERE,
    HOST,
    MOCK_PORT,
    SERVER_PORT,
    SERVER_URL,
    busy_ms,
    cpu_ms,
    emit,
    now_us,
    percentile,
    rss_mib,
    serve,
    take_mock_log,
)
from benchmarks.relay import read_raw

DELTA = re.compile(r"(\d+)@(\d+);")
DELTAS, RATE = 200, 50
CUT_OFF_SECONDS = 60


class Chat:
    """One user, reading the mock directly. Subclass it to add a server."""

    def __init__(self, http: aiohttp.ClientSession) -> None:
        self.http, self.tag = http, str(uuid.uuid4())
        self.frames: list[tuple[int, str]] = []
        self.asked_us = self.last = 0

    async def connect(self) -> None: ...

    async def close(self) -> None: ...

    async def exchange(self, prompt: str) -> None:
        async for text in read_raw(self.http, prompt):
            self.receive(text)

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


class RelayChat(Chat):
    async def connect(self) -> None:
        self.ws = await self.http.ws_connect(f"{SERVER_URL}/ws")

    async def close(self) -> None:
        await self.ws.close()

    async def exchange(self, prompt: str) -> None:
        await self.ws.send_str(prompt)
        while "text" in (frame := await self.ws.receive_json()):
            self.receive(frame["text"])


class AgentChat(RelayChat):
    async def connect(self) -> None:
        self.conversation = agentchat.Conversation(self.http)
        await self.conversation.create()
        self.ws = await self.conversation.socket()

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


CHAINLIT = [
    "-m",
    "chainlit",
    "run",
    str(HERE / "chainlit_app.py"),
    "-h",
    "--host",
    HOST,
    "--port",
    str(SERVER_PORT),
]
TARGETS: dict[str, tuple[type[Chat], list[str]]] = {
    "direct": (Chat, []),
    "relay": (RelayChat, ["-m", "benchmarks.relay", "raw"]),
    "relay-sdk": (RelayChat, ["-m", "benchmarks.relay", "sdk"]),
    "relay-sdk-helper": (RelayChat, ["-m", "benchmarks.relay", "sdk-helper"]),
    "chainlit": (ChainlitChat, CHAINLIT),
    "agentchat": (AgentChat, agentchat.SERVE),
}


def first_text_ms(chats: list[Chat]) -> list[float]:
    """Send to first text, less the time for which the mock held the request."""
    held = {e["tag"]: e["first_us"] - e["arrived_us"] for e in take_mock_log() if "first_us" in e}
    return [(c.frames[0][0] - c.asked_us - held[c.tag]) / 1000 for c in chats if c.frames]


def clocks(server: int, mock: int) -> list[float]:
    """Milliseconds of wall time, then of CPU: machine, server, mock, driver."""
    return [
        now_us() / 1000,
        busy_ms(),
        cpu_ms(server) if server else 0,
        cpu_ms(mock),
        time.process_time() * 1000,
    ]


async def load(
    http: aiohttp.ClientSession, target: str, n: int, ramp: float, mock: int, cwd: str
) -> None:
    """One run on a fresh server: a short warm-up chat, then n chats started over `ramp` seconds."""
    kind, command = TARGETS[target]
    row: dict[str, object] = {}
    if kind is AgentChat:
        agentchat.prepare(cwd := tempfile.mkdtemp(dir=cwd))
    started = now_us()
    with serve(command, SERVER_PORT, cwd) if command else contextlib.nullcontext(0) as pid:
        if pid:
            (await http.get(SERVER_URL, raise_for_status=True)).close()
            row.update(
                cold_ms=(now_us() - started) / 1000, cold_cpu_ms=cpu_ms(pid), rss_idle=rss_mib(pid)
            )
        if kind is AgentChat:
            await agentchat.log_in(http)
        warm, *chats = [kind(http) for _ in range(n + 1)]
        for chat in [warm, *chats]:
            await chat.connect()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(warm.ask(deltas=5), CUT_OFF_SECONDS)
        row["first_ever_text_ms"] = percentile(first_text_ms([warm]), 0.5)
        gc.disable()  # the driver's own pauses would count as the server's latency
        before = clocks(pid, mock)
        run = asyncio.gather(*(chat.ask(after=ramp * i / n) for i, chat in enumerate(chats)))
        await asyncio.sleep(DELTAS / RATE - 0.2)
        loaded = rss_mib(pid) if pid else 0
        with contextlib.suppress(TimeoutError):  # a run that is cut off has delivered < 1
            await asyncio.wait_for(run, CUT_OFF_SECONDS - DELTAS / RATE)
        wall, busy, server, mock_cpu, driver = (
            b - a for a, b in zip(before, clocks(pid, mock), strict=True)
        )
        thousands = sum(len(chat.deltas()) for chat in chats) / 1000
        row.update(wall_s=wall / 1000, others_cores=(busy - server - mock_cpu - driver) / wall)
        if thousands:
            row.update(driver_cpu_1k=driver / thousands, mock_cpu_1k=mock_cpu / thousands)
            row.update(server_cpu_1k=server / thousands)
        if pid:
            row.update(rss_loaded=max(loaded, rss_mib(pid)))
        gc.enable()
        await asyncio.gather(*(chat.close() for chat in [warm, *chats]))
    first, added = first_text_ms(chats), [ms for chat in chats for _, ms in chat.deltas()]
    emit(
        target=target,
        n=n,
        ramp=ramp,
        intact=all([s for s, _ in c.deltas()] == list(range(DELTAS)) for c in chats),
        delivered=len(added) / (n * DELTAS),
        first_p50=percentile(first, 0.5),
        first_p99=percentile(first, 0.99),
        delta_p50=percentile(added, 0.5),
        delta_p99=percentile(added, 0.99),
        **row,
    )


async def main(args: argparse.Namespace) -> None:
    with (
        tempfile.TemporaryDirectory() as cwd,
        serve(["-m", "benchmarks.mock"], MOCK_PORT, cwd) as mock,
    ):
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.CookieJar(unsafe=True)
        ) as http:
            for _, n, target in itertools.product(range(args.repeat), args.chats, args.targets):
                await load(http, target, n, args.ramp, mock, cwd)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--chats", nargs="+", type=int, default=[1, 50, 200])
    parser.add_argument("--ramp", type=float, default=1.0)
    parser.add_argument("--repeat", type=int, default=3)
    asyncio.run(main(parser.parse_args()))
