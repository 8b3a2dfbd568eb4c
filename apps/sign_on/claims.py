"""What the provider says about a person, and whether that lets them in."""

import re
from dataclasses import dataclass
from typing import Any, Self

from django.conf import settings

from apps.errors import Refusal
from apps.text import clean

# ASCII only: a database that ignores case would take some other letters for ASCII ones.
_ADDRESS = re.compile(r"[!-?A-~]{1,64}@[A-Za-z0-9.-]{1,189}")
_SUBJECT = re.compile(r"[ -~]{1,255}")
_GOOGLE = "https://accounts.google.com"


class NotAllowed(Refusal):
    status = 403


@dataclass(frozen=True)
class Claims:
    issuer: str
    subject: str
    email: str
    is_verified: bool
    groups: list[str]
    username: str
    first_name: str
    last_name: str

    @classmethod
    def read(cls, token: dict[str, Any], user_info: dict[str, Any]) -> Self:
        if not _SUBJECT.fullmatch(token["sub"]):
            raise ValueError("A subject has 1 to 255 ASCII characters.")
        values = user_info | token
        # The address and its flag come from one source, so the flag is never another address's.
        mail = token if "email_verified" in token or "email" not in user_info else user_info
        email = str(mail.get("email"))
        email = email.lower() if _ADDRESS.fullmatch(email) else ""
        is_verified = bool(email) and mail.get("email_verified") in (True, "true")
        if token["iss"] == _GOOGLE and not token.get("hd") and not email.endswith("@gmail.com"):
            # A personal Google account stays "verified" for a work address after its owner leaves.
            is_verified = False
        groups = values.get(settings.AGENTCHAT_OIDC_GROUPS_CLAIM)
        groups = groups if isinstance(groups, list) else [groups]
        return cls(
            issuer=token["iss"].rstrip("/"),
            subject=token["sub"],
            email=email,
            is_verified=is_verified,
            groups=[group for group in groups if isinstance(group, str)],
            username=_name(values.get("preferred_username")),
            first_name=_name(values.get("given_name")),
            last_name=_name(values.get("family_name")),
        )

    def check_allowed(self) -> None:
        """Where the operator lists both domains and groups, a person needs one of each."""
        if domains := settings.AGENTCHAT_OIDC_DOMAINS:
            if not self.is_verified:
                raise NotAllowed("The sign-on provider has no verified e-mail address for you.")
            if self.email.partition("@")[2] not in domains:
                raise NotAllowed(f"{self.email} is not in a domain that may use this server.")
        if (groups := settings.AGENTCHAT_OIDC_GROUPS) and set(groups).isdisjoint(self.groups):
            raise NotAllowed("The sign-on provider lists you in no group that may use this server.")


def _name(value: object) -> str:
    return " ".join(clean(value).split())[:100] if isinstance(value, str) else ""
