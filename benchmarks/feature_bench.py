"""Every feature, through its page and its API route. Prints one JSON line per size.

Each figure is a pair: milliseconds of wall time, and of the server's CPU.
"""

import argparse
import asyncio
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks import agentchat_target as agentchat
from benchmarks import repository
from benchmarks.agentchat_target import Conversation, Server
from benchmarks.common import cpu_ms, emit, mock_model, script, take_mock_log

FILES, EDITS, TURNS, STEPS, TEMPLATES, PROJECTS = 500, 5, 3, 5, 9, 10
"""At the usual size. benchmarks/history.py has the rest."""
SAMPLES = 3
POLL_SECONDS = 0.02
ADMIN_LISTS = {
    "conversations": "contexts/context/",
    "messages": "contexts/message/",
    "messages, searched": "contexts/message/?q=absent",
    "runs": "runs/run/",
    "model calls": "runs/modelcall/",
    "tool calls": "runs/toolcall/",
    "plans, by cost": "plans/plan/?o=-7",
    "steps": "plans/step/",
}


class Features:
    def __init__(self, server: Server, scale: int) -> None:
        self.server, self.scale = server, scale
        self.source = repository.make(server.sources / "source", FILES * scale)
        self.samples: dict[str, dict[str, list[tuple[float, float]]]] = {}

    @contextmanager
    def timing(self, feature: str, door: str) -> Iterator[None]:
        cpu, began = cpu_ms(self.server.pid), time.perf_counter()
        yield
        taken = (time.perf_counter() - began) * 1000, cpu_ms(self.server.pid) - cpu
        self.samples.setdefault(feature, {}).setdefault(door, []).append(taken)

    def medians(self) -> dict[str, dict[str, list[int]]]:
        return {
            feature: {
                door: [round(statistics.median(values)) for values in zip(*pairs, strict=True)]
                for door, pairs in doors.items()
            }
            for feature, doors in self.samples.items()
        }

    async def read(self, feature: str, page: str = "", api: str = "") -> None:
        for door, path, get in (("page", page, self.server.page), ("api", api, self.server.api)):
            for _ in range(SAMPLES if path else 0):
                with self.timing(feature, door):
                    await get("GET", path)

    async def run(self, feature: str, door: str, chat: Conversation, start: Callable) -> None:
        """Time a request and the run that it starts, with the page's socket open."""
        page = await chat.watch()
        take_mock_log()
        with self.timing(feature, door):
            await start()
            await chat.settle(POLL_SECONDS)
        page.cancel()
        assert not any(entry["failed_call"] for entry in take_mock_log()), f"{feature} failed"
        assert (await chat.json())["outcome"] == "completed", f"{feature} did not complete"

    async def editing(self) -> None:
        with self.timing("Starting on a repository", "page"):
            await self.server.page("POST", "/contexts/", source=str(self.source))
        with self.timing("Starting on a repository", "api"):
            chat = await self.server.conversation(source=str(self.source), autonomy="auto")
        page, api = f"/contexts/{chat.id}", f"/v1/contexts/{chat.id}"
        numbers = iter(range(0, FILES * self.scale, 15))

        def edits(count: int) -> str:
            def edit(n: int) -> dict[str, str]:
                return {"path": repository.path(n), "old_text": "# File", "new_text": "# Module"}

            return script(*(("update_file", edit(next(numbers))) for _ in range(count)))

        for _ in range(TURNS * self.scale):
            await chat.send(edits(1))
            await chat.settle(POLL_SECONDS)
        send = partial(chat.page, "POST", "/send/", text=edits(EDITS * self.scale))
        await self.run("A turn with edits", "page", chat, send)
        send = partial(chat.send, edits(EDITS * self.scale))
        await self.run("A turn with edits", "api", chat, send)

        await self.read("Changes", f"{page}/changes/", f"{api}/pending")
        await self.read("The count of changes", f"{page}/changes/count/")
        tab = await (await chat.page("GET", "/changes/")).text()
        turn = re.search(r"undo/\?(turn=\d+)", tab)[1]
        for action in ("undo", "redo"):
            with self.timing(action.title(), "page"):
                await chat.page("POST", f"/changes/{action}/?{turn}")
        for action in ("undo", "redo"):
            with self.timing(action.title(), "api"):
                await chat.api("POST", f"/{action}", json={})
        await self.read("The patch", f"{page}/patch/", f"{api}/diff")
        await self.read("The zip", f"{page}/zip/", f"{api}/zip")
        file = repository.path(1)
        await self.read("Files: a folder", f"{page}/files/?path=package0")
        await self.read("Files: a file", f"{page}/files/view/?path={file}", f"{api}/files/{file}")
        await self.read("Export", f"{page}/export.json")
        await self.read("The transcript", f"{page}/transcript.md")
        with self.timing("Replay (a command, with its start)", "api"):
            self.server.command("replay", "--check", chat.id)

        await self.read("Apply: the preview", f"{page}/apply/")
        tree = (await chat.json("/pending"))["tree"]
        with self.timing("Apply", "page"):
            await chat.page("POST", "/apply/", tree=tree)
        await chat.ask(edits((TURNS + 2 * EDITS) * self.scale))
        tree = (await chat.json("/pending"))["tree"]
        with self.timing("Apply", "api"):
            await chat.json("/apply", tree=tree)

    async def branching(self) -> None:
        """On a repository of its own, since Apply has left the other one with uncommitted work."""
        source = repository.make(self.server.sources / "branching", FILES * self.scale)
        chat = await self.server.conversation(source=str(source), autonomy="auto")
        page, api = f"/contexts/{chat.id}", f"/v1/contexts/{chat.id}"
        changed = [repository.path(n) for n in range(13 * self.scale)]

        async def commit(word: str) -> str:
            command = f"sed -i '1a {word}' {' '.join(changed)} && git commit -qam {word}"
            await chat.ask(script(("execute_command", {"command": command})))
            return (await chat.json("/pending"))["tree"]

        tree = await commit("one")
        await self.read("The diff page", f"{page}/diff/")
        with self.timing("Push to a folder", "page"):
            await chat.page("POST", "/push/", branch="bench", tree=tree)
        await commit("two")
        with self.timing("Push to a folder", "api"):
            await chat.json("/push", branch="bench")
        await self.read("Has the source moved on?", f"{page}/source/", f"{api}/source")
        for door in ("page", "api"):
            repository.change(source, changed)
            with self.timing("Update from source", door):
                if door == "page":
                    await chat.page("POST", "/source/update/")
                else:
                    await chat.api("POST", "/sync")
        with self.timing("Revert", "page"):
            await chat.page("POST", "/diff/revert/", path=changed[0])
        with self.timing("Revert", "api"):
            await chat.json("/revert", path=changed[1])

    async def scheduling(self) -> None:
        call = {"tool": "create_file", "arguments": {"path": "note.md", "content": "Hi"}}
        chat = await self.server.conversation(role="planner")
        plan = await chat.propose([{"id": "s", "action": "Write", "calls": [call]}])
        template = await self.server.json("/v1/templates", plan_id=plan, name="Nightly")
        project = await self.server.json("/v1/projects", name="Nightly", source=str(self.source))
        fields = {"template_id": template["id"], "project": project["id"], "cron": "0 3 1 1 *"}
        made = [await self.server.json("/v1/schedules", **fields) for _ in range(2 * self.scale)]
        await self.read("Schedules", "/schedules/", "/v1/schedules")
        with self.timing("Starting a schedule's run", "page"):
            await self.server.page("POST", f"/schedules/{made[0]['id']}/run/")
        with self.timing("Starting a schedule's run", "api"):
            await self.server.api("POST", f"/v1/schedules/{made[1]['id']}/run")

    async def planning(self) -> None:
        def step(n: int) -> dict[str, object]:
            call = {"tool": "create_file", "arguments": {"path": f"notes/{n}.md", "content": "Hi"}}
            needs = [f"s{n - 2}"] if n > 1 else []
            return {
                "id": f"s{n}",
                "action": f"Write {n}",
                "depends_on": needs,
                "calls": [call],
            }

        count = STEPS * self.scale
        for door in ("page", "api"):
            chat = await self.server.conversation(source=str(self.source), role="planner")
            plan = await chat.propose([step(n) for n in range(count)])
            if door == "page":
                await self.read("A plan's card", f"/contexts/{chat.id}/", f"/v1/plans/{plan}")
                ticks = [str(n + 1) for n in range(count)]
                press = partial(self.server.page, "POST", f"/plans/{plan}/execute/", step=ticks)
            else:
                press = partial(self.server.json, f"/v1/plans/{plan}/execute", skip=[])
            await self.run("Execute", door, chat, press)
            assert len((await chat.json("/pending"))["paths"]) == count, "a step did not run"
        await self.read("An executed plan's card", f"/contexts/{chat.id}/", f"/v1/plans/{plan}")

        with self.timing("Saving a template", "page"):
            await self.server.page("POST", f"/templates/save/{plan}/", name="Notes")
        with self.timing("Saving a template", "api"):
            template = await self.server.json("/v1/templates", plan_id=plan, name="More notes")
        chat = await self.server.conversation(role="planner")
        small = await chat.propose([step(n) for n in range(STEPS)])
        for n in range(TEMPLATES * self.scale):
            await self.server.json("/v1/templates", plan_id=small, name=f"Notes {n}")
        await self.read("Templates", "/templates/", "/v1/templates")
        first, second = await self.server.conversation(), await self.server.conversation()
        with self.timing("Using a template", "page"):
            await self.server.page("POST", f"/templates/{template['id']}/use/?context={first.id}")
        with self.timing("Using a template", "api"):
            await second.json("/plans", template_id=template["id"])

    async def projects(self) -> None:
        for n in range(PROJECTS * self.scale):
            new = await self.server.json("/v1/projects", name=f"P{n}", source=str(self.source))
        await self.read("Projects", "/projects/", "/v1/projects")
        await self.read("A project", f"/projects/{new['id']}/", f"/v1/projects/{new['id']}")

    async def history(self) -> None:
        id = (await self.server.conversation()).id
        fill = f"from benchmarks.history import write; write({self.scale}, {id!r})"
        self.server.command("shell", "-v0", "-c", fill)
        await self.read("A long conversation", f"/contexts/{id}/", f"/v1/contexts/{id}/messages")
        await self.read("The sidebar", "/contexts/search/", "/v1/contexts")
        await self.read("Search", "/contexts/search/?q=absent", "/v1/contexts?q=absent")
        await self.read("The inbox", "/inbox/", "/v1/inbox")
        await self.read("Plans", "/plans/", "/v1/plans")
        await self.read("The calendar: a week, and the feed", "/calendar/", "/v1/calendar.ics")
        for days in (7, 90):
            paths = f"/admin/metrics/dashboard/?days={days}", f"/metrics?days={days}"
            await self.read(f"The dashboard, {days} days", *paths)
        for name, path in ADMIN_LISTS.items():
            await self.read(f"Admin: {name}", f"/admin/{path}")


PARTS = ["editing", "branching", "planning", "projects", "history", "scheduling"]


async def measure(scale: int, parts: list[str], home: str) -> None:
    async with agentchat.running(home) as server:
        features = Features(server, scale)
        for part in parts:
            await getattr(features, part)()
    emit(scale=scale, features=features.medians())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    for scale in args.scales:
        with tempfile.TemporaryDirectory() as home, mock_model():
            asyncio.run(measure(scale, args.parts, home))


if __name__ == "__main__":
    main()
