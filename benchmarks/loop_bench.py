"""What a tool round costs. Prints one JSON line per run: `wall_ms` a round, `stored` bytes."""

import argparse
import asyncio
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import aiohttp

from benchmarks import agentchat_target
from benchmarks.common import (
    API_KEY,
    MOCK_PORT,
    MOCK_URL,
    MODEL,
    PEER_ENV,
    ROOT,
    SERVER_PORT,
    emit,
    environment,
    serve,
    take_mock_log,
)

os.environ.update(PEER_ENV)  # before any peer is imported; each run imports only its own

Run = Callable[[str], Awaitable[Any]]
NOTE = "".join(
    f"line {i:02}: the quick brown fox jumps over a lazy dog\n" for i in range(20)
)  # 1,000 bytes
DB = Path("checkpoints.db")


async def read_file(path: str) -> str:
    """Read a text file."""
    return Path(path).read_text()  # noqa: ASYNC240


@asynccontextmanager
async def bare_sdk() -> AsyncIterator[Run]:
    from anthropic import AsyncAnthropic

    schema = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
    tools: Any = [{"name": "read_file", "description": read_file.__doc__, "input_schema": schema}]

    async def run(prompt: str) -> None:
        history: Any = [{"role": "user", "content": prompt}]
        while True:
            async with client.messages.stream(
                model=MODEL, max_tokens=1024, tools=tools, messages=history
            ) as stream:
                call: Any = (await stream.get_final_message()).content[0]
            if call.type != "tool_use":
                return
            use = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}
            result = {
                "type": "tool_result",
                "tool_use_id": call.id,
                "content": await read_file(**call.input),
            }
            history += [
                {"role": "assistant", "content": [use]},
                {"role": "user", "content": [result]},
            ]

    async with AsyncAnthropic(base_url=MOCK_URL, api_key=API_KEY) as client:
        yield run


@asynccontextmanager
async def langgraph(store: str) -> AsyncIterator[Run]:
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
            checkpointer=None if store == "none" else saver,
            state_schema=DeltaState if store == "delta" else None,
        )
        yield lambda prompt: agent.ainvoke(
            {"messages": [("user", prompt)]}, {"configurable": {"thread_id": prompt}}
        )


@asynccontextmanager
async def pydantic_ai() -> AsyncIterator[Run]:
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    async def drain(_: Any, events: AsyncIterator[Any]) -> None:
        async for _ in events:
            pass

    model = AnthropicModel(MODEL, provider=AnthropicProvider(base_url=MOCK_URL, api_key=API_KEY))
    agent = Agent(model, tools=[read_file], model_settings={"max_tokens": 1024})
    yield partial(
        agent.run, usage_limits=UsageLimits(request_limit=None), event_stream_handler=drain
    )


@asynccontextmanager
async def agentchat() -> AsyncIterator[Run]:
    async def run(prompt: str) -> None:
        chat = agentchat_target.Conversation(http)
        await chat.create()
        await chat.call("PUT", f"/{chat.id}/files/note.txt", data=NOTE.encode())
        await chat.send(prompt)
        await chat.settle()

    agentchat_target.prepare(str(Path.cwd()))
    with serve(agentchat_target.SERVE, SERVER_PORT, str(Path.cwd())):
        async with aiohttp.ClientSession() as http:
            yield run


LOOPS: dict[str, Callable[[], AbstractAsyncContextManager[Run]]] = {
    "agentchat": agentchat,
    "bare-sdk": bare_sdk,
    "pydantic-ai": pydantic_ai,
    "langgraph-sqlite": partial(langgraph, "default"),
    "langgraph-sqlite-delta": partial(langgraph, "delta"),
    "langgraph-no-store": partial(langgraph, "none"),
}


def stored_bytes() -> int:
    files = [DB] if DB.exists() else agentchat_target.databases(str(Path.cwd()))
    return sum(map(agentchat_target.stored_bytes, files))


async def measure_loop(name: str, rounds: int) -> None:
    Path("note.txt").write_text(NOTE)  # noqa: ASYNC240
    async with LOOPS[name]() as run:
        await run("mock: rounds=2 tag=warm")
        take_mock_log()
        stored0 = stored_bytes()
        with suppress(TimeoutError):  # a run is cut at 19 s and then has done < rounds
            await asyncio.wait_for(run(f"mock: rounds={rounds}"), 19)
        stored = stored_bytes() - stored0
    log = [entry for entry in take_mock_log() if "done_us" in entry]
    if (done := len(log) - 1) < 1:
        emit(loop=name, rounds=rounds, done=0)
        return
    assert all(entry["stream"] for entry in log)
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
    parser.add_argument("--one", action="store_true", help="a single run, with the mock running")
    parser.add_argument("--loops", nargs="+", choices=LOOPS, default=list(LOOPS))
    parser.add_argument("--rounds", nargs="+", type=int, default=[10, 100, 300])
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    if args.one:
        asyncio.run(measure_loop(args.loops[0], args.rounds[0]))
    else:
        with (
            tempfile.TemporaryDirectory() as home,
            serve(["-m", "benchmarks.mock"], MOCK_PORT, home),
        ):
            for _, rounds, name in itertools.product(range(args.repeat), args.rounds, args.loops):
                with tempfile.TemporaryDirectory() as cwd:
                    command = [
                        sys.executable,
                        "-B",
                        "-m",
                        "benchmarks.loop_bench",
                        "--one",
                        "--loops",
                        name,
                        "--rounds",
                        str(rounds),
                    ]
                    venv = str(Path(agentchat_target.PROGRAM).parents[1])
                    env = {**environment(cwd), "AGENTCHAT_VENV": venv, "PYTHONPATH": str(ROOT)}
                    if subprocess.run(command, cwd=cwd, env=env, check=False).returncode:
                        emit(loop=name, rounds=rounds, failed=True)


if __name__ == "__main__":
    main()
