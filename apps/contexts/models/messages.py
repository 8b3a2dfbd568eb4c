"""A conversation's messages, and the prefixes that they are sent after."""

import json
from functools import cached_property
from typing import Self

from django.db import models

from apps.contexts.models.contexts import Context, Json, Role, to_wire
from apps.contexts.models.rewinds import Rewindable, StandingManager
from apps.sql import QuickModel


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
