"""The table's rows: which runs each needs, and what it must reach."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

ROUNDS = 300
CRITICAL_PATH = 1.4
MB = 1e6


class Job(NamedTuple):
    """A command whose last line of JSON holds its figures."""

    venv: str
    command: str


@dataclass(frozen=True)
class Figure:
    job: Job
    key: str
    shown: str
    scale: float = 1


@dataclass(frozen=True)
class Row:
    group: str
    work: str
    ours: Figure
    target: str
    is_met: Callable[..., bool] | None
    """Is given our figure, and then that of `against`. None if there is no target."""
    against: Figure | None = None
    beside: Figure | None = None
    """Is shown for comparison, and decides nothing."""

    @property
    def figures(self) -> list[Figure]:
        return [figure for figure in (self.ours, self.against, self.beside) if figure]


def chats(target: str, count: int) -> Job:
    return Job("chat", f"chat_bench --targets {target} --chats {count} --repeat 1")


def loop(name: str, rounds: int = ROUNDS) -> Job:
    return Job("loop", f"loop_bench --loops {name} --rounds {rounds} --repeat 1")


def product(measure: str) -> Job:
    return Job("chat", f"product_bench {measure}")


def against_chainlit(
    count: int, work: str, key: str, shown: str, target: str, is_met: Callable[..., bool] | None
) -> Row:
    ours = Figure(chats("agentchat", count), key, shown)
    theirs = Figure(chats("chainlit", count), key, f"Chainlit {shown}")
    return Row(f"chats-{count}", work, ours, target, is_met, theirs)


def first_text_in_a_crowd(count: int) -> Row:
    """A delta's delay starts at the mock, so it leaves out the wait before the request."""
    work = f"{count} chats: send to first text, median"
    return against_chainlit(count, work, "first_p50", "{:,.0f} ms", "none", None)


def long_answer(kind: str, name: str) -> Row:
    return Row(
        "answers",
        f"CPU of 100,000 characters of {name}",
        Figure(product("answers"), kind, "{:.1f} times that of 10,000"),
        "at most 12 times",
        lambda ours: ours <= 12,
    )


ROWS = [
    against_chainlit(
        200,
        "200 chats at 50 deltas/s: p99 delay",
        "delta_p99",
        "{:,.0f} ms",
        "at most 1/5 of the peer's",
        lambda ours, peer: ours <= peer / 5,
    ),
    against_chainlit(
        200,
        "200 chats: CPU per 1,000 deltas",
        "server_cpu_1k",
        "{:,.0f} ms",
        "less than the peer's",
        lambda ours, peer: ours < peer,
    ),
    Row(
        "chats-200",
        "200 chats: deltas delivered",
        Figure(chats("agentchat", 200), "delivered", "{:.1%}"),
        "all, in order",
        lambda ours: ours == 1,
        beside=Figure(chats("chainlit", 200), "delivered", "Chainlit {:.1%}"),
    ),
    against_chainlit(
        200,
        "200 chats: memory",
        "rss_loaded",
        "{:.0f} MiB",
        "no more than the peer's",
        lambda ours, peer: ours <= peer,
    ),
    first_text_in_a_crowd(200),
    against_chainlit(
        50,
        "50 chats: p99 delay",
        "delta_p99",
        "{:,.0f} ms",
        "no more than the peer's",
        lambda ours, peer: ours <= peer,
    ),
    first_text_in_a_crowd(50),
    against_chainlit(
        1,
        "Send to first text, one chat",
        "first_p50",
        "{:.1f} ms",
        "at most 3 times the peer's",
        lambda ours, peer: ours <= 3 * peer,
    ),
    Row(
        "rounds",
        "Tool round, over 300 rounds",
        Figure(loop("agentchat"), "wall_ms", "{:.1f} ms"),
        "at most 0.6 of the peer's",
        lambda ours, peer: ours <= 0.6 * peer,
        Figure(loop("langgraph-sqlite"), "wall_ms", "LangGraph + SQLite {:.1f} ms"),
    ),
    Row(
        "storage",
        "Stored after 300 rounds",
        Figure(loop("agentchat"), "stored", "{:.2f} MB", 1 / MB),
        "under 3.6 MB",
        lambda ours: ours < 3.6,
        beside=Figure(
            loop("langgraph-sqlite-delta"), "stored", "LangGraph with deltas {:.2f} MB", 1 / MB
        ),
    ),
    Row(
        "storage",
        "Stored per round, over 300 rounds",
        Figure(loop("agentchat"), "stored", "{:.2f} KB", 1 / ROUNDS / 1000),
        "linear: at most 1.1 times that",
        lambda ours, earlier: ours <= 1.1 * earlier,
        Figure(loop("agentchat", 100), "stored", "itself over 100 rounds, {:.2f} KB", 1 / 100_000),
    ),
    Row(
        "plan",
        "Uneven plan, 1.4 s critical path",
        Figure(product("plan"), "makespan_s", "{:.2f} s"),
        "at most 1.54 s",
        lambda ours: ours <= 1.1 * CRITICAL_PATH,
        beside=Figure(
            Job("loop", "dag_bench --runners langgraph-stategraph --repeat 1"),
            "makespan_s",
            "LangGraph StateGraph {:.2f} s",
        ),
    ),
    Row(
        "weight",
        "JS and CSS of the first page, gzipped",
        Figure(product("weight"), "kb", "{:.1f} KB"),
        "under 60 KB",
        lambda ours: ours < 60,
        beside=Figure(product("chainlit_weight"), "kb", "Chainlit {:,.0f} KB"),
    ),
    Row(
        "prompt",
        'System prompt and tools for "hello"',
        Figure(product("prompt"), "kb", "{:.1f} KB"),
        "under 12 KB",
        lambda ours: ours < 12,
    ),
    long_answer("prose", "prose"),
    long_answer("code", "code in one block"),
    Row(
        "history",
        "Opening 5,000 messages",
        Figure(product("history"), "long_ms", "{:.0f} ms"),
        "at most 1.5 times that",
        lambda ours, short: ours <= 1.5 * short,
        Figure(product("history"), "short_ms", "itself with 50, {:.0f} ms"),
    ),
    Row(
        "idle",
        "CPU of 1,000 idle sockets",
        Figure(product("idle"), "percent", "{:.1f}% of a core"),
        "under 2%",
        lambda ours: ours < 2,
    ),
    Row(
        "snapshots",
        "Snapshot of 10,000 unchanged files",
        Figure(Job("own", "snapshots"), "unchanged_ms", "{:.0f} ms"),
        "at most 300 ms",
        lambda ours: ours <= 300,
    ),
]
