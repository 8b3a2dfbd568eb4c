"""The API's routes and logins."""

from typing import Any

from django.http import HttpRequest
from ninja import NinjaAPI
from ninja.parser import Parser
from ninja.security import HttpBearer, SessionAuth

from apps.accounts.models import User
from apps.accounts.services import token_user
from apps.api import (
    changes,
    composing,
    contexts,
    corrections,
    delivery,
    errors,
    files,
    me,
    plans,
    projects,
    pull_requests,
    reviews,
    rewinds,
    saved_plans,
    schedules,
)


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        return token_user(token)


class Session(SessionAuth):
    def __call__(self, request: HttpRequest) -> object:
        # Ninja checks CSRF first, which would answer 403 to a caller with no login at all.
        return super().__call__(request) if request.user.is_authenticated else None


class ObjectParser(Parser):
    """Ninja would take a list or a number for an object that has no fields."""

    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        if not isinstance(body := super().parse_body(request), dict):
            raise TypeError("not a JSON object")
        return body


api = NinjaAPI(
    title="agentchat",
    urls_namespace="api",
    docs_url=None,  # the interactive documentation would load scripts from another site
    auth=[Bearer(), Session()],
    parser=ObjectParser(),
)
api.add_router("/contexts", contexts.router)
api.add_router("/contexts", files.router)
api.add_router("/contexts", changes.router)
api.add_router("/contexts", rewinds.router)
api.add_router("/contexts", pull_requests.router)
api.add_router("/plans", plans.router)
api.add_router("/plans", reviews.router)
api.add_router("/plans", corrections.router)
api.add_router("/schedules", schedules.router)
api.add_router("", projects.router)
api.add_router("", saved_plans.router)
api.add_router("", delivery.router)
api.add_router("", me.router)
api.add_router("", composing.router)
errors.handle(api)
