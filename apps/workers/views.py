from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse

from apps.runs.models import Run
from apps.workspaces import reserve


@login_not_required
def readyz(request: HttpRequest) -> HttpResponse:
    """Say whether requests can be served. Without Redis they can, so that is only noted."""
    if settings.SCALED:
        from apps.workers.scaled import services

    if services.database_problem() if settings.SCALED else not _sqlite_answers():
        return HttpResponse("The database is out of reach.\n", "text/plain", 503)
    if (disk := reserve.disk(settings.AGENTCHAT_DATA_DIR)).is_full:
        return HttpResponse("The data folder's disk is full.\n", "text/plain", 503)
    if disk.room < 0:
        return HttpResponse("ok, but the data folder's disk takes no more files.\n", "text/plain")
    if settings.SCALED and services.redis_problem():
        return HttpResponse("ok, but slow: Redis is out of reach.\n", "text/plain")
    return HttpResponse("ok\n", "text/plain")


def _sqlite_answers() -> bool:
    try:
        Run.objects.exists()
    except DatabaseError:
        return False
    return True
