"""The work as a file to save."""

from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO

from django.utils.text import slugify

from apps.changes import baseline, sources
from apps.contexts.models import Context
from apps.workspaces import snapshots
from apps.workspaces.snapshots import Delta, attributes


@dataclass(frozen=True)
class Download:
    name: str
    file: BinaryIO
    tree: str


def patch(context: Context) -> Download:
    """Return the pending changes as `git apply` takes them. With none, the file is empty.

    The API also uses a patch to show the changes, so it is the caller that marks them as saved.
    """
    pending = baseline.pending(context)
    data = snapshots.patch(context.workspace, _as_git_sees(context, pending.deltas))
    return Download(f"{_name(context)}.patch", BytesIO(data), pending.tree)


def archive(context: Context) -> Download:
    """Return a zip of the workspace, without attachments, ignored files or .git."""
    tree = baseline.pending(context).tree
    file = snapshots.archive(context.workspace, tree)
    baseline.note_taken_out(context, tree)
    return Download(f"{_name(context)}.zip", file, tree)


def _as_git_sees(context: Context, deltas: list[Delta]) -> list[Delta]:
    """Git reads a patch's paths from the top of the repository, and its lines as it stores them."""
    if not deltas:
        return []
    folder = sources.folder_of(context) if context.source and not context.is_clone else None
    return attributes.as_git_sees(context.workspace, deltas, baseline.tree_of(context), folder)


def _name(context: Context) -> str:
    return slugify(context.source_name or context.title)[:60] or "workspace"
