"""Every error is `{"error": "…"}`."""

from django.core.exceptions import RequestDataTooBig
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    JsonResponse,
    RawPostDataException,
)
from django.utils.deprecation import MiddlewareMixin
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from apps.errors import BadValues, Refusal
from apps.text import validation_messages


def error(status: int, message: str, headers: dict[str, str] | None = None) -> HttpResponse:
    return JsonResponse({"error": message}, status=status, headers=headers)


def handle(api: NinjaAPI) -> None:
    for kind in (Refusal, HttpError, ValidationError, RequestDataTooBig, RawPostDataException):
        api.add_exception_handler(kind, _explain)


def _explain(request: HttpRequest, problem: object) -> HttpResponse:
    match problem:
        case BadValues():
            return JsonResponse({"error": str(problem), "fields": problem.fields}, status=400)
        case Refusal():
            return error(problem.status, str(problem))
        case AuthenticationError():
            advice = "Send a valid token, as `Authorization: Bearer TOKEN`."
            return error(401, advice, {"WWW-Authenticate": "Bearer"})
        case HttpError() if problem.status_code != 400:
            return error(problem.status_code, str(problem))
        case RequestDataTooBig():
            return error(413, "The request's body is too large. Upload long text as a file.")
        case ValidationError():
            return _invalid(problem)
    return error(400, "The body must be a JSON object, in UTF-8.")


def _invalid(problem: ValidationError) -> HttpResponse:
    if any(fault["loc"][0] == "path" for fault in problem.errors):
        return error(404, "There is nothing with that id.")
    faults = (
        f"{_field(fault['loc'])}: {validation_messages.from_pydantic(fault)}."
        for fault in problem.errors
    )
    return error(400, " ".join(faults))


def _field(location: tuple[str | int, ...]) -> str:
    """Ninja's locations start with the part of the request and the view's name for it."""
    return ".".join(map(str, location[2:] or location[-1:]))


class JsonErrors(MiddlewareMixin):
    """Give the API's shape to errors that no route wrote, such as a wrong method or a crash."""

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        failed = response.status_code >= 400 and request.path_info.startswith("/v1/")
        if not failed or response.get("Content-Type") == "application/json":
            return response
        if allowed := response.get("Allow"):
            return error(405, f"Use one of these methods: {allowed}.", {"Allow": allowed})
        return error(response.status_code, f"{response.reason_phrase}. The server's log has more.")
