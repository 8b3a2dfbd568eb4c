"""The work as a file to save."""

from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO

from django.utils.text import slugify

from apps.accounts.models import User
from apps.changes import baseline
from apps.contexts.models import Context
from apps.workspaces import snapshots


@dataclass(frozen=True)
class Download:
    name: str
    file: BinaryIO
    tree: str


def patch(user: User, context: Context) -> Download:
    """Return the pending changes as `git apply` takes them. With none, the file is empty."""
    pending = baseline.pending(context)
    data = snapshots.patch(context.workspace, pending.deltas)
    baseline.note_taken_out(context, pending.tree)
    return Download(f"{_name(context)}.patch", BytesIO(data), pending.tree)


def archive(user: User, context: Context) -> Download:
    """Return a zip of the workspace, without ignored files or .git."""
    tree = baseline.pending(context).tree
    file = snapshots.archive(context.workspace, tree)
    baseline.note_taken_out(context, tree)
    return Download(f"{_name(context)}.zip", file, tree)


def _name(context: Context) -> str:
    return slugify(context.source_name or context.title)[:60] or "workspace"
