"""The only way to a CalDAV server: its own hosts, one deadline, and a limit on each answer."""

import time
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from niquests import Response, Session

from apps.calendars import hosts
from apps.calendars.values import Unavailable

MAX_ANSWER_MB = 20
ELSEWHERE = "The calendar server points to another host, and agentchat doesn't follow."
NO_PASSWORDS = (
    "This calendar server takes no password. It asks for a login such as OAuth, "
    "which agentchat doesn't support."
)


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
        if not hosts.belongs_to(self._server, url):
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
        if urlsplit(target).netloc and not hosts.belongs_to(self._server, target):
            raise Unavailable(ELSEWHERE)
        challenge = response.headers.get("WWW-Authenticate", "")
        if response.status_code == 401 and hosts.takes_no_password(url, challenge):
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
