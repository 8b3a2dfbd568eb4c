from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_GET

from apps.web.http import Request


@require_GET
def page(request: Request) -> HttpResponse:
    return render(request, "connections/page.html")


urlpatterns = [path("", page, name="connections")]
