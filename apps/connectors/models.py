import re
import shlex
from urllib.parse import urlsplit

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Q

from apps.accounts.models import User

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def _check_command(command: str) -> None:
    try:
        shlex.split(command)
    except ValueError as error:
        raise ValidationError(f"The command can’t be split into words: {error}.") from None


def _check_variables(lines: str) -> None:
    for number, line in enumerate(lines.splitlines(), 1):
        name, equals, _ = line.partition("=")
        if line.strip() and not (equals and VARIABLE.fullmatch(name.strip())):
            raise ValidationError(f"Line {number} is not of the form NAME=value.")


def _check_url(url: str) -> None:
    """Django's own check refuses a host without a dot, such as a container's."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValidationError("Enter an address such as https://mcp.example.com/mcp.")
    if parts.username is not None:
        raise ValidationError("Leave the login out of the address. Each user gives their own.")


class ProviderQuerySet(models.QuerySet["Provider"]):
    def usable_by(self, user_id: int) -> "ProviderQuerySet":
        return self.filter(Q(everyone=True) | Q(groups__user=user_id), enabled=True).distinct()


class Provider(models.Model):
    """An MCP server, as the operator defines it."""

    name = models.CharField(
        max_length=20,
        unique=True,
        # With no underscore here, the first two in a tool's name say where this part ends.
        validators=[
            RegexValidator(
                r"\A[a-z][a-z0-9-]*\Z", "Use a-z, digits and hyphens, and begin with a letter."
            )
        ],
        help_text="Such as tracker. The model sees its tools as tracker__search.",
    )
    description = models.CharField(max_length=300, blank=True, help_text="Shown to users.")
    categories = models.CharField(
        max_length=200,
        blank=True,
        help_text="The kinds of work it is for, split by commas. If empty, its name.",
    )
    enabled = models.BooleanField(default=True)

    url = models.CharField(
        "URL",
        max_length=2000,
        blank=True,
        validators=[_check_url],
        help_text="For a server that speaks streamable HTTP.",
    )
    command = models.CharField(
        max_length=2000,
        blank=True,
        validators=[_check_command],
        help_text="For a server that speaks stdio. It runs with no shell and no sandbox.",
    )
    environment = models.TextField(
        max_length=10_000,
        blank=True,
        validators=[_check_variables],
        help_text="For the command: one NAME=value a line. Not encrypted, so not for secrets.",
    )

    credential_label = models.CharField(
        "ask users for",
        max_length=100,
        blank=True,
        help_text="Such as Personal access token. If empty, users give nothing.",
    )
    credential_name = models.CharField(
        "send it in",
        max_length=100,
        blank=True,
        help_text="With a URL, a header, such as Authorization. With a command, a variable.",
    )
    credential_scheme = models.CharField(
        "word before it",
        max_length=30,
        blank=True,
        validators=[RegexValidator(r"\A[!-~]+\Z", "Enter one word in ASCII.")],
        help_text="Such as Bearer.",
    )

    oauth = models.BooleanField(
        "users sign in with OAuth",
        default=False,
        db_default=False,
        help_text="For a URL, in place of a credential. Most hosted servers need nothing more.",
    )
    oauth_scopes = models.CharField(
        "scopes",
        max_length=2000,
        blank=True,
        default="",
        db_default="",
        validators=[RegexValidator(r"\A[ !#-\[\]-~]+\Z", "Use ASCII, with no quotation marks.")],
        help_text="Split by spaces. If empty, those that the server suggests.",
    )
    oauth_issuer = models.CharField(
        "issuer",
        max_length=2000,
        blank=True,
        default="",
        db_default="",
        validators=[_check_url],
        help_text="The authorization server that issued the client ID. Only it gets the secret.",
    )
    oauth_client_id = models.CharField(
        "client ID",
        max_length=500,
        blank=True,
        default="",
        db_default="",
        help_text="If empty, agentchat registers itself with the server.",
    )
    encrypted_client_secret = models.TextField(default="", db_default="", editable=False)

    everyone = models.BooleanField("everyone may use it", default=False)
    groups = models.ManyToManyField(Group, blank=True, help_text="Otherwise, only their members.")
    trust_read_only = models.BooleanField(
        "trust its read-only marks",
        default=False,
        help_text="A tool that the server marks read-only then runs unasked, and for Planner too.",
    )

    objects = ProviderQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class ConnectionQuerySet(models.QuerySet["Connection"]):
    def usable_by(self, user_id: int) -> "ConnectionQuerySet":
        providers = Provider.objects.usable_by(user_id)
        return self.filter(user=user_id, user__is_active=True, provider__in=providers)


class Connection(models.Model):
    """One user's use of a provider. Its text has had the credential taken out."""

    user = models.ForeignKey(User, models.CASCADE, related_name="connections")
    provider = models.ForeignKey(Provider, models.CASCADE, related_name="connections")
    encrypted_credential = models.TextField(blank=True)
    tools = models.TextField(default="[]")
    """JSON as text, since reordered keys would defeat the prompt cache."""
    warnings = models.JSONField(default=list)
    instructions = models.TextField(blank=True, default="", db_default="")
    """What the server says about using its tools."""
    listed_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)
    """Why the provider was out of reach the last time that it was tried."""

    objects = ConnectionQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "provider"], name="one_connection_per_provider")
        ]

    def __str__(self) -> str:
        return f"{self.user} to {self.provider}"


class OAuthRecord(models.Model):
    """A value of the MCP SDK's: a user's tokens, client registration or unfinished sign-in."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    provider = models.ForeignKey(Provider, models.CASCADE, related_name="oauth_records")
    key = models.CharField(max_length=128)
    encrypted_value = models.TextField()
    expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "provider", "key"], name="one_record_per_key")
        ]

    def __str__(self) -> str:
        return self.key
