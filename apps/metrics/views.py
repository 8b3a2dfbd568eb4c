from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import generate_latest

from apps.accounts.services import token_user
from apps.errors import Refusal
from apps.metrics.prometheus import Collector
from apps.metrics.report import Report

_EXPOSITION = "text/plain; version=0.0.4; charset=utf-8"


@login_not_required
@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    user = token_user(secret) if scheme.lower() == "bearer" else None
    if not (user and user.is_staff):
        return HttpResponse("This needs a staff member's API token.", "text/plain", 403)
    try:
        report = Report.of_days(request.GET.get("days", "1"))
    except Refusal as error:
        return HttpResponse(str(error), "text/plain", error.status)
    return HttpResponse(generate_latest(Collector(report)), _EXPOSITION)
