"""The API's routes and logins."""

from typing import Any

from django.http import HttpRequest
from ninja import NinjaAPI
from ninja.parser import Parser

from apps.api import (
    changes,
    contexts,
    delivery,
    errors,
    files,
    me,
    plans,
    projects,
    reviews,
    saved_plans,
)
from apps.api.auth import Bearer, Session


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
api.add_router("/plans", plans.router)
api.add_router("/plans", reviews.router)
api.add_router("", projects.router)
api.add_router("", saved_plans.router)
api.add_router("", delivery.router)
api.add_router("", me.router)
errors.handle(api)
