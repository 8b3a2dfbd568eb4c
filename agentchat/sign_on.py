"""Refusing to start with half of single sign-on's settings, or with unsafe ones."""

import re
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
# The best-known domains in which anyone can get an address.
_PUBLIC = {"gmail.com", "googlemail.com", "hotmail.com", "icloud.com", "outlook.com", "yahoo.com"}


def check(issuer: str, client_id: str, secret: str, domains: list[str], groups: list[str]) -> None:
    for name, value in {"ISSUER": issuer, "CLIENT_ID": client_id, "CLIENT_SECRET": secret}.items():
        if not value:
            raise ImproperlyConfigured(f"Single sign-on also needs AGENTCHAT_OIDC_{name}.")
    url = urlsplit(issuer)
    if url.scheme != "https" and url.hostname not in _LOOPBACK:
        raise ImproperlyConfigured("AGENTCHAT_OIDC_ISSUER must start with https.")
    if "@" in url.netloc or url.query or url.fragment or "/.well-known/" in url.path:
        raise ImproperlyConfigured(
            "AGENTCHAT_OIDC_ISSUER must be the issuer alone, with no password, query or "
            "/.well-known/ path."
        )
    if not (domains or groups):
        raise ImproperlyConfigured(
            "Set AGENTCHAT_OIDC_DOMAINS, AGENTCHAT_OIDC_GROUPS or both. Without them, anyone "
            "with an account at the provider could log in."
        )
    for domain in domains:
        if not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)*", domain):
            raise ImproperlyConfigured(
                f"AGENTCHAT_OIDC_DOMAINS must list domains such as example.com, not {domain!r}."
            )
        if domain in _PUBLIC and not groups:
            raise ImproperlyConfigured(
                f"AGENTCHAT_OIDC_DOMAINS lists {domain}, where anyone can get an address. "
                "Remove it, or set AGENTCHAT_OIDC_GROUPS too."
            )
