"""The lists from which a conversation's model and effort are chosen."""

from typing import NamedTuple

from django.conf import settings

from apps import llm
from apps.contexts.model_choice import DEFAULT
from apps.contexts.models import Context
from apps.profiles.models import ROLES, Profile


class Select(NamedTuple):
    name: str
    options: list[tuple[str, str]]
    chosen: str


def of(context: Context) -> list[Select]:
    profiles = Profile.objects.by_name()
    usual = " or ".join(dict.fromkeys(profiles[role].model_id for role in ROLES))
    models = [(model, _with_price(model)) for model in settings.AGENTCHAT_MODELS]
    efforts = [(effort, effort) for effort in settings.AGENTCHAT_EFFORTS]
    effort = settings.AGENTCHAT_EFFORT.replace(DEFAULT, "the model’s own")
    return [
        Select("model", [(DEFAULT, f"Default ({usual})"), *models], context.own_model),
        Select("effort", [(DEFAULT, f"Default ({effort})"), *efforts], context.own_effort),
    ]


def _with_price(model: str) -> str:
    if not (price := llm.Price.table(settings.AGENTCHAT_PRICES).get(model)):
        return model
    return f"{model} (${price.input} in, ${price.output} out)"
