"""A whole snapshot as a zip, or as a new workspace."""

import os
import re
import shutil
import tempfile
import time
import zipfile
from contextlib import ExitStack
from typing import BinaryIO

from apps.workspaces import git
from apps.workspaces.snapshots import objects, trees
from apps.workspaces.snapshots.writing import write
from apps.workspaces.workspace import Workspace

_UNIX = 3
_RAW_BYTE = re.compile("[\udc80-\udcff]")


def archive(workspace: Workspace, tree: str) -> BinaryIO:
    """Return a zip in a temporary file, to be closed. A name's bytes that aren't UTF-8 are %XX."""
    # `git archive` would obey the tree's own .gitattributes.
    with objects.opened(workspace) as store, ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile(dir=store.git_dir))
        with zipfile.ZipFile(file, "w") as zipped:
            for path, version in trees.files(store, tree).items():
                text = os.fsencode(path).decode(errors="surrogateescape")
                name = _RAW_BYTE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)
                entry = zipfile.ZipInfo(name, time.localtime()[:6])
                entry.create_system, entry.external_attr = _UNIX, int(version.mode, 8) << 16
                entry.compress_type = zipfile.ZIP_DEFLATED
                entry.file_size = store.size(version.blob)
                with zipped.open(entry, "w") as member:
                    member.writelines(store.chunks(version.blob))
        file.seek(0)
        on_failure.pop_all()
        return file


def fork(workspace: Workspace, tree: str, target: Workspace) -> None:
    """Check out a snapshot in a new workspace, which can then use all the other's snapshots."""
    target.create(fixed_paths=workspace.has_fixed_paths)
    write(workspace, target.root, trees.between(workspace, trees.EMPTY_TREE, tree))
    share(workspace, target)


def share(workspace: Workspace, target: Workspace) -> None:
    """Let another workspace use all of this one's snapshots."""
    with objects.opened(workspace) as ours:
        shutil.copytree(
            ours.git_dir / "objects",
            git.own_repository(target) / "objects",
            ignore=shutil.ignore_patterns("tmp_*"),
            copy_function=_link,
            dirs_exist_ok=True,
        )


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # not every file system has hard links
        shutil.copyfile(source, target)
