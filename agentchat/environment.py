"""Reading settings from the environment and from `.env` files."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from decimal import Decimal
from email.utils import parseaddr
from io import StringIO
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import parse_stream

from apps.errors import Refusal
from apps.llm import cloud_settings
from apps.text.encoding import Format, detect
from apps.workspaces.network.hosts import Host
from apps.workspaces.sandbox.environment import CERTIFICATE_VARIABLES

_DEFAULT_PORTS = {"http": 80, "https": 443}
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
_PRICE = re.compile(r"([^\s=]+) *= *\$?(\d{1,4}(?:\.\d+)?) */ *\$?(\d{1,4}(?:\.\d+)?)")
_DOLLARS = re.compile(r"\$?(\d{1,5}(?:[.,]\d{1,2})?)")
_CURLY_QUOTES = "“”‘’"  # what TextEdit makes of typed ones
# Libraries, git and commands read these from the process's environment, and not from settings.
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_EXACT_VARIABLES = (
    "PGSSLMODE",
    "PGSSLROOTCERT",
    "PGSSLCERT",
    "PGSSLKEY",
    *cloud_settings.VARIABLES,
)
_CERTIFICATE_VARIABLES = (*CERTIFICATE_VARIABLES, "GIT_SSL_CAPATH", "GIT_PROXY_SSL_CAINFO")


class Environment:
    """The first source that names a setting wins. A blank value means the default.

    Values from files stay out of `os.environ`, so no child process inherits them. The exceptions
    are the variables for proxies, certificates and clouds, which work only from there.
    """

    def __init__(self) -> None:
        self._values = dict(os.environ)
        self._asked: set[str] = set()

    def add_file(self, path: Path) -> None:
        if not path.is_file():
            return
        values = {}
        for line in parse_stream(StringIO(_read(path), newline=None)):
            if line.error or (line.key and line.value is None):
                number = line.original.line
                raise ImproperlyConfigured(f"{path}, near line {number}: expected NAME=value.")
            if line.key:
                values[line.key] = (line.value or "").strip(_CURLY_QUOTES)
        self._export(values, path)
        self._values = values | self._values

    def _export(self, values: dict[str, str], path: Path) -> None:
        """Copy those of a file's variables that need it to `os.environ`, unless named before."""
        # Programs prefer https_proxy to HTTPS_PROXY, so a later source must not add either.
        named = {name.upper() for name in self._values}
        for name, given in values.items():
            if name.upper() in named or not (value := given.strip()):
                continue
            if "\0" in value:
                raise ImproperlyConfigured(f"{path}: {name} holds a NUL character.")
            if name.upper() in _PROXY_VARIABLES or name in _EXACT_VARIABLES:
                os.environ[name] = value
            elif name in _CERTIFICATE_VARIABLES:
                os.environ[name] = _certificates(name, value, path)

    def text(self, name: str, default: str = "") -> str:
        self._asked.add(name)
        return self._values.get(name, "").strip() or default

    def unused(self, *prefixes: str) -> list[str]:
        """Return the names with one of `prefixes` that have a value which nobody asked for."""
        given = {name for name, value in self._values.items() if value.strip()}
        return sorted(name for name in given - self._asked if name.upper().startswith(prefixes))

    def items(self, name: str, default: str = "") -> list[str]:
        return [item.strip() for item in self.text(name, default).split(",") if item.strip()]

    def number(self, name: str, default: int) -> int:
        if not (value := self.text(name)):
            return default
        with suppress(ValueError):
            if (number := int(value)) > 0:
                return number
        raise ImproperlyConfigured(f"{name} must be a whole number above 0, not {value!r}.")

    def dollars(self, name: str, default: int) -> Decimal:
        found = _DOLLARS.fullmatch(value := self.text(name, str(default)))
        if found and (amount := Decimal(found[1].replace(",", "."))):
            return amount
        raise ImproperlyConfigured(f"{name} must be dollars, from 0.01 to 99999, not {value!r}.")

    def flag(self, name: str, default: bool = False) -> bool:
        return value in _YES if (value := self.choice(name, *_YES, *_NO)) else default

    def choice(self, name: str, *choices: str) -> str:
        """Return one of `choices`, or "" when the setting is blank."""
        if (value := self.text(name).lower()) and value not in choices:
            raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}: {value!r}.")
        return value

    def choices(self, name: str, *choices: str) -> list[str]:
        """Return those of `choices` that the setting lists."""
        given = [item.lower() for item in self.items(name)]
        if wrong := [item for item in given if item not in choices]:
            raise ImproperlyConfigured(f"{name} can list {', '.join(choices)}, not {wrong[0]!r}.")
        return [choice for choice in choices if choice in given]

    def prices(self, name: str) -> dict[str, tuple[Decimal, Decimal]]:
        found = {}
        for item in self.items(name):
            if not (price := _PRICE.fullmatch(item)):
                raise ImproperlyConfigured(
                    f"{name} must list model=input/output, in dollars below 10000 per million "
                    f"tokens, as in my-model=0.5/2.5, not {item!r}."
                )
            found[price[1]] = Decimal(price[2]), Decimal(price[3])
        return found

    def pairs(self, name: str, example: str) -> dict[str, str]:
        found = [re.fullmatch(r"([^\s=]+) *= *(\S+)", item) for item in self.items(name)]
        if not all(found):
            raise ImproperlyConfigured(f"{name} must list name=value, as in {example}.")
        return {pair[1]: pair[2] for pair in found if pair}

    def url(self, name: str) -> str:
        return _url(name, self.text(name))

    def urls(self, name: str) -> list[str]:
        """Return addresses that users may be shown."""
        found = [_url(name, item) for item in self.items(name)]
        if any("@" in urlsplit(url).netloc for url in found):
            raise ImproperlyConfigured(f"{name} must hold no username or password.")
        return found

    def hosts(self, name: str) -> list[str]:
        try:
            return [str(Host.parse(item)) for item in self.items(name)]
        except Refusal as refusal:
            raise ImproperlyConfigured(f"{name}: {refusal}") from None

    def port(self, name: str, default: int) -> int:
        if (number := self.number(name, default)) > 65535:
            raise ImproperlyConfigured(f"{name} must be a port, from 1 to 65535, not {number}.")
        return number

    def mailbox(self, name: str, default: str) -> str:
        value = self.text(name, default)
        if not value.isprintable() or not re.fullmatch(r"[^@\s]+@[^@\s]+", parseaddr(value)[1]):
            raise ImproperlyConfigured(f"{name} must be an e-mail address, not {value!r}.")
        return value

    def origin(self, name: str) -> str:
        """Return a site's address as browsers spell it in their Origin header."""
        if not (value := self.url(name).lower()):
            return ""
        if value != f"{(url := urlsplit(value)).scheme}://{url.netloc}":
            raise ImproperlyConfigured(f"{name} must have no path, as in https://example.com.")
        return value.removesuffix(f":{_DEFAULT_PORTS[url.scheme]}")

    def folders(self, name: str) -> list[Path]:
        return [_full_path(name, item) for item in self.items(name)]

    def private_folder(self, name: str, default: str) -> Path:
        """Return a folder, made for its owner alone if it is new."""
        folder = _full_path(name, self.text(name, default))
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            problem = f"{folder} can't be made: {error.strerror}."
            raise ImproperlyConfigured(f"{problem} Set {name} to another folder.") from None
        return folder


