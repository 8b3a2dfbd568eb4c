"""The life of a tool call. However it ends, the model gets exactly one result for it."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from apps import sql
from apps.contexts.models import Context, Json, Message, to_wire
from apps.llm import web
from apps.media import without_data
from apps.runs.leases import Lease
from apps.runs.models import Question, ToolCall
from apps.runs.services import questions
from apps.text import shorten
from apps.tools.base import Signature
from apps.tools.conversation import AskUser

Status = ToolCall.Status
_WEB_RESULT_CHARACTERS = 4000
UNKNOWN = (
    "The server restarted while this call ran, so it is not known whether it took effect. "
    "Check before you repeat it."
)
_DID_IT_HAPPEN = AskUser.model_validate(
    {
        "question": "Did this take effect?",
        "context": "The server went down while it ran. It may have done all, some or none of it.",
        "severity": "critical",
        "options": [
            {"value": Question.DONE, "label": "It happened"},
            {"value": Question.RETRY, "label": "Run again"},
            {"value": Question.STOP, "label": "Stop"},
        ],
    }
)
# A check that a crash cut off can be run again or stopped. Nobody can mark it as passed.
_CHECK_AGAIN = _DID_IT_HAPPEN.model_copy(
    update={"question": "Run this check again?", "options": _DID_IT_HAPPEN.options[1:]}
)


def new(
    lease: Lease,
    context: Context,
    revision: int,
    tool_use_id: str,
    name: str,
    arguments: Json,
    tool: Signature[Any] | None,
) -> ToolCall:
    """Return a pending call that is not saved yet. `tool` is None for an unknown name."""
    return ToolCall(
        run_id=lease.run_id,
        context=context,
        tool_use_id=tool_use_id,
        name=name,
        arguments_json=to_wire(arguments),
        read_only=bool(tool and tool.read_only),
        created_revision=revision,
        revision=revision,
    )


def of_web_use(lease: Lease, context: Context, revision: int, use: web.Use) -> ToolCall:
    """Return an unsaved record of a call that the service ran. It never started here."""
    call = new(lease, context, revision, use.id, use.name, use.arguments, None)
    call.status = Status.FAILED if use.is_error else Status.DONE
    call.result, call.read_only = shorten(use.text, _WEB_RESULT_CHARACTERS), True
    call.finished_at = timezone.now()
    return call


def wait(lease: Lease, call: ToolCall) -> None:
    with lease.changing() as revision:
        call.status, call.revision = Status.WAITING, revision
        call.save(update_fields=["status", "revision"])


def show_output(lease: Lease, call: ToolCall, output: str) -> None:
    with lease.changing() as revision:
        ToolCall.objects.open().filter(pk=call.pk).update(result=output, revision=revision)


def finish(lease: Lease, call: ToolCall, status: Status, result: str) -> None:
    with lease.changing() as revision:
        close(call, revision, status, result)


def close(
    call: ToolCall, revision: int, status: Status, result: str, media: Sequence[Json] = ()
) -> Message | None:
    """Record the result. The last of a reply's calls to close hands them all to the model."""
    call.status, call.result, call.revision = status, result, revision
    call.finished_at, call.has_log = timezone.now(), call.log.exists()
    call.save(update_fields=["status", "result", "revision", "finished_at", "has_log", "exit_code"])
    if not call.reply_id:
        return None
    # The API refuses an error result that holds anything but text.
    if media and status == Status.DONE:
        sql.update(ToolCall, {"id": call.pk}, media_json=to_wire(list(media)))
    rows = _of_reply(call.reply_id)
    if not rows or any(row.status in ToolCall.OPEN for row in rows):
        return None
    results = Message(
        context_id=call.context_id,
        revision=revision,
        speaker=Message.Speaker.USER,
        type=Message.Type.TOOL_RESULT,
    )
    results.blocks = [_result_block(row) for row in rows]
    results.save()
    for row in rows:
        if row.media_json:
            sql.update(ToolCall, {"id": row.pk}, media_json=to_wire(without_data(row.media)))
    return results


@sql.Prepared
def _of_reply(reply_id: int) -> QuerySet[ToolCall]:
    calls = ToolCall.objects.filter(reply=reply_id)
    return calls.only("tool_use_id", "status", "result", "media_json")


def _result_block(call: ToolCall) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": call.tool_use_id, "content": call.result}
    if call.media_json:
        block["content"] = [{"type": "text", "text": call.result}, *call.media]
    return block if call.status == Status.DONE else block | {"is_error": True}


def cancel(calls: Iterable[ToolCall], revision: int, because: str) -> None:
    for call in calls:
        if call.status == Status.STARTED or call.child_id:
            result = f"{call.result}\nStopped while it ran, so it may be partly done.".strip()
            close(call, revision, Status.CANCELLED, result)
        elif call.was_cut_off:
            close(call, revision, Status.UNKNOWN, UNKNOWN)
        else:
            close(call, revision, Status.CANCELLED, f"Not run: {because}.")


def recover(lease: Lease) -> None:
    """After a crash, let a read run again. Only a person can say what became of an effect."""
    with lease.changing() as revision:
        cut_off = ToolCall.objects.filter(run=lease.run_id, status=Status.STARTED)
        cut_off.filter(read_only=True).update(status=Status.PENDING, revision=revision)
        for call in cut_off:
            form = _CHECK_AGAIN if call.is_check else _DID_IT_HAPPEN
            questions.ask(lease, call.context, form, call, kind=Question.Kind.RECOVER)
