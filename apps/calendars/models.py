from django.db import models

from apps.accounts.models import User


class Event(models.Model):
    """An event of the built-in calendar. The times only find it: `text` is the event."""

    user = models.ForeignKey(User, models.CASCADE, related_name="events")
    uid = models.CharField(max_length=100)
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    text = models.TextField()

    class Meta:
        ordering = ["starts_at"]
        constraints = [models.UniqueConstraint(fields=["user", "uid"], name="one_event_per_uid")]

    def __str__(self) -> str:
        return self.uid


class Feed(models.Model):
    """The address is the nonce, signed, so a copy of the database alone opens no feed."""

    user = models.OneToOneField(User, models.CASCADE)
    nonce = models.CharField(max_length=32, unique=True)

    def __str__(self) -> str:
        return f"Feed of {self.user}"


class Account(models.Model):
    """A CalDAV account. While a user has one, it takes the built-in calendar's place."""

    user = models.OneToOneField(User, models.CASCADE, related_name="caldav_account")
    server = models.TextField()
    username = models.CharField(max_length=200)
    encrypted_password = models.TextField()
    addresses = models.JSONField(default=list, help_text="The user's, as the server knows them.")
    calendars = models.JSONField(default=list, help_text="The URL and the name of each.")
    calendar_url = models.TextField()

    def __str__(self) -> str:
        return str(dict(self.calendars)[self.calendar_url])
