"""What a user can choose from while writing: models, and a workspace's paths."""

from uuid import UUID

from django.conf import settings
from ninja import Router, Schema

from apps.api.base import ApiRequest
from apps.contexts import access
from apps.workspaces.completion import Paths

router = Router()


class Models(Schema):
    models: list[str]
    efforts: list[str]


@router.get("/models", tags=["contexts"], response=Models)
def list_models(request: ApiRequest) -> Models:
    return Models(models=settings.AGENTCHAT_MODELS, efforts=settings.AGENTCHAT_EFFORTS)


class Offered(Schema):
    paths: list[str]


@router.get("/contexts/{context_id}/paths", tags=["files"], response=Offered)
def offer_paths(request: ApiRequest, context_id: UUID, q: str = "") -> Offered:
    """The files and folders that best fit `q`. A folder ends in a slash."""
    return Offered(paths=Paths(access.context(request.auth, context_id).workspace).matching(q))
