"""Process control, clocks and statistics shared by the benchmarks (Linux only)."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil

HERE = Path(__file__).parent
ROOT = HERE.parent
HOST = "127.0.0.1"
MOCK_PORT = int(os.environ.get("BENCH_PORT", "18300"))
SERVER_PORT = MOCK_PORT + 1
MOCK_URL = f"http://{HOST}:{MOCK_PORT}"
SERVER_URL = f"http://{HOST}:{SERVER_PORT}"
MODEL = "claude-sonnet-4-6"
API_KEY = "dummy"
# The uneven plan: each step's seconds, and the steps that it needs. Its critical path is 1.4 s.
STEPS = {
    "A": (1.0, []),
    "B": (0.2, []),
    "C": (0.2, ["A"]),
    "D": (1.0, ["B"]),
    "E": (0.2, ["C", "D"]),
}
PEER_ENV = {
    "ANTHROPIC_BASE_URL": MOCK_URL,
    "ANTHROPIC_API_KEY": API_KEY,
    "ANTHROPIC_OPEN_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "TRACELOOP_TELEMETRY": "false",
}


def now_us() -> int:
    """CLOCK_MONOTONIC, which all processes on the machine share."""
    return time.monotonic_ns() // 1000


def percentile(values: Sequence[float], q: float) -> float | None:
    return sorted(values)[min(len(values) - 1, int(q * len(values)))] if values else None


def family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def cpu_ms(pid: int) -> float:
    """CPU time of a process tree, from each process's nanosecond CPU clock."""
    return sum(time.clock_gettime((~p.pid << 3) | 2) for p in family(pid)) * 1000


def busy_ms() -> float:
    """CPU time that the whole machine has used, to tell how much others took during a run."""
    times = psutil.cpu_times()
    return (times.user + times.nice + times.system + times.steal) * 1000


def rss_mib(pid: int) -> float:
    return sum(p.memory_info().rss for p in family(pid)) / 2**20


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def environment(home: str) -> dict[str, str]:
    return {
        "HOME": home,
        "PATH": os.environ["PATH"],
        "BENCH_PORT": str(MOCK_PORT),
        "AGENTCHAT_DATA_DIR": str(Path(home, "data")),
        "AGENTCHAT_MAX_ITERATIONS": "1000",
        "AGENTCHAT_CONTEXT_WINDOW": "1000000",
        **PEER_ENV,
    }


@contextlib.contextmanager
def serve(args: Sequence[str], port: int, cwd: str) -> Iterator[int]:
    """Run a program, or `-m MODULE`, in a clean environment; yield its pid once it listens."""
    if listening(port):
        raise RuntimeError(f"port {port} is taken")
    env = environment(cwd)
    if args[0] == "-m":
        args, env["PYTHONPATH"] = [sys.executable, "-B", *args], str(ROOT)
    process = subprocess.Popen(args, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    try:
        deadline = time.monotonic() + 60
        while not listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{args} did not start")
            time.sleep(0.01)
        yield process.pid
    finally:
        process.kill()
        process.wait()


def take_mock_log() -> list[dict[str, Any]]:
    """Return the mock's request log and clear it."""
    with urllib.request.urlopen(urllib.request.Request(f"{MOCK_URL}/log", method="POST")) as reply:
        return list(json.load(reply))


def emit(**row: object) -> None:
    row["load1"] = os.getloadavg()[0]
    print(
        json.dumps({k: round(v, 3) if isinstance(v, float) else v for k, v in row.items()}),
        flush=True,
    )
