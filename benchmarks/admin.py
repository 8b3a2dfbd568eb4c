"""How long the admin's pages and /metrics take with 100,000 messages.

Run it from the project's root: .venv/bin/python -m benchmarks.admin
"""

import os
import random
import statistics
import time
from datetime import timedelta
from decimal import Decimal

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.conf import settings  # noqa: E402
from django.db import connection, transaction  # noqa: E402
from django.test.utils import CaptureQueriesContext  # noqa: E402
from django.utils import timezone  # noqa: E402

from apps.accounts.models import User  # noqa: E402
from apps.contexts.models import Context, Message, to_wire  # noqa: E402
from apps.plans.models import Plan, Step  # noqa: E402
from apps.runs.models import ModelCall, Run, ToolCall  # noqa: E402
from apps.tools.planning import PlannedStep  # noqa: E402
from apps.workers import database  # noqa: E402
from tests.support.chat import Person  # noqa: E402

CONVERSATIONS, MESSAGES, CALLS, STEPS, USERS, DAYS, ROUNDS = 1000, 100, 40, 5, 20, 90, 5
TEXT = "The parser drops the last line of a file. " * 24
PATHS = [
    *(f"/admin/plans/{name}/" for name in ("plan", "step")),
    *(f"/admin/contexts/{name}/" for name in ("context", "message")),
    *(f"/admin/runs/{name}/" for name in ("run", "modelcall", "toolcall")),
    "/admin/plans/plan/?o=-7",
    "/admin/contexts/message/?p=2000",
    "/admin/contexts/message/?q=absent",
    "/admin/metrics/dashboard/?days=7",
    "/admin/metrics/dashboard/?days=90",
    "/metrics",
]


@transaction.atomic
def fill(conversations):
    users = User.objects.bulk_create(User(username=f"user{n}") for n in range(USERS))
    for n in range(conversations):
        at = timezone.now() - timedelta(days=DAYS * (1 - n / conversations))
        context = Context.objects.create(owner=random.choice(users), title=f"Conversation {n}")
        run = Run.objects.create(context=context, status="finished", outcome="completed")
        messages = Message.objects.bulk_create(
            Message(
                context=context,
                revision=m,
                speaker="assistant" if m % 10 else "user",
                text=TEXT,
                blocks_json=to_wire([{"type": "text", "text": TEXT}]),
            )
            for m in range(MESSAGES)
        )
        add_calls(run, at)
        add_plan(run, messages[-1], at)
        Context.objects.filter(pk=context.pk).update(updated_at=at)
        context.messages.update(created_at=at)


def add_calls(run, at):
    common = {"run": run, "context": run.context, "revision": 1, "started_at": at}
    ModelCall.objects.bulk_create(
        ModelCall(
            phase=random.choice(ModelCall.Phase.values),
            model=settings.AGENTCHAT_MODEL,
            first_token=timedelta(seconds=random.lognormvariate(0, 0.5)),
            duration=timedelta(seconds=random.lognormvariate(2, 0.7)),
            stop_reason="end_turn",
            input_tokens=2000,
            cache_read_tokens=20_000,
            output_tokens=500,
            cost_usd=Decimal("0.013"),
            events_json=to_wire([TEXT, TEXT]),
            **common,
        )
        for _ in range(CALLS)
    )
    ToolCall.objects.bulk_create(
        ToolCall(
            name="read_file",
            arguments_json='{"path":"parser.py"}',
            read_only=True,
            status="done",
            result=TEXT * 2,
            created_revision=1,
            **common,
        )
        for _ in range(CALLS)
    )


def add_plan(run, card, at):
    common = {"status": "completed", "revision": 1, "started_at": at}
    common["finished_at"] = at + timedelta(seconds=random.uniform(5, 200))
    plan = run.worked_on.create(context=run.context, card=card, goal="Mend the parser", **common)
    Plan.objects.filter(pk=plan.pk).update(created_at=at)
    specs = (PlannedStep(id=n, action="Read it", estimated_time="1 min") for n in range(STEPS))
    Step.objects.bulk_create(
        Step(plan=plan, number=n, spec_json=spec.model_dump_json(), result=TEXT, **common)
        for n, spec in enumerate(specs, 1)
    )


def measure(client, path):
    start, cpu = time.perf_counter(), time.process_time()
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path, SERVER_NAME="localhost").status_code == 200
    return (time.perf_counter() - start) * 1000, (time.process_time() - cpu) * 1000, len(queries)


def main():
    random.seed(1)
    database.prepare()
    fill(CONVERSATIONS)
    admin = Person("bench", is_staff=True, is_superuser=True)
    for path in PATHS:
        client = admin.api if path == "/metrics" else admin.browser
        rounds = [measure(client, path) for _ in range(ROUNDS)]
        wall, cpu, queries = map(statistics.median, zip(*rounds, strict=True))
        print(f"{path:40}{wall:6.0f} ms,{cpu:5.0f} ms of CPU,{queries:3} queries")


if __name__ == "__main__":
    main()
