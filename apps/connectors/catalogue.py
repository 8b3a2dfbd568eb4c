"""Choosing which of a provider's tools can be offered, with a warning for each of the rest."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Any, TypedDict

from apps.connectors import schemas
from apps.connectors.schemas import Unfit
from apps.text import shorten
from apps.text.redaction import MARK, Redactor

MAX_TOOLS = 200
MAX_DESCRIPTION = 4000
MAX_INSTRUCTIONS = 20_000
MAX_TOOL_CHARACTERS = 30_000
MAX_CHARACTERS = 300_000
_MAX_NAME = 64


class Entry(TypedDict):
    name: str
    """The name that the model sees."""
    own_name: str
    description: str
    schema: schemas.Schema
    renamed: dict[str, str]
    """The provider's names for the arguments that the model knows by others."""
    marked_read_only: bool


@dataclass
class Catalogue:
    entries: list[Entry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    instructions: str = ""


def build(
    provider: str, listed: list[Any], redactor: Redactor, instructions: str = ""
) -> Catalogue:
    catalogue, room = Catalogue(), MAX_CHARACTERS
    catalogue.instructions = shorten(redactor.text(instructions.strip()), MAX_INSTRUCTIONS)
    for tool in map(redactor.json, listed[:MAX_TOOLS]):
        name = tool.get("name") if isinstance(tool, dict) else None
        if not name or not isinstance(name, str):
            catalogue.warnings.append("A tool was left out, because it has no name.")
            continue
        try:
            entry = _entry(provider, tool)
            room -= _size_if_it_fits(entry, catalogue.entries, room)
        except Unfit as reason:
            catalogue.warnings.append(f"{name[:100]} was left out, because {reason!s:.200}.")
        else:
            catalogue.entries.append(entry)
    if len(listed) > MAX_TOOLS:
        catalogue.warnings.append(f"The tools after the first {MAX_TOOLS} were left out.")
    # A provider that lists in no fixed order would otherwise keep breaking the prompt cache.
    catalogue.entries.sort(key=lambda entry: entry["name"])
    return catalogue


def _entry(provider: str, tool: dict[str, Any]) -> Entry:
    if MARK in tool["name"]:
        raise Unfit("its name holds the credential")
    if _field(tool, "execution", "taskSupport") == "required":
        raise Unfit("it runs only as a background task")
    schema = schemas.mend(tool.get("inputSchema"))
    names = {name: _valid(name, "[^a-zA-Z0-9_.-]") for name in schema["properties"]}
    schema["properties"] = {names[name]: part for name, part in schema["properties"].items()}
    if "required" in schema:
        schema["required"] = [names.get(name, name) for name in schema["required"]]
    description = str(tool.get("description") or tool.get("title") or tool["name"]).strip()
    return Entry(
        name=_valid(f"{provider}__{tool['name']}", "[^a-zA-Z0-9_-]"),
        own_name=tool["name"],
        description=shorten(description, MAX_DESCRIPTION),
        schema=schema,
        renamed={new: old for old, new in names.items() if new != old},
        marked_read_only=_field(tool, "annotations", "readOnlyHint") is True,
    )


def _field(tool: dict[str, Any], section: str, key: str) -> object:
    return tool[section].get(key) if isinstance(tool.get(section), dict) else None


def _valid(name: str, forbidden: str) -> str:
    """Make a name fit the API. A changed one ends in a digest, which keeps it unique and stable."""
    if 0 < len(name) <= _MAX_NAME and not re.search(forbidden, name):
        return name
    suffix = f"_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    return re.sub(forbidden, "_", name)[: _MAX_NAME - len(suffix)] + suffix


def _size_if_it_fits(entry: Entry, others: list[Entry], room: int) -> int:
    if any(other["name"] == entry["name"] for other in others):
        raise Unfit("another tool has that name")
    try:
        size = len(json.dumps(entry, ensure_ascii=False, allow_nan=False))
    except ValueError:
        raise Unfit("its schema holds a number that is not finite") from None
    if size > MAX_TOOL_CHARACTERS:
        raise Unfit(f"its definition is over {MAX_TOOL_CHARACTERS:,} characters")
    if size > room:
        raise Unfit(f"the provider’s tools are over {MAX_CHARACTERS:,} characters in all")
    return size
