"""Single measures, each on a fresh server. Prints one JSON line per measure."""

import argparse
import asyncio
import gzip
import re
import resource
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from urllib.parse import urljoin

import aiohttp

from benchmarks import agentchat_target as agentchat
from benchmarks import repository
from benchmarks.agentchat_target import Server
from benchmarks.chat_bench import on_chainlit
from benchmarks.common import SERVER_URL, cpu_ms, emit, mock_model, rss_mib, script, take_mock_log

LINKED = re.compile(r'<(?:script|link)\b[^>]*?(?:src|href)="([^"]+\.(?:js|css))"')
IMPORTED = re.compile(r'\b(?:import|from)\s*"(\.[^"]+\.(?:js|css))"')
SOCKETS, SOCKETS_PER_CONVERSATION = 1000, 10
IDLE_SECONDS = 20  # the interval of the server's pings, so each socket gets one
OPENINGS = 15
# Each plan is chains of steps that sleep for so many seconds. In waves, they would take 2 and 9 s.
UNEVEN = [[1, 0.2], [0.2, 1]]
WIDE = [[4], [1, 3], [3, 1], [1, 1, 1, 1], [0.5, 0.5, 0.5], [2], [1], [0.5]]
REPOSITORY_FILES, FEW_FILES, SAMPLES = 20_000, 1000, 5
FILL = """
from apps.contexts.models import Context
from tests.support.history import fill
for id, count in {counts!r}.items():
    fill(Context.objects.get(pk=id), count)
"""

Figures = dict[str, object]


async def gzipped(http: aiohttp.ClientSession, page: str) -> Figures:
    """The scripts and styles that the page loads at once from its own server, one by one."""

    async def get(url: str) -> str:
        return await (await http.get(url, raise_for_status=True)).text()

    sizes: dict[str, int] = {}
    waiting = [urljoin(page, path) for path in LINKED.findall(await get(page))]
    for url in waiting:
        if url not in sizes and url.startswith(f"{SERVER_URL}/"):
            text = await get(url)
            sizes[url] = len(gzip.compress(text.encode()))
            waiting += [urljoin(url, path) for path in IMPORTED.findall(text)]
    return {"kb": sum(sizes.values()) / 1000, "files": len(sizes)}


async def weight(server: Server) -> Figures:
    return await gzipped(server.http, f"{SERVER_URL}/contexts/{(await server.conversation()).id}/")


async def chainlit_weight(home: str) -> Figures:
    async with on_chainlit(home), agentchat.client() as http:
        return await gzipped(http, f"{SERVER_URL}/")


async def prompt(server: Server) -> Figures:
    await (await server.conversation()).ask("hello")
    return {"kb": take_mock_log()[0]["prompt_bytes"] / 1000}


def sleeping(id: str, seconds: float, needs: list[str]) -> Figures:
    call = {"tool": "execute_command", "arguments": {"command": f"sleep {seconds}"}}
    return {"id": id, "action": f"Sleep {seconds} s", "depends_on": needs, "calls": [call]}


def chained(chains: list[list[float]]) -> Iterator[Figures]:
    for c, chain in enumerate(chains):
        for n, seconds in enumerate(chain):
            yield sleeping(f"{c}.{n}", seconds, [f"{c}.{n - 1}"] if n else [])


async def makespan(server: Server, steps: list[Figures], at_least: float) -> float:
    """Seconds from Execute to the last step's end, with the page's socket open."""
    chat = await server.conversation(role="planner")
    plan_id, page = await chat.propose(steps), await chat.watch()
    began = time.time()
    spans = await chat.execute(plan_id, at_least)
    page.cancel()
    return max(end for _, end in spans) - began


async def plan(server: Server) -> Figures:
    steps = [*chained(UNEVEN), sleeping("last", 0.2, ["0.1", "1.1"])]
    first, *later = [await makespan(server, steps, at_least=2) for _ in range(4)]
    return {"first_ever_s": first, "makespan_s": statistics.median(later)}


async def wide_plan(server: Server) -> Figures:
    await makespan(server, [sleeping("warm-up", 0, [])], at_least=0)
    return {"makespan_s": await makespan(server, list(chained(WIDE)), at_least=5)}


