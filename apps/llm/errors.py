"""The ways in which a call fails, told apart by what the caller can do about each."""

import re
from dataclasses import dataclass
from typing import Self

from apps.text import clean, shorten

UNREADABLE = "The model service sent an answer that could not be read."
TIMED_OUT = "The model service did not answer in time."

_MAX_QUOTE = 500
_TOO_LONG = re.compile(r"prompt is too long|exceeds the available context size", re.IGNORECASE)
_MAXIMUM = re.compile(r"> (\d+) maximum|context size \((\d+) tokens\)")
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


class WindowExceeded(ModelError):
    """The conversation does not fit. `maximum` is the window in tokens, if the service named it."""

    def __init__(self, maximum: int | None = None) -> None:
        window = f"window of {maximum:,} tokens" if maximum else "window"
        super().__init__(
            f"The conversation is too long for the model's {window}. "
            "Start a new one, or send less at a time."
        )
        self.maximum = maximum


class ThinkingRejected(ModelError):
    """Earlier thinking no longer matches its signature. The request may succeed without any."""


class ThinkingUnsupported(ModelError):
    """The model or the server refuses the `thinking` parameter."""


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
        details = error.get("details")
        code = details.get("error_code") if isinstance(details, dict) else None
        kind, message = error.get("type"), error.get("message") or error.get("detail")
        return cls(status, str(kind or ""), str(message or ""), str(code or ""), retry_after)

    def explain(self, cause: str, advice: str = "") -> str:
        said = shorten(" ".join(clean(self.message).split()), _MAX_QUOTE)
        return (f"{cause} ({said}). {advice}" if said else f"{cause}. {advice}").rstrip()


def classify(complaint: Complaint) -> ModelError:
    """Return the error that tells the caller how to go on."""
    if _overflows(complaint):
        found = _MAXIMUM.search(complaint.message)
        return WindowExceeded(int(found[1] or found[2]) if found else None)
    if _is_out_of_funds(complaint):
        cause = "The account for the model service is out of funds"
        return ModelError(complaint.explain(cause, "Ask an administrator to check its billing."))
    if cause := _passing_cause(complaint):
        return Transient(complaint.explain(cause), complaint.retry_after)
    return _lasting_error(complaint)


def _overflows(complaint: Complaint) -> bool:
    return (
        complaint.status == 413
        or complaint.kind == "exceed_context_size_error"
        or bool(_TOO_LONG.search(complaint.message))
    )


def _is_out_of_funds(complaint: Complaint) -> bool:
    return (
        complaint.status == 402
        or "spend_limit" in complaint.code
        or "credit balance" in complaint.message.lower()
    )


def _passing_cause(complaint: Complaint) -> str:
    """Name the trouble if it is of a kind that passes, else return an empty string."""
    status = complaint.status
    if status == 529 or complaint.kind == "overloaded_error":
        return "The model service is overloaded"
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
        case 401 | 403:
            cause = "The model service refused the API key"
            return ModelError(explain(cause, "Ask an administrator to check or replace the key."))
        case 404 if re.search(r"\bmodel\b", message, re.IGNORECASE):
            cause = "The model service does not have this model"
            return UnknownModel(explain(cause, "Ask an administrator to check AGENTCHAT_MODEL."))
        case 404 | 405 | 501:
            cause = "The server does not offer the Messages API at this address"
            return UnknownRoute(explain(cause, "Ask an administrator to check ANTHROPIC_BASE_URL."))
        case 400 if _BAD_THINKING_BLOCK.search(message):
            cause = "The model service no longer accepts the model's earlier thinking"
            return ThinkingRejected(explain(cause, "Try again, or start a new conversation."))
        case 400 | 422 if _BAD_THINKING_PARAMETER.match(message):
            cause = "The model does not support thinking"
            return ThinkingUnsupported(explain(cause, "Ask an administrator for another model."))
    cause = "The model service refused the request"
    return ModelError(explain(cause, "If it happens again, start a new conversation."))
