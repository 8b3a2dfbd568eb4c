"""Comments on lines, as one message to the agent. Until they are sent, the browser keeps them."""

import json
from functools import cache, partial
from typing import Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from apps.changes import baseline
from apps.contexts.models import Context
from apps.errors import Refusal, TooLarge
from apps.text import fenced
from apps.web.diff_page.comparison import lines_of
from apps.workspaces import snapshots
from apps.workspaces.snapshots import FileDiff, diffs

MAX_COMMENTS = 200
MAX_QUOTED_LINES = 20
MAX_QUOTED_CHARACTERS = 300
"""Of one line."""


class Comment(BaseModel):
    path: str = Field(min_length=1, max_length=4096)
    side: Literal["old", "new"]
    blob: str = Field(pattern="^[0-9a-f]{40}$")
    """The version that the person was reading."""
    first: int = Field(ge=1)
    last: int = Field(ge=1)
    text: str


def parse(text: str) -> list[Comment]:
    """Return the comments that say something, in the order of their places."""
    try:
        comments = TypeAdapter(list[Comment]).validate_json(text or "[]")
    except ValidationError as error:
        fault = error.errors()[0]
        where = "".join(f"{part}: " for part in fault["loc"][1:])
        raise Refusal(f"The comments can't be read. {where}{fault['msg']}.") from None
    if len(comments := [each for each in comments if each.text.strip()]) > MAX_COMMENTS:
        raise TooLarge(f"There are {len(comments):,} comments, and the limit is {MAX_COMMENTS}.")
    return sorted(comments, key=lambda comment: (comment.path, comment.first))


def message(context: Context, comments: list[Comment], note: str) -> str:
    """Quote the lines as the person saw them, and say where a file has changed since."""
    if not comments:
        if not note.strip():
            raise Refusal("There is nothing to send. Comment on a line, or write a note.")
        return note.strip()
    deltas = baseline.pending(context).deltas
    files = {file.path: file for file in diffs.outline(context.workspace, deltas)}
    parts = ["I have reviewed the changes. Please address these comments.", note.strip()]
    with snapshots.opened(context.workspace) as store:
        read = cache(partial(lines_of, store))
        for number, comment in enumerate(comments, 1):
            place = _place(comment, files.get(comment.path))
            quote = _quote(comment, read(comment.blob))
            parts.append(f"{number}. {place}\n{quote}\n{comment.text.strip()}")
    return "\n\n".join(filter(None, parts))


def _place(comment: Comment, file: FileDiff | None) -> str:
    path, first, last = comment.path, comment.first, comment.last
    # A file's name could otherwise pass for further lines of the person's own.
    name = path if path.isprintable() else json.dumps(path)
    place = f"{name}, line {first}" if first == last else f"{name}, lines {first}-{last}"
    if comment.side == "old":
        return f"{place} of the old version"
    is_current = file and file.new_blob == comment.blob
    return place if is_current else f"{place} as I read it (the file has changed since)"


def _quote(comment: Comment, lines: list[str]) -> str:
    if not comment.first <= comment.last <= len(lines):
        raise Refusal(f"{comment.path} has no lines {comment.first} to {comment.last}.")
    chosen = [line.rstrip("\r\n") for line in lines[comment.first - 1 : comment.last]]
    quoted = [
        line[:MAX_QUOTED_CHARACTERS] + "…" * (len(line) > MAX_QUOTED_CHARACTERS)
        for line in chosen[:MAX_QUOTED_LINES]
    ]
    return fenced("\n".join(quoted + ["…"] * (len(chosen) > MAX_QUOTED_LINES)))
