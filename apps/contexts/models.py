"""Conversations, their messages and their journal."""

import json
import re
import uuid
from functools import cached_property
from typing import Any, Self, TypeVar

from django.conf import settings
from django.db import models
from django.urls import reverse

from apps.accounts.models import User
from apps.sql import QuickModel
from apps.workspaces.workspace import Workspace

Json = dict[str, Any]
_Row = TypeVar("_Row", bound=models.Model)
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


class Rewindable(models.Model):
    """A row that a rewind can take out of its conversation."""

    rewound_by = models.PositiveBigIntegerField(null=True, help_text="That rewind's revision.")

    class Meta:
        abstract = True


class StandingManager(models.Manager[_Row]):
    """A conversation's `messages`, `plans` and `uploads` lack what is rewound. `objects` has all.

    Filtering `objects` too would keep those rows out of `dumpdata` and the admin.
    """

    def get_queryset(self) -> Any:
        rows: Any = super().get_queryset()
        is_related_manager = hasattr(self, "instance")
        return rows.standing() if is_related_manager else rows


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


class Prefix(QuickModel, Rewindable):
    """What opens every request. It never changes, since thinking blocks are signed against it."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="prefixes")
    role = models.CharField(max_length=16, choices=Role)
    model = models.CharField(max_length=200)
    instructions = models.TextField(blank=True, help_text="The profile's part of `system`.")
    system = models.TextField()
    tools_json = models.TextField()

    def __str__(self) -> str:
        return f"{self.role} on {self.model}"

    @cached_property
    def server_tools(self) -> frozenset[str]:
        """The names of the tools that the service runs itself."""
        return frozenset(tool["name"] for tool in json.loads(self.tools_json) if "type" in tool)


class MessageQuerySet(models.QuerySet["Message"]):
    def standing(self) -> Self:
        return self.filter(rewound_by=None)

    def placed(self) -> Self:
        """The conversation in the order in which the model and the page both see it."""
        return self.standing().filter(queued=False).order_by("revision", "id")

    def queued(self) -> Self:
        return self.filter(queued=True).order_by("id")

    def listed(self) -> Self:
        """All but the notes that only the model reads."""
        return self.standing().exclude(speaker=Message.Speaker.SYSTEM, text="")


MessageManager = StandingManager.from_queryset(MessageQuerySet)


class Message(QuickModel, Rewindable):
    """`blocks` are for the model and `text` is for people; either may be empty.

    A message never changes, except that a queued one takes its place once, and any can be rewound.
    """

    class Speaker(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"
        SYSTEM = "system"

    class Type(models.TextChoices):
        TEXT = "text"
        PLAN = "plan"
        QUESTION = "question"
        TOOL_CALL = "tool_call"
        TOOL_RESULT = "tool_result"

    class Topic(models.TextChoices):
        """What a system message is about."""

        SITUATION = "situation"
        WORKSPACE = "workspace"
        PROJECT = "project"
        INSTRUCTIONS = "instructions"
        SUBFOLDER = "subfolder", "A subfolder's instructions"
        REMINDER = "reminder"
        SUMMARY = "summary"
        PLAN = "plan"
        REPORT = "report"
        UNDO = "undo"
        EDITS = "edits"
        UPDATES = "updates"
        UPDATED = "updated", "Updated from the source"
        REWOUND = "rewound"
        LIMIT = "limit"
        LEFT_OUT = "left_out"
        PROVIDERS = "providers", "Providers’ instructions"
        INFO = "info"
        WARNING = "warning"
        ERROR = "error"

    class Intent(models.TextChoices):
        """What a message asks for, if not the work itself: a plan, or of a note, nothing."""

        PLAN = "plan"
        REFINE = "refine"
        WAIT = "wait"

    context = models.ForeignKey(Context, models.CASCADE, related_name="messages", db_index=False)
    revision = models.PositiveBigIntegerField()
    speaker = models.CharField(max_length=16, choices=Speaker)
    type = models.CharField(max_length=16, choices=Type, default=Type.TEXT)
    topic = models.CharField(max_length=16, choices=Topic, blank=True)
    intent = models.CharField(max_length=16, choices=Intent, blank=True)
    blocks_json = models.TextField(default="[]")
    prefix = models.ForeignKey(Prefix, models.CASCADE, null=True, related_name="+")
    text = models.TextField(blank=True)
    raw_text = models.TextField(blank=True, help_text="A reply before the narration filter.")
    hidden = models.JSONField(default=list, help_text="The sentences that the filter took out.")
    spans = models.JSONField(default=list, help_text="Where each of those is in `raw_text`.")
    thinking = models.TextField(blank=True)
    citations = models.JSONField(
        default=list, db_default=[], blank=True, help_text="A reply's web pages: `url` and `title`."
    )
    cut_off = models.BooleanField(
        default=False, db_default=False, help_text="A reply whose text the next one goes on with."
    )
    continues = models.OneToOneField(
        "self", models.CASCADE, null=True, blank=True, related_name="continuation"
    )
    attachments = models.JSONField(default=list, help_text="Paths in the workspace.")
    left_out = models.JSONField(
        default=dict,
        db_default={},
        blank=True,
        help_text="What later requests lack: `keys` for good, and `on_trial` until the next such "
        "message. With `failed`, the service refused the last request.",
    )
    queued = models.BooleanField(default=False, help_text="Typed during a run, and not read yet.")
    client_key = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = MessageManager()

    class Meta:
        indexes = [
            models.Index(fields=["context", "revision"]),
            models.Index(fields=["context"], condition=models.Q(queued=True), name="queued"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["context", "client_key"],
                condition=~models.Q(client_key=""),
                name="one_message_per_client_key",
            )
        ]

    def __str__(self) -> str:
        return f"{self.speaker} {self.type} {self.pk}"

    @property
    def blocks(self) -> list[Json]:
        return list(json.loads(self.blocks_json))

    @blocks.setter
    def blocks(self, blocks: list[Json]) -> None:
        self.blocks_json = to_wire(blocks)

    @property
    def results_text(self) -> str:
        """Of a message of tool results: their text, which comes before any pictures and PDFs."""
        contents = (block["content"] for block in self.blocks)
        return "\n\n".join(each if isinstance(each, str) else each[0]["text"] for each in contents)


class Rewind(models.Model):
    """The end of a conversation, set aside. Restoring one sets aside what has taken its place."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    context = models.ForeignKey(Context, models.CASCADE, related_name="rewinds")
    revision = models.PositiveBigIntegerField()
    after = models.ForeignKey(
        Message, models.CASCADE, null=True, related_name="+", help_text="The last one that stayed."
    )
    since = models.PositiveBigIntegerField(help_text="The revision at which its part began.")
    message_ids = models.JSONField(default=list, help_text="Its part's, with sub-agents' ones.")
    request = models.TextField(blank=True, help_text="How the user's first one of them starts.")
    former_json = models.TextField(help_text="The values that it replaced in other rows.")
    deltas_json = models.TextField(help_text="What it did to the files.")
    outside = models.JSONField(
        default=list, db_default=[], help_text="What its part did that stays, for the model."
    )
    is_empty = models.BooleanField(help_text="It holds nothing that anyone would want restored.")
    restored_revision = models.PositiveBigIntegerField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["revision"]

    def __str__(self) -> str:
        return f"Rewind at {self.revision}"


