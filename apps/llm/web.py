"""Web search and fetch, which the service runs itself: their definitions, and their blocks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from .values import Json

SEARCH, FETCH = NAMES = ("web_search", "web_fetch")
MAX_USES = 5
"""Of each tool in one request."""
RESULT_TOKENS = 20_000
"""The service cuts a page's text to this, but not a PDF. A search brings less."""
_RESULTS = {f"{name}_tool_result": name for name in NAMES}
_MAX_URL, _MAX_TITLE = 2000, 200
_ERRORS = {
    "invalid_tool_input": "The query or the address is not valid.",
    "max_uses_exceeded": f"One request can use this tool {MAX_USES} times.",
    "too_many_requests": "The service's rate limit was reached.",
    "unavailable": "The tool is unavailable at the moment.",
    "unsupported_content_type": "Only text and PDFs can be fetched.",
    "url_not_accessible": "The page could not be loaded.",
    "url_not_allowed": "The project's web domains, or the service's rules, exclude this address.",
    "url_not_in_prior_context": "Only an address that has come up before can be fetched.",
}


def offered_by(cloud: str) -> tuple[str, ...]:
    return {"bedrock": (), "vertex": (SEARCH,)}.get(cloud, NAMES)


def definition(name: str, domains: Sequence[str], cloud: str) -> Json:
    """With no `domains`, any is allowed.

    Fetch has its citations off: the API wants them on for all of a request's documents or for
    none, and attached PDFs have none. `sources` lists a fetched page all the same.
    """
    tool: Json = {"type": f"{name}_20260318", "name": name, "max_uses": MAX_USES}
    if cloud == "vertex":
        tool["type"] = "web_search_20250305"
    else:
        tool["allowed_callers"] = ["direct"]  # or the service would run code around the call
    if name == FETCH:
        tool["max_content_tokens"] = RESULT_TOKENS
    return tool | ({"allowed_domains": list(domains)} if domains else {})


def tool_of(block: Json) -> str:
    """Return the name of the web tool whose call or result this is, or ""."""
    if block["type"] == "server_tool_use" and block.get("name") in NAMES:
        return str(block["name"])
    return _RESULTS.get(block["type"], "")


@dataclass(frozen=True)
class Use:
    """A search or a fetch that the service has carried out or refused."""

    id: str
    name: str
    arguments: Json
    text: str
    is_error: bool


def uses(blocks: Iterable[Json]) -> Iterator[Use]:
    """Yield one for each result. Its call comes first, but may be in the reply before."""
    arguments: dict[str, Json] = {}
    for block in blocks:
        if block["type"] == "server_tool_use" and isinstance(block.get("input"), dict):
            arguments[str(block.get("id"))] = block["input"]
        elif name := _RESULTS.get(block["type"]):
            id = str(block.get("tool_use_id"))
            yield Use(id, name, arguments.get(id, {}), *outcome(block))


def outcome(result: Json) -> tuple[str, bool]:
    """Return a result as text, and whether it is an error. What a search found is encrypted."""
    match result.get("content"):
        case {"error_code": str(code)}:
            return f"{_ERRORS.get(code, 'The service refused the call.')} ({code})", True
        case list(found):
            pages = (page for page in found if isinstance(page, dict))
            lines = (f"{page.get('title', '')}\n{page.get('url', '')}" for page in pages)
            return "\n\n".join(lines) or "Nothing was found.", False
        case {"content": {"source": {"type": "text", "data": str(text)}}}:
            return text, False
    return "A document that is not text, such as a PDF.", False


def sources(blocks: Iterable[Json]) -> list[Json]:
    """Return the `url` and `title` of each page that a reply cites or has fetched, once."""
    found: dict[str, Json] = {}
    for block in blocks:
        match block:
            case {"type": "text", "citations": list(citations)}:
                pages = [(c.get("url"), c.get("title")) for c in citations if isinstance(c, dict)]
            case {"type": "web_fetch_tool_result", "content": {"url": url, "content": dict(page)}}:
                pages = [(url, page.get("title"))]
            case _:
                continue
        for url, title in pages:
            if isinstance(url, str) and (host := host_of(url)):
                name = " ".join(str(title or "").split())[:_MAX_TITLE] or host
                found.setdefault(url, {"url": url, "title": name})
    return list(found.values())


def host_of(url: str) -> str:
    """Return "" unless it is a web address that a browser reads as we do, and so safe to link."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    is_plain = url.isprintable() and len(url) <= _MAX_URL and not {"@", "\\"} & set(parts.netloc)
    return (parts.hostname or "") if is_plain and url.startswith(("http://", "https://")) else ""
