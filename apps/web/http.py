"""What views have in common."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from apps.accounts.models import User


class Request(HttpRequest):
    """A request that has passed the middleware, and so has a user."""

    user: User
    htmx: HtmxDetails


def is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith("/v1/")


def typed(request: HttpRequest, name: str) -> str:
    """Forms send each line end as CRLF, whatever was typed."""
    return request.POST.get(name, "").replace("\r\n", "\n")


def done() -> HttpResponse:
    """Answer an action whose result reaches the page through its socket."""
    return HttpResponse(status=204)


def go_to(request: Request, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def refuse(request: HttpRequest, status: int, message: str) -> HttpResponse:
    """Explain a refusal. To htmx it is plain text, shown beside a form that stays as it was."""
    if is_api(request):
        return JsonResponse({"error": message}, status=status)
    if getattr(request, "htmx", False):
        return HttpResponse(message, "text/plain; charset=utf-8", status)
    return render(request, "problem.html", {"problem": message}, status=status)
