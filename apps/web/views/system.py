from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFilesSent
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.templatetags.static import static

from apps.web.http import refuse


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok\n", "text/plain")


@login_not_required
def favicon(request: HttpRequest) -> HttpResponse:
    """For pages that name no icon, such as the admin's."""
    return redirect(static("favicon.svg"))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 404, "There is nothing at this address.")


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    match exception:
        case RequestDataTooBig():
            limit = settings.AGENTCHAT_MESSAGE_CHARACTERS
            return refuse(request, 413, f"The text is over the limit of {limit:,} characters.")
        case TooManyFilesSent():
            limit = settings.AGENTCHAT_UPLOAD_FILES
            return refuse(request, 413, f"At most {limit} files can be sent at a time.")
        case DisallowedHost():
            advice = "agentchat is not set up for this address. Its operator sets AGENTCHAT_URL."
            return HttpResponse(advice, "text/plain", 400)
    return refuse(request, 400, "The request could not be read.")
