from pathlib import Path
from typing import Self

from django.db import models

from apps.contexts.models import Context


class PushQuerySet(models.QuerySet["Push"]):
    def arrived(self) -> Self:
        return self.filter(arrived=True)


class Push(models.Model):
    """A commit that was sent to a branch of the conversation's."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="pushes")
    branch = models.TextField()
    commit = models.CharField(max_length=64)
    left_out = models.JSONField(default=list, help_text="Submodules with changes in them.")
    head = models.CharField(max_length=64, default="", db_default="", help_text="The workspace's.")
    url = models.TextField(default="", db_default="", help_text="If it went to a remote.")
    in_folder = models.BooleanField(default=False, db_default=False, help_text="It arrived there.")
    paths = models.TextField(default="", db_default="", help_text="The changed files, by line.")
    arrived = models.BooleanField(
        default=True, db_default=True, help_text="False while it is not known to have."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    objects = PushQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.branch


class Application(models.Model):
    """Changes that Apply wrote to the conversation's source folder."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="applications")
    files = models.PositiveIntegerField()
    backup = models.TextField(blank=True, help_text="The folder that has what was replaced.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Apply {self.pk}"

    @property
    def has_backup(self) -> bool:
        """Old backups are pruned, and their rows stay."""
        return bool(self.backup) and Path(self.backup).is_dir()
