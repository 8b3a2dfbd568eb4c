"""Finding files and lines, in a process of its own.

A regular expression or a glob can take for ever to match, and only a process can be killed. Run
as a program, this module reads a Query and prints Findings, both as JSON.
"""

import json
import re
import signal
import stat
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath
from unicodedata import is_normalized, normalize

from apps.text import clean, listing
from apps.text.encoding import MAX_TEXT_BYTES, text_of
from apps.workspaces import git, globs, lookalikes, paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.workspace import Workspace

MAX_LINE_CHARACTERS = 300
_POSIX_CLASSES = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:blank:]": r" \t",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
}


@dataclass(frozen=True)
class Query:
    path: str
    glob: str
    pattern: str | None
    """None to find files and not lines."""
    limit: int
    seconds: int


@dataclass
class Findings:
    lines: list[str] = field(default_factory=list)
    more: bool = False
    too_large: list[str] = field(default_factory=list)
    """Text files of which only the first MAX_TEXT_BYTES were searched."""
    documents: list[str] = field(default_factory=list)
    """Files that were not searched, although read_file can show their text."""
    error: str = ""


def find(workspace: Workspace, query: Query) -> Findings:
    """Return the first paths, or `path:number:text` lines, in the order of their paths."""
    findings = Findings()
    names = _files(workspace, query)
    if query.pattern is None:
        lines = (str(name) for name in names)
    else:
        regex = _compile(query.pattern)
        lines = (line for name in names for line in _grep(workspace.root, name, regex, findings))
    with paths.explained(query.path, workspace.root):
        findings.lines = [clean(line) for line in islice(lines, query.limit)]
        findings.more = next(lines, None) is not None
    return findings


def _files(workspace: Workspace, query: Query) -> Iterator[PurePosixPath]:
    start = paths.resolve(workspace.root, query.path)
    if not stat.S_ISDIR(paths.status(workspace.root, start).st_mode):
        yield start
        return
    names = _unignored(workspace, start)
    if not query.glob:
        yield from names
        return
    glob = globs.anchored(workspace.root, start, query.glob)
    if not (found := _matching(glob, names, start)):
        # Whoever begins a glob with an ignored folder means to look into it.
        named = (at / globs.folder(glob) for at in (PurePosixPath(), start))
        for folder in {at for at in named if start in at.parents}:
            with suppress(OSError):
                if stat.S_ISDIR(paths.status(workspace.root, folder).st_mode):
                    found += _matching(glob, _unignored(workspace, folder), start)
    if not found and (other := globs.other_reading(glob)) != glob:
        found = _matching(other, names, start)
    if not found and (near := _near_misses(glob, names, start)):
        raise WorkspaceError(
            f"{query.glob} misses {clean(listing(near, 5))} only by case or look-alike characters."
            f"{lookalikes.differences(clean(near[0]), query.glob)}"
        )
    yield from found


def _matching(
    glob: str, names: list[PurePosixPath], start: PurePosixPath, spell: Callable[[str], str] = str
) -> list[PurePosixPath]:
    spelled = [spell(str(name)) for name in names]
    matches = globs.matcher(spell(glob), spelled)
    # Models write globs both from the workspace's top and from the folder that they name.
    prefix = f"{spell(str(start))}/"
    return [
        name
        for name, text in zip(names, spelled, strict=True)
        if matches(text) or matches(text.removeprefix(prefix))
    ]


def _near_misses(glob: str, names: list[PurePosixPath], start: PurePosixPath) -> list[str]:
    try:
        return [str(name) for name in _matching(glob, names, start, lookalikes.fold)]
    except WorkspaceError:  # a range such as [Z-a] is none in lower case
        return []


def _unignored(workspace: Workspace, start: PurePosixPath) -> list[PurePosixPath]:
    git_dir = git.own_repository(workspace)

    def files_from(top: PurePosixPath) -> list[PurePosixPath]:
        found = git.walk(workspace.root, top, lambda at: git.unignored(git_dir, at, at))
        return [name for name, status in found if not stat.S_ISDIR(status.st_mode)]

    names = files_from(PurePosixPath())
    if not start.parts:
        return names
    # Whoever names an ignored folder means to look into it.
    return [name for name in names if name.is_relative_to(start)] or files_from(start)


def _composed(regex: re.Pattern[str]) -> re.Pattern[str]:
    pattern = normalize("NFC", regex.pattern)
    # NFC also swaps some single characters, which would move the ends of a [range].
    return regex if len(pattern) == len(regex.pattern) else _compile(pattern)


def _compile(pattern: str) -> re.Pattern[str]:
    for name, members in _POSIX_CLASSES.items():
        pattern = pattern.replace(name, members)
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise WorkspaceError(
            f"The pattern is not a valid regular expression: {error}. "
            "Put a backslash before a literal ( [ { . * + or ?."
        ) from error


def _grep(
    root: Path, name: PurePosixPath, regex: re.Pattern[str], findings: Findings
) -> Iterator[str]:
    if paths.is_document(name.name):
        findings.documents.append(clean(str(name)))
        return
    try:
        with paths.open_regular(root, name) as file:
            text = text_of(file.read(MAX_TEXT_BYTES))
            if text and file.read(1):
                findings.too_large.append(clean(str(name)))
    except OSError:
        return
    lines = text.removesuffix("\n").split("\n") if text else []
    matches: Iterator[re.Match[str] | None] = map(regex.search, lines)
    # An accent can be part of its letter or follow it, in the text as in the pattern.
    if (composed := _composed(regex)) is not regex or not is_normalized("NFC", text or ""):
        matches = (regex.search(line) or composed.search(normalize("NFC", line)) for line in lines)
    for number, match in enumerate(matches, 1):
        if match:
            yield f"{name}:{number}:{_excerpt(lines[number - 1], match)}"


def _excerpt(line: str, match: re.Match[str]) -> str:
    """Quote the line as the file spells it, although the match may be in its composed form."""
    at = match.start()
    if match.string != line:
        at = bisect_left(range(len(line)), at, key=lambda end: len(normalize("NFC", line[:end])))
    start = max(0, min(at - MAX_LINE_CHARACTERS // 3, len(line) - MAX_LINE_CHARACTERS))
    end = start + MAX_LINE_CHARACTERS
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"


def main() -> None:
    query = Query(**json.load(sys.stdin))
    # Ends this process even if the server dies before it can.
    signal.alarm(query.seconds + 5)
    try:
        findings = find(Workspace(Path(sys.argv[1])), query)
    except WorkspaceError as error:
        findings = Findings(error=str(error))
    json.dump(asdict(findings), sys.stdout)


if __name__ == "__main__":
    main()
