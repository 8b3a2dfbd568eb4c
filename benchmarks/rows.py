"""The table's rows: which runs each needs, and what it must reach."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

ROUNDS = 300
MB = 1e6
MS = "{:,.0f} ms"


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
    is_met: Callable[..., bool]
    """Is given our figure, and then that of `against`."""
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
    count: int, work: str, key: str, shown: str, target: str, is_met: Callable[..., bool]
) -> Row:
    ours = Figure(chats("agentchat", count), key, shown)
    theirs = Figure(chats("chainlit", count), key, f"Chainlit {shown}")
    return Row(f"chats-{count}", work, ours, target, is_met, theirs)


def at_most(share: float) -> Callable[[float, float], bool]:
    return lambda ours, peer: ours <= share * peer


def in_a_repository(work: str, key: str, peer: str, peer_key: str, times: float) -> Row:
    job = product("large_repository")
    ours, theirs = Figure(job, key, MS, 1000), Figure(job, peer_key, f"`{peer}` {MS}", 1000)
    target = "that" if times == 1 else f"{times} times that"
    return Row("repository", work, ours, target, at_most(times), theirs)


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
        "200 chats at once, until the last has ended (5 s is the floor)",
        "wall_s",
        "{:.1f} s",
        "0.6 of the peer's",
        at_most(0.6),
    ),
    against_chainlit(
        200, "The same, send to first text, median", "first_p50", MS, "the peer's", at_most(1)
    ),
    against_chainlit(
        200, "The same, CPU per 1,000 deltas", "server_cpu_1k", MS, "half the peer's", at_most(0.5)
    ),
    against_chainlit(
        200, "The same, p99 delay of a delta", "delta_p99", MS, "1/20 of the peer's", at_most(0.05)
    ),
    against_chainlit(
        200, "The same, memory", "rss_loaded", "{:.0f} MiB", "0.8 of the peer's", at_most(0.8)
    ),
    against_chainlit(
        50, "50 chats, send to first text", "first_p50", MS, "100 ms", lambda ours, _: ours <= 100
    ),
    against_chainlit(50, "The same, p99 delay", "delta_p99", MS, "the peer's", at_most(1)),
    against_chainlit(
        1, "One chat, send to first text", "first_p50", "{:.1f} ms", "twice the peer's", at_most(2)
    ),
    Row(
        "rounds",
        "A tool round, over 300",
        Figure(loop("agentchat"), "wall_ms", "{:.1f} ms"),
        "half the peer's",
        at_most(0.5),
        Figure(loop("langgraph-sqlite"), "wall_ms", "LangGraph {:.1f} ms"),
    ),
    Row(
        "plan",
        "A plan with a 1.4 s critical path",
        Figure(product("plan"), "makespan_s", "{:.2f} s"),
        "1.1 times the path",
        lambda ours: ours <= 1.1 * 1.4,
    ),
    in_a_repository("In 20,000 files: starting a conversation", "start_s", "cp -a", "cp_s", 1.5),
    in_a_repository("The same: a `search` round", "search_s", "git grep", "git_grep_s", 1.5),
    in_a_repository(
        "The same: a `create_file` round", "create_file_s", "git status", "git_status_s", 1
    ),
    # These must not get worse.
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
        at_most(1.1),
        Figure(loop("agentchat", 100), "stored", "itself over 100 rounds, {:.2f} KB", 1 / 100_000),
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
        "idle",
        "CPU of 1,000 idle sockets",
        Figure(product("idle"), "percent", "{:.1f}% of a core"),
        "under 2%",
        lambda ours: ours < 2,
    ),
    Row(
        "chats-200",
        "200 chats: deltas delivered",
        Figure(chats("agentchat", 200), "delivered", "{:.1%}"),
        "all, in order",
        lambda ours: ours == 1,
        beside=Figure(chats("chainlit", 200), "delivered", "Chainlit {:.1%}"),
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
        at_most(1.5),
        Figure(product("history"), "short_ms", "itself with 50, {:.0f} ms"),
    ),
    Row(
        "snapshots",
        "Snapshot of 10,000 unchanged files",
        Figure(Job("own", "snapshots"), "unchanged_ms", "{:.0f} ms"),
        "at most 300 ms",
        lambda ours: ours <= 300,
    ),
    Row(
        "wide-plan",
        "A plan of 15 commands with a 4 s critical path",
        Figure(product("wide_plan"), "makespan_s", "{:.2f} s"),
        "1.1 times the path",
        lambda ours: ours <= 1.1 * 4,
    ),
    Row(
        "layers",
        "A step with a scoped command, in 20,000 files",
        Figure(product("layers"), "large_ms", MS),
        "at most 1.5 times that",
        at_most(1.5),
        Figure(product("layers"), "small_ms", f"itself in 1,000, {MS}"),
    ),
]

SCALED = Job("chat", "scaled_bench")
FEATURES = [Job("chat", f"feature_bench --scales {scale}") for scale in (1, 10)]
