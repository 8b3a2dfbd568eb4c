from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from apps.demo import services
from apps.web.http import Request, go_to


@login_not_required
@require_GET
@never_cache
def enter(request: HttpRequest, code: str) -> HttpResponse:
    visitor = services.admit(code)
    login(request, visitor, "django.contrib.auth.backends.ModelBackend")
    return redirect(services.current_tour(visitor))


@require_POST
def start(request: Request) -> HttpResponse:
    return go_to(request, services.start_tour(request.user).get_absolute_url())
