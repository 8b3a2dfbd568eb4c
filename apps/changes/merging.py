"""Merging what a step's command did in its layer.

Changes within the step's scope go into the workspace. Out-of-scope changes wait for a person's
approval, unless they are to untracked places, which snapshots leave out: HOME, .git and ignored
files. Those stay in the layer.
"""

import json
import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from apps.changes.tracking import Position
from apps.errors import Stale
from apps.plans.scope import Scope, git_settings, globs
from apps.text import clean, listing
from apps.workspaces import paths, snapshots
from apps.workspaces.layers import Layer
from apps.workspaces.layers.comparing import Edit, Kind
from apps.workspaces.layers.trees import TOPS, parents_of
from apps.workspaces.snapshots import Delta
from apps.workspaces.workspace import Workspace

_CACHES = ("~/.cache", ".git/index")
# Stands for any name: only a wildcard such as `*` matches it.
_ANY_NAME = "\0" * 8


class Merge(NamedTuple):
    deltas: list[Delta]
    """The changes to tracked files that are now in the workspace."""
    out_of_scope: list[Delta]
    """The changes to tracked files outside the scope. They wait for a person."""
    private: list[str]
    """The untracked places changed outside the scope. Only the step's own commands see those."""
    size: int
    drops_git: bool
    """Its changes to .git were discarded, as a commit may hold out-of-scope changes."""


def merge(layer: Layer, scope: Scope, position: Position, call_id: int) -> Merge:
    """Put what is in scope into the workspace, or nothing if its versions can't be stored."""
    workspace = layer.workspace
    with paths.explained("The command's layer"), workspace.locked():
        roots = (layer.top.files, workspace.root)
        edits = layer.edits()
        with snapshots.opened(workspace) as store:
            omissions = snapshots.Omissions(workspace, store, position.rules, position.base, roots)
            untracked = {edit: _untracked_part(edit, omissions.omitted_part) for edit in edits}
        scope_in = cache(partial(_scope_in, scope))
        merged = _without_blocked(_in_scope(layer, scope_in, untracked), list(untracked))
        others = [edit for edit in untracked if edit not in merged]
        out_of_scope = [edit for edit in others if not untracked[edit] and not edit.is_of_folder]
        of_git = [edit for edit in merged if out_of_scope and ".git" in edit.path.split("/")]
        for edit in of_git:
            del merged[edit]
        overtaken = filter(layer.is_overtaken, filter(_is_worth_reporting, merged))
        if lost := [clean(edit.inside) for edit in overtaken]:
            raise Stale(
                f"Someone else changed {listing(lost[:10])} while this command ran, so none of its "
                "changes to files were kept. Run it again."
            )
        # A new folder is not private if a file in it is merged or waits for approval.
        needed_folders = {
            parent for edit in (*merged, *out_of_scope) for parent in parents_of(edit.path)
        }
        private = [
            edit
            for edit in others
            if (edit.path not in needed_folders if edit.is_of_folder else untracked[edit])
        ]
        dropped = {
            clean(_dropped_place(edit, untracked[edit], scope_in(untracked[edit])))
            for edit in private
            if not edit.is_of_folder and _is_worth_reporting(edit)
        }
        tracked = [edit for edit in merged if not untracked[edit] and not edit.is_of_folder]
        outcome = Merge(
            _deltas(layer, tracked),
            _deltas(layer, out_of_scope),
            sorted(dropped),
            sum(edit.size for edit in merged),
            any(map(_is_worth_reporting, of_git)),
        )
        note = [call_id, snapshots.dumps(outcome.deltas), snapshots.dumps(outcome.out_of_scope)]
        layer.settle(list(merged), private, json.dumps(note))
    return outcome


def finish(layer: Layer) -> tuple[int, list[Delta], list[Delta]]:
    """Complete a merge that a crash cut off. Return its call's id and both kinds of changes."""
    call_id, deltas, out_of_scope = json.loads(layer.finish())
    return call_id, snapshots.loads(deltas), snapshots.loads(out_of_scope)


def _scope_in(scope: Scope, part: str) -> Scope:
    """Narrow the scope to the globs that apply in an untracked part of the layer.

    In an ignored folder, those are the ones that name it or cover all of it. Otherwise `**/*.json`
    would merge a node_modules with nothing in it but its JSON files.
    """
    if not part.endswith("/"):
        return scope

    def counts(glob: str) -> bool:
        names_it = any(
            globs.match([folder], posixpath.basename(part[:-1]))
            and not globs.match([folder], _ANY_NAME)
            for folder in glob.split("/")[:-1]
        )
        return names_it or globs.match([glob], f"{part}{_ANY_NAME}/{_ANY_NAME}")

    return replace(scope, writes=[g for g in scope.writes or [] if g.startswith("!") or counts(g)])


