"""The rows of a conversation's journal."""

import json

from django.db import models

from apps.contexts.models.contexts import Context, Json
from apps.sql import QuickModel


class Entry(QuickModel):
    """An event in a conversation's journal, which replays read. It never changes."""

    class Kind(models.TextChoices):
        # What people do
        CREATE = "create"
        SEND = "send"
        STOP = "stop"
        RETRY = "retry"
        SUMMARISE = "summarise"
        ROLE = "role"
        AUTONOMY = "autonomy"
        SET_MODEL = "set_model"
        EXECUTE = "execute"
        REFINE = "refine"
        RESUME = "resume"
        WAIVE = "waive"
        VERDICT = "verdict"
        REHEARSE = "rehearse"
        TEMPLATE = "template"
        EDIT = "edit"
        REWIND = "rewind"
        RESTORE = "restore"
        # What the loop meets
        FACTS = "facts"
        WINDOW = "window"
        PREVIEW = "preview"
        FINDING = "finding"
        REHEARSED = "rehearsed"
        MODEL_ERROR = "model_error"
        CRASH = "crash"
        SHUTDOWN = "shutdown"

    context = models.ForeignKey(Context, models.CASCADE, related_name="journal", db_index=False)
    revision = models.PositiveBigIntegerField()
    kind = models.CharField(max_length=16, choices=Kind)
    details_json = models.TextField()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["context", "kind"])]

    def __str__(self) -> str:
        return f"{self.kind} at {self.revision}"

    @property
    def details(self) -> Json:
        return dict(json.loads(self.details_json))