class Entry(QuickModel):
    """An event in a conversation's journal, which replays read. It never changes."""

    class Kind(models.TextChoices):
        # What people do
        CREATE = "create"
        SEND = "send"
        STOP = "stop"
        RETRY = "retry"
        SUMMARISE = "summarise"
        ROLE = "role"
        AUTONOMY = "autonomy"
        SET_MODEL = "set_model"
        EXECUTE = "execute"
        REFINE = "refine"
        RESUME = "resume"
        WAIVE = "waive"
        VERDICT = "verdict"
        REHEARSE = "rehearse"
        TEMPLATE = "template"
        EDIT = "edit"
        REWIND = "rewind"
        RESTORE = "restore"
        # What the loop meets
        FACTS = "facts"
        WINDOW = "window"
        PREVIEW = "preview"
        FINDING = "finding"
        REHEARSED = "rehearsed"
        MODEL_ERROR = "model_error"
        CRASH = "crash"
        SHUTDOWN = "shutdown"

    context = models.ForeignKey(Context, models.CASCADE, related_name="journal", db_index=False)
    revision = models.PositiveBigIntegerField()
    kind = models.CharField(max_length=16, choices=Kind)
    details_json = models.TextField()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["context", "kind"])]

    def __str__(self) -> str:
        return f"{self.kind} at {self.revision}"

    @property
    def details(self) -> Json:
        return dict(json.loads(self.details_json))
