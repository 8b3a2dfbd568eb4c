"""Finding files and lines, in a process of its own.

A regular expression or a glob can take for ever to match, and only a process can be killed. Run
as a program, this module answers each Query on its input with Findings, a line of JSON each.
"""

import json
import os
import re
import signal
import stat
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import chain, groupby, islice, pairwise
from multiprocessing import get_context
from pathlib import Path, PurePosixPath
from unicodedata import is_normalized, normalize

from apps.text import clean, listing
from apps.text.encoding import MAX_TEXT_BYTES, text_of
from apps.workspaces import git, globs, lookalikes, paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.prefilter import Prefilter
from apps.workspaces.workspace import Workspace

MAX_LINE_CHARACTERS = 300
BATCH_FILES = 1000
_MAX_PROCESSES = 4
_FIRST_READ_BYTES = 2**16
_GAP = "--\n"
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
    workspace: str
    path: str
    glob: str
    pattern: str | None
    """None to find files and not lines."""
    limit: int
    seconds: int
    context: int = 0
    """How many lines to show before and after a match."""


@dataclass
class Findings:
    lines: list[str] = field(default_factory=list)
    """One for each file or match. A match's includes its lines of context."""
    more: bool = False
    too_large: list[str] = field(default_factory=list)
    """Text files of which only the first MAX_TEXT_BYTES were searched."""
    documents: list[str] = field(default_factory=list)
    """Files that were not searched, although read_file can show their text."""
    error: str = ""


def find(query: Query) -> Findings:
    """Return the first paths, or `path:number:text` lines, in the order of their paths."""
    workspace = Workspace(Path(query.workspace))
    with paths.explained(query.path, workspace.root):
        names = _files(workspace, query)
    found = Findings(names) if query.pattern is None else _search(workspace.root, names, query)
    found.more = len(found.lines) > query.limit
    found.lines = [clean(line) for line in found.lines[: query.limit]]
    if query.context and found.lines:
        found.lines[0] = found.lines[0].removeprefix(_GAP)
    return found


def _files(workspace: Workspace, query: Query) -> list[str]:
    start = paths.resolve(workspace.root, query.path)
    if not stat.S_ISDIR(paths.status(workspace.root, start).st_mode):
        return [str(start)]
    names = unignored(workspace, start)
    if not query.glob:
        return names
    glob = globs.anchored(workspace.root, start, query.glob)
    if not (found := _matching(glob, names, start)):
        # A glob that begins with an ignored folder is meant to look into it.
        named = (at / globs.folder(glob) for at in (PurePosixPath(), start))
        for folder in {at for at in named if start in at.parents}:
            if _is_folder(workspace.root, folder):
                found += _matching(glob, unignored(workspace, folder), start)
    if not found and (other := globs.other_reading(glob)) != glob:
        found = _matching(other, names, start)
    near = []
    with suppress(WorkspaceError):  # a range such as [Z-a] is invalid in lower case
        near = [] if found else _matching(glob, names, start, lambda t: lookalikes.fold(clean(t)))
    if near:
        raise WorkspaceError(
            f"{query.glob} misses {clean(listing(near, 5))} only by case or look-alike characters."
            f"{lookalikes.differences(clean(near[0]), query.glob)}"
        )
    return found


def _matching(
    glob: str, names: list[str], start: PurePosixPath, spell: Callable[[str], str] = clean
) -> list[str]:
    spelled = [spell(name) for name in names]
    matches = globs.matcher(spell(glob), spelled)
    # Models write globs both from the workspace's top and from the folder that they name.
    prefix = f"{spell(str(start))}/"
    return [
        name
        for name, text in zip(names, spelled, strict=True)
        if matches(text) or (text.startswith(prefix) and matches(text.removeprefix(prefix)))
    ]


def unignored(workspace: Workspace, start: PurePosixPath) -> list[str]:
    git_dir = git.own_repository(workspace)
    # With no index, every file counts as untracked, so the ignore rules apply to all of them.
    env = git.environment() | {"GIT_INDEX_FILE": str(git_dir.absolute() / "no-index")}
    options = ("-z", "--others", "--exclude-standard", "--exclude=node_modules/")

    def files_in(prefix: str) -> Iterator[str]:
        top = workspace.root.absolute() / prefix
        listed = git.run(git_dir, f"--work-tree={top}", "ls-files", *options, cwd=top, env=env)
        for name in listed.split("\0"):
            if name in ("", "./") or "/.git/" in f"/{name}/".lower():
                continue
            if not name.endswith("/"):
                yield prefix + name
            elif _is_folder(workspace.root, PurePosixPath(prefix, name)):  # a nested repository
                yield from files_in(prefix + name)

    if not start.parts:
        return list(files_in(""))
    prefix = f"{start}/"
    # A path that names an ignored folder is meant to look into it.
    return [name for name in files_in("") if name.startswith(prefix)] or list(files_in(prefix))


def _is_folder(root: Path, inside: PurePosixPath) -> bool:
    with suppress(OSError):
        return stat.S_ISDIR(paths.status(root, inside).st_mode)
    return False


