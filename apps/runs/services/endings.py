"""How a run ends."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.utils import timezone

from apps.contexts.models import Context, Message
from apps.contexts.services import add_system_message
from apps.runs.leases import Lease
from apps.runs.models import Ending, Outcome, Question, Run, ToolCall
from apps.runs.services import calls, drafts, questions, queue
from apps.sql import Prepared

STOPPED = Ending(Outcome.STOPPED, "Stopped.")
_TOPICS = {
    Outcome.FAILED: Message.Topic.ERROR,
    Outcome.REFUSED: Message.Topic.WARNING,
    Outcome.MAX_ITERATIONS: Message.Topic.WARNING,
}


def finish(lease: Lease, ending: Ending) -> None:
    """End the run from whatever state it is in, and leave a history that the API accepts."""
    with lease.changing() as revision:
        (run,) = _with_loose_ends(lease.run_id)
        if ending.outcome == Outcome.STOPPED:
            _keep_draft(run, revision)
        if run.draft_revision or run.note:
            drafts.clear(lease)
        if run.is_asking:
            questions.withdraw(run.questions.all(), revision)
        if run.has_open_calls:
            calls.cancel(run.tool_calls.open(), revision, "the work was stopped first")
        if ending.outcome != Outcome.COMPLETED:
            _pause_todos(run.context)
        if ending.notice:
            topic = _TOPICS.get(ending.outcome, Message.Topic.INFO)
            add_system_message(run.context_id, revision, topic, shown=ending.notice)
        is_to_answer = run.last_queued and _place_queued(lease, run, run.last_queued)
        lease.update(status=Run.Status.FINISHED, outcome=ending.outcome, finished_at=timezone.now())
        if is_to_answer:
            queue.start(run.context_id)


@Prepared
def _with_loose_ends(run_id: int) -> QuerySet[Run, Any]:
    queued = Message.objects.queued().filter(context=OuterRef("context")).order_by("-revision")
    return Run.objects.filter(pk=run_id).annotate(
        is_asking=Exists(Question.objects.open().filter(run=run_id)),
        has_open_calls=Exists(ToolCall.objects.open().filter(run=run_id)),
        last_queued=Subquery(queued.values("revision")[:1]),
    )


def _place_queued(lease: Lease, run: Run, last_queued: int) -> bool:
    """Put queued messages after all that the run has said. Return whether to answer them."""
    with lease.changing() as revision:
        queue.take_messages(run.context_id, revision)
        if was_stopped_since := last_queued <= (run.stop_revision or 0):
            add_system_message(run.context_id, revision, Message.Topic.INFO, shown=Run.UNANSWERED)
    return not was_stopped_since


def _pause_todos(context: Context) -> None:
    if any(todo["status"] == "in_progress" for todo in context.todos):
        todos = [
            todo | {"status": "pending"} if todo["status"] == "in_progress" else todo
            for todo in context.todos
        ]
        Context.objects.filter(pk=context.pk).update(todos=todos)


def _keep_draft(run: Run, revision: int) -> None:
    if (raw_text := run.draft.get("raw_text", "")).strip():
        partial = Message(
            context=run.context, revision=revision, speaker=Message.Speaker.ASSISTANT, **run.draft
        )
        partial.blocks = [{"type": "text", "text": raw_text}]
        partial.save()
