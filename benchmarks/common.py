"""Process control, clocks and statistics shared by the benchmarks (Linux only)."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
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
# The file that `mock: rounds=N` reads. It has 1,000 bytes.
NOTE = "".join(f"line {n:02}: the quick brown fox jumps over a lazy dog\n" for n in range(20))
PEER_ENV = {
    "ANTHROPIC_BASE_URL": MOCK_URL,
    "ANTHROPIC_API_KEY": API_KEY,
    "ANTHROPIC_OPEN_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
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
    """CPU time of a process tree, with that of the children that have ended."""
    seconds = 0.0
    for process in family(pid):
        with contextlib.suppress(psutil.NoSuchProcess, OSError):
            times = process.cpu_times()
            own = time.clock_gettime((~process.pid << 3) | 2)  # its nanosecond CPU clock
            seconds += own + times.children_user + times.children_system
    return seconds * 1000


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
def serve(
    args: Sequence[str], port: int, cwd: str, settings: Mapping[str, str] = {}
) -> Iterator[int]:
    """Run a program, or `-m MODULE`, in a clean environment; yield its pid once it listens."""
    if listening(port):
        raise RuntimeError(f"port {port} is taken")
    env = {**environment(cwd), **settings}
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


@contextlib.contextmanager
def mock_model() -> Iterator[int]:
    """Run the mock, and yield its pid."""
    with serve(["-m", "benchmarks.mock"], MOCK_PORT, str(ROOT)) as pid:
        yield pid


def script(*calls: tuple[str, dict[str, Any]]) -> str:
    """Return a message that makes the mock ask for these tool calls, one a round."""
    request = urllib.request.Request(f"{MOCK_URL}/calls", json.dumps(calls).encode())
    with urllib.request.urlopen(request) as reply:
        return f"mock: calls={json.load(reply)}"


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
