"""Checking what people enter for a project. Each function returns its value as it is stored."""

import io
import re
from collections.abc import Iterable, Mapping

from django.conf import settings
from dotenv.parser import parse_stream

from apps.errors import Refusal
from apps.text import clean
from apps.workspaces.network import Policy
from apps.workspaces.network.hosts import Host

MAX_NAME = 200
MAX_LINE = 4096
MAX_TEXT = 20_000
"""Of the set-up command, the notes, all variables together, and all secrets together."""
MAX_ENTRIES = 100
SHORTEST_SECRET = 6
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,199}")
_READ_ONLY = {"UID", "EUID", "PPID", "BASHOPTS", "BASH_VERSINFO", "SHELLOPTS"}
_IN_CURLY_QUOTES = re.compile(r"[^=]*= *[“‘][^#]*[”’]")


def name(typed: str) -> str:
    if not (line := text(" ".join(typed.split()), "The name", MAX_NAME)):
        raise Refusal("The name is empty. Type one first.")
    return line


def text(typed: str, label: str, limit: int = MAX_TEXT) -> str:
    if len(typed) > limit:
        raise Refusal(f"{label} has {len(typed):,} characters, and the limit is {limit:,}.")
    return clean(typed).replace("\r\n", "\n").strip()


def variables(given: Mapping[str, str], kind: str = "variables") -> dict[str, str]:
    if len(given) > MAX_ENTRIES or sum(map(len, map(clean, given.values()))) > MAX_TEXT:
        raise Refusal(
            f"A project can have {MAX_ENTRIES} {kind}, of {MAX_TEXT:,} characters together."
        )
    # A wrong name is not quoted back, as it may be a secret in the wrong place.
    if not all(map(_VARIABLE.fullmatch, given)):
        raise Refusal(f"Names of {kind} have letters, digits and _, and start with no digit.")
    if reserved := _READ_ONLY & given.keys():
        raise Refusal(f"The shell keeps {min(reserved)} for itself, so it can't be set. Remove it.")
    return {key: clean(value) for key, value in given.items()}


def secrets(given: Mapping[str, str]) -> dict[str, str]:
    checked = variables(given, "secrets")
    for key, value in checked.items():
        if len(value.strip()) < SHORTEST_SECRET:
            raise Refusal(
                f"The secret {key} has fewer than {SHORTEST_SECRET} characters, so it can't be "
                "told from other text and masked. Make it a variable."
            )
    return checked


def hosts(typed: Iterable[str], known: Iterable[str] = ()) -> list[str]:
    """Those that are `known` were checked when they were added."""
    parsed = list(dict.fromkeys(Host.parse(entry) for entry in typed if entry.strip()))
    if len(parsed) > MAX_ENTRIES:
        raise Refusal(f"A project can have {MAX_ENTRIES} hosts. *.domain covers a whole domain.")
    policy = Policy(settings.AGENTCHAT_NETWORK_HOSTS)
    for host in parsed:
        if str(host) in known or policy.operator_allows(host):
            continue
        if host.name.startswith("*.") and host.name.count(".") < 2:
            raise Refusal(f"{host} is too wide. Name a domain, as in *.example.com.")
        if host.is_plainly_private:
            raise Refusal(
                f"{host} is a loopback or private address. Only the operator can allow it, "
                "in AGENTCHAT_NETWORK_HOSTS."
            )
    return list(map(str, parsed))


def web_domains(typed: Iterable[str]) -> list[str]:
    """Return them as the service takes them: in ASCII, and with no scheme or wildcard."""
    domains = list(dict.fromkeys(_web_domain(entry.strip()) for entry in typed if entry.strip()))
    if len(domains) > MAX_ENTRIES:
        raise Refusal(f"A project can have {MAX_ENTRIES} web domains. Each covers its subdomains.")
    return domains


def _web_domain(typed: str) -> str:
    shown = clean(typed.rpartition("@")[2][:100])
    try:
        host = Host.parse(typed.lstrip(".")).as_entry()
    except Refusal:
        raise Refusal(f"“{shown}” is not a domain. Write it as in docs.python.org.") from None
    domain = host.name.removeprefix("*.")
    if host.port or Host(domain).is_plainly_private or re.search(r":|\.\d+$", domain):
        raise Refusal(
            f"“{shown}” is not a public domain. Write one as in docs.python.org, "
            "with no port or IP address."
        )
    # Dropping the path would allow more than was asked for.
    if typed.split("://", 1)[-1].partition("/")[2]:
        raise Refusal(f"“{shown}” has a path, but only a whole domain can be allowed: {domain}.")
    return domain


def assignments(typed: str, label: str) -> dict[str, str]:
    """Read NAME=value lines as a .env file has them."""
    found = {}
    for line in parse_stream(io.StringIO(text(typed, label, 3 * MAX_TEXT))):
        if line.error or (line.key and line.value is None):
            raise Refusal(f"{label}, near line {line.original.line}: expected NAME=value.")
        if line.key:
            is_curly = _IN_CURLY_QUOTES.fullmatch(line.original.string.strip())
            found[line.key] = (line.value or "")[1:-1] if is_curly else line.value or ""
    return found


def as_lines(given: Mapping[str, str]) -> str:
    """Write variables so that `assignments` reads them back the same."""

    def quoted(value: str) -> str:
        if re.fullmatch(r"[^\s#'\"“‘\\]*", value):
            return value
        return '"' + re.sub(r'([\\"])', r"\\\1", value).replace("\r", "\\r") + '"'

    return "\n".join(f"{key}={quoted(value)}" for key, value in given.items())


def entries(typed: str, label: str = "The list of hosts") -> list[str]:
    """Split a list of hosts or domains, however it is laid out."""
    return re.findall(r"[^\s,;]+", text(typed, label))
