"""Calls to a forge's JSON API, within limits. The token goes to that API and nowhere else."""

import json
import os
import ssl
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import httpx2

from apps.errors import Refusal
from apps.proxies import proxy_url
from apps.text import clean

MAX_BYTES = 8 * 2**20
MAX_PAGES = 20
MAX_REDIRECTS = 3
SILENCE_SECONDS = 20
TOTAL_SECONDS = 60
_REASON_CHARACTERS = 300
_REASON_KEYS = ("message", "errors", "error", "field", "code")
_SHORTEST_WAIT, _LONGEST_WAIT = 60, 3600


class ForgeError(Refusal):
    """The forge can't be reached, or its answer is of no use."""

    status = 502


class Rejected(ForgeError):
    """The forge understood, and said no."""

    status = 400


class NotFound(Rejected):
    pass


class RateLimited(ForgeError):
    status = 429

    def __init__(self, host: str, seconds: int) -> None:
        super().__init__(
            f"{host} is limiting your token's requests. Try again in {-(-seconds // 60)} min."
        )
        self.seconds = seconds


class Answer(NamedTuple):
    status: int
    headers: httpx2.Headers
    data: Any
    """None if the body is not JSON."""


class Client:
    """Serves one job: all its calls share TOTAL_SECONDS."""

    def __init__(self, api: str, token: str = "", needs: str = "") -> None:
        """`needs` says which rights the token must have."""
        self._api, self._token, self._needs = api, token, needs
        self._deadline = time.monotonic() + TOTAL_SECONDS
        url = httpx2.URL(api)
        self.host = url.netloc.decode()
        headers = {"Accept": "application/json", "User-Agent": "agentchat"}
        # Uncompressed, so that MAX_BYTES also bounds the memory that an answer takes.
        headers["Accept-Encoding"] = "identity"
        self._http = httpx2.Client(
            headers=headers | ({"Authorization": f"Bearer {token}"} if token else {}),
            verify=_trusted_certificates(),
            proxy=proxy_url(url.scheme, url.host, url.port),
            trust_env=False,
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str) -> Any:
        return self._checked(self.send("GET", path)).data

    def post(self, path: str, **body: object) -> Any:
        return self._checked(self.send("POST", path, body=body)).data

    def each(self, path: str, within: str = "", **query: str | int) -> Iterator[Any]:
        """Yield a list's items, page by page. `within` is its key, if it comes inside an object."""
        count = 0
        # Pages are asked for by number, since a link to the next one could lead anywhere.
        for page in range(1, MAX_PAGES + 1):
            _, headers, data = self._checked(self.send("GET", path, query | {"page": page}))
            items = (data[within] if within else data) or []
            yield from items
            count += len(items)
            total = _number(headers.get("X-Total-Count"))
            if not items or not ('rel="next"' in headers.get("Link", "") or total > count):
                return
        raise ForgeError(f"{self.host} has over {MAX_PAGES} pages of a list. The rest is left out.")

    def send(
        self, method: str, path: str, query: Mapping[str, str | int] | None = None, body: Any = None
    ) -> Answer:
        """Return the answer, whatever its status. Follow a redirect only within the API."""
        url = httpx2.URL(self._api + path, params=query)
        for _ in range(MAX_REDIRECTS + 1):
            answer = self._exchange(method, url, body)
            if answer.status not in (301, 302, 307, 308):
                break
            url = url.join(answer.headers.get("Location", ""))
            if not str(url).startswith(f"{self._api}/"):
                break
        return answer

    def _exchange(self, method: str, url: httpx2.URL, body: Any) -> Answer:
        data = bytearray()
        try:
            timeout = min(SILENCE_SECONDS, self._seconds_left())
            with self._http.stream(method, url, json=body, timeout=timeout) as response:
                for chunk in response.iter_raw():
                    data += chunk
                    self._seconds_left()
                    if len(data) > MAX_BYTES:
                        raise ForgeError(f"{self.host} sent more than {MAX_BYTES // 2**20} MB.")
        except httpx2.TimeoutException:
            raise ForgeError(f"{self.host} did not answer in time.") from None
        except httpx2.HTTPError as error:
            raise ForgeError(f"{self.host} can't be reached: {self._quoted(str(error))}") from None
        try:
            return Answer(response.status_code, response.headers, json.loads(data))
        except (ValueError, RecursionError):
            return Answer(response.status_code, response.headers, None)

    def _seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise ForgeError(f"{self.host} did not answer in time.")
        return left

    def _checked(self, answer: Answer) -> Answer:
        status, headers, data = answer
        if status < 300:
            if data is None:
                raise ForgeError(f"{self.host} did not answer with JSON.")
            return answer
        if status < 400:
            raise ForgeError(f"{self.host} redirects elsewhere, and your token does not follow.")
        reason = self._quoted(" ".join(_reasons(data))) or f"HTTP {status}"
        is_used_up = headers.get("X-RateLimit-Remaining") == "0" or "rate limit" in reason
        if status == 429 or (status == 403 and is_used_up):
            raise RateLimited(self.host, _wait(headers))
        if status == 401:
            raise Rejected(f"{self.host} rejects your token. Replace it on your account page.")
        if status == 403:
            raise Rejected(f"{self.host} forbids this: “{reason}”. Your token needs {self._needs}.")
        if status == 404:
            raise NotFound(
                f"{self.host} does not find the repository or the request, or hides it from "
                f"your token, which needs {self._needs}."
            )
        if status < 500:
            raise Rejected(f"{self.host} refused: “{reason}”.")
        raise ForgeError(f"{self.host} has a fault: “{reason}”.")

    def _quoted(self, text: str) -> str:
        hidden = text.replace(self._token, "[token]") if self._token else text
        return clean(" ".join(hidden.split()))[:_REASON_CHARACTERS]


def _trusted_certificates() -> ssl.SSLContext:
    """Trust what git does. Without these two, OpenSSL reads SSL_CERT_FILE and SSL_CERT_DIR."""
    file, folder = os.environ.get("GIT_SSL_CAINFO"), os.environ.get("GIT_SSL_CAPATH")
    try:
        if file or folder:
            return ssl.create_default_context(cafile=file or None, capath=folder or None)
        return httpx2.create_ssl_context()
    except OSError as error:
        raise ForgeError(f"The server's certificates can't be read: {error.strerror}.") from None


def _reasons(data: object) -> Iterator[str]:
    """Forges explain an error in a string, a list of them, or objects with a message each."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, list):
        for item in data:
            yield from _reasons(item)
    elif isinstance(data, dict):
        known = [data[key] for key in _REASON_KEYS if key in data]
        yield from _reasons(known or list(data.values()))


def _wait(headers: httpx2.Headers) -> int:
    reset = _number(headers.get("X-RateLimit-Reset") or headers.get("RateLimit-Reset"))
    if _number(headers.get("X-RateLimit-Remaining")):
        reset = 0  # GitHub names its hourly reset even when a shorter limit is the one reached
    seconds = _number(headers.get("Retry-After")) or reset - int(time.time())
    return min(max(seconds, _SHORTEST_WAIT), _LONGEST_WAIT)


def _number(header: str | None) -> int:
    return int(header[:18]) if header and header.isdecimal() else 0
