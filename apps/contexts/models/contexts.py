import json
import re
import unicodedata
import uuid
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models.functions import Cast
from django.urls import reverse

from apps.accounts.models import User
from apps.sql import QuickModel
from apps.text import clean
from apps.workspaces.workspace import Workspace

MAX_QUERY = 200
MAX_QUERY_WORDS = 10
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:", re.IGNORECASE)


class Role(models.TextChoices):
    PLANNER = "planner"
    ACTOR = "actor"


class Autonomy(models.TextChoices):
    ASK = "ask"
    GUARDED = "guarded"
    AUTO = "auto"


class Readiness(models.TextChoices):
    """Whether a conversation has the result of its project's set-up."""

    NONE = "none"
    PREPARING = "preparing"
    READY = "ready"
    FAILED = "failed"


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


class ContextQuerySet(models.QuerySet["Context"]):
    def owned_by(self, user: User | int) -> Self:
        return self.filter(owner=user, parent=None)

    def matching(self, query: str) -> Self:
        """Conversations whose title, shown text or attachments' names have each word."""
        from .messages import Message  # it refers to Context

        found = self
        for word in clean(query)[:MAX_QUERY].split()[:MAX_QUERY_WORDS]:
            # SQLite's LIKE folds only ASCII. Its regular expressions fold the rest, but are slower.
            lookup, value = ("icontains", word) if word.isascii() else ("iregex", re.escape(word))
            in_name = ~models.Q(names="[]") & models.Q(names__iregex=_in_json(word))
            said = Message.objects.alias(names=Cast("attachments", models.TextField())).filter(
                models.Q(**{f"text__{lookup}": value}) | in_name,
                context=models.OuterRef("pk"),
                type=Message.Type.TEXT,
            )
            found = found.filter(models.Q(**{f"title__{lookup}": value}) | models.Exists(said))
        return found


def _in_json(word: str) -> str:
    """Return a pattern for a word in a file's name. SQLite stores JSON with its accents escaped."""

    def either(character: str) -> str:
        cases = (character.lower(), character.upper())
        forms = {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")}
        spellings = forms | {json.dumps(form)[1:-1] for form in forms}
        return f"({'|'.join(map(re.escape, sorted(spellings)))})"

    return "".join(map(either, word))


class Context(QuickModel):
    """A conversation. One with a parent is a sub-agent's, and shares its parent's workspace."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(User, models.CASCADE, related_name="contexts")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    title = models.CharField(max_length=200, blank=True)
    role = models.CharField(max_length=16, choices=Role, default=Role.ACTOR)
    autonomy = models.CharField(max_length=16, choices=Autonomy, default=Autonomy.GUARDED)
    offers_plans = models.BooleanField(default=False, help_text="Actor has the plan tool too.")
    categories = models.JSONField(
        default=list, help_text="Those of providers' tools it has needed."
    )
    profile = models.CharField(max_length=50, blank=True, help_text="A sub-agent's kind.")
    todos = models.JSONField(default=list)
    tokens = models.PositiveIntegerField(default=0, help_text="Its size at the last model call.")
    window = models.PositiveIntegerField(default=0, help_text="How many tokens it has room for.")
    window_refused = models.BooleanField(
        default=False, help_text="`window` comes from a refusal, and so outranks the settings."
    )
    source = models.TextField(blank=True)
    origin = models.TextField(blank=True, help_text="Where `source` led, past links and redirects.")
    cloned_commit = models.CharField(max_length=64, blank=True)
    cloned_branch = models.TextField(blank=True)
    git_state = models.TextField(default="", db_default="", help_text="When it was copied.")
    not_copied = models.TextField(default="", db_default="", help_text="Of the source's files.")
    credentials_left_out = models.TextField(
        default="", db_default="", help_text="Those of `not_copied` that may hold secrets."
    )
    project = models.ForeignKey("projects.Project", models.SET_NULL, null=True, related_name="+")
    set_up = models.ForeignKey(
        "projects.SetUp", models.SET_NULL, null=True, related_name="contexts"
    )
    environment = models.CharField(
        max_length=16, choices=Readiness, default=Readiness.NONE, db_default=Readiness.NONE
    )
    environment_problem = models.TextField(default="", db_default="")
    set_ups_given = models.JSONField(
        default=list, db_default=[], help_text="The inputs of each that it has waited for."
    )
    refused_hosts = models.JSONField(
        default=dict, db_default={}, help_text="By the last command that was refused any."
    )
    disk_bytes = models.PositiveBigIntegerField(default=0, help_text="When it was last measured.")
    revision = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now_add=True)

    objects = ContextQuerySet.as_manager()

    class Meta:
        permissions = [("use_network", "Can let commands use the network")]
        indexes = [
            models.Index(
                fields=["set_up"],
                condition=models.Q(environment=Readiness.PREPARING),
                name="preparing",
            )
        ]

    def __str__(self) -> str:
        return self.title or "New conversation"

    def get_absolute_url(self) -> str:
        return reverse("context", args=[self.pk])

    @property
    def root_id(self) -> uuid.UUID:
        return self.parent_id or self.pk

    @property
    def workspace(self) -> Workspace:
        return Workspace(settings.AGENTCHAT_DATA_DIR / "workspaces" / str(self.root_id))

    @property
    def is_clone(self) -> bool:
        return is_url(self.source)

    @property
    def source_name(self) -> str:
        return self.source.rstrip("/").removesuffix(".git").rpartition("/")[2]


class Upload(models.Model):
    """A file that a person put in. It is recorded first, so no command is ever blamed for it."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="uploads")
    path = models.TextField()
    blob = models.CharField(max_length=40, help_text="Git's id for the bytes.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.path


class Copy(models.Model):
    """A copy or clone that is under way. Deleting the row cancels it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    source = models.TextField()
    progress = models.TextField(default="Starting")
    reported_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.source
