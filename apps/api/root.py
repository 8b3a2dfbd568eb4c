"""The API's routes, logins and errors."""

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from apps.api import contexts, files
from apps.api.auth import Bearer, Session
from apps.errors import Refusal

# The interactive documentation would load scripts from another site.
api = NinjaAPI(title="agentchat", urls_namespace="api", docs_url=None, auth=[Bearer(), Session()])
api.add_router("/contexts", contexts.router)
api.add_router("/contexts", files.router)


def error(status: int, message: str) -> HttpResponse:
    return JsonResponse({"error": message}, status=status)


@api.exception_handler(Refusal)
def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return error(refusal.status, str(refusal))


@api.exception_handler(AuthenticationError)
def unauthenticated(request: HttpRequest, _: AuthenticationError) -> HttpResponse:
    return error(401, "Send a valid token, as `Authorization: Bearer TOKEN`.")


@api.exception_handler(HttpError)
def unreadable(request: HttpRequest, problem: HttpError) -> HttpResponse:
    return error(problem.status_code, str(problem))


@api.exception_handler(RequestDataTooBig)
def too_large(request: HttpRequest, _: RequestDataTooBig) -> HttpResponse:
    return error(413, "The request's body is too large. Upload long text as a file.")


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, problem: ValidationError) -> HttpResponse:
    if any(fault["loc"][0] == "path" for fault in problem.errors):
        return error(404, "There is nothing with that id.")
    faults = (f"{fault['loc'][-1]}: {fault['msg']}." for fault in problem.errors)
    return error(400, " ".join(faults))
