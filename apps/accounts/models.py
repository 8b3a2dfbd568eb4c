from typing import Any
from zoneinfo import ZoneInfo

from django.contrib.auth.models import AbstractUser, Group
from django.core.validators import MinValueValidator
from django.db import models
from django.utils.module_loading import import_string

from apps.accounts import zones


class User(AbstractUser):
    timezone = models.CharField(
        max_length=64, blank=True, validators=[zones.validate], help_text="Such as Europe/Berlin."
    )
    shows_narration = models.BooleanField(
        default=False, help_text="The narration filter is off in this user's conversations."
    )
    monthly_cap_usd = models.DecimalField(
        "monthly cap in US dollars",
        max_digits=10,
        decimal_places=2,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text="Empty for no cap. Months are counted in UTC.",
    )
    max_runs = models.PositiveSmallIntegerField(
        "runs at once",
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="Empty for the server's limit, AGENTCHAT_RUNS_PER_USER.",
    )
    login_salt = models.CharField(
        max_length=32, blank=True, editable=False, help_text="A new one ends every session."
    )

    def save(self, **options: Any) -> None:
        """Deactivating a user, even from a script, also ends their logins, runs and approvals."""
        is_new = self._state.adding
        super().save(**options)
        if not is_new and "is_active" in (options.get("update_fields") or ["is_active"]):
            # Named and not imported, because that app builds on this one.
            import_string("apps.team.people.apply_active_flag")(self)

    def get_session_auth_hash(self) -> str:
        return super().get_session_auth_hash() + self.login_salt

    @property
    def needs_review(self) -> bool:
        return ReviewRule.objects.filter(group__user=self).exists()

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone or "UTC")

    @property
    def display_name(self) -> str:
        return self.get_full_name() or self.username

    @property
    def initials(self) -> str:
        return "".join(word[0] for word in self.display_name.split()[:2]).upper()


class ReviewRule(models.Model):
    """The group's members can cause no effect outside a plan that a colleague has approved."""

    group = models.OneToOneField(Group, models.CASCADE, related_name="review_rule")

    def __str__(self) -> str:
        return f"{self.group} needs review"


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


class Identity(models.Model):
    """Who a user is at a sign-on provider. Addresses change hands, but a subject never does."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)
    linked_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "identities"
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_identity"),
            models.UniqueConstraint(fields=["user", "issuer"], name="one_identity_per_issuer"),
        ]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"
