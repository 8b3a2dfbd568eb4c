"""The ways in which a call fails, told apart by what the caller can do about each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from apps.text import clean, shorten

UNREADABLE = "The model service sent an answer that could not be read."
TIMED_OUT = "The model service did not answer in time."

_MAX_QUOTE = 500
# As worded by Anthropic, llama.cpp, Bedrock, vLLM, SGLang and gateways in front of other services.
_TOO_LONG = re.compile(
    r"prompt is too long|exceeds? (the )?(available |maximum )?context (size|limit|window|length)"
    r"|input is too long|(maximum context length|context length is only|maximum model length)"
    r"|max_model_len|context_length_exceeded|too many total text bytes"
    r"|(longer|greater) than the (model's )?context length|context ?window ?exceeded"
    r"|token count .{0,30}exceeds the (maximum|limit)|maximum prompt length|model token limit",
    re.IGNORECASE,
)
_MAXIMUM = re.compile(
    r"(?:> |context size \(|context length is (?:only )?|model length of |max_model_len=\D{0,20})"
    r"(\d{3,9})\b"
)
_COUNTS_OUTPUT = re.compile(r"max_tokens|in the completion|output tokens")
_TOO_MUCH_MEDIA = re.compile(
    r"maximum of \d+ (PDF pages|images)|too (many|much) (images|documents|media|pages)"
    r"|at most \d+ image",
    re.IGNORECASE,
)
# llama.cpp answers so with a 500, which would otherwise count as a passing fault.
_TAKES_NO_MEDIA = re.compile(
    r"(image|pdf|document) input is not supported|not a multimodal model", re.IGNORECASE
)
_TOO_LARGE_CODES = (
    "document_text_limit_exceeded",
    "request_body_too_large_after_decoding",
    "request_json_values_limit_exceeded",
)
_PATH = re.compile(
    r"messages\.[0-9]{1,6}\.content\.[0-9]{1,6}(?:\.(?:tool_result\.)?content\.[0-9]{1,6})?"
)
_OUT_OF_FUNDS = re.compile(r"credit balance|API usage limits|spend(ing)? limit", re.IGNORECASE)
# An error in mid-stream has a type but no status of its own.
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
}
_BAD_THINKING_BLOCK = re.compile(
    r"(signature|data)\W+in\W+(redacted_)?thinking|thinking\.signature"
    r"|thinking\W+blocks .* cannot be modified|bound to a different conversation"
)
# Complaints about the history name a block or a message; those about the parameter don't.
_BAD_THINKING_PARAMETER = re.compile(r"(?!.*(block|messages\.)).*(thinking|adaptive)", re.I | re.S)


class ModelError(Exception):
    """A failed call. Its text is for the user: it names the cause and says what to do."""


class Transient(ModelError):
    """The same request may well succeed later. `retry_after` is the service's wish, in seconds."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Overloaded(Transient):
    """The service has no capacity just now, which can last for minutes."""


class InternalError(Transient):
    """The service answered with status 500."""


class WindowExceeded(ModelError):
    """The conversation does not fit. `maximum` is the window in tokens, if the service named it.

    `counts_output` is set if the service counted `max_tokens` too, so that a lower one may fit.
    """

    def __init__(self, maximum: int | None = None, counts_output: bool = False) -> None:
        window = f"window of {maximum:,} tokens" if maximum else "window"
        super().__init__(
            f"The conversation is too long for the model's {window}. "
            "Start a new one, or send less at a time."
        )
        self.maximum, self.counts_output = maximum, counts_output


class RequestRejected(ModelError):
    """The service won't take something in the request, which may be in its messages.

    `paths` are the blocks that it named, such as `messages.0.content.1`. `about` is the type of
    block that it spoke of: "image", "document" or "".
    """

    def __init__(self, message: str, paths: Sequence[str] = (), about: str = "") -> None:
        super().__init__(message)
        self.paths, self.about = list(paths), about


class RequestTooLarge(RequestRejected):
    """The request has more bytes, pictures or PDF pages than the service takes."""


class ThinkingRejected(ModelError):
    """Earlier thinking no longer matches its signature. The request may succeed without any."""


class ThinkingUnsupported(ModelError):
    """The model or the server refuses the `thinking` parameter."""


class EffortUnsupported(ModelError):
    """The model or the server refuses `output_config.effort`."""


class UnknownModel(ModelError):
    """The service has no such model."""


class UnknownRoute(ModelError):
    """The server lacks this part of the API."""


