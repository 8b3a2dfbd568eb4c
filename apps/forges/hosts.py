"""Which forge a repository is on, and connecting to it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

import httpx2

from apps.errors import Refusal
from apps.forges.base import Forge
from apps.forges.client import Client, ForgeError
from apps.forges.gitea import Gitea
from apps.forges.github import GitHub
from apps.forges.gitlab import GitLab

KINDS: dict[str, type[Forge]] = {
    "gitea": Gitea,
    "forgejo": Gitea,
    "gitlab": GitLab,
    "github": GitHub,
}
_KNOWN = {
    "github.com": "github",
    "gitlab.com": "gitlab",
    "codeberg.org": "forgejo",
    "gitea.com": "gitea",
}
_REMEMBERED_SECONDS = 600
_MISREAD = (LookupError, TypeError, ValueError, AttributeError, RecursionError, httpx2.InvalidURL)


class Unsupported(Refusal):
    """The host is no forge that agentchat knows."""


@dataclass(frozen=True)
class Remote:
    """A repository on a forge."""

    kind: str
    host: str
    path: str

    @property
    def url(self) -> str:
        return f"https://{self.host}/{self.path}"

    def link(self, number: int) -> str:
        """Return a request's page. It is made here, so that no link is of the forge's choosing."""
        return f"{self.url}{KINDS[self.kind].page}{number}"

    @contextmanager
    def connect(self, token: str) -> Iterator[Forge]:
        """Make only the forge's calls in this block: a lookup that fails is put down to it."""
        forge = KINDS[self.kind]
        with closing(Client(forge.api(self.host, self.path), token, forge.needs)) as client:
            try:
                yield forge(client, self.path)
            except _MISREAD:
                raise ForgeError(f"{self.host} did not answer as {forge.name} does.") from None


def locate(url: str, configured: Mapping[str, str]) -> Remote:
    """Take the https URL of a repository on an allowed host. Ask an unknown host what it is."""
    host, _, path = url.partition("://")[2].partition("/")
    host, path = host.lower(), path.strip("/").removesuffix(".git")
    kind = configured.get(host) or _KNOWN.get(host) or ("github" * host.endswith(".ghe.com"))
    if not kind and host == "bitbucket.org":
        raise Unsupported("agentchat can't open pull requests on Bitbucket. Push a branch instead.")
    if "/" not in path or {"", ".", ".."} & set(unquote(path).split("/")):
        raise Unsupported(f"{url} is no repository on a forge, such as https://host/owner/name.")
    if not (kind := kind or _ask(host, path, time.monotonic() // _REMEMBERED_SECONDS)):
        raise Unsupported(
            f"{host} does not answer as GitHub, GitLab, Gitea or Forgejo do. If it is one of them, "
            "an administrator can say so in AGENTCHAT_FORGES. Otherwise, push a branch instead."
        )
    return Remote(kind, host, path)


@lru_cache(maxsize=256)
def _ask(host: str, path: str, period: float) -> str:
    """Return the host's kind, or "". No token is sent. A new `period` expires the cache."""
    for kind in ("gitea", "gitlab", "github"):
        with Remote(kind, host, path).connect("") as forge:
            answer = forge.client.send("GET", forge.probe)
        if forge.recognises(answer):
            return kind
        if answer.status >= 500 or answer.status == 429:
            raise ForgeError(f"{host} is not available (HTTP {answer.status}). Try again later.")
    return ""
