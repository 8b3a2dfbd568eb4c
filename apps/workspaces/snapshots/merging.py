"""Carrying a change over to a file that has been edited since."""

import tempfile
from pathlib import Path

from apps.workspaces import git
from apps.workspaces.snapshots.deltas import LINK, Version
from apps.workspaces.snapshots.objects import Store

MAX_MERGE_BYTES = 20 * 2**20


class Clash(Exception):
    """The change and the edit can't both be kept."""


def merge(
    store: Store, current: Version | None, before: Version | None, after: Version | None
) -> Version:
    if not (current and before and after) or LINK in (current.mode, before.mode, after.mode):
        raise Clash
    mode = current.mode if before.mode == after.mode else after.mode
    if current.blob in (before.blob, after.blob):
        return Version(mode, after.blob)
    if before.blob == after.blob:
        return Version(mode, current.blob)
    return Version(mode, _merge_text(store, current.blob, before.blob, after.blob))


def _merge_text(store: Store, current: str, before: str, after: str) -> str:
    if max(map(store.size, (current, before, after))) > MAX_MERGE_BYTES:
        raise Clash
    # Among repeated lines a merge can land elsewhere on its way back, so the way back is noted.
    notes = store.git_dir / "merges"
    if (note := notes / f"{current}-{before}-{after}").exists() and (known := note.read_text()):
        return known
    merged = store.add(_merge_file(store, current, before, after))
    if merged != current:
        notes.mkdir(exist_ok=True)
        (notes / f"{merged}-{after}-{before}").write_text(current)
    return merged


def _merge_file(store: Store, *blobs: str) -> bytes:
    with tempfile.TemporaryDirectory(dir=store.git_dir) as folder:
        files = [Path(folder, blob).absolute() for blob in blobs]
        for file in files:
            file.write_bytes(store.read(file.name))
        try:
            with git.output(store.git_dir, "merge-file", "--stdout", *files) as merged:
                return merged.read()
        except git.GitError as error:  # overlapping edits, or a binary file
            raise Clash from error
