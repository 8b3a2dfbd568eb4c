import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

from django.db import models

from apps.contexts.models import Context, Rewindable
from apps.plans.models import Plan
from apps.runs.models import Run, ToolCall
from apps.text import clean
from apps.workspaces import snapshots
from apps.workspaces.snapshots import Delta


class Baseline(models.Model):
    """A workspace's starting point, and the calls that are changing it. Trees are git ids."""

    context = models.OneToOneField(Context, models.CASCADE, related_name="baseline")
    tree = models.CharField(max_length=64, help_text="The files as they were handed over.")
    taken_out = models.CharField(max_length=64, blank=True, help_text="As last taken out.")
    latest = models.CharField(max_length=64, blank=True, help_text="As the loop last saw them.")
    working = models.JSONField(default=list, help_text="The calls under way since then, by id.")
    edit_json = models.TextField(
        blank=True,
        default="",
        db_default="",
        help_text="The file that a file tool is changing, as it was.",
    )
    late = models.BooleanField(
        default=False, db_default=False, help_text="An earlier release had let work begin before."
    )
    commit = models.CharField(
        max_length=64, default="", db_default="", help_text="The source's, at the last update."
    )
    branch = models.TextField(default="", db_default="", help_text="A folder's, for `tree`.")
    merged = models.JSONField(
        default=list, db_default=[], help_text="The tips of our branch that updates brought in."
    )
    applied_json = models.TextField(
        default="", db_default="", help_text="What Apply has written to the folder."
    )
    uncommitted_json = models.TextField(
        default="[]", db_default="[]", help_text="The paths that updates changed, and no commit."
    )
    head = models.CharField(
        max_length=64, default="", db_default="", help_text="The workspace's, when last followed."
    )
    with_others = models.CharField(
        max_length=64, default="", db_default="", help_text="`tree`, with others' commits merged."
    )
    contains = models.JSONField(
        default=list, db_default=[], help_text="The source's commits that `with_others` has."
    )

    def __str__(self) -> str:
        return self.tree

    @property
    def source_commit(self) -> str:
        return self.commit or self.context.cloned_commit


class Update(models.Model):
    """What Update from source did to a workspace's files."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="updates")
    deltas_json = models.TextField()
    conflicts_json = models.TextField(help_text="Their paths.")
    revision = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Update {self.pk}"

    @cached_property
    def deltas(self) -> list[Delta]:
        return snapshots.loads(self.deltas_json)

    @cached_property
    def conflicts(self) -> list[str]:
        return list(json.loads(self.conflicts_json))


class Snapshot(models.Model):
    """A workspace at the start of a plan, or when a run's ignore rules were fixed."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="snapshots")
    run = models.ForeignKey(Run, models.CASCADE, related_name="snapshots")
    plan = models.ForeignKey(Plan, models.CASCADE, null=True, related_name="snapshots")
    tree = models.CharField(max_length=64)
    rules = models.CharField(max_length=64, help_text="What was ignored when the run began.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.tree


class ChangeQuerySet(models.QuerySet["Change"]):
    def made_in(self, conversation: Context) -> Self:
        """The conversation's changes, without those that are rewound, held or denied."""
        standing = self.filter(run__context=conversation, rewound_by=None)
        return standing.exclude(stray__in=Change.NOT_MADE)

    def undecided(self) -> Self:
        """The out-of-scope changes that nobody has allowed or denied."""
        waiting = self.filter(stray__in=(Change.Stray.HELD, Change.Stray.UNDECIDED))
        return waiting.exclude(status=Change.Status.UNDONE)


class Change(Rewindable):
    """What a call did to some files."""

    class Status(models.TextChoices):
        MADE = "made"
        UNDONE = "undone"
        REDONE = "redone"

    class Stray(models.TextChoices):
        """What became of a change that a command made outside its step's scope."""

        HELD = "held", "Waiting, and not in the workspace"
        KEPT = "kept", "Allowed"
        REVERTED = "reverted", "Denied"
        RESTORED = "restored", "Denied, and then brought in"
        # Only earlier releases, whose commands had no layers, stored these two.
        UNDECIDED = "undecided", "Waiting, and in the workspace"
        STUCK = "stuck", "Denied, but changed again since"

    NOT_MADE = (Stray.HELD, Stray.REVERTED)

    run = models.ForeignKey(Run, models.CASCADE, related_name="changes")
    calls = models.ManyToManyField(
        ToolCall, related_name="changes", help_text="Several, if any of them could have made it."
    )
    deltas_json = models.TextField()
    status = models.CharField(max_length=16, choices=Status, default=Status.MADE)
    stray = models.CharField(max_length=16, choices=Stray, blank=True)
    ignored = models.BooleanField(
        default=False, db_default=False, help_text="By a file tool, where no snapshot looks."
    )
    revert_of = models.TextField(
        default="", db_default="", help_text="If a person reverted a file."
    )
    toggled = models.JSONField(
        default=list, db_default=[], help_text="The revision of each Undo and Redo of it."
    )
    revision = models.PositiveBigIntegerField()

    objects = ChangeQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Change {self.pk}"

    @cached_property
    def deltas(self) -> list[Delta]:
        return snapshots.loads(self.deltas_json)


def deltas_of(changes: Iterable[Change]) -> list[Delta]:
    return [delta for change in changes for delta in change.deltas]


def reversal_of(changes: Iterable[Change]) -> list[Delta]:
    return [delta.reversed() for delta in reversed(deltas_of(changes))]


def paths_of(deltas: Sequence[Delta]) -> list[str]:
    """The files that differ in the end, as text that can be stored and shown."""
    return sorted(clean(delta.path) for delta in snapshots.net(deltas))
