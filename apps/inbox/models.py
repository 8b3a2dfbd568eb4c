import uuid

from django.db import models

from apps.accounts.models import User
from apps.contexts.models import Context


class Subscription(models.Model):
    """A user's wish to be mailed. `User.email` signs commits, so it is not theirs to set."""

    user = models.OneToOneField(User, models.CASCADE, related_name="subscription")
    address = models.EmailField()
    origin = models.TextField(help_text="Where links lead, unless AGENTCHAT_URL is set.")
    since = models.DateTimeField(auto_now_add=True, help_text="Older items are not mailed.")

    def __str__(self) -> str:
        return f"Mail for {self.user}"


class Notice(models.Model):
    """An item that no question or plan stands for. Dismissing it deletes it."""

    class Kind(models.TextChoices):
        FAILED = "failed"
        CHANGED = "changed"
        PAUSED = "paused"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind)
    text = models.TextField()
    detail = models.TextField()
    link = models.TextField(help_text="A path on this server.")
    context = models.ForeignKey(Context, models.CASCADE, null=True, related_name="notices")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.text


class Letter(models.Model):
    """Whichever process adds the row sends the mail."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    item = models.CharField(max_length=100)
    sent_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "item"], name="one_letter_each")]

    def __str__(self) -> str:
        return self.item
