"""What a browser has yet to see. A fresh page is the case of having seen nothing."""

from dataclasses import dataclass
from typing import Self

from apps.contexts.models import Context, Message
from apps.plans.status import with_status
from apps.runs.models import Run, ToolCall


@dataclass(frozen=True)
class Changes:
    context: Context
    """Its revision is the browser's next cursor."""
    run: Run | None
    messages: list[Message]
    queued: list[Message]
    new_calls: list[ToolCall]
    changed_calls: list[ToolCall]
    call_count: int
    current_call: ToolCall | None

    @classmethod
    def since(cls, cursor: int, context: Context) -> Self:
        # The revision is read first, and rows made after it are left for the next time.
        context = with_status(Context.objects.filter(pk=context.pk)).select_related("owner").get()
        messages = context.messages.filter(revision__lte=context.revision).defer("blocks_json")
        every_call = ToolCall.objects.filter(
            run__context=context, created_revision__lte=context.revision
        )
        calls = list(every_call.filter(revision__gt=cursor))
        return cls(
            context=context,
            run=context.runs.order_by("id").last(),
            messages=list(messages.placed().listed().filter(revision__gt=cursor)),
            queued=list(messages.queued()),
            new_calls=[call for call in calls if call.created_revision > cursor],
            changed_calls=[call for call in calls if call.created_revision <= cursor],
            call_count=every_call.count(),
            current_call=every_call.filter(status=ToolCall.Status.STARTED).last(),
        )

    @property
    def draft_id(self) -> int | None:
        return self.run.draft_revision if self.run else None

    @property
    def draft_text(self) -> str:
        return str(self.run.draft.get("text", "")) if self.run else ""
