"""Ninety days of a team's work, written straight into the database. Needs Django."""

import random
from datetime import datetime, timedelta
from decimal import Decimal

from django.conf import settings
from django.contrib.auth.models import Permission
from django.db import connection, transaction
from django.db.models import BigIntegerField, Model
from django.db.models.functions import Cast, Random
from django.utils import timezone

from apps.accounts.models import User
from apps.calendars import services as calendars
from apps.calendars.values import Change
from apps.contexts.models import Context, Message, to_wire
from apps.plans.models import Plan, Step
from apps.runs.models import ModelCall, Question, Run, ToolCall
from apps.tools.planning import PlannedStep
from tests.support.history import TEXT, fill

CONVERSATIONS, WAITING, EVENTS, OPEN_MESSAGES = 100, 10, 200, 100
"""At the usual size. The rest stay the same at every size."""
MESSAGES, CALLS, STEPS, COLLEAGUES, DAYS = 100, 40, 5, 20, 90
LONG_TEXT = TEXT * 3


@transaction.atomic
def write(scale: int, long_conversation: str) -> None:
    """Every second conversation belongs to the user `bench`, who may also read the admin."""
    random.seed(1)
    user = User.objects.get(username="bench")
    user.is_staff = True
    user.save()
    user.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    colleagues = User.objects.bulk_create(User(username=f"user{n}") for n in range(COLLEAGUES))
    count, first = CONVERSATIONS * scale, None
    for n in range(count):
        owner = user if n % 2 else random.choice(colleagues)
        at = timezone.now() - timedelta(days=DAYS * (1 - (n + 1) / count))
        run = _conversation(owner, f"Conversation {n}", at, like=first)
        first = first or run
    for name, most in (("first_token", 2_000_000), ("duration", 20_000_000)):
        ModelCall.objects.update(**{name: Cast(Random() * most, BigIntegerField())})
    for context in user.contexts.filter(title__startswith="Conversation")[: WAITING * scale]:
        _ask(context)
    _events(user, EVENTS * scale)
    fill(Context.objects.get(pk=long_conversation), OPEN_MESSAGES * scale)


def _conversation(owner: User, title: str, at: datetime, like: Run | None) -> Run:
    context = Context.objects.create(owner=owner, title=title, revision=MESSAGES)
    run = Run.objects.create(context=context, status="finished", outcome="completed")
    if like:
        _copy(Message, like.context, context=context.pk, created_at=at)
        for model in (ModelCall, ToolCall):
            _copy(model, like.context, context=context.pk, run=run.pk, started_at=at)
    else:
        _first_rows(run, at)
    _plan(run, at)
    Context.objects.filter(pk=context.pk).update(updated_at=at)
    return run


def _copy(model: type[Model], source: Context, **values: object) -> None:
    """Copy a conversation's rows within the database. `bulk_create` would take half a minute."""
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns = [f'"{field.column}"' for field in fields]
    selected = ["%s" if field.name in values else f'"{field.column}"' for field in fields]
    given = [f.get_db_prep_save(values[f.name], connection) for f in fields if f.name in values]
    table, only_text = model._meta.db_table, " AND type = 'text'" * (model is Message)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({', '.join(columns)}) "
            f"SELECT {', '.join(selected)} FROM {table} WHERE context_id = %s{only_text}",
            [*given, source.pk.hex],
        )


def _first_rows(run: Run, at: datetime) -> None:
    blocks = to_wire([{"type": "text", "text": LONG_TEXT}])
    for n in range(MESSAGES):
        speaker = "assistant" if n % 10 else "user"
        run.context.messages.create(revision=n, speaker=speaker, text=LONG_TEXT, blocks_json=blocks)
    run.context.messages.update(created_at=at)
    common = {"run": run, "context": run.context, "revision": 1, "started_at": at}
    for _ in range(CALLS):
        ModelCall.objects.create(
            phase=random.choice(ModelCall.Phase.values),
            model=settings.AGENTCHAT_MODEL,
            duration=timedelta(),
            stop_reason="end_turn",
            input_tokens=2000,
            cache_read_tokens=20_000,
            output_tokens=500,
            cost_usd=Decimal("0.013"),
            events_json=to_wire([LONG_TEXT, LONG_TEXT]),
            **common,
        )
        ToolCall.objects.create(
            name="read_file",
            arguments_json='{"path":"parser.py"}',
            read_only=True,
            status="done",
            result=LONG_TEXT * 2,
            created_revision=1,
            **common,
        )


def _card(context: Context, type: str) -> Message:
    return context.messages.create(revision=MESSAGES, speaker="assistant", type=type)


def _plan(run: Run, at: datetime) -> None:
    common = {"status": "completed", "revision": 1, "started_at": at}
    common["finished_at"] = at + timedelta(seconds=random.uniform(5, 200))
    card = _card(run.context, "plan")
    plan = run.worked_on.create(context=run.context, card=card, goal="Mend the parser", **common)
    Plan.objects.filter(pk=plan.pk).update(created_at=at)
    said = {"action": "Read it", "estimated_time": "1 min", "depends_on": []}
    specs = (PlannedStep(id=n, **said) for n in range(STEPS))
    Step.objects.bulk_create(
        Step(plan=plan, number=n, spec_json=spec.model_dump_json(), result=LONG_TEXT, **common)
        for n, spec in enumerate(specs, 1)
    )


def _ask(context: Context) -> None:
    Question.objects.create(
        run=Run.objects.create(context=context, status="waiting"),
        context=context,
        card=_card(context, "question"),
        kind="clarify",
        text="Should the last line be kept?",
        severity="major",
        allow_custom=True,
        revision=MESSAGES,
    )


def _events(user: User, count: int) -> None:
    """Spread over ten weeks before now and ten after."""
    for n in range(count):
        start = timezone.now() + timedelta(weeks=20) * (n / count - 0.5)
        calendars.create(user, str(n), Change(f"Meeting {n}", start, timedelta(minutes=30)))
