"""A record as a JSON file."""

import json
from pathlib import Path

from pydantic import ValidationError

from apps.errors import Refusal
from apps.replays.record import FORMAT, VERSION, Record
from apps.text import json_files, validation_messages

MAX_MB = 256
_AGAIN = "Export the conversation again."


def dump(record: Record) -> str:
    """It is all ASCII, which no shell's code page can mangle and no terminal acts on."""
    return json.dumps(record.model_dump(mode="json"), indent=1).replace("\x7f", "\\u007f") + "\n"


def load(path: Path) -> Record:
    data = _json(path)
    if not (isinstance(data, dict) and data.get("format") == FORMAT):
        raise Refusal(f"{path} is not an agentchat export. `export_context` writes one.")
    if isinstance(version := data.get("version"), int) and version > VERSION:
        raise Refusal(
            f"{path} has format version {version}, and this agentchat reads up to {VERSION}. "
            "Upgrade agentchat."
        )
    if version not in range(1, VERSION + 1):
        raise Refusal(f"{path} is damaged: its version is not from 1 to {VERSION}. {_AGAIN}")
    try:
        # As text again, since pydantic's own parser refuses lone surrogates and deep nesting.
        return Record.model_validate_json(json.dumps(data), strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))[:200] or "the top"
        problem = validation_messages.from_pydantic(fault)[:300]
        raise Refusal(f"{path} is damaged at {place}: {problem}. {_AGAIN}") from None


def _json(path: Path) -> object:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_MB * 2**20 + 1)
    except OSError as error:
        raise Refusal(f"{path} can't be read: {error.strerror}.") from None
    if len(data) > MAX_MB * 2**20:
        raise Refusal(f"{path} is larger than {MAX_MB} MB, the limit for an export.")
    try:
        return json_files.parse(data, str(path))
    except Refusal as error:
        raise Refusal(f"{error} {_AGAIN}") from None
