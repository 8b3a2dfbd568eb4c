"""Reading settings from the environment and from `.env` files."""

import codecs
import os
import secrets
import tempfile
from contextlib import suppress
from io import StringIO
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import parse_stream


class Environment:
    """The first source that names a setting wins. A blank value means the default.

    Values from files stay out of `os.environ`, so no child process inherits them.
    """

    def __init__(self) -> None:
        self._values = dict(os.environ)

    def add_file(self, path: Path) -> None:
        if not path.is_file():
            return
        values = {}
        for line in parse_stream(StringIO(_read(path), newline=None)):
            if line.error or (line.key and line.value is None):
                number = line.original.line
                raise ImproperlyConfigured(f"{path}, near line {number}: expected NAME=value.")
            if line.key:
                values[line.key] = line.value or ""
        self._values = values | self._values

    def text(self, name: str, default: str = "") -> str:
        return self._values.get(name, "").strip() or default

    def items(self, name: str, default: str = "") -> list[str]:
        return [item.strip() for item in self.text(name, default).split(",") if item.strip()]

    def number(self, name: str, default: int) -> int:
        if not (value := self.text(name)):
            return default
        with suppress(ValueError):
            if (number := int(value)) > 0:
                return number
        raise ImproperlyConfigured(f"{name} must be a whole number above 0, not {value!r}.")

    def choice(self, name: str, *choices: str) -> str:
        """Return one of `choices`, or "" when the setting is blank."""
        if (value := self.text(name).lower()) and value not in choices:
            raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}: {value!r}.")
        return value

    def url(self, name: str) -> str:
        value = self.text(name).rstrip("/")
        with suppress(ValueError):
            if not value or ((url := urlsplit(value)).scheme in ("http", "https") and url.hostname):
                return value
        raise ImproperlyConfigured(f"{name} must be an address that starts with http or https.")


def _read(path: Path) -> str:
    """Windows editors add a BOM, and PowerShell's redirection writes UTF-16."""
    try:
        data = path.read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16") if wide else data.decode("utf-8-sig", "surrogateescape")
    except (OSError, UnicodeError) as error:
        raise ImproperlyConfigured(f"{path} can't be read: {error}") from None


def private_folder(path: str) -> Path:
    folder = Path(path).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        problem = f"The data folder {folder} can't be made: {error.strerror}."
        raise ImproperlyConfigured(f"{problem} Set AGENTCHAT_DATA_DIR to another.") from None
    return folder


def stored_secret(path: Path) -> str:
    """Return the secret kept at `path`. Processes that start together all get the same one."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as new, suppress(FileExistsError):
            new.write(secrets.token_urlsafe(50))
            new.flush()
            os.link(new.name, path)
    return path.read_text().strip()
