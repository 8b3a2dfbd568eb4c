"""Conversations, and the copies that start them."""

import json
import re
import uuid
from typing import Any, Self

from django.conf import settings
from django.db import models
from django.urls import reverse

from apps.accounts.models import User
from apps.sql import QuickModel
from apps.workspaces.workspace import Workspace

Json = dict[str, Any]
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:", re.IGNORECASE)


def to_wire(value: object) -> str:
    """Wire JSON is stored as text: `jsonb` would reorder keys, which defeats the prompt cache."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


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


class Context(QuickModel):
    """A conversation. One with a parent is a sub-agent's, and shares its parent's workspace."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(User, models.CASCADE, related_name="contexts")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    title = models.CharField(max_length=200, blank=True)
    role = models.CharField(max_length=16, choices=Role, default=Role.ACTOR)
    autonomy = models.CharField(max_length=16, choices=Autonomy, default=Autonomy.GUARDED)
    model = models.TextField(default="", db_default="", help_text="If the owner chose one.")
    effort = models.TextField(default="", db_default="", help_text="If the owner chose one.")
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
    kept_web_domains = models.JSONField(
        default=list, db_default=[], blank=True, help_text="Those of its deleted project."
    )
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
    def own_model(self) -> str:
        """The chosen model, unless the operator has since taken it off the list."""
        return self.model if self.model in settings.AGENTCHAT_MODELS else ""

    @property
    def own_effort(self) -> str:
        return self.effort if self.effort in settings.AGENTCHAT_EFFORTS else ""

    @property
    def is_clone(self) -> bool:
        return is_url(self.source)

    @property
    def source_name(self) -> str:
        return self.source.rstrip("/").removesuffix(".git").rpartition("/")[2]


class Copy(models.Model):
    """A copy or clone that is under way. Deleting the row cancels it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    source = models.TextField()
    progress = models.TextField(default="Starting")
    reported_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.source
