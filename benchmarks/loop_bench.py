"""What a tool round costs. Prints one JSON line per run: `wall_ms` a round, `stored` bytes."""

import argparse
import asyncio
import itertools
import os
import sqlite3
import statistics
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, chdir, closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from benchmarks import agentchat_target
from benchmarks.common import (
    API_KEY,
    MOCK_URL,
    MODEL,
    NOTE,
    PEER_ENV,
    emit,
    mock_model,
    take_mock_log,
)

os.environ.update(PEER_ENV)  # before any peer is imported

Run = Callable[[str], Awaitable[Any]]
DB = Path("checkpoints.db")
CUT_OFF_SECONDS = 30


async def read_file(path: str) -> str:
    """Read a text file."""
    return Path(path).read_text()  # noqa: ASYNC240


@asynccontextmanager
async def langgraph(deltas: bool) -> AsyncIterator[Run]:
    from langchain.agents import AgentState, create_agent
    from langchain_anthropic import ChatAnthropic
    from langgraph.channels.delta import DeltaChannel
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph.message import add_messages

    def add_batches(state: Any, writes: Any) -> Any:
        return add_messages(
            state, [m for write in writes for m in (write if isinstance(write, list) else [write])]
        )

    class DeltaState(AgentState):
        messages: Annotated[list, DeltaChannel(add_batches)]

    model = ChatAnthropic(
        model=MODEL, base_url=MOCK_URL, api_key=API_KEY, max_tokens=1024, streaming=True
    )
    async with AsyncSqliteSaver.from_conn_string(str(DB)) as saver:
        agent = create_agent(
            model,
            [read_file],
            checkpointer=saver,
            state_schema=DeltaState if deltas else None,
        )
        yield lambda prompt: agent.ainvoke(
            {"messages": [("user", prompt)]}, {"configurable": {"thread_id": prompt}}
        )


@asynccontextmanager
async def agentchat() -> AsyncIterator[Run]:
    async def run(prompt: str) -> None:
        chat = await server.conversation()
        await chat.api("PUT", "/files/note.txt", data=NOTE.encode())
        await chat.ask(prompt)

    async with agentchat_target.running(str(Path.cwd())) as server:
        yield run


LOOPS: dict[str, Callable[[], AbstractAsyncContextManager[Run]]] = {
    "agentchat": agentchat,
    "langgraph-sqlite": partial(langgraph, deltas=False),
    "langgraph-sqlite-delta": partial(langgraph, deltas=True),
}


def stored_bytes() -> int:
    """The database's logical size, with the pages that are still in its write-ahead log."""
    (path,) = [DB] if DB.exists() else Path("data").glob("*.sqlite3")
    query = "select page_count * page_size from pragma_page_count, pragma_page_size"
    with closing(sqlite3.connect(path)) as db:
        return int(db.execute(query).fetchone()[0])


async def measure_loop(name: str, rounds: int) -> None:
    Path("note.txt").write_text(NOTE)  # noqa: ASYNC240
    async with LOOPS[name]() as run:
        await run("mock: rounds=2 tag=warm")
        take_mock_log()
        stored0 = stored_bytes()
        with suppress(TimeoutError):  # a run that is cut off has done < rounds
            await asyncio.wait_for(run(f"mock: rounds={rounds}"), CUT_OFF_SECONDS)
        stored = stored_bytes() - stored0
    log = [entry for entry in take_mock_log() if "done_us" in entry]
    if (done := len(log) - 1) < 1:
        emit(loop=name, rounds=rounds, done=0)
        return
    assert log[-1]["bytes"] > done * len(NOTE), "the tool's results did not reach the model"
    gaps = [(b["arrived_us"] - a["done_us"]) / 1000 for a, b in itertools.pairwise(log)]
    emit(
        loop=name,
        rounds=rounds,
        done=done,
        wall_ms=(log[-1]["arrived_us"] - log[0]["arrived_us"]) / 1000 / done,
        mock_ms=sum(e["done_us"] - e["arrived_us"] for e in log) / 1000 / done,
        gap_first10=statistics.median(gaps[:10]),
        gap_last10=statistics.median(gaps[-10:]),
        stored=stored,
        last_request=log[-1]["bytes"],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", nargs="+", choices=LOOPS, default=list(LOOPS))
    parser.add_argument("--rounds", nargs="+", type=int, default=[10, 100, 300])
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    with mock_model():
        for _, rounds, name in itertools.product(range(args.repeat), args.rounds, args.loops):
            with tempfile.TemporaryDirectory() as home, chdir(home):
                asyncio.run(measure_loop(name, rounds))


if __name__ == "__main__":
    main()
