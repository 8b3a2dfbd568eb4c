from pathlib import Path

from django.contrib.auth.models import Group
from django.db import models

from apps.sql import Prepared


class Installation(models.Model):
    """The choices made on the set-up page. There is at most one row."""

    encrypted_api_key = models.TextField(blank=True)
    allow_unsandboxed = models.BooleanField(default=False)
    allow_web_tools = models.BooleanField(default=False, db_default=False)

    def __str__(self) -> str:
        return "This installation"

    @classmethod
    def current(cls) -> "Installation":
        return _stored.first() or cls(pk=1)


_stored = Prepared(lambda: Installation.objects.all())


class SourceRoot(models.Model):
    """A folder that workspaces may be copied from."""

    path = models.TextField()
    # Deleting the group must close the folder, not open it to everyone.
    group = models.ForeignKey(Group, models.CASCADE, null=True, blank=True)
    writable = models.BooleanField(default=False, help_text="Apply may write to it.")

    class Meta:
        ordering = ["path"]

    def __str__(self) -> str:
        return self.path

    @property
    def folder(self) -> Path:
        return Path(self.path)
