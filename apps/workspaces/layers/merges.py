"""Carrying a layer's edits out in the workspace: all of them, or none.

The workspace's `merge` folder holds a record of the edits and the files that they replace. A merge
runs under the workspace's lock, so whoever has that lock and finds a record may take it back.
"""

import errno
import json
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from posixpath import basename

from apps.workspaces.layers.comparing import Edit, Kind
from apps.workspaces.layers.trees import TOPS, Tree, parents_of
from apps.workspaces.workspace import Workspace, remove_tree

_FOLDER = "merge"
_RECORD = "record.json"


def merge(workspace: Workspace, top: Tree, edits: Sequence[Edit], receipt: Path) -> None:
    """Hold the workspace's lock. The file `receipt` appears at the instant the merge is final."""
    if not edits:
        receipt.touch()
        return
    _take_back(workspace)
    target, folder = Tree.of(workspace), workspace.base / _FOLDER
    folder.mkdir()
    try:
        (draft := folder / "draft").write_text(_record(top, target, edits))
        draft.rename(folder / _RECORD)
        for number, edit in enumerate(edits):
            if not edit.is_of_folder:
                _save(target, edit.path, folder / str(number))
            carry_out(edit, top, target)
        (folder / _RECORD).rename(receipt)
    finally:
        _take_back(workspace)


def carry_out(edit: Edit, top: Tree, target: Tree) -> None:
    if edit.kind == Kind.WRITE:
        top.move_to(target, edit.path)
    elif edit.kind == Kind.MAKE_FOLDER:
        target.make_folder(edit.path)
    else:
        try:
            target.remove(edit.path)
        except OSError as error:
            if error.errno != errno.ENOTEMPTY:  # a folder stays for whatever stays in it
                raise


def recover(workspace: Workspace) -> None:
    """Take back a merge that a crash cut off. One that is under way is waited for."""
    if (workspace.base / _FOLDER).exists():
        with workspace.locked():
            _take_back(workspace)


def _record(top: Tree, target: Tree, edits: Sequence[Edit]) -> str:
    """A written file is known by its inode, which tells it from anyone's later version."""
    files = [
        (number, edit.path, _inode(top, edit.path) if edit.kind == Kind.WRITE else None)
        for number, edit in enumerate(edits)
        if not edit.is_of_folder
    ]
    folders = {edit.path for edit in edits if edit.is_of_folder}
    folders |= {parent for edit in edits for parent in parents_of(edit.path)}
    modes = {path: _folder_mode(target, path) for path in sorted(folders - set(TOPS))}
    return json.dumps({"files": files, "folders": modes})


def _save(target: Tree, path: str, saved: Path) -> None:
    if (found := target.status(path)) and not stat.S_ISDIR(found.st_mode):
        with target.parent(path) as folder:
            try:
                os.link(basename(path), saved, src_dir_fd=folder, follow_symlinks=False)
            except OSError:  # not every file system has hard links
                os.rename(basename(path), saved, src_dir_fd=folder)


def _take_back(workspace: Workspace) -> None:
    """Safe to repeat, however far the merge or an earlier attempt came."""
    target, folder = Tree.of(workspace), workspace.base / _FOLDER
    if (folder / _RECORD).exists():
        record = json.loads((folder / _RECORD).read_bytes())
        for _, path, inode in record["files"]:
            if inode and inode == _inode(target, path):
                target.remove(path)
        _restore_folders(target, record["folders"])
        for number, path, _ in record["files"]:
            if os.path.lexists(saved := folder / str(number)) and not target.status(path):
                with suppress(NotADirectoryError), target.parent(path, create=True) as parent:
                    os.rename(saved, basename(path), dst_dir_fd=parent)
        (folder / _RECORD).unlink()
    if folder.exists():
        remove_tree(folder)


def _restore_folders(target: Tree, modes: dict[str, int | None]) -> None:
    """`modes` has parents first, and None where there was no folder."""
    for path, mode in reversed(modes.items()):
        if mode is None and _folder_mode(target, path) is not None:
            with suppress(OSError):  # someone has put a file in it since
                target.remove(path)
    for path, mode in modes.items():
        if mode is not None and not target.status(path):
            with suppress(NotADirectoryError), target.parent(path, create=True) as parent:
                os.mkdir(basename(path), mode | stat.S_IRWXU, dir_fd=parent)


def _inode(tree: Tree, path: str) -> int | None:
    return found.st_ino if (found := tree.status(path)) else None


def _folder_mode(tree: Tree, path: str) -> int | None:
    found = tree.status(path)
    return stat.S_IMODE(found.st_mode) if found and stat.S_ISDIR(found.st_mode) else None
