"""What the git of a source's owner would ignore."""

import codecs
import os
import re
import tempfile
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from apps.workspaces import git, paths
from apps.workspaces.sources.history import Repository

_MAX_RULES_BYTES = 2**20
_MATCHES_EVERYTHING = re.compile(r"!?[*/]+ *")
_NAMED_FOR_RULES = re.compile("ignore|exclude", re.IGNORECASE)


class Inherited(NamedTuple):
    """The ignore rules that apply to a folder from outside it, as lines of its own .gitignore."""

    rules: list[str]
    shareable: list[str]
    """The same, less those from a file that the agent must not get to read."""


def unignored(folder: Path, empty_git_dir: Path) -> tuple[list[str], bool]:
    """Return the names to copy, and whether a repository looks after the folder.

    The nearest repository decides. If it ignores the whole folder, only its other rules count.
    """
    if not (repository := _nearest_repository(folder)):
        excludes = git.global_file(empty_git_dir, folder, "ignore")
        return git.unignored(empty_git_dir, folder, folder, excludes), False
    excludes = git.global_file(repository.git_dir, repository.top, "ignore")
    names = git.unignored(repository.git_dir, repository.top, folder, excludes)
    if names or repository.top == folder or not _ignores_all(repository, folder, excludes):
        return names, True
    with tempfile.NamedTemporaryFile(dir=empty_git_dir) as file:
        rules = without_catch_alls(inherited(folder, empty_git_dir).rules)
        file.write(os.fsencode("\n".join(rules)))
        file.flush()
        return git.unignored(empty_git_dir, folder, folder, Path(file.name).absolute()), False


def inherited(folder: Path | None, empty_git_dir: Path) -> Inherited:
    """Gather the global ignore file, info/exclude and each .gitignore above, weakest first.

    A clone has no `folder`, and inherits the global ignore file alone.
    """
    repository = _nearest_repository(folder) if folder else None
    top = repository.top if repository else folder or empty_git_dir
    way_down = folder.relative_to(top).parts if folder else ()
    excludes = git.global_file(repository.git_dir if repository else empty_git_dir, top, "ignore")
    # Whoever can write the source can make a link in it, or its config, name any file at all.
    is_chosen_by_source = excludes.is_relative_to(top)
    local: list[str] = []
    if repository:
        is_chosen_by_source |= bool(repository.run("config", "core.excludesFile", check=False))
        local += _rules_in(repository.common_dir, "info/exclude", way_down)
    for depth in range(len(way_down)):
        local += _rules_in(top.joinpath(*way_down[:depth]), ".gitignore", way_down[depth:])
    real = Path(os.path.realpath(excludes))  # Unlike a .gitignore, this file may be a link.
    rules = [*_rules_in(real.parent, real.name, way_down), *local]
    is_named_for_rules = _NAMED_FOR_RULES.search(real.name)
    return Inherited(rules, local if is_chosen_by_source and not is_named_for_rules else rules)


def without_catch_alls(rules: Iterable[str]) -> list[str]:
    """Drop the rules, such as `*`, that match every name."""
    return [rule for rule in rules if not _MATCHES_EVERYTHING.fullmatch(rule)]


def _nearest_repository(folder: Path) -> Repository | None:
    return next(filter(None, map(Repository.at, (folder, *folder.parents))), None)


def _ignores_all(repository: Repository, folder: Path, excludes: Path) -> bool:
    """Ask about a name that no rule mentions, which finds both `scratch/` and `scratch/*`."""
    options = ("-c", f"core.excludesFile={excludes}", f"--work-tree={repository.top}")
    question = ("check-ignore", "--no-index", "any-name-at-all")
    return bool(git.run(repository.git_dir, *options, *question, cwd=folder, check=False))


def _rules_in(folder: Path, name: str, way_down: tuple[str, ...]) -> list[str]:
    text = os.fsdecode(paths.read(folder, name, _MAX_RULES_BYTES).removeprefix(codecs.BOM_UTF8))
    lines = (line for line in re.split(r"\r?\n", text) if line and line[0] != "#")
    return [rule for line in lines for rule in _rebased(line, way_down)]


def _rebased(line: str, way_down: tuple[str, ...]) -> list[str]:
    """Return what is left of a rule for the folder that lies `way_down` from its file."""
    sign = "!" if line.startswith("!") else ""
    pattern = line.removeprefix(sign)
    glob = pattern if pattern.rstrip(" ").endswith("\\") else pattern.rstrip(" ")
    if "/" not in glob.removesuffix("/"):
        return [sign + glob]
    parts = glob.strip("/").split("/")
    # How many parts may have been matched so far. `**` stands for any number of folders.
    positions = {0}
    for name in way_down:
        following = set()
        for at, part in enumerate(parts):
            if at in positions and part == "**":
                following.add(at)
                positions.add(at + 1)
            elif at in positions and fnmatchcase(name, _as_fnmatch(part)):
                following.add(at + 1)
        positions = following
    ending = "/" if glob.endswith("/") else ""
    return [f"{sign}/{'/'.join(parts[n:])}{ending}" for n in sorted(positions) if n < len(parts)]


def _as_fnmatch(part: str) -> str:
    """Python has no backslash escapes, and negates a class only with `!`."""
    return re.sub(r"\\(.)|\[\^", lambda found: f"[{found[1]}]" if found[1] else "[!", part)
