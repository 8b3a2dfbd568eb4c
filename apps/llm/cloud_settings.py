"""Which cloud serves the models, if any. Settings import this, so it must not import the SDK."""

from typing import NamedTuple

SECRETS = (
    *("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"),
    "ANTHROPIC_FOUNDRY_API_KEY",
)
VARIABLES = (
    *SECRETS,
    *("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE", "AWS_ACCESS_KEY_ID"),
    *("CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_APPLICATION_CREDENTIALS"),
    "ANTHROPIC_FOUNDRY_RESOURCE",
    *(f"ANTHROPIC_{name}_BASE_URL" for name in ("BEDROCK", "VERTEX", "FOUNDRY")),
)
"""What the SDK's clients and the clouds' libraries read from the process's environment."""
_TITLES = {
    "bedrock": "Amazon Bedrock",
    "vertex": "Google Vertex AI",
    "foundry": "Microsoft Foundry",
}
_USUAL_IDS = {"bedrock": {"*": "global.anthropic.*"}}


class Cloud(NamedTuple):
    name: str
    ids: tuple[tuple[str, str], ...] = ()
    """The cloud's id for each model. The model `*` is any other, and `*` in an id is its name."""

    def __str__(self) -> str:
        return _TITLES[self.name]

    def id_of(self, model: str) -> str:
        """An operator's ids replace the usual ones, so no model leaves the regions they chose."""
        ids = dict(self.ids) or _USUAL_IDS.get(self.name, {})
        pattern = ids.get("*", "*") if model.startswith("claude-") else "*"
        return ids.get(model, pattern).replace("*", model)
