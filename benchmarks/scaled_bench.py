"""Tool rounds a second in scaled mode, with one worker and then two. Prints one JSON line.

`cores` is the CPU that each process took, as a share of one core.
"""

import argparse
import asyncio
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from benchmarks import agentchat_target as agentchat
from benchmarks.common import NOTE, ROOT, busy_ms, cpu_ms, emit, mock_model, take_mock_log


@contextmanager
def services() -> Iterator[dict[str, Any]]:
    """They have a session of their own, so that they clean up even if this process is killed."""
    command = [agentchat.PROGRAMS / "python", "-m", "benchmarks.services"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True, **pipes) as process:
        yield json.loads(process.stdout.readline())


@contextmanager
def worker(server: agentchat.Server) -> Iterator[int]:
    command = [agentchat.PROGRAM, "worker"]
    with subprocess.Popen(command, cwd=server.home, env=server.env, stdout=subprocess.PIPE) as new:
        try:
            assert any(b"is ready" in line for line in new.stdout), "the worker did not start"
            yield new.pid
        finally:
            new.kill()


async def load(
    server: agentchat.Server, pids: dict[str, int], conversations: int, rounds: int
) -> dict[str, object]:
    chats = [await server.conversation() for _ in range(conversations)]
    for chat in chats:
        await chat.api("PUT", "/files/note.txt", data=NOTE.encode())

    def clocks() -> dict[str, float]:
        own = {"wall": time.monotonic() * 1000, "machine": busy_ms()}
        own["driver"] = time.process_time() * 1000
        return own | {name: cpu_ms(pid) for name, pid in pids.items()}

    before = clocks()
    await asyncio.gather(*(chat.send(f"mock: rounds={rounds}") for chat in chats))
    for chat in chats:
        await chat.settle()
    taken = {name: now - before[name] for name, now in clocks().items()}
    log, wall, done = take_mock_log(), taken.pop("wall"), conversations * rounds
    assert len(log) == done + conversations, "some rounds are missing"
    assert not any(entry["failed_call"] for entry in log), "a call failed"
    workers_ms = sum(ms for name, ms in taken.items() if name.startswith("worker"))
    return {
        "rounds_per_s": done / (log[-1]["arrived_us"] - log[0]["arrived_us"]) * 1e6,
        "worker_cpu_ms_per_round": workers_ms / done,
        "cores": {name: round(ms / wall, 2) for name, ms in taken.items()},
    }


async def measure(started: dict[str, Any], home: str, conversations: int, rounds: int) -> None:
    with mock_model() as mock, ExitStack() as workers:
        async with agentchat.running(home, **started["settings"]) as server:
            pids = {"serve": server.pid, **started["pids"], "mock": mock}
            runs = []
            for count in (1, 2):
                pids[f"worker {count}"] = workers.enter_context(worker(server))
                await load(server, pids, conversations, rounds=2)  # to warm up
                runs.append(await load(server, pids, conversations, rounds))
    emit(workers=runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=40)
    args = parser.parse_args()
    with services() as started, tempfile.TemporaryDirectory() as home:
        if "skipped" in started:
            emit(**started)
        else:
            asyncio.run(measure(started, home, args.conversations, args.rounds))


if __name__ == "__main__":
    main()