@dataclass(frozen=True)
class Complaint:
    """An error as the service reported it. `status` is None for one in mid-stream."""

    status: int | None
    kind: str
    message: str
    code: str = ""
    retry_after: float | None = None
    paths: tuple[str, ...] = ()
    request_id: str = ""

    @classmethod
    def read(
        cls, body: object, status: int | None = None, retry_after: float | None = None
    ) -> Self:
        """Take what there is from an error's body, whatever its shape."""
        error = body.get("error", body) if isinstance(body, dict) else body
        if not isinstance(error, dict):
            # A proxy's error page is not worth quoting.
            is_plain = isinstance(error, str) and not error.lstrip().startswith("<")
            error = {"message": error} if is_plain else {}
        details = given if isinstance(given := error.get("details"), dict) else {}
        message = str(error.get("message") or error.get("detail") or "")
        paths = named if isinstance(named := details.get("paths"), list) else []
        return cls(
            status,
            str(error.get("type") or ""),
            message,
            str(details.get("error_code") or ""),
            retry_after,
            tuple(_PATH.findall(" ".join(map(str, paths)) or message)),
            str(body.get("request_id") or "") if isinstance(body, dict) else "",
        )

    def explain(self, cause: str, advice: str = "") -> str:
        said = shorten(" ".join(clean(self.message).split()), _MAX_QUOTE)
        reference = f"Request id: {clean(self.request_id)[:100]}." if self.request_id else ""
        parts = (f"{cause} ({said})." if said else f"{cause}.", advice, reference)
        return " ".join(filter(None, parts))


def classify(complaint: Complaint) -> ModelError:
    """Return the error that tells the caller how to go on."""
    complaint = replace(complaint, status=complaint.status or _STATUSES.get(complaint.kind))
    explain, message = complaint.explain, complaint.message
    if complaint.kind == "exceed_context_size_error" or _TOO_LONG.search(message):
        found = _MAXIMUM.search(message)
        return WindowExceeded(
            int(found[1]) if found else None, bool(_COUNTS_OUTPUT.search(message))
        )
    if complaint.status == 402 or "spend_limit" in complaint.code or _OUT_OF_FUNDS.search(message):
        cause = "The account for the model service is out of funds, or at its spending limit"
        return ModelError(explain(cause, "Ask an administrator to check its billing."))
    if complaint.status in (503, 529) or complaint.kind == "overloaded_error":
        return Overloaded(explain("The model service is overloaded"), complaint.retry_after)
    if _TAKES_NO_MEDIA.search(message):
        return _bad_request(complaint)
    if cause := _passing_cause(complaint):
        kind = InternalError if complaint.status == 500 else Transient
        return kind(explain(cause), complaint.retry_after)
    return _lasting_error(complaint)


def _passing_cause(complaint: Complaint) -> str:
    """Name the trouble if it is of a kind that passes, else return an empty string."""
    status = complaint.status
    if status == 429 or complaint.kind == "rate_limit_error":
        return "The model service's rate limit was reached"
    if status is None:
        return "The model service failed in mid-answer"
    if status in (408, 409) or (status >= 500 and status != 501):
        return f"The model service failed with status {status}"
    return ""


def _lasting_error(complaint: Complaint) -> ModelError:
    explain, message = complaint.explain, complaint.message
    match complaint.status:
        case 403 if complaint.kind != "authentication_error":
            advice = "Ask an administrator to check the account's permissions, and any proxy."
            # One that isn't the API's own may be a firewall's, over something in the messages.
            kind = ModelError if complaint.kind == "permission_error" else RequestRejected
            return kind(explain("The model service denied access", advice))
        case 401 | 403:
            cause = "The model service refused the API key"
            return ModelError(explain(cause, "Ask an administrator to check or replace the key."))
        case 404 if re.search(r"\bmodel\b", message, re.IGNORECASE):
            cause = "The model service does not have this model"
            advice = "Choose another, or ask an administrator to check AGENTCHAT_MODEL."
            return UnknownModel(explain(cause, advice))
        case 404 | 405 | 501:
            cause = "The server does not offer the Messages API at this address"
            return UnknownRoute(explain(cause, "Ask an administrator to check ANTHROPIC_BASE_URL."))
    return _bad_request(complaint)


def _bad_request(complaint: Complaint) -> ModelError:
    explain, message = complaint.explain, complaint.message
    about = "document" if re.search(r"pdf|document", message, re.IGNORECASE) else ""
    about = about or ("image" if "image" in message.lower() else "")
    if (
        complaint.status == 413
        or complaint.code in _TOO_LARGE_CODES
        or _TOO_MUCH_MEDIA.search(message)
    ):
        return RequestTooLarge(explain("The request is too large for the model service"), (), about)
    if _BAD_THINKING_BLOCK.search(message):
        cause = "The model service no longer accepts the model's earlier thinking"
        return ThinkingRejected(explain(cause, "Try again."))
    if "anthropic-workspace-id" in message:
        cause = "The API key needs the id of a workspace that it may use"
        return ModelError(explain(cause, "Ask an administrator to set ANTHROPIC_WORKSPACE_ID."))
    if message.startswith("max_tokens"):
        advice = "Ask an administrator to lower AGENTCHAT_MAX_OUTPUT_TOKENS."
        return ModelError(explain("The model can't write as much as it was allowed to", advice))
    if not about and not complaint.paths:
        if re.search(r"output_config|\beffort\b", message):
            cause = "The model does not support this effort"
            return EffortUnsupported(
                explain(cause, "Ask an administrator to set AGENTCHAT_EFFORT.")
            )
        if _BAD_THINKING_PARAMETER.match(message):
            cause = "The model does not support thinking"
            return ThinkingUnsupported(explain(cause, "Ask an administrator for another model."))
    return RequestRejected(explain("The model service refused the request"), complaint.paths, about)