async def large_repository(server: Server) -> Figures:
    """Starting, searching and editing, beside `cp` and git on the same files. In seconds."""
    source = repository.make(server.sources / "large", REPOSITORY_FILES)
    copy = repository.seconds(source, "cp", "-a", ".", str(Path(server.home, "copy")))
    began = time.perf_counter()
    chat = await server.conversation(source=str(source))
    start = time.perf_counter() - began

    async def round_of(tool: str, **arguments: str) -> float:
        """From the request that gets the call to the one that carries its result."""
        await chat.ask(script((tool, arguments)))
        *_, asked, answered = take_mock_log()
        assert not answered["failed_call"], f"{tool} failed"
        return (answered["arrived_us"] - asked["arrived_us"]) / 1e6

    def git(*words: str) -> float:
        return statistics.median(repository.seconds(source, "git", *words) for _ in range(SAMPLES))

    pattern = r"value_1234\b.*\(9"
    searches = [await round_of("search", pattern=pattern) for _ in range(SAMPLES)]
    edits = [await round_of("create_file", path=f"new{n}", content="x") for n in range(SAMPLES)]
    return {
        "start_s": start,
        "cp_s": copy,
        "search_s": statistics.median(searches),
        "git_grep_s": git("grep", "-P", pattern),
        "create_file_s": statistics.median(edits),
        "git_status_s": git("status", "--short"),
    }


async def layers(server: Server) -> Figures:
    """An agent step with one scoped command, in a small repository and in a large one."""
    action = script(("execute_command", {"command": "mkdir -p docs; date > docs/$(date +%s%N)"}))
    step = {"action": action, "tools": ["execute_command"], "writes": ["docs/**"]}
    steps = [step | {"id": f"s{n}", "depends_on": [f"s{n - 1}"] if n else []} for n in range(11)]

    async def step_ms(files: int) -> float:
        source = repository.make(server.sources / str(files), files)
        chat = await server.conversation(role="planner", source=str(source))
        _, *later = await chat.execute(await chat.propose(steps))
        assert len((await chat.json("/pending"))["paths"]) == len(steps), "a step wrote nothing"
        return statistics.median(end - start for start, end in later) * 1000

    return {"small_ms": await step_ms(FEW_FILES), "large_ms": await step_ms(REPOSITORY_FILES)}


async def answers(server: Server) -> Figures:
    async def cost(kind: str, characters: int) -> float:
        chat = await server.conversation()
        page = await chat.watch()
        before = cpu_ms(server.pid)
        await chat.send(f"mock: characters={characters} kind={kind} rate=500")
        await asyncio.sleep(characters / 10_000 + 0.5)  # polling would take the server's time
        await chat.settle()
        await asyncio.sleep(0.5)  # for the finished message to be drawn
        taken = cpu_ms(server.pid) - before
        page.cancel()
        messages = (await chat.json("/messages"))["items"]
        assert len(messages[-1]["text"]) > 0.99 * characters, "the answer was cut"
        return taken

    figures: Figures = {}
    for kind in ("prose", "code"):
        await cost(kind, 1000)
        short, long = await cost(kind, 10_000), await cost(kind, 100_000)
        figures |= {f"{kind}_short_ms": short, f"{kind}_long_ms": long, kind: long / short}
    return figures


async def history(server: Server) -> Figures:
    counts = {(await server.conversation()).id: count for count in (50, 5000)}
    server.command("shell", "-c", FILL.format(counts=counts))
    times: dict[str, list[float]] = {id: [] for id in counts}
    for _ in range(1 + OPENINGS):
        for id in counts:
            began = time.perf_counter()
            await server.page("GET", f"/contexts/{id}/")
            times[id].append((time.perf_counter() - began) * 1000)
    short, long = (statistics.median(taken[1:]) for taken in times.values())
    return {"short_ms": short, "long_ms": long, "ratio": long / short}


async def idle(server: Server) -> Figures:
    chats = [await server.conversation() for _ in range(SOCKETS // SOCKETS_PER_CONVERSATION)]
    pages = [await chat.watch() for chat in chats * SOCKETS_PER_CONVERSATION]
    await asyncio.sleep(1)
    before = cpu_ms(server.pid)
    await asyncio.sleep(IDLE_SECONDS)
    percent = (cpu_ms(server.pid) - before) / IDLE_SECONDS / 10
    assert not any(page.done() for page in pages), "a socket was closed"
    for page in pages:
        page.cancel()
    return {"percent": percent, "rss": rss_mib(server.pid)}


MEASURES: dict[str, Callable[[Server], Awaitable[Figures]]] = {
    f.__name__: f
    for f in (weight, prompt, plan, wide_plan, large_repository, layers, answers, history, idle)
}


async def measure(name: str, home: str) -> Figures:
    if name == "chainlit_weight":
        return await chainlit_weight(home)
    async with agentchat.running(home) as server:
        return await MEASURES[name](server)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=[*MEASURES, "chainlit_weight"])
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for name in parser.parse_args().measures:
        with tempfile.TemporaryDirectory() as home, mock_model():
            emit(measure=name, **asyncio.run(measure(name, home)))
