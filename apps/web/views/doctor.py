"""The set-up page's checks. They run in the background, and the page polls for their results."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from apps.diagnosis import services
from apps.diagnosis.models import Checkup
from apps.errors import Missing
from apps.web.http import Request


@require_http_methods(["GET", "POST"])
def checks(request: Request) -> HttpResponse:
    if not request.user.is_superuser:
        raise Missing("The checks are for administrators.")
    if request.method == "POST":
        services.start_checks()
    return render(request, "setup/findings.html", {"checkup": Checkup.objects.first()})
