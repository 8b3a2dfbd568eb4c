"""Taking rows out of a conversation, and bringing them back. Call these inside `changing`."""

from typing import Any

from django.db.models import QuerySet

from apps.agent.prompt import sizes
from apps.agent.prompt.history import History
from apps.changes.models import Change
from apps.contexts import services as contexts
from apps.contexts.models import Context, Entry, Json, Message, Prefix, Rewind, Role, Upload
from apps.llm import web
from apps.plans.models import Start
from apps.rewinds import former, plans
from apps.rewinds.cuts import Cut
from apps.runs.models import ModelCall, Run, ToolCall
from apps.tools.conversation import TODO_WRITE


def set_aside(cut: Cut, revision: int) -> str:
    """Mark the rows after the cut as rewound. Return the values that this replaced in rows."""
    values = former.Former()
    plans.set_aside(cut, values)
    for change in cut.toggled:
        earlier = [each for each in change.toggled if each < cut.since]
        status = Change.Status.REDONE if earlier else Change.Status.MADE
        if cut.was_undone(change):  # 0 stands for an Undo whose revision is not known
            status, earlier = Change.Status.UNDONE, earlier or [0]
        values.update(Change.objects.filter(pk=change.pk), status=status, toggled=earlier)
    values.update(cut.changes, status=Change.Status.UNDONE)
    cut.uploads.update(rewound_by=revision)
    # From now on these count as made before the cut, so that a restore leaves them too.
    cut.context.uploads.filter(pk__in=cut.spared).update(revision=cut.since - 1)
    # In this order, since each of these is found by way of those that follow it.
    for rows in (cut.changes, cut.runs, cut.calls, cut.starts, cut.prefixes, cut.all_messages):
        rows.update(rewound_by=revision)
    return values.dumps()


def bring_back(rewind: Rewind, revision: int) -> None:
    context = rewind.context
    tables: list[QuerySet[Any]] = [
        Change.objects.filter(run__context=context),
        Upload.objects.filter(context=context),
        Run.objects.filter(context=context),
        ToolCall.objects.filter(run__context=context),
        Start.objects.filter(plan__context=context),
        Prefix.objects.filter(context=context),
        Message.objects.filter(context=context),
        Message.objects.filter(context__parent=context),
    ]
    for rows in tables:
        rows.filter(rewound_by=rewind.revision).update(rewound_by=None)
    former.put_back(rewind.former_json)
    rewind.restored_revision = revision
    rewind.save(update_fields=["restored_revision"])


def was_planner(cut: Cut) -> bool:
    """Whether it is only Execute, after the cut, that has turned the Planner into the Actor."""
    context = cut.context
    if context.role != Role.ACTOR or not cut.starts.exclude(approver=None).exists():
        return False
    if context.journal.filter(kind=Entry.Kind.ROLE, revision__gt=cut.since).exists():
        return False
    roles = cut.messages.exclude(prefix=None).values_list("prefix__role", flat=True)
    return roles.first() == Role.PLANNER


def first_words(context: Context) -> str:
    """The title that the conversation has from its first message, unless it was given one."""
    first = context.messages.placed().filter(speaker=Message.Speaker.USER).first()
    return contexts.title_from(first.text or first.attachments[0]) if first else ""


def refresh(context: Context) -> None:
    """Make the to-do list and the size agree with the messages that stand."""
    context.todos, context.tokens = _todos(context), _tokens(context)
    context.save(update_fields=["todos", "tokens"])


def _todos(context: Context) -> list[Json]:
    written = context.tool_calls.filter(name=TODO_WRITE.name, status=ToolCall.Status.DONE)
    if not (call := written.filter(rewound_by=None).last()):
        return []
    return [
        todo | {"status": "pending"} if todo["status"] == "in_progress" else todo
        for todo in TODO_WRITE.parse(call.arguments).model_dump()["todos"]
    ]


def _tokens(context: Context) -> int:
    messages = context.messages.placed()
    last = messages.exclude(prefix=None).last()
    if not (last and last.prefix):
        return 0
    if summary := messages.filter(topic=Message.Topic.SUMMARY, revision__gt=last.revision).last():
        fixed = sizes.of_text(last.prefix.system + last.prefix.tools_json)
        return fixed + sizes.of_blocks(summary.blocks)
    if any(map(web.tool_of, last.blocks)):  # then the call's counts are sums over several passes
        (history := History()).extend(messages)
        blocks = (block for turn in history.turns(last.prefix) for block in turn["content"])
        return sizes.of_text(last.prefix.system + last.prefix.tools_json) + sizes.of_blocks(blocks)
    calls = context.model_calls.filter(phase=ModelCall.Phase.TURN, revision__lt=last.revision)
    counts = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
    return sum(calls.order_by("pk").values_list(*counts).last() or ())
