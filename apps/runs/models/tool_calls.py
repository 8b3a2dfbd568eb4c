import json
from datetime import timedelta
from pathlib import Path
from typing import Self

from django.db import models

from apps.contexts.models import Context, Json, Message, Rewindable
from apps.llm import web
from apps.runs.models.runs import Run
from apps.sql import QuickModel


class ToolCallQuerySet(models.QuerySet["ToolCall"]):
    def open(self) -> Self:
        return self.filter(status__in=ToolCall.OPEN)


class ToolCall(QuickModel, Rewindable):
    """A call that a reply asked for, or with no `reply`, one that a plan spells out.

    A web search or fetch has no `reply` either, as we owe the model no result for it.
    """

    class Status(models.TextChoices):
        PENDING = "pending"
        WAITING = "waiting"
        STARTED = "started"
        DONE = "done"
        FAILED = "failed"
        DENIED = "denied"
        CANCELLED = "cancelled"
        UNKNOWN = "unknown"

    OPEN = (Status.PENDING, Status.WAITING, Status.STARTED)

    run = models.ForeignKey(Run, models.CASCADE, related_name="tool_calls")
    context = models.ForeignKey(Context, models.CASCADE, related_name="tool_calls", db_index=False)
    reply = models.ForeignKey(Message, models.CASCADE, null=True, related_name="tool_calls")
    child = models.OneToOneField(
        Context, models.SET_NULL, null=True, related_name="task", help_text="Its sub-agent's."
    )
    tool_use_id = models.TextField()
    name = models.TextField()
    arguments_json = models.TextField()
    read_only = models.BooleanField(help_text="Safe to run beside others, or again after a crash.")
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    result = models.TextField(blank=True, help_text="While it runs, the end of its output so far.")
    media_json = models.TextField(
        blank=True,
        default="",
        db_default="",
        help_text="The result's pictures and PDFs, until they move into the message of results.",
    )
    exit_code = models.IntegerField(null=True, help_text="Of a command that ended by itself.")
    is_void = models.BooleanField(
        default=False,
        db_default=False,
        help_text="Its work was undone before its plan was resumed.",
    )
    has_log = models.BooleanField(default=False)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    created_revision = models.PositiveBigIntegerField()
    revision = models.PositiveBigIntegerField()

    objects = ToolCallQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["context", "status"])]

    def __str__(self) -> str:
        return f"{self.name} {self.subject}".strip()

    @property
    def arguments(self) -> Json:
        return dict(json.loads(self.arguments_json))

    @property
    def media(self) -> list[Json]:
        """Image and document blocks. Once the model has been handed them, they lack their data."""
        return list(json.loads(self.media_json or "[]"))

    @property
    def is_planned(self) -> bool:
        return self.reply_id is None and self.name not in web.NAMES

    @property
    def is_check(self) -> bool:
        return self.is_planned and "check" in self.tool_use_id

    @property
    def could_not_run(self) -> bool:
        """Whether the shell could not execute the command's program, or did not find it."""
        return self.exit_code in (126, 127)

    @property
    def was_cut_off(self) -> bool:
        """Whether a crash interrupted this effect. Ask only of a call that isn't running."""
        return bool(self.started_at) and not self.read_only

    @property
    def went_wrong(self) -> bool:
        return self.status not in (*ToolCall.OPEN, ToolCall.Status.DONE)

    @property
    def subject(self) -> str:
        """The argument that tells this call from others of the same tool."""
        arguments = self.arguments
        names = (
            "command",
            "pattern",
            "action",
            "path",
            "glob",
            "question",
            "goal",
            "title",
            "description",
            "query",
            "url",
        )
        return next((str(arguments[name])[:200] for name in names if arguments.get(name)), "")

    @property
    def duration(self) -> timedelta | None:
        return self.finished_at - self.started_at if self.started_at and self.finished_at else None

    @property
    def log(self) -> Path:
        """Where the whole output is, when the result had to be cut."""
        return self.context.workspace.logs / f"{self.pk}.log"
