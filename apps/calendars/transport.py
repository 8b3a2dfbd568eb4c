"""Requests to a CalDAV server: only to its own hosts, with one deadline and a size limit."""

import re
import time
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from niquests import Response, Session

from apps.calendars.values import Unavailable

MAX_ANSWER_MB = 20
ELSEWHERE = "The calendar server points to another host, and agentchat doesn't follow."
NO_PASSWORDS = (
    "This calendar server takes no password. It asks for a login such as OAuth, "
    "which agentchat doesn't support."
)
_ICLOUD = re.compile(r"https://(?:p[0-9]+-)?(caldav\.icloud\.com(?:\.cn)?)")
_GOOGLE = "https://apidata.googleusercontent.com"
_GOOGLE_LEGACY = ("https://www.google.com", "https://calendar.google.com")
_PASSWORD_SCHEME = re.compile(r"(?:^|,)\s*(?:basic|digest)\b", re.IGNORECASE)


class Transport(Session):
    def __init__(self, server: str) -> None:
        # HTTP/3 and checks for revoked certificates would each connect to addresses of their own.
        super().__init__(disable_http3=True, revocation_configuration=None)
        # A .netrc would log the user in as the operator.
        self.trust_env = False
        self._server = server
        self._deadline = time.monotonic() + settings.AGENTCHAT_PROVIDER_SECONDS

    def request(self, method: str, url: str, *args: Any, **options: Any) -> Response:
        """caldav follows redirects itself, so each hop is checked here."""
        if not belongs_to(self._server, url):
            raise Unavailable(ELSEWHERE)
        options |= {"allow_redirects": False, "stream": True, "timeout": self._seconds_left()}
        response: Response = super().request(method, url, *args, **options)
        with response:
            body = bytearray()
            for chunk in response.iter_content():
                self._seconds_left()
                body += chunk
                if len(body) > MAX_ANSWER_MB * 2**20:
                    raise Unavailable(f"The calendar server's answer is over {MAX_ANSWER_MB} MB.")
        target = response.headers.get("Location", "") if response.is_redirect else ""
        if urlsplit(target).netloc and not belongs_to(self._server, target):
            raise Unavailable(ELSEWHERE)
        challenge = response.headers.get("WWW-Authenticate", "")
        if response.status_code == 401 and _takes_no_password(url, challenge):
            raise Unavailable(NO_PASSWORDS)
        # A streamed response can be read only once, so caldav gets a copy.
        copy = Response()
        for name in ("status_code", "reason", "headers", "encoding", "url", "request"):
            setattr(copy, name, getattr(response, name))
        copy.raw = BytesIO(body)
        return copy

    def _seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return float(left)


def belongs_to(server: str, url: str) -> bool:
    """Say whether a login for `server` may be sent to `url`."""
    listed, asked = _origin(server), _origin(url)
    # iCloud keeps each account on a numbered host, such as p42-caldav.icloud.com.
    numbered = _ICLOUD.fullmatch(asked)
    return asked == listed or bool(numbered and listed == f"https://{numbered[1]}")


def _takes_no_password(url: str, challenge: str) -> bool:
    """Judge a 401 by its WWW-Authenticate header. Google takes only OAuth, whatever that says."""
    return _origin(url) == _GOOGLE or bool(challenge and not _PASSWORD_SCHEME.search(challenge))


def login_advice(server: str) -> str:
    """Say why this server may refuse a password that is right."""
    if _ICLOUD.fullmatch(origin := _origin(server)):
        return "iCloud takes an app-specific password, and not the Apple Account's own."
    if origin in _GOOGLE_LEGACY:
        return "The password may be right: Google asks for OAuth, which agentchat doesn't support."
    return ""


def _origin(url: str) -> str:
    """Compare the text, as parsers differ on what host an odd address names."""
    parts = urlsplit(url.lower())
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"
