"""What a user can choose from while writing: models, and a workspace's paths."""

from django.conf import settings
from ninja import Router, Schema

from apps.api.base import ApiRequest

router = Router()


class Models(Schema):
    models: list[str]
    efforts: list[str]


@router.get("/models", tags=["contexts"], response=Models)
def list_models(request: ApiRequest) -> Models:
    return Models(models=settings.AGENTCHAT_MODELS, efforts=settings.AGENTCHAT_EFFORTS)
