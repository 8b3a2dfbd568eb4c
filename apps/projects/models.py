import hashlib
import json
import uuid
from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse

from apps.accounts.encryption import decrypt
from apps.accounts.models import User
from apps.contexts.models import Context, is_url
from apps.errors import Missing
from apps.workspaces.workspace import Workspace


class Project(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(User, models.CASCADE, related_name="projects")
    name = models.CharField(max_length=200)
    source = models.TextField(help_text="A folder on the server, or an https git URL.")
    branch = models.TextField(blank=True)
    setup = models.TextField("set-up command", blank=True)
    variables = models.JSONField(default=dict, blank=True)
    encrypted_secrets = models.JSONField(default=dict, editable=False)
    hosts = models.JSONField(default=list, blank=True)
    web_domains = models.JSONField(
        default=list, db_default=[], blank=True, help_text="For web search and fetch. Empty is any."
    )
    notes = models.TextField(blank=True, help_text="For the agent.")
    shared = models.BooleanField(default=False, help_text="Every user can see and use it.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.pk])

    @property
    def secret_names(self) -> list[str]:
        return sorted(self.encrypted_secrets)

    def secrets(self) -> dict[str, str]:
        """A value is empty if it can't be decrypted, as after a change of the secret key."""
        return {name: decrypt(stored) for name, stored in self.encrypted_secrets.items()}

    @property
    def inputs(self) -> dict[str, object]:
        """All that steers its set-up, as a reviewer is shown it."""
        names = ("source", "branch", "setup", "variables", "secret_names")
        return {name: getattr(self, name) for name in names}

    @property
    def steering(self) -> dict[str, object]:
        """All that decides what runs on it and what that can reach, by each field's label."""
        return {
            "source": self.source,
            "branch": self.branch,
            "set-up command": self.setup,
            "variables": self.variables,
            "secrets": self.encrypted_secrets,
            "hosts": self.hosts,
            "web domains": self.web_domains,
            "notes": self.notes,
        }

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.steering, sort_keys=True).encode()).hexdigest()[:16]

    def fits(self, context: Context) -> bool:
        """Whether a conversation was copied from this project's source, however that is spelt."""
        if self.branch not in ("", context.cloned_branch) and context.cloned_branch:
            return False
        return bool({context.source, context.origin} & {self.source, self.folder})

    @property
    def folder(self) -> str | None:
        """The real path of its source, unless that is a URL."""
        return None if is_url(self.source) else str(Path(self.source).expanduser().resolve())

    def locked(self) -> "Project":
        """Read the row again, and lock it until the transaction ends."""
        if found := Project.objects.select_for_update(no_key=True).filter(pk=self.pk).first():
            return found
        raise Missing("This project has been deleted.")

    def latest_set_up(self) -> "SetUp | None":
        """Return the newest of the set-ups whose result conversations share."""
        return self.set_ups.filter(in_place=False).order_by("created_at").last()


class SetUp(models.Model):
    """One run of a project's set-up command, and the environment that it made."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        READY = "ready"
        FAILED = "failed"
        RETIRED = "retired", "Succeeded, and no longer reused"

    UNFINISHED = (Status.QUEUED, Status.RUNNING)
    REUSABLE = (*UNFINISHED, Status.READY)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="set_ups")
    started_by = models.ForeignKey(
        User, models.CASCADE, related_name="+", help_text="Whose rights it copies the source with."
    )
    in_place = models.BooleanField(
        default=False, help_text="It runs in the workspace of its one conversation."
    )
    key = models.CharField(max_length=64, blank=True, help_text="A digest of what it depends on.")
    command = models.TextField(blank=True)
    inputs = models.JSONField(default=dict, help_text="As `Project.inputs` had them when it ran.")
    lock_files = models.CharField(max_length=64, blank=True, help_text="A digest of those.")
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED, db_index=True)
    log = models.TextField(blank=True, help_text="The end of its output, with secrets masked.")
    problem = models.TextField(blank=True)
    refused_hosts = models.JSONField(default=dict)
    left_out = models.TextField(blank=True, help_text="The files that held a secret.")
    disk_bytes = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    active_at = models.DateTimeField(
        auto_now_add=True, help_text="Its worker's last sign of life, and then its last use."
    )

    class Meta:
        verbose_name = "set-up"

    def __str__(self) -> str:
        return f"Set-up {self.pk}"

    @property
    def is_unfinished(self) -> bool:
        return self.status in self.UNFINISHED

    @property
    def folder(self) -> Path:
        return environments_folder() / str(self.pk)

    @property
    def scratch(self) -> Workspace:
        return Workspace(self.folder / "scratch")

    @property
    def result(self) -> Workspace:
        return Workspace(self.folder / "result")


def environments_folder() -> Path:
    return Path(settings.AGENTCHAT_DATA_DIR, "environments")
