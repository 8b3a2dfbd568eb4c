"""A long conversation, written straight into the database."""

from django.db import transaction

from apps.contexts.models import Context, Message, to_wire
from apps.runs.models import Run, ToolCall

TEXT = "The parser drops the **last line** of a file, since `split` leaves it out. " * 4


@transaction.atomic
def fill(context, count):
    """Append `count` messages. Each reply has a thought, a hidden sentence and a tool call."""
    context.refresh_from_db()
    start = context.revision + 1
    run = context.runs.last() or Run.objects.create(
        context=context, status="finished", outcome="stopped"
    )
    messages = Message.objects.bulk_create(_message(context, start + n, n) for n in range(count))
    ToolCall.objects.bulk_create(
        ToolCall(
            run=run,
            context=context,
            reply=reply,
            name="read_file",
            arguments_json=to_wire({"path": f"file-{reply.revision - start}.py"}),
            read_only=True,
            status="done",
            result=TEXT,
            created_revision=reply.revision,
            revision=reply.revision,
        )
        for reply in messages[1::2]
    )
    Context.objects.filter(pk=context.pk).update(revision=start + count)


def _message(context, revision, number):
    text = f"Message {number}. {TEXT}"
    message = Message(context=context, revision=revision, speaker="user", text=text)
    message.blocks = [{"type": "text", "text": text}]
    if number % 2:
        message.speaker, message.thinking = "assistant", f"Thought {number}."
        message.hidden = [f"Aside {number}."]
    return message
