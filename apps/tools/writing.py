"""create_file, update_file and delete_file, each with a preview that shares its checks."""

import asyncio
from typing import Any

from pydantic import Field, ValidationInfo, field_validator
from pydantic_core import PydanticKnownError

from apps.documents import notebooks
from apps.media import pdf_start
from apps.text import clean
from apps.text.encoding import MAX_TEXT_BYTES, detect
from apps.tools import diffs
from apps.tools.base import Arguments, Environment, Permission, Result, Tool, ToolError
from apps.workspaces import edits, files, paths
from apps.workspaces.errors import Exists, Missing, WorkspaceError
from apps.workspaces.workspace import Workspace

MAX_EDITS = 50
_WRITE = frozenset({Permission.WRITE_FILES, Permission.CREATE_FILES})
_DELETE = frozenset({Permission.DELETE_FILES})


class CreateFile(Arguments):
    """Write a whole text file, making its folders. For part of one, use update_file."""

    path: str
    content: str
    overwrite: bool = Field(False, description="Replace an existing file.")


class Replacement(Arguments):
    old_text: str
    new_text: str
    replace_all: bool = False


class UpdateFile(Arguments):
    """Replace old_text with new_text in a file, or make a list of such edits.

    Encoding and line ends are kept. old_text must match exactly once, white space included, so
    quote enough context.
    """

    path: str
    edits: list[Replacement] = Field(
        default_factory=list,
        max_length=MAX_EDITS,
        description="Made in order, all or none.",
    )
    old_text: str | None = Field(
        None, validate_default=True, description="As read_file shows it, without line numbers."
    )
    new_text: str | None = Field(None, validate_default=True)
    replace_all: bool = Field(False, description="Replace every match.")

    @field_validator("old_text", "new_text")
    @classmethod
    def _unless_listed(cls, text: str | None, info: ValidationInfo) -> str | None:
        listed = info.data.get("edits")  # None if it has faults of its own
        if listed == [] and text is None:
            raise PydanticKnownError("missing")
        if listed and text:
            raise ValueError("leave it out beside edits, and list every change there")
        return text

    @property
    def replacements(self) -> list[Replacement]:
        """The call's edits, in whichever form they were given."""
        return self.edits or [
            Replacement(old_text=self.old_text or "", new_text=self.new_text or "")
        ]


class DeleteFile(Arguments):
    """Delete one file or link, not a folder."""

    path: str


async def _create(arguments: CreateFile, environment: Environment) -> Result:
    workspace, path = environment.workspace, arguments.path
    before, after = await asyncio.to_thread(_contents, arguments, workspace)
    twin = await asyncio.to_thread(paths.near_miss, workspace.root, path)
    await asyncio.to_thread(files.write, workspace, path, after, overwrite=arguments.overwrite)
    verb = "Created" if before is None else "Replaced"
    return Result(f"{verb} {path} ({len(after):,} bytes).{twin}")


def _preview_create(arguments: CreateFile, workspace: Workspace) -> str:
    before, after = _contents(arguments, workspace)
    inside = files.writable(workspace, arguments.path, overwrite=True)
    return diffs.unified(str(inside), before, after)


def _contents(arguments: CreateFile, workspace: Workspace) -> tuple[bytes | None, bytes]:
    """Return what the file holds now, if it exists, and what it is to hold."""
    try:
        files.writable(workspace, arguments.path, overwrite=arguments.overwrite)
        before = _head(workspace, arguments.path)
    except Exists as error:
        raise ToolError(f"{error} Change it with update_file, or set overwrite.") from error
    except Missing:
        return None, clean(arguments.content).encode()
    is_pdf = pdf_start(arguments.path, before) is not None  # some are all ASCII
    if paths.is_document(arguments.path) and (is_pdf or detect(before) is None):
        raise ToolError(
            f"{arguments.path} is a binary document, which text in its place would destroy. "
            "Change it with a command, or write the text to another file."
        )
    return before, edits.rewrite(before, arguments.content)


async def _update(arguments: UpdateFile, environment: Environment) -> Result:
    report = await asyncio.to_thread(_save_edits, arguments, environment.workspace)
    return Result(f"Updated {arguments.path}: replaced {report}.")


def _save_edits(arguments: UpdateFile, workspace: Workspace) -> str:
    with files.editing(workspace, arguments.path) as (data, save):
        after, report = _edited(arguments, data)
        save(after)
    return report


def _preview_update(arguments: UpdateFile, workspace: Workspace) -> str:
    inside = files.writable(workspace, arguments.path, overwrite=True)
    before = files.read(workspace, arguments.path)
    return diffs.unified(str(inside), before, _edited(arguments, before)[0])


def _edited(arguments: UpdateFile, data: bytes) -> tuple[bytes, str]:
    """Make each edit in the result of the one before. Return the file, and what was replaced."""
    replace = notebooks.replace if arguments.path.lower().endswith(".ipynb") else edits.replace
    wanted = arguments.replacements
    made: list[str] = []
    for number, each in enumerate(wanted, 1):
        everywhere = each.replace_all or arguments.replace_all
        try:
            edit = replace(data, each.old_text, each.new_text, everywhere=everywhere)
        except WorkspaceError as error:
            if len(wanted) == 1:
                raise
            order = " It was tried on the text as the earlier edits left it." if made else ""
            raise ToolError(
                f"Edit {number} of {len(wanted)} failed, so none was made.{order} {error}"
            ) from error
        data = edit.data
        what = "1 match, at" if edit.count == 1 else f"{edit.count:,} matches, from"
        made.append(f"{what} line {edit.line}")
    return data, "; ".join(made)


async def _delete(arguments: DeleteFile, environment: Environment) -> Result:
    await asyncio.to_thread(files.remove, environment.workspace, arguments.path)
    return Result(f"Deleted {arguments.path}.")


def _preview_delete(arguments: DeleteFile, workspace: Workspace) -> str:
    inside = files.removable(workspace, arguments.path)
    if (target := files.link_target(workspace, arguments.path)) is not None:
        return diffs.unified(str(inside), f"link to {target}\n".encode(), None)
    try:
        before = _head(workspace, arguments.path)
    except WorkspaceError:
        # A pipe or an unreadable file has nothing to show, and can still be deleted.
        before = b""
    return diffs.unified(str(inside), before, None)


def _head(workspace: Workspace, path: str) -> bytes:
    """Return a file, or enough of it to tell that it is too large for a diff."""
    with files.open_file(workspace, path) as file:
        return file.read(MAX_TEXT_BYTES + 1)


def target(tool: str, arguments: dict[str, Any], workspace: Workspace) -> str | None:
    """Return the file that a call of these tools would change, or None if it has no such file."""
    try:
        follow = tool != DELETE_FILE.name
        return str(paths.resolve(workspace.root, str(arguments.get("path")), follow=follow))
    except WorkspaceError:
        return None


CREATE_FILE = Tool("create_file", CreateFile, _WRITE, _create, _preview_create)
UPDATE_FILE = Tool("update_file", UpdateFile, _WRITE, _update, _preview_update)
DELETE_FILE = Tool("delete_file", DeleteFile, _DELETE, _delete, _preview_delete)