def _url(name: str, value: str) -> str:
    with suppress(ValueError):
        url = urlsplit(value := value.rstrip("/"))
        if not value or (url.scheme in _DEFAULT_PORTS and url.hostname and url.port != 0):
            return value
    raise ImproperlyConfigured(f"{name} must be an address that starts with http or https.")


def _full_path(name: str, value: str) -> Path:
    try:
        return Path(value).expanduser().resolve()
    except (OSError, RuntimeError, ValueError):
        raise ImproperlyConfigured(f"{name} must name a folder, not {value!r}.") from None


def _certificates(name: str, value: str, source: Path) -> str:
    """Return a full path, since git and commands run in other folders than the server."""
    with suppress(OSError, RuntimeError):
        if (path := source.parent / Path(value).expanduser()).exists():
            return str(path.absolute())
    raise ImproperlyConfigured(f"{source}: {name} names {value!r}, which can't be found.")


def _read(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ImproperlyConfigured(f"{path} can't be read: {error}") from None
    return (detect(data) or Format()).decode(data)


def stored_secret(path: Path) -> str:
    """Return the secret kept at `path`, making it the first time."""
    try:
        if not path.exists():
            _create_secret(path)
        secret = path.read_text().strip()
    except OSError as error:
        problem = f"{path} can't be used: {error.strerror}."
        raise ImproperlyConfigured(f"{problem} Set AGENTCHAT_DATA_DIR to another folder.") from None
    if not secret:
        raise ImproperlyConfigured(f"{path} is empty. Restore it, or delete it to get a new one.")
    return secret


def _create_secret(path: Path) -> None:
    """A link appears whole or not at all, so processes that start together get one secret."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as new, suppress(FileExistsError):
        new.write(secrets.token_urlsafe(50))
        new.flush()
        os.link(new.name, path)
