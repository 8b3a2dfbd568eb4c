"""The only way to a CalDAV server: one origin, one deadline, and a limit on each answer."""

import time
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from niquests import Response, Session

from apps.calendars.values import Unavailable

MAX_ANSWER_MB = 20
ELSEWHERE = "The calendar server points to another host, and agentchat doesn't follow."


class Transport(Session):
    def __init__(self, server: str) -> None:
        # HTTP/3 and checks for revoked certificates would each connect to addresses of their own.
        super().__init__(disable_http3=True, revocation_configuration=None)
        # A .netrc would log the user in as the operator.
        self.trust_env = False
        self._origin = _origin(server)
        self._deadline = time.monotonic() + settings.AGENTCHAT_PROVIDER_SECONDS

    def request(self, method: str, url: str, *args: Any, **options: Any) -> Response:
        """caldav follows redirects itself, so each hop is checked here."""
        if _origin(url) != self._origin:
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
            response._content = bytes(body)
        target = response.headers.get("Location", "") if response.is_redirect else ""
        if urlsplit(target).netloc and _origin(target) != self._origin:
            raise Unavailable(ELSEWHERE)
        return response

    def _seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return float(left)


def _origin(url: str) -> tuple[str, str]:
    """Compare the text, as parsers differ on what host an odd address names."""
    parts = urlsplit(url.lower())
    return parts.scheme, parts.netloc.removesuffix({"https": ":443"}.get(parts.scheme, ":80"))
