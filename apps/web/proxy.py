from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

_HEADER = "HTTP_X_FORWARDED_PROTO"
_ASSUMED = "agentchat.assumed_https"


class SpareFromRedirect(MiddlewareMixin):
    """Let Django redirect to https only what a proxy says came by http.

    A request with no such header is from this machine, or from a proxy that doesn't say, which
    would be sent round in circles. It passes for https only until it has reached its view.
    """

    def process_request(self, request: HttpRequest) -> None:
        if _HEADER not in request.META:
            request.META |= {_HEADER: "https", _ASSUMED: True}

    def process_view(self, request: HttpRequest, *view: object) -> None:
        if request.META.pop(_ASSUMED, False):
            del request.META[_HEADER]
