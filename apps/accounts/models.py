from zoneinfo import ZoneInfo

from django.contrib.auth.models import AbstractUser
from django.db import models

from apps.accounts import zones


class User(AbstractUser):
    timezone = models.CharField(
        max_length=64, blank=True, validators=[zones.validate], help_text="Such as Europe/Berlin."
    )
    shows_narration = models.BooleanField(
        default=False, help_text="The narration filter is off in this user's conversations."
    )

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone or "UTC")

    @property
    def display_name(self) -> str:
        return self.get_full_name() or self.username

    @property
    def initials(self) -> str:
        return "".join(word[0] for word in self.display_name.split()[:2]).upper()


class Token(models.Model):
    """An API token. Only its digest is kept, so a copy of the database logs nobody in."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class GitToken(models.Model):
    """What a user clones private repositories with, and pushes with, on one host."""

    user = models.ForeignKey(User, models.CASCADE, related_name="git_tokens")
    host = models.CharField(max_length=300)
    username = models.CharField(max_length=200, blank=True)
    encrypted_token = models.TextField()
    saved_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["host"]
        constraints = [models.UniqueConstraint(fields=["user", "host"], name="one_token_per_host")]

    def __str__(self) -> str:
        return self.host