def _dropped_place(edit: Edit, part: str, scope: Scope) -> str:
    """Name a dropped edit by its outermost folder of which nothing is merged, or by its file."""
    if not edit.in_home and not part.endswith("/"):
        return part
    path = f"~/{edit.inside}" if edit.in_home else edit.inside
    writes = [glob for glob in scope.writes or [] if glob.startswith("~") == edit.in_home]
    for folder in reversed(list(parents_of(path))):
        if f"{folder}/".startswith(part) and not globs.overlap(writes, [folder]):
            return folder if edit.in_home else f"{folder}/"
    return path


def _in_scope(
    layer: Layer, scope_in: Callable[[str], Scope], untracked: Mapping[Edit, str]
) -> list[Edit]:
    hooks = git_settings.hooks_folders(layer.workspace) if untracked else []

    def covers(scope: Scope, edit: Edit) -> bool:
        is_git_setting = not edit.is_of_folder and git_settings.is_setting_or_hook(
            edit.inside, in_home=edit.in_home, is_link=edit.is_link, hooks=hooks
        )
        return scope.may_merge(edit.inside, in_home=edit.in_home, only_by_name=is_git_setting)

    def has_safe_target(link: Edit) -> bool:
        """The target must be in scope too, as a later write to the link would land there."""
        target = layer.top.link_target(link.path)
        if posixpath.normpath(target) != target.removeprefix("./").removesuffix("/"):
            return False  # where `a/../b` leads depends on whether `a` is a link
        if posixpath.isabs(target) and not untracked[link]:
            return False  # the project's own files have to work elsewhere too
        if path := _path_in_layer(layer.workspace, link, target):
            return covers(scope_in(""), link._replace(path=path))
        return _is_system_program(layer.workspace, target)

    return [
        edit
        for edit, part in untracked.items()
        if covers(scope_in(part), edit) and (not edit.is_link or has_safe_target(edit))
    ]


def _path_in_layer(workspace: Workspace, link: Edit, target: str) -> str:
    """Return a link's target as `files/…` or `home/…`, or "" if it is inside neither."""
    if not posixpath.isabs(target):
        top, _, inside = link.path.partition("/")
        path = posixpath.normpath(posixpath.join(posixpath.dirname(inside), target))
        return "" if path.split("/")[0] in (".", "..") else f"{top}/{path}"
    for folders in (workspace.command_folders, (paths.FIXED_ROOT, paths.FIXED_HOME)):
        for top, folder in zip(TOPS, folders, strict=True):
            if folder in Path(target).parents:
                return f"{top}/{Path(target).relative_to(folder)}"
    return ""


def _is_system_program(workspace: Workspace, target: str) -> bool:
    """A virtualenv links to the machine's Python, which no sandboxed command can change."""
    # Paths such as /proc/self/cwd lead back into the workspace when a command follows them.
    if not posixpath.isabs(target) or Path(target).parts[1:2] in (("proc",), ("dev",)):
        return False
    real = Path(os.path.realpath(target))
    is_program = os.access(real, os.X_OK) and real.is_file()
    return is_program and not real.is_relative_to(workspace.base.resolve())


def _untracked_part(edit: Edit, omitted: Callable[[str], str]) -> str:
    """Name the part of HOME, the .git or the ignored folder that holds an edit, or return ""."""
    names = edit.inside.split("/")
    if edit.in_home:
        return f"~/{names[0]}"
    if ".git" in (folded := edit.inside.casefold().split("/")):
        return "/".join(names[: folded.index(".git") + 2])
    return omitted(edit.inside + "/" * edit.is_of_folder)


def _is_worth_reporting(edit: Edit) -> bool:
    """Nearly every command writes to a cache, so the report would be all noise."""
    path = f"~/{edit.inside}" if edit.in_home else edit.inside
    return not path.startswith(_CACHES) and "__pycache__" not in path


def _without_blocked(wanted: Sequence[Edit], edits: Sequence[Edit]) -> dict[Edit, None]:
    """Leave out the edits that could only be merged by removing a file outside the scope."""
    staying = {edit.path for edit in set(edits) - set(wanted) if edit.kind == Kind.REMOVE}
    holding = {parent for path in staying for parent in parents_of(path)}

    def has_room(edit: Edit) -> bool:
        if edit.kind == Kind.WRITE and edit.path in holding:
            return False
        return staying.isdisjoint((edit.path, *parents_of(edit.path)))

    return dict.fromkeys(filter(has_room, wanted))


def _deltas(layer: Layer, edits: Sequence[Edit]) -> list[Delta]:
    version = partial(snapshots.capture, layer.workspace)
    written = {edit.inside: edit.kind == Kind.WRITE for edit in edits}
    return snapshots.net(
        Delta(path, version(path), version(path, layer.top.files) if is_written else None)
        for path, is_written in written.items()
    )
