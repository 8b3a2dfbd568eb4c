"""The uneven plan on LangGraph and on bare asyncio. Prints one JSON line per run."""

import argparse
import asyncio
import itertools
import operator
import os
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, TypedDict

from benchmarks.common import PEER_ENV, STEPS, emit

os.environ.update(PEER_ENV)  # before LangGraph is imported

from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph

RUNNERS = ["langgraph-stategraph", "langgraph-functional", "asyncio"]


async def measure_dag(labels: list[str], repeat: int) -> None:
    class State(TypedDict):
        done: Annotated[list[str], operator.add]

    starts: dict[str, float] = {}

    async def step(name: str, _: object = None) -> State:
        assert name not in starts
        starts[name] = time.monotonic()
        await asyncio.sleep(STEPS[name][0])
        return {"done": [name]}

    graph = StateGraph(State)
    for name in STEPS:
        graph.add_node(name, partial(step, name))
    for name, (_, needs) in STEPS.items():
        graph.add_edge(needs or START, name)

    async def schedule(run_step: Callable[[str], Awaitable[object]]) -> None:
        async def when_ready(name: str) -> None:
            await asyncio.gather(*(tasks[need] for need in STEPS[name][1]))
            await run_step(name)

        tasks = {name: asyncio.create_task(when_ready(name)) for name in STEPS}
        await asyncio.gather(*tasks.values())

    @entrypoint()
    async def functional(_: object) -> None:
        await schedule(task(step))

    runners: dict[str, Callable[[Any], Awaitable[Any]]] = {
        "langgraph-stategraph": graph.compile().ainvoke,
        "langgraph-functional": functional.ainvoke,
        "asyncio": lambda _: schedule(step),
    }
    for _, label in itertools.product(range(repeat), labels):
        starts.clear()
        began = time.monotonic()
        await runners[label]({"done": []})
        emit(
            dag=label,
            makespan_s=time.monotonic() - began,
            starts={k: round(v - began, 2) for k, v in starts.items()},
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runners", nargs="+", choices=RUNNERS, default=RUNNERS)
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    asyncio.run(measure_dag(args.runners, args.repeat))
