"""Rewinds, and what the rows that they take back have in common."""

import uuid
from typing import Any, TypeVar

from django.db import models

from apps.contexts.models.contexts import Context

_Row = TypeVar("_Row", bound=models.Model)


class Rewindable(models.Model):
    """A row that a rewind can take out of its conversation."""

    rewound_by = models.PositiveBigIntegerField(null=True, help_text="That rewind's revision.")

    class Meta:
        abstract = True


class StandingManager(models.Manager[_Row]):
    """A conversation's `messages`, `plans` and `uploads` lack what is rewound. `objects` has all.

    Filtering `objects` too would keep those rows out of `dumpdata` and the admin.
    """

    def get_queryset(self) -> Any:
        rows: Any = super().get_queryset()
        is_related_manager = hasattr(self, "instance")
        return rows.standing() if is_related_manager else rows


class Rewind(models.Model):
    """The end of a conversation, set aside. Restoring one sets aside what has taken its place."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    context = models.ForeignKey(Context, models.CASCADE, related_name="rewinds")
    revision = models.PositiveBigIntegerField()
    after = models.ForeignKey(
        "Message",
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="The last one that stayed.",
    )
    since = models.PositiveBigIntegerField(help_text="The revision at which its part began.")
    message_ids = models.JSONField(default=list, help_text="Its part's, with sub-agents' ones.")
    request = models.TextField(blank=True, help_text="How the user's first one of them starts.")
    former_json = models.TextField(help_text="The values that it replaced in other rows.")
    deltas_json = models.TextField(help_text="What it did to the files.")
    outside = models.JSONField(
        default=list, db_default=[], help_text="What its part did that stays, for the model."
    )
    is_empty = models.BooleanField(help_text="It holds nothing that anyone would want restored.")
    restored_revision = models.PositiveBigIntegerField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["revision"]

    def __str__(self) -> str:
        return f"Rewind at {self.revision}"
