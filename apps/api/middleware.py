from django.http import HttpRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from apps.api.errors import error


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
