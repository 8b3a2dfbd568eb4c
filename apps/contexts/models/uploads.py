"""The files that people put into a workspace."""

from typing import Self

from django.db import models

from apps.contexts.models.contexts import Context
from apps.contexts.models.rewinds import Rewindable, StandingManager


class UploadQuerySet(models.QuerySet["Upload"]):
    def standing(self) -> Self:
        return self.filter(rewound_by=None)


UploadManager = StandingManager.from_queryset(UploadQuerySet)


class Upload(Rewindable):
    """A file that a person put in. It is recorded first, so no command is ever blamed for it."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="uploads")
    path = models.TextField()
    blob = models.CharField(max_length=40, help_text="Git's id for the bytes.")
    revision = models.PositiveBigIntegerField(default=0, db_default=0)
    deltas_json = models.TextField(
        default="", db_default="", help_text="What it did. Blank if that can't be taken back."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    objects = UploadManager()

    def __str__(self) -> str:
        return self.path
