"""Three-way merges of whole trees, by git, which follows renames."""

import os
import re
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from apps.workspaces import git
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.snapshots import Version

OURS, THEIRS = "conversation", "source"
"""What conflict markers call the two sides."""
_STAGE = re.compile(r"(\d+) (\w+) (\d)\t([^\0]+)")
_SETTINGS = (*git.AS_AGENT, "-c", "merge.directoryRenames=false")


class Sides(NamedTuple):
    base: Version | None = None
    ours: Version | None = None
    theirs: Version | None = None


class Merged(NamedTuple):
    tree: str
    """With conflict markers in the files that can have them."""
    conflicts: dict[str, Sides]


def merge(git_dir: Path, base: str, ours: str, theirs: str) -> Merged:
    if base in (ours, theirs) or ours == theirs:
        return Merged(theirs if base == ours else ours, {})
    # Git merges commits, and labels them by their branches. A scratch repository holds those.
    with tempfile.TemporaryDirectory(dir=git_dir.absolute()) as folder:
        (scratch := Path(folder)).joinpath("refs/heads").mkdir(parents=True)
        for name in ("HEAD", "config"):
            shutil.copyfile(git_dir / name, scratch / name)
        env = git.environment() | {
            "GIT_OBJECT_DIRECTORY": os.fspath(git_dir.absolute() / "objects")
        }
        parent = git.run(scratch, *_SETTINGS, "commit-tree", base, env=env)
        for name, tree in ((OURS, ours), (THEIRS, theirs)):
            commit = git.run(scratch, *_SETTINGS, "commit-tree", "-p", parent, tree, env=env)
            (scratch / "refs/heads" / name).write_text(f"{commit}\n")
        command = ("merge-tree", "--write-tree", "--no-messages", "-z", OURS, THEIRS)
        output = git.run(scratch, *_SETTINGS, *command, env=env, check=False)
    tree, _, stages = output.partition("\0")
    if not tree:
        raise WorkspaceError("Git could not merge the two versions. That needs git 2.38 or newer.")
    conflicts: defaultdict[str, Sides] = defaultdict(Sides)
    for mode, blob, stage, path in _STAGE.findall(stages):
        side = {Sides._fields[int(stage) - 1]: Version(mode, blob)}
        conflicts[path] = conflicts[path]._replace(**side)
    return Merged(tree, dict(conflicts))
