"""What the Changes tab shows. This starts git, so it is for views and never for the socket."""

import os
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import NamedTuple

from django.db.models import prefetch_related_objects
from django.urls import reverse

from apps.changes import groups
from apps.changes.baseline import Pending
from apps.changes.groups import ChangeGroup
from apps.changes.models import Change, deltas_of
from apps.contexts.models import Context
from apps.errors import Missing
from apps.text import clean
from apps.workspaces import snapshots
from apps.workspaces.snapshots import FileDiff, outside

OPEN_GROUPS = 10
OPEN_FILES = 10
OPEN_LINES = 300
"""Of one file. A longer diff is folded, as are further files and further groups."""
OPEN_LINES_IN_ALL = 2000
MAX_FILES = 200
MAX_LINES = 10_000
MAX_COMMANDS = 3


class Total(NamedTuple):
    files: int
    added: int
    removed: int


class BesideTurns(NamedTuple):
    files: list[FileDiff]
    """Changes that no turn made, such as uploads. They have no lines."""
    unlisted: int
    attached: list[str]
    ignored: list[str]
    """Files that a turn lists, and that have come to be ignored since."""


class Listing(NamedTuple):
    key: str
    url: str
    files: list[FileDiff]
    unlisted: int


@dataclass
class Row:
    """The changes of one step, or those that a turn made outside its steps."""

    context: Context
    group: ChangeGroup
    listing: Listing | None = None
    """None while it is folded."""

    @property
    def key(self) -> str:
        return str(self.group.changes[0].pk)

    @property
    def url(self) -> str:
        """It changes with the group, which tells the page to drop what it has fetched."""
        path = reverse("changed_files", args=[self.context.pk, self.key])
        return f"{path}?version={max(change.revision for change in self.group.changes)}"

    @property
    def name(self) -> str:
        numbers = [str(step.number) for step in self.group.steps]
        return f"step{'s' * (len(numbers) > 1)} {', '.join(numbers)}"

    @property
    def query(self) -> str:
        return f"step={self.group.steps[0].pk}&turn={self.group.run_id}"

    @property
    def undone(self) -> bool:
        return self.group.undone

    @property
    def is_empty(self) -> bool:
        return not snapshots.net(self.group.deltas)

    @property
    def commands(self) -> list[str]:
        return self.group.commands[:MAX_COMMANDS]

    @property
    def more_commands(self) -> int:
        return len(self.group.commands[MAX_COMMANDS:])


@dataclass(frozen=True)
class Turn:
    run_id: int
    rows: list[Row]

    @property
    def key(self) -> str:
        return f"turn-{self.run_id}"

    @property
    def request(self) -> str:
        """After a refinement the user's last words name only a detail, so the goal stands in."""
        group = self.rows[0].group
        if path := group.changes[0].revert_of:
            return f"Your revert of {path}"
        if group.is_edit:
            return f"Your edit of {clean(group.deltas[0].path)}"
        if group.steps and (plan := group.steps[0].plan).previous_id and not plan.placeholders:
            return plan.goal
        return group.request or "A turn"

    @property
    def name(self) -> str:
        return f"all of “{self.request[:60]}”"

    @property
    def query(self) -> str:
        return f"turn={self.run_id}"

    @property
    def undone(self) -> bool:
        return all(row.undone for row in self.rows if not row.group.reverted)

    @property
    def all_reverted(self) -> bool:
        return all(row.group.reverted for row in self.rows)

    @property
    def has_steps(self) -> bool:
        return any(row.group.steps for row in self.rows)


def of(context: Context) -> list[Turn]:
    """Newest first, and all folded. Within a turn, steps are in the plan's order."""
    turns = [
        Turn(run_id, [Row(context, group) for group in sorted(found, key=_place)])
        for run_id, found in groupby(_groups(context), key=lambda group: group.run_id)
    ]
    return turns[::-1]


def unfold(turns: list[Turn]) -> None:
    """List the files of the first groups that are not undone, until the page has enough lines."""
    rows = [row for turn in turns for row in turn.rows]
    prefetch_related_objects([step for row in rows for step in row.group.steps], "plan")
    room = OPEN_LINES_IN_ALL
    standing = [row for row in rows if not (row.undone or row.group.reverted)]
    for row in standing[:OPEN_GROUPS]:
        row.listing = listing(row)
        room -= sum(file.text.count("\n") + 1 for file in row.listing.files)
        if room <= 0:
            break


def row(context: Context, change_id: int) -> Row:
    for group in _groups(context):
        if any(change.pk == change_id for change in group.changes):
            return Row(context, group)
    raise Missing("There is no such change in this conversation.")


def listing(row: Row) -> Listing:
    files = snapshots.describe(
        row.context.workspace, row.group.deltas, max_lines=OPEN_LINES, max_files=OPEN_FILES
    )
    return Listing(row.key, row.url, files[:MAX_FILES], len(files[MAX_FILES:]))


def file(row: Row, path: str) -> FileDiff:
    workspace, deltas = row.context.workspace, row.group.deltas
    # Only the whole group tells which file this one was renamed from.
    for found in snapshots.describe(workspace, deltas, max_files=0):
        if found.path == path:
            own = (delta for delta in deltas if clean(delta.path) in (path, found.old_path))
            return snapshots.describe(workspace, own, max_lines=MAX_LINES)[0]
    raise Missing("That file is not among these changes.")


def total(context: Context, pending: Pending) -> Total:
    files = snapshots.describe(context.workspace, pending.deltas, max_files=0)
    return Total(len(files), sum(f.added for f in files), sum(f.removed for f in files))


def beside_turns(context: Context, pending: Pending) -> BesideTurns:
    """Find where the turns' own lists differ from what would be taken out."""
    standing = Change.objects.made_in(context).exclude(status=Change.Status.UNDONE)
    made = {delta.path: delta for delta in snapshots.net(deltas_of(standing))}
    uploaded = set(context.uploads.values_list("path", flat=True))
    others = [
        delta
        for delta in pending.deltas
        if delta.path not in made or (delta.path in uploaded and delta != made[delta.path])
    ]
    files = snapshots.describe(context.workspace, others, max_files=0)
    listed = {*(d.path for d in pending.deltas), *(d.path for d in pending.attached)}
    listed.update(delta.path for delta in deltas_of(standing.filter(ignored=True)))
    written = {path for path, delta in made.items() if delta.after}
    written.update(context.uploads.exclude(blob="").values_list("path", flat=True))
    written.update(outside.beside_deletions(context.workspace, pending.tree, pending.deltas))
    written -= listed
    written -= snapshots.versions_in(context.workspace, pending.tree, written).keys()
    ignored = (path for path in sorted(written) if os.path.lexists(context.workspace.root / path))
    return BesideTurns(
        [replace(file, too_large=False) for file in files[:MAX_FILES]],
        len(files[MAX_FILES:]),
        [clean(delta.path) for delta in pending.attached[:MAX_FILES]],
        list(map(clean, islice(ignored, MAX_FILES))),
    )


def _groups(context: Context) -> list[ChangeGroup]:
    return sorted([*groups.of(context), *groups.reverted(context)], key=lambda group: group.run_id)


def _place(group: ChangeGroup) -> float:
    return group.steps[0].pk if group.steps else float("inf")
