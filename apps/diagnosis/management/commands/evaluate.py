import asyncio
import logging
import math
import time
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import DatabaseError

from apps import llm
from apps.agent.database import db
from apps.diagnosis import calling
from apps.diagnosis.evaluation import isolation, running
from apps.diagnosis.evaluation.tasks import TASKS, Task
from apps.installation import keys, sandboxing
from apps.workspaces.sandbox.installed import toolchains


class Command(BaseCommand):
    help = "Run small tasks against the configured model, in a temporary folder and database."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("names", nargs="*", metavar="TASK", help="A task or a kind, such as fix. Default: all.")
        add("--list", action="store_true", help="Show the tasks, and run none.")
        add("--budget", type=_positive, default=3, help="Dollars for all tasks. Default: 3.")
        add("--calls", type=_positive, default=25, help="Model calls per task. Default: 25.")
        add("--seconds", type=_positive, default=900, help="Time per task. Default: 900.")
        add("--exports", type=Path, help="A folder for the exports. Default: evaluation-<time>.")

    def handle(self, *args: Any, names: list[str], exports: Path | None, **options: Any) -> None:
        tasks = _chosen(names)
        if options["list"]:
            for task in tasks:
                self._say(f"{task.name:<16} {task.request}")
            return
        budget, calls = Decimal(str(options["budget"])), math.ceil(options["calls"])
        allowance = running.Allowance(budget, calls, options["seconds"])
        exports = exports or Path(time.strftime("evaluation-%Y%m%d-%H%M%S"))
        logging.disable(logging.INFO)  # the loop's lines would bury the results
        try:
            with isolation.isolated() as sources:
                asyncio.run(self._evaluate(tasks, sources, allowance, exports))
        except DatabaseError as error:
            raise CommandError(f"The database could not be read: {error}") from None

    async def _evaluate(
        self, tasks: list[Task], sources: Path, allowance: running.Allowance, exports: Path
    ) -> None:
        if not (key := await db(keys.api_key)):
            raise CommandError(
                "There is no API key. Set ANTHROPIC_API_KEY, or use the set-up page."
            )
        # Only the task's own time limit should cut a slow reply off.
        client = calling.client(key, allowance.seconds + 60)
        try:
            await client.check_key(settings.AGENTCHAT_MODEL)
            _prepare(exports)
            await self._run_all(tasks, sources, client, allowance, exports)
        except llm.ModelError as error:
            raise CommandError(calling.to_administrator(error)) from None
        finally:
            await client.aclose()

    async def _run_all(
        self,
        tasks: list[Task],
        sources: Path,
        client: llm.Client,
        allowance: running.Allowance,
        exports: Path,
    ) -> None:
        limits = f"{allowance.calls} calls and {allowance.seconds:g} s a task"
        self._say(f"{settings.AGENTCHAT_MODEL}, with ${allowance.usd} in all, and {limits}.")
        bill, passes, skips, start = calling.Bill(), 0, 0, time.monotonic()
        for task in tasks:
            left = replace(allowance, usd=allowance.usd - bill.usd)
            if reason := await db(_why_not, task, left):
                skips += 1
                self._say(f"skip {task.name:<16} {reason}")
                continue
            result = await running.run(task, sources, client, left)
            bill, passes = bill + result.bill, passes + (not result.problem)
            verdict, figures = (
                "FAIL" if result.problem else "pass",
                f"{result.bill}, {result.seconds:.0f} s",
            )
            self._say(f"{verdict} {task.name:<16} {figures}. {result.problem}".strip())
            await db(_export, result, exports / f"{task.name}.json")
        score = f"{passes} of {len(tasks)} passed" + (f", {skips} skipped" if skips else "")
        self._say(f"{score}: {bill}, {time.monotonic() - start:.0f} s.")
        self._say(f"To see what happened: agentchat replay {exports / 'TASK.json'}")
        if passes < len(tasks):
            raise SystemExit(1)

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()


def _positive(typed: str) -> float:
    with suppress(ValueError):
        if 0 < (number := float(typed)) <= 10**6:
            return number
    raise ArgumentTypeError(f"must be a number above 0 and up to a million, not {typed!r}")


def _chosen(names: list[str]) -> list[Task]:
    if unknown := set(names) - {name for task in TASKS for name in (task.name, task.kind)}:
        raise CommandError(f"There is no task {min(unknown)!r}. --list shows them.")
    return [task for task in TASKS if not names or task.name in names or task.kind in names]


def _prepare(exports: Path) -> None:
    try:
        exports.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=exports).close()
    except OSError as error:
        problem = f"Exports can't be kept in {exports}: {error.strerror}."
        raise CommandError(f"{problem} Name another folder with --exports.") from None


def _why_not(task: Task, left: running.Allowance) -> str:
    if left.usd <= 0:
        return "The budget is spent."
    if task.runs_code and not sandboxing.sandbox():
        return "Its test needs a sandbox. See `agentchat doctor`."
    if task.runs_code and "python3" not in toolchains(sandboxing.hidden_paths()):
        return "Its test needs python3 in the sandbox."
    return ""


def _export(result: running.Result, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        call_command("export_context", str(result.context_id), stdout=file)
