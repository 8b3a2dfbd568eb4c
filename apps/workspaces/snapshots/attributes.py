"""Deltas as the git of a source's owner sees them, which is what `git apply` compares with.

Its paths start at the top of the repository, and it stores a file differently under the attributes
`ident` and `working-tree-encoding`.
"""

import codecs
import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from apps.workspaces import git, paths
from apps.workspaces.snapshots import ignoring, objects, trees
from apps.workspaces.snapshots.deltas import LINK, Delta, Version
from apps.workspaces.snapshots.objects import Store
from apps.workspaces.sources.history import Repository
from apps.workspaces.workspace import Workspace

_FILE = ".gitattributes"
_CONVERSIONS = ("ident", "working-tree-encoding")
_MENTION = re.compile("|".join(_CONVERSIONS).encode())


def as_git_sees(
    workspace: Workspace, deltas: Sequence[Delta], base: str, folder: Path | None
) -> list[Delta]:
    """Go by the .gitattributes in the snapshot `base`, and those around the source `folder`."""
    with objects.opened(workspace) as store:
        prefix, rules = _rules(store, base, folder)
        deltas = [delta._replace(path=prefix + delta.path) for delta in deltas]
        if not any(map(_MENTION.search, rules.values())):
            return deltas
        with tempfile.TemporaryDirectory(dir=store.git_dir.absolute()) as scratch:
            (files := Path(scratch, "files")).mkdir()
            for path, text in rules.items():
                (files / path).parent.mkdir(parents=True, exist_ok=True)
                (files / path).write_bytes(text)
            marked = check(store.git_dir, files, _CONVERSIONS, [delta.path for delta in deltas])
            return [
                Delta(path, _stored(store, files, path, before), _stored(store, files, path, after))
                if path in marked
                else Delta(path, before, after)
                for path, before, after in deltas
            ]


def check(
    git_dir: Path,
    files: Path,
    names: Sequence[str],
    paths: Sequence[str],
    env: dict[str, str] | None = None,
) -> dict[str, str]:
    """Return a value for each path of the working tree `files` that has any of these set."""
    question = (f"--work-tree={files}", "check-attr", "-z", "--stdin", *names)
    fields = git.run(git_dir, *question, cwd=files, stdin="\0".join(paths), env=env).split("\0")
    answers = zip(fields[:-1:3], fields[2::3], strict=True)
    return {path: value for path, value in answers if value not in ("unspecified", "unset")}


def _rules(store: Store, base: str, folder: Path | None) -> tuple[str, dict[str, bytes]]:
    """Return the folder's path in its repository, and the .gitattributes files by theirs."""
    prefix, rules, weakest, strongest = "", {}, b"", b""
    if folder:
        top = next(filter(_is_top, (folder, *folder.parents)), folder)
        for name in folder.relative_to(top).parts:
            rules[prefix + _FILE] = _read(top / prefix, _FILE)
            prefix += f"{name}/"
        git_dir = repository.git_dir if (repository := Repository.at(top)) else store.git_dir
        operators = Path(os.path.realpath(git.global_file(git_dir, top, "attributes")))
        weakest = _read(operators.parent, operators.name)
        strongest = _read(top, ".git/info/attributes")
    for path, version in trees.files(store, base).items():
        if trees.split(path)[1] == _FILE and version.mode != LINK:
            rules[prefix + path] = store.read(version.blob)
    rules[_FILE] = b"\n".join([weakest, rules.get(_FILE, b""), strongest])
    return prefix, rules


def _stored(store: Store, files: Path, path: str, version: Version | None) -> Version | None:
    if not version or version.mode == LINK:
        return version
    with (content := files.with_name("content")).open("wb") as file:
        file.writelines(store.chunks(version.blob))
    # Git refuses a file that is not in the encoding that it should have. That one stays as it is.
    with suppress(git.GitError):
        arguments = ("hash-object", "-w", f"--path={path}", content)
        blob = git.run(store.git_dir, f"--work-tree={files}", *arguments, cwd=files)
        return version._replace(blob=blob)
    return version


def _read(folder: Path, name: str) -> bytes:
    with suppress(OSError), paths.open_regular(folder, PurePosixPath(name)) as file:
        return ignoring.read(file).encode("latin-1").removeprefix(codecs.BOM_UTF8)
    return b""


def _is_top(folder: Path) -> bool:
    return any(map(os.path.isfile, (folder / ".git", folder / ".git/HEAD")))