def _search(root: Path, names: list[str], query: Query) -> Findings:
    """Search the files in batches, on several cores if there are many, until enough is found."""
    regex = _compile(query.pattern or "")
    search = partial(_search_batch, root, regex, query)
    batches = [names[at : at + BATCH_FILES] for at in range(0, len(names), BATCH_FILES)]
    found = Findings()
    with ExitStack() as stack:
        results: Iterable[Findings] = map(search, batches)
        if (count := min(len(batches) // 2, os.cpu_count() or 1, _MAX_PROCESSES)) > 1:
            with suppress(OSError, NotImplementedError):  # this system can't run a pool
                # Each process sets an alarm of its own, since a fork doesn't inherit one.
                pool = ProcessPoolExecutor(count, get_context("fork"), _end_after, (query.seconds,))
                stack.callback(pool.shutdown, cancel_futures=True)
                results = pool.map(search, batches)
        for result in results:
            found.lines += result.lines
            found.too_large += result.too_large
            found.documents += result.documents
            if len(found.lines) > query.limit:
                break
    return found


def _search_batch(root: Path, regex: re.Pattern[str], query: Query, names: list[str]) -> Findings:
    """Stop at one match more than the limit."""
    found = Findings()
    candidates = _candidates(root, names, Prefilter(regex, _composed(regex)))
    lines = (line for name in candidates for line in _grep(root, name, regex, query.context, found))
    found.lines = list(islice(lines, query.limit + 1))
    return found


def _candidates(root: Path, names: list[str], prefilter: Prefilter) -> Iterator[str]:
    """Leave out the files whose bytes can't match. This loop is most of a search's time."""
    split = (name.rpartition("/") for name in names)
    for parent, siblings in groupby(split, key=lambda parts: parts[0]):
        with suppress(OSError), paths.open_folder(root, PurePosixPath(parent)) as folder:
            for _, slash, name in siblings:
                if paths.is_document(name) or _may_match(folder, name, prefilter):
                    yield parent + slash + name


def _may_match(folder: int, name: str, prefilter: Prefilter) -> bool:
    try:
        file = os.open(name, paths.READ_FLAGS, dir_fd=folder)
        try:
            # Asking for the most at once would allocate that much for every small file.
            if len(data := os.read(file, _FIRST_READ_BYTES)) == _FIRST_READ_BYTES:
                data += os.read(file, MAX_TEXT_BYTES)
        finally:
            os.close(file)
    except OSError:
        return False
    return len(data) > MAX_TEXT_BYTES or prefilter.passes(data)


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
    root: Path, name: str, regex: re.Pattern[str], context: int, findings: Findings
) -> Iterator[str]:
    if paths.is_document(name):
        findings.documents.append(clean(name))
        return
    try:
        with paths.open_regular(root, PurePosixPath(name)) as file:
            text = text_of(file.read(MAX_TEXT_BYTES))
            if text and file.read(1):
                findings.too_large.append(clean(name))
    except OSError:
        return
    lines = text.removesuffix("\n").split("\n") if text else []
    matches: Iterator[re.Match[str] | None] = map(regex.search, lines)
    # An accent can be part of its letter or follow it, in the text as in the pattern.
    if (composed := _composed(regex)) is not regex or not is_normalized("NFC", text or ""):
        matches = (regex.search(line) or composed.search(normalize("NFC", line)) for line in lines)
    hits = ((at, match) for at, match in enumerate(matches) if match)
    yield from _quoted(name, lines, hits, context)


def _quoted(
    name: str, lines: list[str], hits: Iterator[tuple[int, re.Match[str]]], context: int
) -> Iterator[str]:
    """Quote each match with its context as grep does: no line twice, and `--` at each gap."""
    end = -1
    for (at, match), (following, _) in pairwise(chain(hits, [(len(lines), None)])):
        start = max(at - context, end, 0)
        gap = _GAP if context and start > end else ""
        end = min(at + context + 1, following)
        yield gap + "\n".join(
            f"{name}:{n + 1}:{_excerpt(lines[n], match)}"
            if n == at
            else f"{name}-{n + 1}-{_excerpt(lines[n], None)}"
            for n in range(start, end)
        )


def _excerpt(line: str, match: re.Match[str] | None) -> str:
    """Quote the line as the file spells it, although the match may be in its composed form."""
    at = match.start() if match else 0
    if match and match.string != line:
        at = bisect_left(range(len(line)), at, key=lambda end: len(normalize("NFC", line[:end])))
    start = max(0, min(at - MAX_LINE_CHARACTERS // 3, len(line) - MAX_LINE_CHARACTERS))
    end = start + MAX_LINE_CHARACTERS
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"


def _end_after(seconds: int) -> None:
    """End this process a little after the time-out, even if the server has died by then."""
    signal.alarm(seconds + 5)


def main() -> None:
    for line in sys.stdin:
        query = Query(**json.loads(line))
        _end_after(query.seconds)
        try:
            findings = find(query)
        except WorkspaceError as error:
            findings = Findings(error=str(error))
        print(json.dumps(asdict(findings)), flush=True)
        signal.alarm(0)


if __name__ == "__main__":
    main()
